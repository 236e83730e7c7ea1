// How the implicit GEMM cuts up its operands, and the launch that packs the weights to match.
//
// Features lie on the mma's 16-long side and voxels on its 8-long side, so that work can be skipped
// for 8 voxels at a time. A *step* is one tap and one chunk of the input channels.
#pragma once

#include "common/reducers.cuh"
#include "common/runs.cuh"
#include "gemm/groups.cuh"

namespace spartile {

template <class Config>
struct Blocking {
  using Product = RunProduct<typename Config::Weight, typename Config::Dense, Config::exact,
                             Config::promotes, Config::has_short_weights>;
  static constexpr int run = Product::run;
  static constexpr int row_runs = Config::chunk / run;
  static constexpr int strides = row_runs / 4;  // Of four lanes' runs, in a chunk.
  static constexpr int warp_fragments = Config::warp_features / 16;

  // One step's weights for a block, as the lanes' fragments. A lane's results are then
  // `warp_features / 8` neighbouring features.
  struct alignas(16) Weights {
    typename Product::Packed fragments[strides][Config::slice / 16][Product::mmas][warp_size];
  };
};

struct WeightsPlan {
  void* packed;  // [pack][slice][tap][chunk]
  int packs;
  int slices;
  int taps;
  int chunks;
  int fragment_count;
  int is_flipped;
};

// Zero beyond a pack's features and channels, and between its groups. `op.weight(at)` takes the
// group, the tap and the channel as its batch indices.
template <class Config, class Op>
__device__ float padded_weight(const Op& op, const WeightsPlan& plan, int features, int channels,
                               unsigned feature, int tap, int channel) {
  const int pack = feature / (plan.slices * Config::slice);
  feature %= plan.slices * Config::slice;
  if (feature >= Config::packed * features || channel >= Config::packed * channels) return 0;
  Point at = in_group<Config>({.feature = int(feature)}, pack, features);
  const Point input = in_group<Config>({.feature = channel}, pack, channels);
  at.batch[1] = plan.is_flipped ? plan.taps - 1 - tap : tap;
  at.batch[2] = input.feature;
  return at.batch[0] == input.batch[0] && pack < plan.packs ? op.weight(at) : 0;
}

// A thread owns one lane's fragment.
template <class Config, class Op>
__device__ void pack_weights(const Op& op, int features, int channels, const WeightsPlan& plan) {
  using Layout = Blocking<Config>;
  using Packed = typename Layout::Product::Packed;
  const unsigned position = blockIdx.x * Config::threads + threadIdx.x;
  if (position >= plan.fragment_count) return;
  Digits digits{position};
  const int lane = digits.next(warp_size), mma = digits.next(Layout::Product::mmas);
  const int fragment = digits.next(Layout::warp_fragments),
            warp = digits.next(Config::slice / Config::warp_features);
  const int stride = digits.next(Layout::strides), chunk = digits.next(plan.chunks),
            tap = digits.next(plan.taps);
  const int feature = digits.rest * Config::slice + warp * Config::warp_features +
                      2 * (lane / 4 * Layout::warp_fragments + fragment);
  const int channel = chunk * Config::chunk + (4 * stride + lane % 4) * Layout::run;

  static_cast<Packed*>(plan.packed)[position] = Layout::Product::pack(mma, [&](int half, int e) {
    return padded_weight<Config>(op, plan, features, channels, feature + half, tap, channel + e);
  });
}

}  // namespace spartile
