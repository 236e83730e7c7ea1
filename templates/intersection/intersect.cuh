// A reduction over an intersection, for each element of an output. A thread owns one element. A
// warp takes as long as its slowest lane, so a block whose elements differ deals them out again by
// their cost, and whole warps share those that would hold it up.
//
// `Op` has `Reducer`, `lines(at)`, `term(at, index, entry, other)` and `finish(at, total, count)`.
// The lines are an `Intersection`, or `Matches`.
#pragma once

#include "common/scan.cuh"
#include "intersection/matches.cuh"
#include "pointwise/pointwise.cuh"

namespace spartile {

// A block's elements, those of like cost together. No result depends on the order within a class.
template <int Threads>
struct Deal {
  static constexpr int warps = Threads / warp_size, shared_class = warp_size - 1;

  int sums[warps], mosts[warps];
  int counts[warp_size];
  short order[Threads];

  // False, for the whole block, if its elements are even enough to stay where they are.
  __device__ bool sort(int steps, bool searches) {
    constexpr int worth_sorting = 16, worth_sharing = 64;
    const int sum = sum_of_lanes(steps), most = max_of_groups<1>(steps);
    if (lane_id() == 0) sums[threadIdx.x / warp_size] = sum, mosts[threadIdx.x / warp_size] = most;
    if (threadIdx.x < warp_size) counts[threadIdx.x] = 0;
    __syncthreads();
    const int mean = sum_of_lanes(sums[lane_id() % warps] / warp_size) / warp_size;
    if (max_of_groups<1>(mosts[lane_id() % warps]) <= mean + mean / 4 + worth_sorting) return false;

    // Searches and merges are different loops. Each has classes half an octave wide.
    const int half_octaves = (__float_as_int(steps / 8 + 1) >> 22) - (__float_as_int(1) >> 22);
    const int own_class =
        steps > 4 * mean + worth_sharing ? shared_class : min(half_octaves, 14) + 15 * searches;
    const int rank = atomicAdd(counts + own_class, 1);
    __syncthreads();
    order[shuffle<warp_size>(scan_warp(counts[lane_id()]).before, own_class) + rank] = threadIdx.x;
    __syncthreads();
    return true;
  }
};

template <class Config, class Op, int Rank>
__device__ void intersect(const Op& op, const Batch<Rank>& batch, const EntryEnds& ends) {
  constexpr int threads = Config::threads;
  unsigned long long total = 1;
#pragma unroll
  for (const int extent : batch.extents) total *= extent;
  const unsigned long long first = 1ull * blockIdx.x * threads;
  const int count = min(total - first, 1ull * threads);
  const auto locate = [&](int element) {
    const unsigned long long flat = first + min(element, count - 1);
    Point at = total >> 32 == 0 ? batch.locate(unsigned(flat)) : batch.locate(flat);
    if constexpr (Config::on_pattern) ends.find(at);
    return at;
  };
  const auto reduce = [&](const Point& at, const auto& lines) {
    return lines.template reduce<typename Op::Reducer>(
        [&](int index, int entry, int other) { return op.term(at, index, entry, other); });
  };

  __shared__ Deal<threads> deal;
  int element = threadIdx.x, unshared = threads;
  Point at = locate(element);
  auto lines = op.lines(at);
  if (deal.sort(element < count ? lines.steps() : 0, lines.searches())) {
    unshared -= deal.counts[deal.shared_class];
    element = threadIdx.x < unshared ? deal.order[threadIdx.x] : count;
    at = locate(element);
    lines = op.lines(at);
  }
  if (element < count) {
    const auto own = reduce(at, lines);
    op.finish(at, own.total, own.count);
  }
  for (int place = unshared + warp_id(); place < threads; place += deal.warps) {
    at = locate(deal.order[place]);
    const auto merged = merge_lanes(reduce(at, op.lines(at).part(lane_id(), warp_size)));
    if (lane_id() == 0) op.finish(at, merged.total, merged.count);
  }
}

}  // namespace spartile
