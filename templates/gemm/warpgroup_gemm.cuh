// The implicit GEMM on `wgmma`, with voxels on its 64-long side. A warp ends with the totals of 16
// voxels, and a warpgroup skips the taps that none of its 64 has.
#pragma once

#include "common/warpgroup.cuh"
#include "gemm/blocking.cuh"
#include "gemm/gemm.cuh"

namespace spartile {

// Weights are packed with their features in this order, so that a lane's totals are runs of 8
// neighbouring features.
constexpr int feature_of_line(unsigned line) {
  return line / 32 * 32 + line % 8 / 2 * 8 + line / 8 % 4 * 2 + line % 2;
}

// A thread owns one run.
template <class Config, class Op>
__device__ void pack_lines(const Op& op, int features, int channels, const WeightsPlan& plan) {
  using Run = Vector<typename Config::Dense, run_length>;
  const unsigned position = blockIdx.x * Config::threads + threadIdx.x;
  if (position >= plan.fragment_count) return;
  Digits digits{position};
  const int place = digits.next(line_runs), line = digits.next(Config::slice);
  const int chunk = digits.next(plan.chunks), tap = digits.next(plan.taps);
  const int feature = digits.rest * Config::slice + feature_of_line(line);
  const int channel = chunk * line_length + swizzled_run(line, place) * run_length;
  static_cast<Run*>(plan.packed)[position] = Run::from([&](int e) {
    return padded_weight<Config>(op, plan, features, channels, feature, tap, channel + e);
  });
}

template <class Config, class Op>
class WarpgroupGemm {
  static_assert(Config::voxels == Config::threads / warpgroup_threads * warpgroup_rows);
  using Stage = WarpgroupStage<Config::voxels, Config::slice>;
  using Cursor = StepCursor<Config>;

  struct Shared {
    Stage ring[Config::stages];
    StagedTile<Config::voxels> tile;
  };

 public:
  __device__ WarpgroupGemm(const Op& op, const GemmPlan& plan, int channels, int slice)
      : op_(op), plan_(plan), channels_(channels), slice_(slice) {}

  __device__ auto& tile() const { return shared_.tile; }
  __device__ auto& totals() { return product_.totals(); }

  __device__ void add_taps(int taps) {
    Cursor fetched{tile().taps}, current = fetched;
    product_.add(
        shared_.ring, taps * plan_.chunks,
        [&](Stage& stage) {
          if (is_live(fetched)) gather(stage, fetched);
          const auto* const packed = static_cast<const decltype(stage.right)*>(plan_.weights);
          stage.right.template fetch<Config::threads>(
              packed[plan_.weights_at(op_.pack, slice_, fetched.tap->tap, fetched.chunk)]);
          fetched.advance(plan_.chunks);
        },
        [&] {
          const bool multiplies = is_live(current);
          current.advance(plan_.chunks);
          return multiplies;
        });
  }

  template <bool Unrolls, class Visit>
  __device__ void for_each_result(int features, Visit visit) const {
#pragma unroll(Unrolls ? 2 : 1)
    for (int half = 0; half < 2; ++half) {
      const int row = tile().rows[16 * warp_ + lane_id() / 4 + 8 * half];
#pragma unroll(Unrolls ? Config::slice / 4 : 1)
      for (int own = 0; own < Config::slice / 4; own += Config::vector) {
        const int feature = slice_ * Config::slice + own / 8 * 32 + lane_id() % 4 * 8 + own % 8;
        if (row < 0 || feature >= features) continue;
        visit(Point{.row = row, .feature = feature},
              [&](int e) { return product_.total(half, (own + e) / 2, (own + e) % 2); });
      }
    }
  }

 private:
  // The shuffle shows ptxas that this is warp-uniform. Otherwise it would serialise the wgmmas.
  __device__ bool is_live(const Cursor& step) const {
    return Config::voxels == warpgroup_rows ||
           (shuffle<warp_size, int>(step.tap->groups, 0) >> warp_ / 4 * 8 & 0xff) != 0;
  }

  __device__ void gather(Stage& stage, const Cursor& step) const {
    const unsigned first = threadIdx.x / line_runs * 4, run = threadIdx.x % line_runs;
    const auto rows = reinterpret_cast<const Vector<int, 4>&>(step.tap->neighbours[first]);
    const int channel = step.chunk * line_length + run * run_length;
#pragma unroll
    for (int v = 0; v < 4; ++v) {
      const int row = channel < channels_ ? rows[v] : -1;
      copy_async_or_zeros(*stage.left.at(first + v, run),
                          op_.input({.column = row, .feature = channel}), row);
    }
  }

  const Op& op_;
  const GemmPlan& plan_;
  const int channels_;
  const int slice_;
  const unsigned warp_ = warp_id();
  Shared& shared_ = swizzled_shared<Shared>();
  WarpgroupProduct<typename Config::Dense, Config::slice, false, Config::promotes> product_;
};

template <class Config, class Op>
__device__ void warpgroup_gemm(const Op& op, int channels, const GemmPlan& plan) {
  run_task<Config, WarpgroupGemm>(op, channels, plan);
}

}  // namespace spartile
