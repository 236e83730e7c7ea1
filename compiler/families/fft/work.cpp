#include "compiler/families/fft/work.hpp"

#include <cmath>

#include "base/utility.hpp"
#include "compiler/codegen/expression_work.hpp"

namespace spartile::compiler::fft {
namespace {

using model::reserved_shared_bytes;

// What one block does in a launch, and needs for it.
struct BlockWork {
  double instructions = 0;
  double longest_warp = 0;
  double wavefronts = 0;
  double table_points = 0;  // Twiddles and chirps, which come from L1.
  int warps = 1;
  int registers = 0;
  std::int64_t slots = 0;
};

// The points that lie side by side in memory, on the worse of the pass's two sides.
std::int64_t run_length(const Tile& tile) {
  const Piece& piece = tile.pieces.front();
  const BatchAxis& nearest = tile.batch_axes.front();
  if (piece.is_contiguous()) {
    return piece.rest == 1 ? piece.length * tile.lines() : std::min(piece.length, nearest.chunk);
  }
  if (nearest.chunk < nearest.extent && nearest.axis >= piece.axis) return nearest.chunk;
  return tile.lines() * (tile.entry[last_axis] == 1 ? piece.length : 1);
}

// A short run wastes part of a sector, of a DRAM burst, or of a page that was opened for it.
double waste_of(double run_bytes) {
  return run_bytes < 32 ? 52 / run_bytes : 1 + 640 / (run_bytes * run_bytes);
}

bool is_last(const FftProblem& fft, const Piece& piece) {
  return piece.rest == 1 && std::all_of(fft.lengths.begin() + 1, fft.lengths.begin() + piece.axis,
                                        [](std::int64_t length) { return length == 1; });
}

double points_in(const Extents& extents) {
  double points = 1;
  for (const std::int64_t extent : extents) points *= std::max<double>(extent, 1);
  return points;
}

// For each point: what the spec reads once the first transform has begun.
double bytes_read_later(const FftProblem& fft) {
  double bytes = 0;
  for (const dsl::TensorId id : fft.members.front().read_later) {
    const dsl::Tensor& tensor = fft.problem.op.tensors[id];
    if (std::ssize(tensor.shape) >= fft.transform().axes) bytes += size_of(tensor.type);
  }
  return bytes;
}

// With the bytes that it loads and stores if no sector is wasted.
Work work_of(const FftProblem& fft, const Tile& tile, const BlockWork& block, double loaded,
             double stored) {
  const Target& target = fft.problem.target;
  const double members = fft.members.size();
  const double blocks = members * std::max<std::int64_t>(tile.blocks(), 1);
  loaded *= members;
  stored *= members;
  const double waste = waste_of(1.0 * run_length(tile) * fft.point_bytes);
  Work work = Work::of_grid(target, blocks, block.warps * warp_size, block.registers,
                            block.slots * fft.point_bytes);
  work.warp_instructions = blocks * block.instructions;
  work.busiest_warp_instructions = block.longest_warp;
  work.shared_wavefronts = blocks * block.wavefronts;
  work.add_loads(waste * loaded);
  work.global_load_bytes += blocks * block.table_points * fft.point_bytes / 2;
  work.direct_load_bytes = work.global_load_bytes;
  work.global_store_bytes = waste * stored;
  // Between the first pass and the last, the volume is in the output or in a workspace.
  const double footprint = footprint_of(fft.problem, fft.nest.statements);
  work.dram_bytes =
      waste * (loaded + stored) * target.miss_share(std::max(footprint, loaded + stored));
  return work;
}

BlockWork rough_block(const FftProblem& fft, Radices& radices, const Tile& tile, int transforms) {
  const double points = 1.0 * tile.length() * tile.lines();
  double slots = 1.03 * points;
  BlockWork block{.registers = registers_for(1, usual_points(fft.point_bytes), fft.point_bytes)};
  std::vector<std::pair<double, double>>
      stages;  // Warps of butterflies, and each one's instructions.
  const auto add_stage = [&](int count, int radix, double instructions) {
    stages.insert(stages.end(), count, {std::ceil(points / radix / warp_size), instructions});
  };
  for (const Piece& piece : tile.pieces) {
    const std::vector<int>& best = radices.factorings(piece.length).front().radices;
    const int ways = fft.chirps(piece.axis) && piece.rest == 1 ? 2 : 1;
    for (const int radix : best) {
      add_stage(ways * transforms, radix, stage_instructions(radix, true));
      block.registers = std::max(block.registers, registers_for(radix, radix, fft.point_bytes));
    }
    if (piece.is_contiguous() && best.size() == 1)
      add_stage(transforms, 4, stage_instructions(4, false));
    if (fft.is_packed && piece.axis == last_axis) {
      add_stage(transforms, 8, untangling_instructions(4));
      if (ways == 1 && !best.empty()) slots += slots / best.front();
    }
  }
  block.slots = static_cast<std::int64_t>(slots);
  const double exchanges = std::max<double>(std::ssize(stages) - 1, 0);
  block.wavefronts = 2 * exchanges * points * fft.point_bytes / 128;
  block.table_points = exchanges * points;
  const int room_for_warps =
      std::clamp(resident_warps(block.registers) / resident_blocks(fft, block.slots), 1, warp_size);
  for (const auto& [warps, instructions] : stages) {
    block.warps = std::max(block.warps, static_cast<int>(std::min<double>(warps, room_for_warps)));
    block.instructions += warps * instructions;
    block.longest_warp += std::ceil(warps / room_for_warps) * instructions;
  }
  return block;
}

// For a warp of the stage's lanes, with `per_point` more for each point.
double instructions_of(const Stage& stage, double per_point) {
  const double points = stage.points * stage.rows.count;
  double instructions =
      points * per_point + (stage.digit == mirrored ? 0 : stage_instructions(stage.points, false));
  int butterflies = 0;
  for (const Action& action : stage.actions) {
    if (action.kind == Action::Kind::multiply) instructions += twiddle_instructions * points;
    if (action.kind == Action::Kind::untangle)
      instructions += untangling_instructions(stage.rows.count);
    if (action.kind == Action::Kind::butterfly && butterflies++ > 0)
      instructions += butterfly_instructions(stage.points);
  }
  return instructions;
}

}  // namespace

int resident_blocks(const FftProblem& fft, std::int64_t slots, int most) {
  const std::int64_t bytes = fft.problem.target.shared_bytes_per_block + reserved_shared_bytes;
  return static_cast<int>(
      std::clamp<std::int64_t>(bytes / (slots * fft.point_bytes + reserved_shared_bytes), 1, most));
}

std::int64_t slots_for_as_many(const FftProblem& fft, std::int64_t slots) {
  const std::int64_t bytes = fft.problem.target.shared_bytes_per_block + reserved_shared_bytes;
  return (bytes / resident_blocks(fft, slots) - reserved_shared_bytes) / fft.point_bytes;
}

int resident_warps(int registers) {
  constexpr int schedulers = 4;
  constexpr int registers_per_lane = 512;
  return std::min(48, schedulers * (registers_per_lane / registers));
}

std::vector<Work> tile_work(const FftProblem& fft, Radices& radices, const Tile& tile) {
  const Piece& piece = tile.pieces.back();
  // A transform that follows retraces the passes, and shares the launch of the last.
  const bool turns = fft.second() != nullptr && is_last(fft, piece);
  const int launches =
      (fft.second() && !turns ? 2 : 1) * (fft.chirps(piece.axis) && piece.rest > 1 ? 2 : 1);
  const BlockWork block = rough_block(fft, radices, tile, turns ? 2 : 1);
  if (block.slots > fft.most_points()) return {};
  const double points = points_in(tile.entry);
  const double later = is_last(fft, piece) ? bytes_read_later(fft) : 0;
  return std::vector<Work>(launches, work_of(fft, tile, block, points * (fft.point_bytes + later),
                                             points * fft.point_bytes));
}

std::vector<Work> launch_work(const FftProblem& fft, const std::vector<PassLaunch>& launches) {
  constexpr double setup = 29;
  // The spec's own arithmetic is at the ends and in the middle. It is spread evenly here.
  const double own = ExpressionWork(fft.problem, {}).add(fft.statement().value).instructions;
  std::vector<Work> all;
  for (const PassLaunch& launch : launches) {
    const Pass& pass = *launch.pass;
    BlockWork block{.instructions = setup * pass.warps,
                    .longest_warp = setup,
                    .wavefronts = pass.wavefronts * launch.stages.size() / pass.stages.size(),
                    .warps = pass.warps,
                    .registers = pass.registers,
                    .slots = pass.slots};
    for (const Stage& stage : launch.stages) {
      const int ends = (&stage == &launch.stages.front()) + (&stage == &launch.stages.back());
      const double each = instructions_of(stage, ends * own / launches.size() / 2);
      const std::int64_t warps = ceil_div(stage.lanes(), warp_size);
      block.instructions += warps * each;
      block.longest_warp += ceil_div(warps, pass.warps) * each;
      block.table_points +=
          1.0 * stage.lanes() * stage.points *
          std::ranges::count(stage.actions, Action::Kind::multiply, &Action::kind);
    }
    const double loaded = points_in(launch.stages.front().entry.extents);
    const double stored = points_in(launch.stages.back().exit.extents);
    const double later = is_last(fft, pass.tile.pieces.back()) ? bytes_read_later(fft) : 0;
    all.push_back(work_of(fft, pass.tile, block, loaded * (fft.point_bytes + later),
                          stored * fft.point_bytes));
  }
  return all;
}

}  // namespace spartile::compiler::fft
