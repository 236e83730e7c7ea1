// Statements that read their neighbours. A block owns a box of outputs, so that L1 serves most of
// those reads: its threads cover the last two axes, and each walks some `steps` along another.
#pragma once

#include "common/point.cuh"
#include "common/reducers.cuh"
#include "common/tensor.cuh"

namespace spartile {

template <class Config, class Op, int Rank>
__device__ void stencil(const Op& op, int width, const Batch<Rank>& batch, int steps) {
  constexpr int rows = Config::threads / Config::lanes, slice = Config::lanes * Config::vector;
  constexpr int last = Rank - 1, walked = Config::walked;
  if (batch.size() == 0) return;
  Batch<Rank> boxes = batch;
  boxes.extents[last] = (batch.extents[last] - 1) / rows + 1;
  if constexpr (walked >= 0) boxes.extents[walked] = (batch.extents[walked] - 1) / steps + 1;
  const unsigned slices = (width - 1) / slice + 1;

  Point at = boxes.locate(blockIdx.x / slices);
  const unsigned feature =
      blockIdx.x % slices * slice + threadIdx.x % Config::lanes * Config::vector;
  const unsigned row = unsigned(at.batch[last]) * rows + threadIdx.x / Config::lanes;
  if (feature >= width || row >= batch.extents[last]) return;
  at.feature = feature;
  at.batch[last] = row;
  if constexpr (walked < 0) {
    op.finish(at);
  } else {
    int& plane = at.batch[walked] *= steps;
    const int end = plane + min(steps, batch.extents[walked] - plane);
#pragma unroll 1
    for (; plane < end; ++plane) op.finish(at);
  }
}

}  // namespace spartile
