// The gradient of a convolution's weights. `Op` has `outer(at)`, the vector of the window's own
// voxel, and `inner(at)`, its neighbour's.
#pragma once

#include "conv/cloud.cuh"
#include "gemm/outer.cuh"

namespace spartile {

// Each half of a warp holds one side of its pairs, and -1 past the last.
template <class Op>
struct MapPairs {
  using Held = int;
  struct List {
    int rows[2][tile_columns];
  };

  const Op& op;
  const VoxelPair* pairs;  // Null for a single tap that reads the voxel itself.

  __device__ int look_up(unsigned pair, bool exists) const {
    if (!exists) return -1;
    return pairs ? pairs[pair].rows[lane_id() / tile_columns] : pair;
  }

  __device__ static void list(List& list, int row) { (&list.rows[0][0])[lane_id()] = row; }

  template <int Side>
  __device__ static const int* ids(const List& list) {
    return list.rows[Side];
  }

  template <int Side>
  __device__ static int row(const List&, int id) {
    return id;
  }

  template <int Side>
  __device__ const auto& vector(const List&, int id, Point at) const {
    at.column = id;
    if constexpr (Side == 0) {
      return op.outer(at);
    } else {
      return op.inner(at);
    }
  }
};

template <class Config, class Op>
__device__ void gradient(const Op& op, const VoxelPair* pairs, const OuterPlan& plan) {
  sum_outer_products<Config>(MapPairs<Op>{op, pairs}, plan);
}

}  // namespace spartile
