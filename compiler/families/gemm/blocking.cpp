#include "compiler/families/gemm/blocking.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "compiler/families/gemm/work.hpp"
#include "compiler/tensor_cores/warpgroups.hpp"
#include "templates/common/warpgroup_format.cuh"
#include "templates/gemm/format.cuh"

namespace spartile::compiler {
namespace {

constexpr int register_file = 65536;

// These fill in the rest from the tile's shape, or say why that cannot run.

std::string complete_for_warps(const ConvSchedule& asked, const Layer& layer, GemmConfig& config) {
  const int tile = config.voxels * config.slice;
  config.threads = asked.threads.value_or(std::clamp(tile / 64, 64, 256));
  config.skip = asked.skip.value_or(8);
  config.exact = asked.precision != Precision::tf32;
  // Whole lines of 128 bytes, where that pads the channels no more than half lines do.
  const int half_line = least_chunk_bytes / layer.dense_bytes;
  const bool takes_lines = ceil_div(layer.channels, half_line) % 2 == 0 && layer.channels > 0;
  config.chunk = takes_lines ? 2 * half_line : half_line;
  config.stages = asked.stages.value_or(config.stage_bytes(layer) <= 12288 ? 4 : 3);
  if (config.skip > config.voxels) return "skip is more than a block's voxels";
  if (tile / config.threads > (layer.weight_bytes == 2 ? 128 : 64)) {
    return "the totals would not fit in registers; raise threads, or lower voxels or slice";
  }

  // Each 16 of a warp's features are a chain of mmas, and it takes four to hide their latency. So
  // they are as many as leave it 32 voxels, over which to spread the loads of their weights, unless
  // the registers for those weights would cost a resident block.
  const int warp_tile = tile * warp_size / config.threads;
  const int narrowest = std::max(warp_tile / std::min(config.voxels, 128), 16);
  const int widest = std::min({warp_tile / 8, config.slice, 128 / layer.weight_bytes});
  if (narrowest > widest) return "the tile does not divide among so many threads";
  const auto resident_with = [&](int features) {
    config.warp_features = features;
    const int registers = config.registers(layer);
    return registers > std::min(most_registers, register_file / config.threads)
               ? 0
               : model::Gpu::typical(90).resident_blocks(config.threads, registers,
                                                         config.usual_shared_bytes(layer));
  };
  const int features = std::clamp(warp_tile / 32, narrowest, widest);
  const bool halves =
      features > std::max(narrowest, 32) && resident_with(features / 2) > resident_with(features);
  config.warp_features = halves ? features / 2 : features;
  return "";
}

std::string complete_for_warpgroups(const ConvSchedule& asked, const Layer& layer,
                                    GemmConfig& config) {
  config.threads = config.voxels / warpgroup_rows * warpgroup_threads;
  config.skip = warpgroup_rows;
  config.exact = asked.precision != Precision::tf32;
  config.chunk = line_length;
  if (layer.promotes) {
    config.slice = std::min(config.slice, widest_promoted_slice(config.voxels));
  }
  config.warp_features = config.slice;
  config.stages = 0;  // So that `shared_bytes` gives what a block needs beside its pipeline.
  config.stages = asked.stages.value_or(
      default_warpgroup_stages(config.stage_bytes(layer), config.shared_bytes(layer)));
  if (config.voxels < warpgroup_rows || config.slice < line_length) {
    return "with mma = warpgroup, voxels and slice are from 64 to 256";
  }
  if (asked.skip.value_or(config.skip) != config.skip ||
      asked.threads.value_or(config.threads) != config.threads) {
    return "with mma = warpgroup, skip is 64, and threads are twice the voxels";
  }
  if (config.voxels * config.slice > 128 * 256) {
    return "the totals would not fit in registers; lower voxels or slice";
  }
  return "";
}

std::string complete(const Target& target, const ConvSchedule& asked, const Layer& layer,
                     GemmConfig& config) {
  std::string why = config.by_warpgroups ? complete_for_warpgroups(asked, layer, config)
                                         : complete_for_warps(asked, layer, config);
  if (!why.empty()) return why;
  if (config.shared_bytes(layer) > target.shared_bytes_per_block) {
    return fmt::format("a block would need {} bytes of shared memory, and sm_{} has {}",
                       config.shared_bytes(layer), target.architecture,
                       target.shared_bytes_per_block);
  }
  return "";
}

std::vector<GemmConfig> shapes(const ConvSchedule& asked, const Layer& layer) {
  const auto choices = []<class T>(const std::optional<T>& fixed, const std::vector<T>& open) {
    return fixed ? std::vector{*fixed} : open;
  };
  const bool by_warpgroups = asked.mma == Mma::warpgroup;
  const int widest = power_of_two_within(layer.features, 16, 256);
  const auto slices = by_warpgroups ? std::vector{256, 128, 64} : std::vector{128, 64, 32, 16};
  const std::optional<Reorder> fixed_order = layer.taps == 1 ? Reorder::none : asked.reorder;
  const std::optional<int> fixed_splits = layer.is_grouped ? 1 : asked.splits;

  std::vector<GemmConfig> all;
  for (const Reorder order : choices(fixed_order, {Reorder::none, Reorder::similarity})) {
    // In one order, splitting the taps is only a worse split-K.
    for (const int splits :
         choices(fixed_splits, order == Reorder::none ? std::vector{1} : keys::splits.values)) {
      for (const int pieces : choices(asked.pieces, keys::pieces.values)) {
        for (const int voxels : choices(asked.voxels, keys::voxels.values)) {
          for (const int slice : choices(asked.slice, slices)) {
            all.push_back(
                {{order, std::min(splits, layer.taps), layer.taps == 1 ? 1 : pieces, voxels},
                 std::clamp(slice, 16, widest)});
            all.back().by_warpgroups = by_warpgroups;
          }
        }
      }
    }
  }
  return all;
}

}  // namespace

int GemmConfig::stage_bytes(const Layer& layer) const {
  return chunk * (voxels * layer.dense_bytes + slice * layer.weight_bytes);
}

int GemmConfig::shared_bytes(const Layer& layer) const {
  return gemm_shared_bytes(stages * stage_bytes(layer), voxels,
                           std::min(split_taps(layer.taps), staged_taps));
}

int GemmConfig::registers(const Layer& layer) const {
  const int totals = voxels * slice / threads;
  if (by_warpgroups) return 50 + totals * (layer.promotes ? 2 : 1);
  // A step's weights, which in TF32 have two parts each.
  const int weights = warp_features * chunk / warp_size * (layer.weight_bytes == 2 ? 1 : 4) / 2;
  const int terms = layer.promotes || layer.weight_bytes == 4 ? 24 : 0;
  return 32 + totals + weights + terms + totals / 128 * 32 + layer.computes_input * 24;
}

int GemmConfig::usual_shared_bytes(const Layer& layer) const {
  constexpr int usual_taps = 27;
  return gemm_shared_bytes(stages * stage_bytes(layer), voxels, usual_taps);
}

ConvSchedule GemmConfig::schedule() const {
  return {.path = Path::tiles,
          .mma = by_warpgroups ? std::optional(Mma::warpgroup) : std::nullopt,
          .reorder = reorder,
          .splits = splits,
          .pieces = pieces,
          .voxels = voxels,
          .slice = slice,
          .skip = skip,
          .precision = exact ? Precision::exact : Precision::tf32,
          .threads = threads,
          .stages = stages};
}

std::vector<GemmConfig> rank_gemms(const Target& target, const Layer& layer,
                                   const ConvSchedule& asked, std::string& why_not) {
  std::vector<GemmConfig> ranked;
  for (GemmConfig& config : shapes(asked, layer)) {
    if (std::string why = complete(target, asked, layer, config); !why.empty()) {
      why_not = std::move(why);
    } else {
      config.cost = gemm_work(target, layer, config).cost(target);
      ranked.push_back(config);
    }
  }
  std::ranges::stable_sort(ranked, {}, &GemmConfig::cost);
  return ranked;
}

}  // namespace spartile::compiler
