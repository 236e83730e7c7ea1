// The generated text that convolutions and matrix products share.
#pragma once

#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/gemm/blocking.hpp"

namespace spartile::compiler {

/// The statement around a sum, with its `row`, its `feature`, and a group and a tap as its batch.
struct Epilogue {
  LoopNest nest;
  dsl::Expr sum;
  dsl::Expr scale{dsl::Number{1, true}};
  int vector = 1;

  /// Writes `Op::finish(at, totals)`, and `Op::redo(at)`, which computes one element as written.
  void write(KernelWriter& kernel) const;
};

/// How many of a layer's groups run as one; see templates/gemm/groups.cuh.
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

/// A layer's blocks and its packed weights, which templates/gemm/blocking.cuh lays out.
struct GemmLayout {
  std::int64_t slices() const;
  std::int64_t chunks() const;
  std::int64_t packed_bytes() const;

  /// The constants that both packing and multiplying need.
  void write_blocking(KernelWriter& kernel) const;
  /// Those of `WarpGemm` and `WarpgroupGemm`. Unless it is `fixed`, the depth may be any.
  void write_pipeline(KernelWriter& kernel, bool is_fixed, int input_vector) const;

  /// Ends a kernel that packs weights, whose last argument is a `WeightsPlan`. Returns their
  /// buffer.
  BufferId finish_packing(Program& program, KernelWriter& kernel, Variant& variant,
                          std::vector<std::string> arguments, const dsl::Extent& packs,
                          bool is_flipped) const;
  /// The first fields of a `GemmPlan`.
  std::vector<std::string> plan_fields(KernelWriter& kernel, const dsl::Extent& packs,
                                       BufferId weights) const;

  const Layer& layer;
  const GemmConfig& config;
  ScalarType dense_type;
  ScalarType weight_type;
  std::int64_t matrices;  ///< For each pack: one for each tap, or for each line of a pattern.
};

}  // namespace spartile::compiler
