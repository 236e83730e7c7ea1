// A block's wgmma main loop, pipelined through a ring of stages in shared memory. Each warpgroup
// owns 64 of the block's rows, and all of its slice of the features.
#pragma once

#include "common/async_copy.cuh"
#include "common/mma_format.cuh"
#include "common/warp.cuh"
#include "common/warpgroup_format.cuh"
#include "common/wgmma.cuh"

namespace spartile {

// The swizzle is a function of the address, so the memory must be aligned to its period of 8 lines.
template <class T>
__device__ inline T& swizzled_shared() {
  extern __shared__ __align__(1024) char swizzled_memory[];
  return *reinterpret_cast<T*>(swizzled_memory);
}

template <int Count>
struct alignas(1024) SwizzledLines {
  struct alignas(16) Run {
    unsigned short elements[run_length];
  };
  Run runs[Count * line_runs];

  __device__ Run* at(unsigned line, unsigned run) {
    return &runs[line * line_runs + swizzled_run(line, run)];
  }

  // The block starts to copy lines that were packed with the swizzle.
  template <int Threads>
  __device__ void fetch(const SwizzledLines& packed) {
    static_assert(Count * line_runs % Threads == 0);
#pragma unroll
    for (int first = 0; first < Count * line_runs; first += Threads) {
      copy_async_cg(runs + threadIdx.x + first, packed.runs + threadIdx.x + first);
    }
  }

  // wgmma's matrix descriptor. Its fields are in units of 16 bytes: the start, the offset to the
  // next 64 columns if transposed, and the offset to the next 8 lines.
  __device__ unsigned long long descriptor(int first_line) const {
    constexpr unsigned long long swizzle = 1;
    constexpr unsigned long long fields =
        swizzle << 62 | 8ULL * line_runs << 32 | line_length * line_runs << 16;
    return fields | (shared_address(runs + first_line * line_runs) / 16 & 0x3fff);
  }
};

// A line of `left` is a row. A line of `right` is a feature, or if transposed, 64 features at one
// step of the depth: all the steps of the first 64 features, then those of the next.
template <int Rows, int Slice>
struct WarpgroupStage {
  SwizzledLines<Rows> left;
  SwizzledLines<Slice> right;
};

// With `Promotes`, the accumulators are added to a second set of registers after every
// `longest_chain` terms, which bounds the bias of truncation.
template <class T, int Slice, bool RightIsTransposed, bool Promotes>
class WarpgroupProduct {
 public:
  // Runs `steps` steps. `fetch(stage)` starts a step's copies, and `is_needed()` says whether this
  // warpgroup multiplies in a step; each is called for the steps in order. A step's product runs
  // while the next is started, and the stage before it is refilled.
  template <int Rows, int Stages, class Fetch, class IsNeeded>
  __device__ void add(WarpgroupStage<Rows, Slice> (&ring)[Stages], int steps, Fetch fetch,
                      IsNeeded is_needed) {
    static_assert(sizeof(ring) == Stages * warpgroup_stage_bytes(Rows, Slice));
    const int first_row = warp_id() * warp_size / warpgroup_threads * warpgroup_rows;
#pragma unroll 1
    for (int step = 0; step < Stages - 1; ++step) {
      if (step < steps) fetch(ring[step]);
      commit_copies();
    }
    int full = 0, vacant = Stages - 1;
    int step = 0;
#pragma unroll 1
    do {
      const int end = Promotes ? min(steps, step + longest_chain / line_length) : steps;
      fence_accumulators();
#pragma unroll 1
      for (; step < end; ++step) {
        wait_for_copies<Stages - 2>();
        fence_proxy_async();
        __syncthreads();  // This step has arrived.
        if (is_needed()) {
          start(ring[full].left.descriptor(first_row), ring[full].right.descriptor(0));
          wgmma_wait<1>();
        } else {
          wgmma_wait<0>();
        }
        __syncthreads();  // Every warp is done with the previous step.
        if (step + Stages - 1 < steps) fetch(ring[vacant]);
        commit_copies();
        vacant = full;
        full = full == Stages - 1 ? 0 : full + 1;
      }
      wgmma_wait<0>();
      fence_accumulators();
      if constexpr (Promotes) promote();
    } while (Promotes && step < steps);
  }

  // Lane 4g + t holds row g + 8 × `half` of its warp's 16, at column 8 × `group` + 2t + `e`.
  __device__ float total(int half, int group, int e) const {
    return (Promotes ? promoted_ : totals_)[4 * group + 2 * half + e];
  }
  __device__ auto& totals() { return Promotes ? promoted_ : totals_; }

 private:
  __device__ void start(unsigned long long left, unsigned long long right) {
    constexpr int depth = 16;
    wgmma_fence();
#pragma unroll
    for (int first = 0; first < line_length; first += depth) {
      wgmma<T, RightIsTransposed>(
          totals_, left + first / run_length,
          right + (RightIsTransposed ? first * line_runs : first / run_length));
    }
    wgmma_commit();
  }

  __device__ void promote() {
#pragma unroll
    for (int v = 0; v < Slice / 2; ++v) {
      promoted_[v] += totals_[v];
      totals_[v] = 0;
    }
  }

  // Keeps the optimiser from moving a use of the accumulators to where a wgmma is in flight.
  __device__ void fence_accumulators() {
#pragma unroll
    for (int v = 0; v < Slice / 2; ++v) asm volatile("" : "+f"(totals_[v])::"memory");
  }

  float totals_[Slice / 2]{};
  float promoted_[Slice / 2]{};
};

}  // namespace spartile
