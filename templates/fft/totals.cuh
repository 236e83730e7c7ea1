// Reductions that ride along with a pass. Each thread has its own `Totals`, each block adds those
// up, and the last block to end adds up the blocks', always in the same order.
#pragma once

#include "common/async_copy.cuh"
#include "scheduler/ordering.cuh"

namespace spartile::fft {

struct NoTotals {};

struct TotalsPlan {
  void* partials;     // For each block.
  unsigned* tickets;  // For each result, and zero between launches.
  int sharing;        // So many neighbouring blocks make one result.
};

template <class Totals>
__device__ Totals merge_lanes(Totals totals) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2)
    totals.merge(shuffle_xor(totals, distance));
  return totals;
}

// Calls `finish(totals)` in one thread of the blocks that share a result.
template <int Threads, class Totals, class Finish>
__device__ void finish_totals(const TotalsPlan& plan, Totals totals, Finish finish) {
  totals = merge_lanes(totals);
  if constexpr (Threads > warp_size) {
    Totals* const of_warps = &dynamic_shared<Totals>();
    __syncthreads();  // The last stage is done with shared memory.
    if (lane_id() == 0) of_warps[threadIdx.x / warp_size] = totals;
    __syncthreads();
    if (warp_id() > 0) return;
    totals = merge_lanes(lane_id() < Threads / warp_size ? of_warps[lane_id()] : Totals{});
  }

  const unsigned result = blockIdx.x / plan.sharing;
  Totals* const partials = static_cast<Totals*>(plan.partials);
  if (lane_id() == 0) partials[blockIdx.x] = totals;
  const bool is_last = lane_id() == 0 && arrives_last(plan.tickets + result, plan.sharing);
  sync_warp();
  if (!any_lane(is_last)) return;
  // In short chains, which keeps the rounding of a long sum small.
  constexpr int chain = 32;
  totals = {};
  for (int first = lane_id(); first < plan.sharing; first += chain * warp_size) {
    Totals some;
#pragma unroll 8
    for (int block = first; block < min(first + chain * warp_size, plan.sharing);
         block += warp_size) {
      some.merge(partials[result * plan.sharing + block]);
    }
    totals.merge(some);
  }
  totals = merge_lanes(totals);
  if (lane_id() == 0) finish(totals);
}

}  // namespace spartile::fft
