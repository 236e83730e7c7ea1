// Adds up the partial outputs of the splits of the taps, always in the same order, and runs the
// epilogue. A thread owns one vector of the output.
#pragma once

#include "common/point.cuh"
#include "common/reducers.cuh"
#include "common/tensor.cuh"
#include "common/warp.cuh"

namespace spartile {

struct Partials {
  float* values;  // [split][row][feature]
  int splits;
  int rows;
  int features;

  __device__ float& at(int split, int row, int feature) const {
    return values[((long long)split * rows + row) * features + feature];
  }
};

template <int Count>
__device__ bool are_finite(const float (&totals)[Count]) {
  float sums[4]{};  // Four chains, so that each need not wait for the last.
#pragma unroll
  for (int e = 0; e < Count; ++e) sums[e % 4] += totals[e] * 0;
  return sums[0] + sums[1] + sums[2] + sums[3] == 0;
}

// Padding zeros and the split into TF32 parts turn an Inf, or a huge number, into NaN, also in
// totals that do not depend on it. So totals that are not finite are redone term by term.
template <class Config, class Op>
__device__ void redo_vector(const Op& op, Point at) {
#pragma unroll 1
  for (int e = 0; e < Config::vector; ++e, ++at.feature) op.redo(at);
}

template <class Config, class Op>
__device__ void add_parts(const Op& op, const Partials& partials) {
  using Totals = Vector<float, Config::vector>;
  const unsigned vectors = partials.features / Config::vector;
  const unsigned long long flat = (unsigned long long)blockIdx.x * Config::threads + threadIdx.x;
  if (flat >= (unsigned long long)partials.rows * vectors) return;
  const Point at{.row = int(flat / vectors), .feature = int(flat % vectors) * Config::vector};

  Totals totals{};
#pragma unroll 4
  for (int split = 0; split < partials.splits; ++split) {
    const Totals own = reinterpret_cast<Totals&>(partials.at(split, at.row, at.feature));
#pragma unroll
    for (int e = 0; e < Config::vector; ++e) totals.items[e] += own[e];
  }
  if (!are_finite(totals.items)) return redo_vector<Config>(op, at);
  op.finish(at, totals);
}

}  // namespace spartile
