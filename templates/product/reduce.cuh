// A product for each entry, reduced over each line without reaching memory. A tile's products go to
// shared memory, and each thread then reduces a run of them for a few features. A line that lies
// within one run is finished there. A second launch merges the rest, always in the same order, and
// finishes the empty lines.
//
// `Op` has `Reducer`, `terms(at, products)`, `product(at)`, which computes one as written, and
// `finish(at, totals, count)`.
#pragma once

#include "product/multiply.cuh"

namespace spartile {

template <class Config, class Op>
struct RunTotals {
  typename Op::Reducer items[Config::run_vector];

  // A run has two: for the line that it starts with, and for any other that it does not finish.
  __device__ static RunTotals& partial(void* all, const GemmPlan& plan, int pack, unsigned start,
                                       int feature) {
    const long long runs = (plan.partials.rows + run_entries - 1u) / run_entries;
    const long long number = 2 * (pack * runs + start / run_entries) + (start % run_entries != 0);
    return static_cast<RunTotals*>(
        all)[(number * plan.partials.features + feature) / Config::run_vector];
  }
};

__device__ inline bool lies_in_one_run(unsigned begin, unsigned end) {
  return begin / run_entries == (end - 1) / run_entries;
}

template <class Config, class Op>
struct SharedProducts {
  static constexpr bool reuses_ring = true;
  using Products = float[Config::voxels][padded_slice(Config::slice)];
  const Op& op;
  const ProductTile<Config, Op>& tile;

  template <int Count>
  __device__ static auto& at(int row, int feature) {
    return reinterpret_cast<Vector<float, Count>&>(
        dynamic_shared<Products>()[row][unsigned(feature) % Config::slice]);
  }

  __device__ void finish(const Point& own, const Vector<float, Config::vector>& totals) const {
    at<Config::vector>(own.row, own.feature) = totals;
  }
  __device__ void redo(const Point& own) const {
    at<1>(own.row, own.feature) = {op.product(tile.result_at(own))};
  }
};

// `extra` says what ends at an entry: nothing if it is 0, a part of a line if it is negative, and
// otherwise a whole line of so many entries.
template <class Config>
__device__ ListedEntry entry_of_run(const Space<Config>& space, unsigned position) {
  ListedEntry listed = space.entry_at(position);
  const int line = Config::by_column ? listed.column : listed.row;
  const unsigned begin = space.starts[line], end = space.starts[line + 1];
  if (position + 1 == end || (position + 1) % run_entries == 0)
    listed.extra = lies_in_one_run(begin, end) ? end - begin : -1;
  return listed;
}

template <class Config, class Op>
__device__ void reduce_products(const Op& op, const Space<Config>& space, const GemmPlan& plan,
                                void* partials) {
  using Totals = RunTotals<Config, Op>;
  using Products = SharedProducts<Config, Op>;
  constexpr int lanes = Config::slice / Config::run_vector;
  constexpr int batch = 4;  // Entries whose own loads are in flight together.

  const ProductTile<Config, Op> tile(op, space, plan);
  tile.multiply([&](int row) { return entry_of_run(space, tile.first + row); }, Products{op, tile});
  __syncthreads();

#pragma unroll 1
  for (unsigned owner = threadIdx.x; owner / lanes * run_entries < tile.count;
       owner += Config::threads) {
    const int feature = tile.slice * Config::slice + owner % lanes * Config::run_vector;
    if (feature >= plan.partials.features) continue;
    const int begin = owner / lanes * run_entries, end = min(begin + run_entries, tile.count);
    Totals totals;
#pragma unroll 1
    for (int row = begin, start = begin; row < end; row += batch) {
      decltype(op.terms({}, {})) terms[batch];
#pragma unroll
      for (int n = 0; n < batch; ++n) {
        const int own = min(row + n, end - 1);
        terms[n] = op.terms(tile.result_at({.row = own, .feature = feature}),
                            Products::template at<Config::run_vector>(own, feature));
      }
#pragma unroll
      for (int n = 0; n < batch && row + n < end; ++n) {
#pragma unroll
        for (int e = 0; e < Config::run_vector; ++e) totals.items[e].add(terms[n][e]);
        const int ending = tile.entries()[row + n].extra;
        if (ending == 0) continue;
        if (ending > 0) {
          op.finish(tile.result_at({.row = row + n, .feature = feature}), totals.items, ending);
        } else {
          Totals::partial(partials, plan, tile.pack, tile.first + start, feature) = totals;
        }
        totals = {};
        start = row + n + 1;
      }
    }
  }
}

// A thread owns one vector of the output.
template <class Config, class Op>
__device__ void merge_runs(const Op& op, const Space<Config>& space, const GemmPlan& plan,
                           void* partials) {
  using Totals = RunTotals<Config, Op>;
  const unsigned vectors = plan.partials.features / Config::run_vector;
  const auto flat = typename Config::Flat(blockIdx.x) * Config::threads + threadIdx.x;
  const auto number = flat / vectors;
  const int pack = number / unsigned(space.lines), line = number % unsigned(space.lines);
  const int feature = flat % vectors * Config::run_vector;
  if (pack >= plan.packs) return;
  const unsigned begin = space.starts[line], end = space.starts[line + 1];
  if (begin < end && lies_in_one_run(begin, end)) return;

  Totals totals;
#pragma unroll 4
  for (unsigned start = begin; start < end; start = (start / run_entries + 1) * run_entries) {
    const Totals part = Totals::partial(partials, plan, pack, start, feature);
#pragma unroll
    for (int e = 0; e < Config::run_vector; ++e) totals.items[e].merge(part.items[e]);
  }
  const Point at = space.template with<batch_axis>(space.with_line({}, line), pack);
  op.finish(space.template along<feature_axis>(at, feature), totals.items, end - begin);
}

}  // namespace spartile
