#include "compiler/clouds/tap_usage.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "base/utility.hpp"
#include "compiler/clouds/tiling.hpp"

namespace spartile::compiler {
namespace {

double distinct_neighbours(const MapSample& sample, int taps) {
  constexpr std::size_t block_voxels = 64;
  constexpr std::size_t most_blocks = 16;
  const std::size_t blocks = ceil_div(std::ssize(sample.rows), block_voxels * taps);
  double distinct = 0;
  double pairs = 0;
  for (std::size_t block = 0; block < blocks; block += ceil_div(blocks, most_blocks)) {
    const auto rows = chunk(sample.rows, block, block_voxels * taps);
    std::vector<std::int32_t> found(rows.begin(), rows.end());
    std::erase(found, -1);
    std::ranges::sort(found);
    pairs += found.size();
    distinct += std::ranges::unique(found).begin() - found.begin();
  }
  return pairs > 0 ? distinct / pairs : 1;
}

}  // namespace

TapUsage::TapUsage(const MapSample* sample, const Window& window, std::int64_t capacity)
    : window_(window),
      is_measured_(sample != nullptr),
      voxels_(sample ? sample->voxels : capacity) {
  constexpr std::int64_t assumed_voxels = 2048;
  const int taps = window.taps();
  const std::size_t count =
      sample ? sample->rows.size() / taps : std::min(capacity, assumed_voxels);
  masks_.assign(ceil_div(taps, 64), std::vector<std::uint64_t>(count));
  if (sample == nullptr) {
    assume_surfaces();
    mean_neighbours_ = live(Reorder::none, 1, 1).mean;
    return;
  }
  for (std::size_t voxel = 0; voxel < count; ++voxel) {
    for (int tap = 0; tap < taps; ++tap) {
      masks_[tap / 64][voxel] |= std::uint64_t{sample->rows[voxel * taps + tap] >= 0} << tap % 64;
    }
  }
  mean_neighbours_ = sample->pairs / voxels_;
  distinct_share_ = distinct_neighbours(*sample, taps);
}

// Each voxel has the taps that a plane through it, of a random slope, passes through.
void TapUsage::assume_surfaces() {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): plans must be repeatable.
  const auto draw = [&] { return 2.0 * random() / std::minstd_rand::max() - 1; };
  for (std::size_t voxel = 0; voxel < masks_.front().size(); ++voxel) {
    const std::array normal{draw(), draw(), draw()};
    const double length = std::hypot(normal[0], normal[1], normal[2]);
    for (int tap = 0; tap < window_.taps(); ++tap) {
      double height = 0;
      for (int axis = 2, rest = tap; axis >= 0; rest /= window_.size[axis--]) {
        const int step = rest % window_.size[axis] - (window_.size[axis] - 1) / 2;
        height += normal[axis] * step;
      }
      masks_[tap / 64][voxel] |= std::uint64_t{2 * std::abs(height) <= length} << tap % 64;
    }
  }
}

// As templates/conv/order.cuh sorts them.
const std::vector<TapUsage::Masks>& TapUsage::sorted(Reorder order, int splits) const {
  const auto [found, is_new] = sorted_.try_emplace({order, splits});
  if (!is_new) return found->second;
  const std::vector<std::uint32_t> bits = bits_of_taps(window_, order, splits);
  const std::size_t count = masks_.front().size();
  for (int split = 0; split < splits; ++split) {
    const int first = split * window_.taps() / splits;
    const int end = (split + 1) * window_.taps() / splits;
    std::vector<std::uint64_t> keyed(count);
    for (std::size_t voxel = 0; voxel < count; ++voxel) {
      std::uint32_t mask = 0;
      for (int tap = first; tap < end; ++tap) mask |= has_tap(voxel, tap) ? bits[tap] : 0;
      keyed[voxel] = std::uint64_t{order_key(mask, order == Reorder::similarity)} << 32 | voxel;
    }
    if (order == Reorder::similarity) {
      constexpr int below_digit = 64 - order_digit_bits;
      std::ranges::stable_sort(keyed, {}, [](std::uint64_t key) { return key >> below_digit; });
    }
    const std::size_t run = order == Reorder::similarity ? order_run : count;
    for (std::size_t at = 0; at < count; at += run) {
      std::sort(keyed.begin() + at, keyed.begin() + std::min(at + run, count));
    }

    Masks own(masks_.size(), std::vector<std::uint64_t>(count));
    std::vector<std::uint64_t> wanted(masks_.size());
    for (int tap = first; tap < end; ++tap) wanted[tap / 64] |= std::uint64_t{1} << tap % 64;
    for (std::size_t word = 0; word < own.size(); ++word) {
      for (std::size_t at = 0; at < count; ++at) {
        own[word][at] = masks_[word][static_cast<std::uint32_t>(keyed[at])] & wanted[word];
      }
    }
    found->second.push_back(std::move(own));
  }
  return found->second;
}

const TapUsage::Live& TapUsage::live(Reorder order, int splits, int group) const {
  const auto [found, is_new] = live_.try_emplace({order, splits, group});
  Live& live = found->second;
  const std::size_t count = masks_.front().size();
  if (!is_new || count == 0) return live;
  // In a sorted sample, a group of the same size spans more keys than the real one, and one of the
  // same span has fewer voxels. This lies between the two.
  const double scale = order == Reorder::none ? 1 : std::sqrt(count / voxels_);
  const auto size = static_cast<std::size_t>(std::ceil(group * scale));
  const std::int64_t groups = ceil_div(count, size);
  for (const Masks& masks : sorted(order, splits)) {
    for (std::int64_t number = 0; number < groups; ++number) {
      int taps = 0;
      for (const std::vector<std::uint64_t>& words : masks) {
        const auto own = chunk(words, number, size);
        taps += std::popcount(std::reduce(own.begin(), own.end(), std::uint64_t{0}, std::bit_or{}));
      }
      live.mean += 1.0 * taps / groups;
      live.lengths[taps] += 1.0 / groups;
    }
  }
  return live;
}

}  // namespace spartile::compiler
