// Copies a matrix between column-major and row-major memory. A block owns a 32×32 square, and
// transposes it in shared memory so that both its loads and its stores coalesce.
#pragma once

#include "common/point.cuh"
#include "common/tensor.cuh"

namespace spartile {

// `op.from` is contiguous along axis `Config::from_axis`, and `op.to` along the other.
template <class Config, class Op>
__device__ void transpose(const Op& op, int rows, int columns) {
  constexpr int side = 32;
  __shared__ typename Config::Element square[side][side + 1];
  const unsigned squares_across = (unsigned(columns) + side - 1) / side;
  const unsigned top = blockIdx.x / squares_across * side;
  const unsigned left = blockIdx.x % squares_across * side;

  const auto sweep = [&](int lane_axis, auto visit) {
#pragma unroll
    for (int first = 0; first < side * side; first += Config::threads) {
      const int along = threadIdx.x % side;
      const int across = (first + threadIdx.x) / side;
      const int r = lane_axis == 0 ? along : across;
      const int c = lane_axis == 0 ? across : along;
      if (top + r < rows && left + c < columns) visit(r, c);
    }
  };
  sweep(Config::from_axis, [&](int r, int c) { square[r][c] = op.from(top + r, left + c); });
  __syncthreads();
  sweep(1 - Config::from_axis, [&](int r, int c) { op.to(top + r, left + c) = square[r][c]; });
}

}  // namespace spartile
