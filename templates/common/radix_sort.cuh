// One pass of a stable radix sort, in two launches with the same grid: `histogram`, then `scatter`.
// A block owns a part of the keys, and each of its threads one digit. No block waits for another.
#pragma once

#include "common/radix_format.cuh"
#include "common/scan.cuh"

namespace spartile {

struct RadixPass {
  int count;
  int shift;
  int part;
  int parts;
  int* tallies;  // The histograms: [part][digit].

  __device__ unsigned digit(unsigned key) const { return (key >> shift) % radix_digits; }

  template <class KeyAt>
  __device__ void histogram(KeyAt key_at) const {
    __shared__ int counts[radix_digits];
    counts[threadIdx.x] = 0;
    __syncthreads();
    const Part own(count, part, parts);
    for (int at = own.begin + threadIdx.x; at < own.end; at += radix_digits) {
      atomicAdd(&counts[digit(key_at(at))], 1);
    }
    __syncthreads();
    tallies[part * radix_digits + threadIdx.x] = counts[threadIdx.x];
  }

  // Each warp takes a contiguous run of the part, and keeps its next output position for each
  // digit.
  __device__ void scatter(const Keyed* from, Keyed* to) const {
    constexpr int warps = radix_digits / warp_size;
    __shared__ int places[warps][radix_digits];
    const Part own(count, part, parts);
    const Part run(own.end - own.begin, warp_id(), warps);
    int* const next = places[warp_id()];
    from += own.begin;

    for (int d = lane_id(); d < radix_digits; d += warp_size) next[d] = 0;
    sync_warp();
    for (int at = run.begin + lane_id(); at < run.end; at += warp_size) {
      atomicAdd(&next[digit(from[at].key)], 1);
    }
    int place = first_place();
#pragma unroll
    for (auto& counts : places) {
      const int in_run = counts[threadIdx.x];
      counts[threadIdx.x] = place;
      place += in_run;
    }
    __syncthreads();

    for (int first = run.begin; first < run.end; first += warp_size) {
      const bool exists = first + lane_id() < run.end;
      const Keyed item = from[exists ? first + lane_id() : first];
      const unsigned d = digit(item.key);
      const unsigned peers = lanes_with<radix_bits>(d) & ballot(exists);
      const int rank = rank_among(peers);
      const int start = next[d];
      sync_warp();
      if (exists) to[start + rank] = item;
      if (exists && rank == 0) next[d] = start + __popc(peers);
      sync_warp();
    }
  }

 private:
  // Where this part's keys with this thread's digit begin. It ends with a barrier.
  __device__ int first_place() const {
    int earlier = 0, all = 0;
#pragma unroll 8
    for (int other = 0; other < parts; ++other) {
      const int tally = tallies[other * radix_digits + threadIdx.x];
      earlier += other < part ? tally : 0;
      all += tally;
    }
    return scan_block<radix_digits>(all).before + earlier;
  }
};

}  // namespace spartile
