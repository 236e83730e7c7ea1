// Reductions that ride along with other work. Each thread has its own totals, and each block adds
// those up. The last of some blocks to end adds up theirs, and so on up a tree, always in the same
// order.
#pragma once

#include "common/reducers.cuh"
#include "common/totals_format.cuh"
#include "scheduler/ordering.cuh"

namespace spartile {

struct NoTotals {
  __device__ void merge(const NoTotals&) {}
};

// The tree of one result. Its tickets are zero between launches.
template <class Totals>
struct TotalsTree {
  Totals* partials;
  unsigned* tickets;

  // The whole of each of `blocks` blocks calls this. It is true in one warp of them all, whose
  // `totals` are then everyone's. `of_warps` is shared memory.
  template <int Threads>
  __device__ bool merge(Totals& totals, Totals* of_warps, unsigned block, unsigned blocks) const {
    totals = merge_lanes(totals);
    __syncthreads();  // Nothing else uses shared memory now, and all stores precede the release.
    if constexpr (Threads > warp_size) {
      if (lane_id() == 0) of_warps[threadIdx.x / warp_size] = totals;
      __syncthreads();
      if (warp_id() > 0) return false;
      totals = merge_lanes(lane_id() < Threads / warp_size ? of_warps[lane_id()] : Totals{});
    }
    for (TotalsTree level = *this; blocks > 1; block /= totals_fan_in) {
      const unsigned first = block - block % totals_fan_in,
                     count = min(blocks - first, totals_fan_in);
      if (lane_id() == 0) level.partials[block] = totals;
      const bool is_last =
          lane_id() == 0 && arrives_last(level.tickets + block / totals_fan_in, count);
      sync_warp();
      if (!any_lane(is_last)) return false;
      totals = merge_all(level.partials + first, count);
      level.partials += blocks;
      level.tickets += blocks = (blocks - 1) / totals_fan_in + 1;
    }
    sync_warp();
    return true;
  }

  __device__ static Totals merge_all(const Totals* list, int count) {
    Totals totals;
#pragma unroll 8
    for (int at = lane_id(); at < count; at += warp_size) totals.merge(list[at]);
    return merge_lanes(totals);
  }
};

struct TailPlan {
  void* tail_partials;
  unsigned* tail_tickets;
  void* aside;
  int aside_count;
};

// A thread's part in a kernel that ends with scalar statements, which are `Op::tail`.
template <class Totals>
struct Tail {
  TailPlan plan;
  Totals totals;

  // For an element that any of several blocks may finish, and that is this thread's only one.
  __device__ void set_aside(int place) {
    static_cast<Totals*>(plan.aside)[place] = totals;
    totals = {};
  }

  template <int Threads>
  __device__ void finish(const auto& op) {
    __shared__ alignas(Totals) char of_warps[Threads / warp_size * sizeof(Totals)];
    const TotalsTree<Totals> tree{static_cast<Totals*>(plan.tail_partials), plan.tail_tickets};
    if (!tree.template merge<Threads>(totals, reinterpret_cast<Totals*>(of_warps), blockIdx.x,
                                      gridDim.x))
      return;
    if (plan.aside_count > 0)
      totals.merge(tree.merge_all(static_cast<Totals*>(plan.aside), plan.aside_count));
    if (lane_id() == 0) op.tail(totals);
  }
};

}  // namespace spartile
