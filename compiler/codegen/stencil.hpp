// Plans templates/pointwise/stencil.cuh.
#pragma once

#include "compiler/codegen/function_writer.hpp"

namespace spartile::compiler {

/// The box of outputs that a block owns: `lanes` vectors of the last axis, `rows` of the axis
/// before it, and `steps` of an earlier one, which each thread walks.
struct StencilTile {
  /// Nothing unless the nest reads its neighbours along some axis but the last, and fills such
  /// boxes.
  static std::optional<StencilTile> of(const Problem& problem, const LoopNest& nest, int vector,
                                       int threads);

  /// Adds the launch, once the kernel has its `Op::finish`.
  void finish(KernelWriter& kernel, Variant& variant, const LoopNest& nest) const;

  int lanes;
  int rows;
  int walked = -1;  ///< Its position among the nest's batch indices, or -1.
  int steps = 1;
  Count blocks;
};

}  // namespace spartile::compiler
