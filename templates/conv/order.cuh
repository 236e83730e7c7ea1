// Sorts voxels by keys made from their taps, so that the voxels of a tile have much the same taps
// and can skip the others. Each split of the taps has an order of its own.
//
// A pass of this stable radix sort is one launch. Each block sorts only its own run by the digit,
// and the last block to end works out where each bucket belongs. Whoever reads the order looks its
// places up among those, so nothing is moved across runs.
#pragma once

#include "common/scan.cuh"
#include "common/search.cuh"
#include "conv/cloud.cuh"
#include "scheduler/ordering.cuh"

namespace spartile {

// One split's taps, and its run of places in that split's order.
struct Run {
  int split;
  int number;
  int first_tap;
  int end_tap;

  __device__ int place() const { return number * order_run + threadIdx.x; }
};

struct Ordering {
  const CloudHeader* cloud;
  Neighbours neighbours;
  int splits;
  int places;  // For each split: the capacity, in whole runs.

  __device__ int runs() const { return (cloud->count + order_run - 1) / order_run; }

  template <class Visit>
  __device__ void for_each_run(Visit visit) const {
    for (int run = blockIdx.x, count = runs(); run < splits * count; run += gridDim.x) {
      const int split = run / count, taps = neighbours.taps;
      visit(Run{split, run % count, split * taps / splits, (split + 1) * taps / splits});
    }
  }
};

// The result of a pass.
struct Bucketed {
  KeyedRow* rows;   // [split][place], or null before the first pass.
  Bucket* buckets;  // [split][digit][run]

  __device__ Bucket* buckets_of(const Ordering& order, int split) const {
    return buckets + split * (order.places / order_run * order_digits);
  }

  // The voxel at this thread's place. Those past the end sort last.
  __device__ KeyedRow voxel(const Ordering& order, const Run& run) const {
    const int place = run.place();
    if (place >= order.cloud->count) return {-1, ~0u};
    if (rows == nullptr) return {place, 0};
    const Bucket* const own = buckets_of(order, run.split);
    const Bucket bucket = own[search_by_thread(1, order.runs() * order_digits,
                                               [&](int at) { return own[at].place <= place; }) -
                              1];
    return rows[(long long)run.split * order.places + bucket.stored + (place - bucket.place)];
  }
};

// A voxel's mask is the union of its taps' bits. A warp reads a row at a time, a lane for each tap.
__device__ inline unsigned mask_of(const Ordering& order, const Run& run,
                                   const unsigned* tap_bits) {
  const int first_row = run.place() - lane_id(), last_row = order.cloud->count - 1;
  unsigned mask = 0;
#pragma unroll 1
  for (int first = run.first_tap; first < run.end_tap; first += warp_size) {
    const int tap = min(first + lane_id(), run.end_tap - 1);
    const unsigned bits = tap_bits[tap];
    int others[warp_size];
#pragma unroll
    for (int v = 0; v < warp_size; ++v) {
      others[v] = order.neighbours.at(min(first_row + v, last_row), tap);
    }
    unsigned present = 0;
#pragma unroll
    for (int v = 0; v < warp_size; ++v) {
      const unsigned found = ballot(others[v] >= 0);
      if (v == lane_id()) present = found;
    }
#pragma unroll
    for (int lane = 0; lane < warp_size; ++lane) {
      const unsigned of_tap = shuffle<warp_size, int>(bits, lane);
      if ((present >> lane & 1) != 0) mask |= of_tap;
    }
  }
  return mask;
}

// Sorts the block's voxels by their digits, and keeps each bucket's size in its `place`, for the
// last block to scan.
__device__ inline void bucket_run(const Ordering& order, const Run& run, const Bucketed& to,
                                  KeyedRow voxel, int shift) {
  constexpr int warps = order_run / warp_size;
  __shared__ int counts[order_digits + 1][warps];
  static_assert(order_digits * warps == 2 * order_run);
  int* const own = &counts[0][0] + 2 * threadIdx.x;
  own[0] = own[1] = 0;
  __syncthreads();

  const unsigned digit = (voxel.key >> shift) % order_digits;
  const unsigned peers = lanes_with<order_digit_bits>(digit) & ballot(voxel.row >= 0);
  int& in_warp = counts[digit][threadIdx.x / warp_size];
  if (voxel.row >= 0 && rank_among(peers) == 0) in_warp = __popc(peers);
  __syncthreads();
  const PrefixSum scanned = scan_block<order_run>(own[0] + own[1]);
  own[1] = scanned.before + own[0];
  own[0] = scanned.before;
  if (threadIdx.x == 0) counts[order_digits][0] = scanned.total;
  __syncthreads();

  const int first = run.number * order_run;
  if (voxel.row >= 0) {
    to.rows[(long long)run.split * order.places + first + in_warp + rank_among(peers)] = voxel;
  }
  if (const int d = threadIdx.x; d < order_digits) {
    to.buckets_of(order, run.split)[d * order.runs() + run.number] = {
        counts[d + 1][0] - counts[d][0], first + counts[d][0]};
  }
  __syncthreads();
}

template <class Config>
__device__ void bucket_voxels(const Ordering& order, const Bucketed& from, const Bucketed& to,
                              const unsigned* tap_bits, bool is_gray, int shift, unsigned* ticket) {
  order.for_each_run([&](const Run& run) {
    KeyedRow voxel = from.voxel(order, run);
    if (from.rows == nullptr) voxel.key = order_key(mask_of(order, run, tap_bits), is_gray);
    bucket_run(order, run, to, voxel, shift);
  });
  if (!block_arrives_last(ticket, gridDim.x)) return;
  for (int split = 0; split < order.splits; ++split) {
    Bucket* const buckets = to.buckets_of(order, split);
    scan_in_place<order_run>(order.runs() * order_digits,
                             [&](int at) -> int& { return buckets[at].place; });
  }
}

}  // namespace spartile
