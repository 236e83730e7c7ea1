// The implicit GEMM on `mma`, with a ring of stages in shared memory. A warp owns some of the
// block's features, and every few groups of 8 voxels: neighbouring groups have much the same taps,
// so interleaving them balances the work that warps skip. With a `skip` of 0 they skip none.
#pragma once

#include "gemm/blocking.cuh"
#include "gemm/gather.cuh"
#include "gemm/gemm.cuh"

namespace spartile {

// ptxas predicates a short `if`, whose instructions then issue whether or not they are wanted. It
// cannot predicate a loop, and cannot tell that this one runs only once.
template <class Body>
__device__ inline void branch_if_any(unsigned bits, unsigned mask, Body body) {
  if ((bits & mask) == 0) return;
#pragma unroll 1
  do {
    body();
  } while (opaque(bits) == 0);
}

template <class Config, class Op>
class WarpGemm {
  using Layout = Blocking<Config>;
  using Product = typename Layout::Product;
  using Packed = typename Product::Packed;
  using Run = typename Product::Run;
  using Cursor = StepCursor<Config>;
  static constexpr int stages = Config::stages;
  static constexpr int fragments = Layout::warp_fragments;
  static constexpr int warps = Config::threads / warp_size;
  static constexpr int voxel_warps = warps / (Config::slice / Config::warp_features);
  static constexpr int warp_groups = Config::voxels / 8 / voxel_warps;

  struct Stage {
    GatheredRows<Config> inputs;
    typename Layout::Weights weights;
  };

  struct Shared {
    Stage ring[stages];
    StagedTile<Config::voxels> tile;
  };

 public:
  __device__ WarpGemm(const Op& op, const GemmPlan& plan, int channels, int slice)
      : op_(op), plan_(plan), channels_(channels), slice_(slice) {}

  __device__ auto& tile() const { return shared_.tile; }
  __device__ auto& totals() {
    return reinterpret_cast<float(&)[4 * warp_groups * fragments]>(totals_);
  }

  __device__ void add_taps(int taps) {
    Cursor fetched{opaque_address(tile().taps)}, current = fetched;
    int steps = Config::is_one_chunk ? taps : taps * plan_.chunks;
    const unsigned first = opaque(shared_address(shared_.ring));
    const unsigned last = first + (stages - 1) * sizeof(Stage);
    const auto stage = [](unsigned address) -> Stage& {
      return *static_cast<Stage*>(__cvta_shared_to_generic(address));
    };
#pragma unroll 1
    for (int step = 0; step < stages - 1; ++step) {
      if (step < steps) fetch(shared_.ring[step], fetched);
      commit_copies();
    }
#pragma unroll 1
    for (unsigned full = first, vacant = last; steps > 0; --steps) {
      const unsigned groups = shuffle<warp_size, int>(current.tap->groups, 0);
      current.advance(plan_.chunks);
      wait_for_copies<stages - 2>();
      __syncthreads();  // This step has arrived, and every warp is done with the previous one.
      if (steps >= stages) fetch(stage(vacant), fetched);
      commit_copies();
      multiply(stage(full), groups);
      vacant = full;
      full = full == last ? first : full + sizeof(Stage);
    }
  }

  // Calls `visit(at, total)` for each vector of results that this lane holds. `visit` may call
  // `total(e)` only with `Unrolls`, since registers need constant indices.
  template <bool Unrolls, class Visit>
  __device__ void for_each_result(int features, Visit visit) {
    constexpr int own = Config::warp_features / 8;
    const int first =
        slice_ * Config::slice + feature_warp_ * Config::warp_features + lane_id() / 4 * own;
    const int* const rows = tile().rows + 8 * voxel_warp_ + lane_id() % 4 * 2;
#pragma unroll(Unrolls ? 2 * warp_groups : 1)
    for (int v = 0; v < 2 * warp_groups; ++v) {
      const int row = rows[v / 2 * 8 * voxel_warps + v % 2];
#pragma unroll(Unrolls ? own : 1)
      for (int f = 0; f < own; f += Config::vector) {
        if (row < 0 || first + f >= features) continue;
        visit(Point{.row = row, .feature = first + f}, [&](int e) -> float& {
          return totals_[v / 2][(f + e) / 2].values[(f + e) % 2 * 2 + v % 2];
        });
      }
    }
  }

 private:
  __device__ void fetch(Stage& stage, Cursor& step) const {
    constexpr int count = sizeof(Stage::weights) / sizeof(Packed);
    const int number =
        Config::is_one_chunk ? step.tap->tap : step.tap->tap * plan_.chunks + step.chunk;
    const Packed* const from = weights_ + (unsigned long long)unsigned(number) * count;
    const int first = step.chunk * Config::chunk;
    gatherer_.fetch(stage.inputs, *step.tap,
                    Config::whole_chunks ? Config::chunk : channels_ - first,
                    [&](int row, int channel) -> decltype(auto) {
                      return op_.input({.column = row, .feature = first + channel});
                    });
    Packed* const to = &shared_at<Packed>(&stage.weights, own_weight_);
#pragma unroll
    for (int pass = 0; pass < count; pass += Config::threads) {
      if (count >= Config::threads || threadIdx.x < count) copy_async(to[pass], from[pass]);
    }
    step.advance(plan_.chunks);
  }

  __device__ void multiply(const Stage& stage, unsigned groups) {
    typename Product::Fragment weights[Layout::strides][fragments][Product::mmas];
    const Run* runs[Layout::strides];
#pragma unroll
    for (int stride = 0; stride < Layout::strides; ++stride) {
      const Packed* const packed =
          &shared_at<Packed>(stage.weights.fragments[stride], own_fragment_);
#pragma unroll
      for (int w = 0; w < fragments * Product::mmas; ++w) {
        weights[stride][w / Product::mmas][w % Product::mmas] =
            Product::unpack(packed[w * warp_size]);
      }
      runs[stride] =
          opaque_address(&shared_at<Run>(&stage.inputs, own_run_ ^ 4 * stride * sizeof(Run)));
    }
    const auto add_group = [&](int own) {
#pragma unroll
      for (int stride = 0; stride < Layout::strides; ++stride) {
        const Run run = runs[stride][own * 8 * voxel_warps * Layout::row_runs];
#pragma unroll
        for (int f = 0; f < fragments; ++f) Product::add(totals_[own][f], weights[stride][f], run);
      }
    };
    if constexpr (Config::skip > 0)
      groups >>= voxel_warp_ / (Config::skip / 8) * (Config::skip / 8);
#pragma unroll
    for (int own = 0; own < warp_groups; ++own) {
      if constexpr (Config::skip > 0) {
        branch_if_any(groups, skipped_together<Config>(own * voxel_warps), [&] { add_group(own); });
      } else {
        add_group(own);
      }
    }
  }

  const Op& op_;
  const GemmPlan& plan_;
  const int channels_;
  const int slice_;
  const unsigned voxel_warp_ = unsigned(warp_id()) % voxel_warps;
  const unsigned feature_warp_ = unsigned(warp_id()) / voxel_warps;
  const Gatherer<Config> gatherer_;
  const Packed* const weights_ = opaque_global(
      reinterpret_cast<const Packed*>(static_cast<const typename Layout::Weights*>(plan_.weights) +
                                      plan_.weights_at(op_.pack, slice_, 0, 0)) +
      threadIdx.x);

  // Where this lane copies and reads within a stage, in bytes.
  const unsigned own_weight_ = opaque(sizeof(Packed) * threadIdx.x);
  const unsigned own_fragment_ =
      opaque(sizeof(Packed) * (feature_warp_ * fragments * Product::mmas * warp_size + lane_id()));
  const unsigned own_run_ = opaque(
      sizeof(Run) * GatheredRows<Config>::index(8 * voxel_warp_ + lane_id() / 4, lane_id() % 4));

  Shared& shared_ = dynamic_shared<Shared>();
  Accumulator totals_[warp_groups][fragments];
};

template <class Config, class Op>
__device__ void warp_gemm(const Op& op, int channels, const GemmPlan& plan) {
  run_task<Config, WarpGemm>(op, channels, plan);
}

}  // namespace spartile
