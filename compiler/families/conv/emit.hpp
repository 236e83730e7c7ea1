// The convolution family's two tensor-core kernels, and the generated text that they share.
#pragma once

#include "compiler/clouds/contraction.hpp"
#include "compiler/clouds/structures.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/conv/work.hpp"
#include "compiler/family.hpp"

namespace spartile::compiler {

/// What the model needs of a convolution, from the present frame if there is one.
Layer measure_layer(const StepProblem& step, const Convolution& convolution,
                    std::optional<Precision> precision);

Variant write_gemm(Program& program, const StepProblem& step, const Convolution& convolution,
                   const Layer& layer, const GemmConfig& config);
Variant write_gradient(Program& program, const StepProblem& step, const WeightGradient& gradient,
                       const ConvSchedule& asked);

StepWork gradient_work(const StepProblem& step, const WeightGradient& gradient,
                       const ConvSchedule& asked);

/// Of a window, or of a single tap that reads the voxel itself.
TapUsage usage_of(const Problem& problem, dsl::IndexId voxel,
                  const std::optional<dsl::Domain::Window>& window);

/// How many of a voxel's channels move at once.
int channel_vector(const Problem& problem, const dsl::Access& access);

/// Writes `Op::name(at)`, which returns `vector` of them.
void write_channels(KernelWriter& kernel, std::string_view name, const dsl::Access& access,
                    int vector);

/// The statement around a sum, with its `row`, its `feature`, and a group and a tap as its batch.
struct Epilogue {
  LoopNest nest;
  dsl::Expr sum;
  dsl::Expr scale{dsl::Number{1, true}};
  int vector = 1;

  /// Writes `Op::finish(at, totals)`, and `Op::redo(at)`, which computes one element as written.
  void write(KernelWriter& kernel) const;
};

/// How many of a layer's groups run as one; see templates/conv/groups.cuh.
struct Packing {
  /// It takes as many as make up `most` channels, of the widest of `channels`.
  Packing(const Problem& problem, dsl::IndexId group, const std::vector<dsl::IndexId>& channels,
          int most);

  void write(KernelWriter& kernel) const;

  int packed = 1;
  dsl::Extent groups{1};
  dsl::Extent packs{1};  ///< Only a depthwise layer's last may be partly empty.
  bool is_grouped;
  bool is_depthwise;
};

}  // namespace spartile::compiler
