// Recognises the sums over voxels that tensor cores can take, however they are nested.
#pragma once

#include <optional>

#include "dsl/op.hpp"

namespace spartile::compiler {

/// Y[voxel, feature] = scale × Σ over a window and a channel of input[neighbour, channel] × weight.
/// In a grouped layer, both tensors have a group before their last index.
struct Convolution {
  dsl::Expr sum;
  std::optional<dsl::Domain::Window>
      window;  ///< None for a linear layer, where each voxel reads itself.
  dsl::IndexId voxel;
  dsl::IndexId group;  ///< Or `no_id`.
  dsl::IndexId feature;
  dsl::Access input;
  dsl::Expr weight;  ///< By group, feature, tap and channel.
  dsl::Expr scale;   ///< By voxel, group and feature.
};

/// G[...] = Σ over voxels of outer[voxel, a] × inner[its neighbour at a tap, b].
/// In a grouped layer both have a group before that, and in a depthwise one a and b are the same.
struct WeightGradient {
  dsl::Expr sum;
  std::optional<dsl::Domain::Window> window;
  dsl::IndexId group;  ///< The index that both share, or `no_id`.
  dsl::Access outer;
  dsl::Access inner;
  dsl::Expr scale;  ///< The same for every voxel.

  bool is_depthwise() const { return group == inner.indices.back(); }
};

// These otherwise say in `why_not` why the statement has no such sum.

std::optional<Convolution> as_convolution(const dsl::Op& op, const dsl::Statement& statement,
                                          std::string& why_not);
std::optional<WeightGradient> as_weight_gradient(const dsl::Op& op, const dsl::Statement& statement,
                                                 std::string& why_not);

/// Whichever of the two a statement on voxels is.
struct VoxelSum {
  VoxelSum(const dsl::Op& op, const dsl::Statement& statement);

  std::optional<Convolution> convolution;
  std::optional<WeightGradient> gradient;
  std::string why_not;  ///< If it is neither.
};

}  // namespace spartile::compiler
