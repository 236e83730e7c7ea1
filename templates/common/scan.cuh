// Exclusive prefix sums over a warp or a block.
#pragma once

#include "common/warp.cuh"

namespace spartile {

struct PrefixSum {
  int before;  // The sum over the threads before this one.
  int total;
};

// Only the first `Lanes` count.
template <int Lanes = warp_size>
__device__ inline PrefixSum scan_warp(int value) {
  int through = value;
#pragma unroll
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const int earlier = shuffle<warp_size>(through, lane_id() - distance);
    if (lane_id() >= distance) through += earlier;
  }
  return {through - value, shuffle<warp_size>(through, Lanes - 1)};
}

// The whole block calls this together.
template <int Threads>
__device__ inline PrefixSum scan_block(int value) {
  __shared__ int warp_sums[Threads / warp_size];
  const PrefixSum in_warp = scan_warp(value);
  if (lane_id() == 0) warp_sums[threadIdx.x / warp_size] = in_warp.total;
  __syncthreads();
  const int own = lane_id() < Threads / warp_size ? warp_sums[lane_id()] : 0;
  const PrefixSum of_warps = scan_warp<Threads / warp_size>(own);
  const PrefixSum result{
      in_warp.before + shuffle<warp_size>(of_warps.before, threadIdx.x / warp_size),
      of_warps.total};
  __syncthreads();
  return result;
}

// Replaces each of `count` numbers, which `at` gives, by the sum of those before it. Returns the
// sum of all.
template <int Threads, class At>
__device__ inline int scan_in_place(int count, At at) {
  const int share = (count + Threads - 1) / Threads;
  const int begin = threadIdx.x * share, end = min(begin + share, count);
  int own = 0;
  for (int place = begin; place < end; ++place) own += at(place);
  const PrefixSum scanned = scan_block<Threads>(own);
  for (int place = begin, sum = scanned.before; place < end; ++place) {
    const int number = at(place);
    at(place) = sum;
    sum += number;
  }
  return scanned.total;
}

// One of `parts` contiguous ranges of `count` items, for work whose size only the device knows.
// Their length is rounded up to whole warps.
struct Part {
  int begin, end;

  __device__ Part(int count, int part, int parts) {
    const long long length =
        ((long long)count + parts * warp_size - 1) / (parts * warp_size) * warp_size;
    begin = min(part * length, (long long)count);
    end = min(begin + length, (long long)count);
  }
};

}  // namespace spartile
