// Lists a map's pairs of voxels tap by tap, for the gradient of the weights. One launch counts them
// and the next writes them. A block owns a run of rows, a warp 32 of them, and a lane a tap.
#pragma once

#include "common/scan.cuh"
#include "conv/cloud.cuh"
#include "scheduler/ordering.cuh"

namespace spartile {

struct Pairing {
  const CloudHeader* cloud;
  Neighbours neighbours;
  int* places;  // [tap][run]: how many pairs it has, and then where they begin.

  __device__ int runs() const { return (cloud->count + order_run - 1) / order_run; }

  // Calls `visit(place, tap, first_row, rows, before)` for each tap of each of the block's runs.
  // `rows` has a bit for each of the warp's that has it, and `before` counts those of earlier
  // warps.
  template <class Visit>
  __device__ void for_each_tap(Visit visit) const {
    constexpr int warps = order_run / warp_size;
    __shared__ int counts[warps][warp_size];
    const int warp = warp_id(), count = cloud->count;
    for (int run = blockIdx.x; run < runs(); run += gridDim.x) {
      const int first_row = run * order_run + warp * warp_size;
#pragma unroll 1
      for (int tap = lane_id(); tap - lane_id() < neighbours.taps; tap += warp_size) {
        unsigned rows = 0;
#pragma unroll 16
        for (int v = 0; v < warp_size; ++v) {
          const bool exists = tap < neighbours.taps && first_row + v < count;
          rows |=
              unsigned(exists & (neighbours.at(exists ? first_row + v : 0, exists ? tap : 0) >= 0))
              << v;
        }
        __syncthreads();
        counts[warp][lane_id()] = __popc(rows);
        __syncthreads();
        int before = 0;
        for (int other = 0; other < warp; ++other) before += counts[other][lane_id()];
        if (tap < neighbours.taps) visit(places[tap * runs() + run], tap, first_row, rows, before);
      }
    }
  }
};

template <class Config>
__device__ void count_pairs(const Pairing& plan, int* starts, unsigned* ticket) {
  plan.for_each_tap([&](int& place, int, int, unsigned rows, int before) {
    if (threadIdx.x >= order_run - warp_size) place = before + __popc(rows);
  });
  if (!block_arrives_last(ticket, gridDim.x)) return;
  const int taps = plan.neighbours.taps, runs = plan.runs();
  const int pairs =
      scan_in_place<order_run>(taps * runs, [&](int at) -> int& { return plan.places[at]; });
  __syncthreads();
  for (int tap = threadIdx.x; tap <= taps; tap += order_run) {
    starts[tap] = tap < taps && runs > 0 ? plan.places[tap * runs] : pairs;
  }
}

template <class Config>
__device__ void list_pairs(const Pairing& plan, VoxelPair* pairs) {
  plan.for_each_tap([&](int place, int tap, int first_row, unsigned rows, int before) {
    constexpr int batch = 8;
    VoxelPair* next = pairs + (place + before);
#pragma unroll 1
    for (int row = first_row; rows != 0; row += batch, rows >>= batch) {
      int others[batch];
#pragma unroll
      for (int v = 0; v < batch; ++v)
        others[v] = rows >> v & 1 ? plan.neighbours.at(row + v, tap) : -1;
#pragma unroll
      for (int v = 0; v < batch; ++v) {
        if (others[v] >= 0) *next++ = {row + v, others[v]};
      }
    }
  });
}

}  // namespace spartile
