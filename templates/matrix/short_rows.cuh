// Dense reductions along the contiguous axis of many short rows, as in a layer norm. A group of
// lanes owns one result, and each of them loads whole vectors of its terms.
#pragma once

#include "common/point.cuh"
#include "common/reducers.cuh"
#include "common/tensor.cuh"
#include "common/warp.cuh"

namespace spartile {

template <class Config, class Op, int Rank>
__device__ void short_rows(const Op& op, int length, const Batch<Rank>& batch) {
  constexpr int lanes = Config::lanes;
  const unsigned row = blockIdx.x * (Config::threads / lanes) + threadIdx.x / lanes;
  Point at = batch.locate(min(row, batch.size() - 1));
  typename Op::Totals totals;
#pragma unroll 4
  for (at.feature = threadIdx.x % lanes * Config::vector; at.feature < length;
       at.feature += lanes * Config::vector) {
    op.accumulate(totals, at);
  }
#pragma unroll
  for (int distance = 1; distance < lanes; distance *= 2)
    totals.merge(shuffle_xor(totals, distance));
  if (threadIdx.x % lanes == 0 && row < batch.size()) op.finish(at, totals, length);
}

}  // namespace spartile
