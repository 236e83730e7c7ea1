// Foresees the work of templates/gemm/warp_gemm.cuh and warpgroup_gemm.cuh. Counts of instructions
// are those of their PTX, and tests/model holds them to the simulator's.
#include "compiler/families/gemm/work.hpp"

#include <cmath>
#include <numeric>

#include "base/utility.hpp"
#include "compiler/tensor_cores/precision.hpp"
#include "templates/common/warpgroup_format.cuh"
#include "templates/gemm/format.cuh"

namespace spartile::compiler {
namespace {

GemmWarp warp_of_warpgroups(const Layer& layer, const GemmConfig& config) {
  const double totals = config.slice / 2.0;
  const double copies = config.stage_bytes(layer) / 16.0 / config.threads;
  constexpr double setup = 190;
  constexpr double storing = 3.3;
  constexpr double looping = 95;
  constexpr double copying = 4.8;
  const double finishing = config.splits > 1 ? 0 : layer.epilogue_instructions;
  return {.starting = setup + totals,
          .storing = totals * (storing + finishing),
          .per_step = looping + copying * copies,
          .step_wavefronts = 4 * copies,
          .live_wavefronts = (warpgroup_rows + config.slice) / 4.0};
}

// As templates/conv/tiling.cuh lists them, for one slice.
struct Tasks {
  Tasks(const Target& target, const Layer& layer, const GemmConfig& config) {
    const TapUsage::Live& live = layer.usage.live(config.reorder, config.splits, config.voxels);
    const double tiles = std::ceil(layer.usage.voxels() / config.voxels);
    taps = tiles * live.mean;
    const int most = task_taps(config.split_taps(layer.taps), config.pieces, static_cast<int>(taps),
                               config.shares(target));
    for (const auto& [length, share] : live.lengths) {
      const double pieces = std::max<std::int64_t>(ceil_div(length, most), 1);
      count += tiles * share * pieces;
      if (pieces > 1) partials += tiles * share * pieces;
      longest = std::max(longest, std::ceil(length / pieces));
      most_pieces = pieces;
    }
  }

  double count = 0;
  double taps = 0;
  double partials = 0;
  double longest = 0;
  double most_pieces = 1;
};

Work product_work(const Target& target, const Layer& layer, const GemmConfig& config) {
  const TapUsage& usage = layer.usage;
  const GemmWarp warp = (config.by_warpgroups ? warp_of_warpgroups : warp_of_warps)(layer, config);
  const Tasks tasks(target, layer, config);
  const double slices = layer.packs * ceil_div(layer.features, config.slice);
  const double chunks = std::max<std::int64_t>(ceil_div(layer.channels, config.chunk), 1);
  const double tiles = std::ceil(usage.voxels() / config.voxels) * slices;
  const double steps = slices * tasks.taps * chunks;
  const double live_steps =
      tiles * usage.live(config.reorder, config.splits, config.skip).mean * chunks;
  const double totals = 1.0 * config.voxels * config.slice / config.threads;
  const double merging = 20 + 1.5 * totals;

  Work work =
      Work::of_grid(target, std::ceil(slices * tasks.count), config.threads,
                    std::min(config.registers(layer), most_registers), config.shared_bytes(layer));
  work.warp_instructions =
      work.warps() * warp.starting +
      work.warps_per_block * (tiles * config.splits * warp.storing + steps * warp.per_step +
                              live_steps * warp.per_live_step + slices * tasks.partials * merging);
  work.busiest_warp_instructions =
      warp.starting + warp.storing + (tasks.most_pieces > 1 ? tasks.most_pieces * merging : 0) +
      tasks.longest * chunks *
          (warp.per_step + warp.per_live_step * live_steps / std::max(steps, 1.0));
  const double partial_bytes = 4 * slices * tasks.partials * config.voxels * config.slice;
  const double weights = steps * config.chunk * config.slice * layer.weight_bytes;
  const double gathered = usage.voxels() * usage.mean_neighbours() * slices *
                          std::max<double>(layer.channels * layer.dense_bytes, sector_bytes);
  // Voxels with the same taps lie anywhere, and so seldom share a neighbour.
  const bool shares = config.reorder == Reorder::none && tasks.partials == 0;
  const double map =
      layer.has_window ? slices * (tasks.taps + tasks.count) * tile_tap_bytes(config.voxels) : 0;
  work.async_load_bytes = weights + map + gathered;
  work.add_loads(weights + map + partial_bytes);
  work.global_load_bytes += gathered;
  work.block_load_bytes += gathered * (shares ? usage.distinct_share() : 1);
  work.global_store_bytes =
      partial_bytes + usage.voxels() * layer.packs * layer.features *
                          (config.splits > 1 ? 4 * config.splits : layer.output_bytes);
  work.shared_wavefronts =
      work.warps_per_block * (steps * warp.step_wavefronts + live_steps * warp.live_wavefronts);

  const auto type_of = [](int bytes) { return bytes == 4 ? ScalarType::f32 : ScalarType::f16; };
  add_flops(work, 2 * live_steps * config.voxels * config.chunk * config.slice,
            type_of(layer.weight_bytes), type_of(layer.dense_bytes), config.exact);
  if (config.by_warpgroups) work.warpgroup_flops = work.mma_flops;
  const double inputs = usage.voxels() * layer.packs * layer.channels * layer.dense_bytes;
  work.dram_bytes =
      target.streamed_bytes(inputs + work.global_store_bytes + 4 * usage.voxels() * layer.taps);
  // In the caller's order a voxel's neighbours were fetched lately, and in any other they were not.
  if (config.reorder != Reorder::none) {
    work.dram_bytes += gathered * (1 - std::min(target.l2_bytes / (2 * inputs + 1), 1.0));
  }
  return work;
}

// Of templates/gemm/parts.cuh, whose threads take `vector` of the results each.
Work parts_work(const Target& target, double results, int parts, int vector) {
  constexpr double setup = 100;
  constexpr double per_result = 3.4;
  constexpr double per_part = 2.7;
  Work work =
      Work::of_grid(target, std::ceil(results / vector / helper_threads), helper_threads, 40);
  work.add_warps(std::ceil(results / vector / warp_size),
                 setup + per_result * vector + parts * (per_part + vector));
  work.add_loads(work.direct_load_bytes = 4 * results * parts);
  work.global_store_bytes = 2 * results;
  work.dram_bytes = target.streamed_bytes(work.block_load_bytes + work.global_store_bytes);
  return work;
}

}  // namespace

GemmWarp warp_of_warps(const Layer& layer, const GemmConfig& config) {
  const int warps = config.threads / warp_size;
  const double groups = config.voxels / 8.0 * config.slice / config.warp_features / warps;
  const double fragments = config.warp_features / 16.0;
  const double strides = config.chunk * layer.dense_bytes / 64.0;
  const double totals = 4 * groups * fragments;
  const double vector_bytes = layer.input_bytes;
  const double copies =
      config.chunk * config.voxels * layer.dense_bytes / vector_bytes / config.threads;
  const double weight_copies =
      std::ceil(config.chunk * config.slice * layer.weight_bytes / 16.0 / config.threads);
  const bool is_tf32 = layer.weight_bytes == 4;

  constexpr double setup = 280;
  constexpr double storing = 2.4;
  constexpr double looping = 40;
  constexpr double copying = 8;
  constexpr double narrow_copying = 16;
  constexpr double weight_copying = 4;
  const double testing = config.skip > 0 ? 5 : 0;
  const double branching = config.skip > 0 ? 3 : 0;
  const double splitting = layer.has_short_weights ? 10 : 42;
  const double tf32 = layer.has_short_weights ? 22 : 26;
  const double finishing = config.splits > 1 ? 0 : layer.epilogue_instructions;
  return {.starting = setup + totals,
          .storing = totals * (storing + finishing),
          .per_step = looping + (vector_bytes == 16 ? copying : narrow_copying) * copies +
                      weight_copying * weight_copies + testing * groups +
                      strides * fragments * (is_tf32 ? splitting : 2),
          .per_live_step =
              groups * (branching + strides * (is_tf32 ? tf32 * fragments : 1 + 2 * fragments)),
          .step_wavefronts = 4 * weight_copies + copies + strides * fragments * 8,
          .live_wavefronts = strides * groups * 4 + 4 * copies};
}

Work weight_packing_work(const Target& target, const Layer& layer, double matrices) {
  constexpr double per_fragment = 200;
  const double bytes =
      matrices * layer.packs * layer.channels * layer.features * layer.weight_bytes;
  Work work = Work::of_grid(target, std::ceil(bytes / 16 / helper_threads), helper_threads, 32);
  work.add_warps(work.warps(), per_fragment * 2 / layer.weight_bytes);
  work.block_load_bytes = work.global_store_bytes = bytes;
  work.direct_load_bytes = work.global_load_bytes = 4 * bytes;  // A lane reads single elements.
  return work;
}

StepWork gemm_work(const Target& target, const Layer& layer, const GemmConfig& config) {
  const double voxels = layer.usage.voxels();
  StepWork work;
  if (layer.packs_weights) work.each_run.push_back(weight_packing_work(target, layer, layer.taps));
  work.each_run.push_back(product_work(target, layer, config));
  if (config.splits > 1) {
    const int vector =
        std::gcd(layer.features, std::min(16 / layer.output_bytes, config.warp_features / 8));
    work.each_run.push_back(parts_work(target, voxels * layer.features, config.splits, vector));
  }
  if (layer.has_window) {
    const double live_taps = layer.usage.live(config.reorder, config.splits, config.voxels).mean;
    work.each_frame = tiling_work(target, voxels, layer.taps, live_taps, config);
  }
  return work;
}

}  // namespace spartile::compiler
