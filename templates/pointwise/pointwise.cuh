// Statements with no reduction of their own. A thread owns one vector along the last axis.
#pragma once

#include "common/point.cuh"
#include "common/reducers.cuh"
#include "common/tensor.cuh"

namespace spartile {

// For outputs on a pattern, the first batch index counts its entries, and these give their ends.
struct EntryEnds {
  const int* rows;
  const int* columns;

  __device__ void find(Point& at) const {
    at.entry = at.batch[0];
    at.row = rows[at.entry];
    at.column = columns[at.entry];
  }
};

template <class Config, class Op, int Rank>
__device__ void pointwise(const Op& op, int width, const Batch<Rank>& batch,
                          const EntryEnds& ends) {
  using Flat = typename Config::Flat;
  const unsigned vectors = unsigned(width) / Config::vector;
  Flat total = vectors;
#pragma unroll
  for (const int extent : batch.extents) total *= extent;

  const Flat flat = Flat(blockIdx.x) * Config::threads + threadIdx.x;
  if (flat >= total) return;
  Point at = batch.locate(flat / vectors);
  at.feature = flat % vectors * Config::vector;
  if constexpr (Config::on_pattern) ends.find(at);
  op.finish(at);
}

}  // namespace spartile
