// Plans templates/matrix/warpgroup_tiles.cuh.
#include "base/fail.hpp"
#include "compiler/families/matrix/balance.hpp"
#include "compiler/families/matrix/emit.hpp"
#include "compiler/families/matrix/packing.hpp"
#include "compiler/families/matrix/tiles/panel_columns.hpp"
#include "compiler/families/matrix/work.hpp"
#include "compiler/tensor_cores/warpgroups.hpp"
#include "templates/common/warpgroup_format.cuh"

namespace spartile::compiler {
namespace {

constexpr int most_warpgroup_piece_tiles = 64;

/// A pattern as panels of tiles, with no remainder. A tile's weights are swizzled lines.
struct Panels {
  std::vector<std::int32_t> first_tiles{0};  ///< For each panel, and one past the last.
  std::vector<std::int32_t> tile_ids;        ///< -1 where a panel has no more columns.
  std::vector<PanelRow> rows;
  std::vector<std::int32_t> slots;  ///< For each entry of the problem.
};

Panels build_panels(const MatrixProblem& matrix, const RowOrder& order, int tile_rows) {
  const int tile_slots = tile_rows * line_length;
  Panels panels{.slots = std::vector<std::int32_t>(matrix.entry_count())};
  PanelColumns panel;
  for (std::int64_t number = 0; number < ceil_div(std::ssize(order), tile_rows); ++number) {
    const auto rows = chunk(order, number, tile_rows);
    panel.collect(matrix.pattern(), rows);
    panel.separate_repeats(matrix.pattern(), rows);
    const std::int32_t first_tile = panels.first_tiles.back();
    const std::int64_t end_tile = first_tile + ceil_div(panel.size(), line_length);
    if (end_tile > INT32_MAX / tile_slots) {
      reject("the pattern needs more than {} tiles of {}x{}; set mma = warp",
             INT32_MAX / tile_slots, tile_rows, line_length);
    }
    panels.first_tiles.push_back(static_cast<std::int32_t>(end_tile));
    for (const PanelColumns::Column& column : panel.columns()) panels.tile_ids.push_back(column.id);
    panels.tile_ids.resize(end_tile * line_length, -1);

    auto next_number = panel.numbers().begin();
    for (int line = 0; line < std::ssize(rows); ++line) {
      const std::int32_t row = rows[line];
      for (std::int32_t entry = matrix.begin(row); entry < matrix.end(row); ++entry) {
        const std::int32_t column = *next_number++;
        const auto run = static_cast<int>(swizzled_run(line, column % line_length / run_length));
        panels.slots[entry] = (first_tile + column / line_length) * tile_slots +
                              line * line_length + run * run_length + column % run_length;
      }
      panels.rows.push_back({row, matrix.begin(row), matrix.begin(row), matrix.end(row)});
    }
    panels.rows.resize((number + 1) * tile_rows, {.row = -1});
  }
  // The kernel reads a tile's columns ahead.
  panels.tile_ids.resize(panels.tile_ids.size() + line_length, -1);
  return panels;
}

class WarpgroupTilesPath final : public PathPlanner {
 public:
  WarpgroupTilesPath(const MatrixProblem& matrix, LinearMessage linear, const MatrixSchedule& asked,
                     int slice, bool promotes)
      : matrix_(matrix),
        linear_(std::move(linear)),
        tile_(*asked.tile),
        tile_rows_(rows_of(tile_)),
        shape_{run_length, slice / run_length},
        stages_(asked.stages.value_or(default_warpgroup_stages(stage_bytes(), 0))),
        promotes_(promotes) {}

  MatrixSchedule schedule() const override {
    return {.path = Path::tiles,
            .mma = Mma::warpgroup,
            .tile = tile_,
            .slice = shape_.slice(),
            .threads = threads(),
            .stages = stages_};
  }

  int threads() const { return tile_rows_ / warpgroup_rows * warpgroup_threads; }

  int shared_bytes() const {
    return warpgroup_tiles_bytes(stages_ * stage_bytes(), tile_rows_, shape_.slice());
  }

  std::vector<Work> work(const Ordering* ordering) const override {
    const LaneWork lanes(matrix_, shape_);
    const PanelStatistics& panels = ordering->panels(tile_rows_);
    const double slabs = matrix_.slabs(shape_.slice());
    const double totals = tile_rows_ * shape_.slice();
    const double passes = totals / threads() / shape_.vector;
    constexpr double setup = 130;
    constexpr double per_pass = 38;
    constexpr double looping = 38;
    constexpr double per_copy = 7.9;
    const double per_task = setup + passes * (per_pass + lanes.finish.instructions);
    const double per_tile = looping + per_copy * stage_bytes() / 16 / threads();
    const int registers = 50 + shape_.slice() / 2 * (promotes_ ? 2 : 1);

    Work work = Work::of_grid(matrix_.problem.target, 0, threads(), registers, shared_bytes());
    double tiles = 0;
    for (const std::int32_t columns : panels.columns) tiles += ceil_div(columns, line_length);
    const Balance balance = balance_for(tiles);
    for (const std::int32_t columns : panels.columns) {
      const std::int64_t own = ceil_div(columns, line_length);
      const int pieces = balance.pieces(own);
      const double each = per_task + per_tile * own / pieces;
      work.blocks += slabs * pieces;
      work.add_warps(slabs * (pieces - 1) * work.warps_per_block, each);
      work.add_warps(slabs * work.warps_per_block,
                     each + (pieces > 1) * pieces * passes * 2 * shape_.vector);
      if (pieces == 1) continue;
      work.add_loads(slabs * pieces * totals * 4);
      work.global_store_bytes += slabs * pieces * totals * 4;
    }
    const double weight_bytes = tiles * tile_rows_ * line_length * 2;
    work.add_loads(work.async_load_bytes = slabs * (weight_bytes + panels.pairs * lanes.row_bytes));
    work.global_store_bytes += slabs * matrix_.row_count() * lanes.output_bytes;
    // A stage is written once, and each warpgroup reads its own rows and all the gathered ones.
    const int read_bytes =
        tile_rows_ / warpgroup_rows * warpgroup_stage_bytes(warpgroup_rows, shape_.slice());
    work.shared_wavefronts =
        slabs * tiles * (stage_bytes() + read_bytes) / 128 + work.blocks * totals / 16;
    work.mma_flops = work.warpgroup_flops = 2 * slabs * tiles * totals * line_length;
    work.dram_bytes = dram_bytes(matrix_, ordering, slabs * lanes.row_bytes, weight_bytes);

    std::vector<Work> launches = packing_work(matrix_, {&linear_.weight, 1}, 2, weight_bytes / 2);
    launches.push_back(work);
    return launches;
  }

  Variant build(Program& program, const RowOrder& order, StepReport& report) const override {
    Panels panels = build_panels(matrix_, order, tile_rows_);
    const TaskList<PanelTask> tasks = cut(panels);
    const std::int64_t slot_count =
        std::int64_t{panels.first_tiles.back()} * tile_rows_ * line_length;
    report.tiles = TileReport{tile_rows_};
    report.statistics.insert(
        report.statistics.end(),
        {{"tiles", panels.first_tiles.back()},
         {"tile_density", matrix_.entry_count() / std::max<double>(slot_count, 1)},
         {"split_panels", tasks.splits.size()}});

    Variant variant;
    const Packed weights =
        add_packing(program, variant, matrix_, {std::move(panels.slots), slot_count, &linear_});
    KernelWriter kernel(program, matrix_.problem, "matrix/warpgroup_tiles.cuh", "warpgroup_tiles",
                        threads(), true);
    kernel.require_arch_specific();
    kernel.alias("Dense", cuda_type(linear_.weight_type));
    kernel.constant("tile_rows", tile_rows_);
    kernel.constant("stages", stages_);
    kernel.constant("promotes", promotes_);
    kernel.constant("gathers", 1);
    write_op(kernel, matrix_, shape_);
    write_dense_and_scale(kernel, matrix_, {&linear_, 1}, shape_.vector);
    finish_kernel(
        kernel, variant, matrix_, shape_,
        {kernel.pointer("const PanelTask", "tasks", program.add_array(tasks.all())),
         kernel.pointer("const PanelRow", "rows", program.add_array(std::move(panels.rows))),
         kernel.pointer("const int", "tile_ids", program.add_array(std::move(panels.tile_ids))),
         list_field(kernel, matrix_.listing(), matrix_.list(program)),
         merge_field(kernel, program, matrix_, shape_,
                     {tasks.splits, tasks.piece_count(), tile_rows_ * shape_.lanes}),
         kernel.pointer("const void", "weights", weights.buffer),
         kernel.integer("slot_count", weights.slot_count)},
        tasks.size())
        .shared_bytes = shared_bytes();
    return variant;
  }

 private:
  int stage_bytes() const { return warpgroup_stage_bytes(tile_rows_, shape_.slice()); }

  // A piece's totals cost as much traffic as a few tiles do, so there are only enough pieces for
  // two on each multiprocessor.
  Balance balance_for(double tiles) const {
    return Balance::by_share(tiles * matrix_.slabs(shape_.slice()),
                             std::max(matrix_.problem.target.multiprocessors / 2, 1), 8,
                             most_warpgroup_piece_tiles, 0.5);
  }

  TaskList<PanelTask> cut(const Panels& panels) const {
    const Balance balance = balance_for(panels.first_tiles.back());
    TaskList<PanelTask> tasks;
    for (int panel = 0; panel + 1 < std::ssize(panels.first_tiles); ++panel) {
      const std::int32_t first = panels.first_tiles[panel];
      const std::int32_t last = panels.first_tiles[panel + 1];
      tasks.add(first, last, balance.pieces(last - first), [&](int begin, int end, int split) {
        return PanelTask{panel, begin, end - begin, split};
      });
    }
    return tasks;
  }

  const MatrixProblem& matrix_;
  LinearMessage linear_;
  TileSize tile_;
  int tile_rows_;
  LaneShape shape_;
  int stages_;
  bool promotes_;
};

}  // namespace

Proposal propose_warpgroup_tiles(const MatrixProblem& matrix, const MatrixSchedule& asked) {
  const int tile_rows = rows_of(*asked.tile);
  // The widest slice reads the least from L2, but leaves room for only one block.
  const bool go_wide =
      tile_rows > warpgroup_rows && matrix.width >= 1024 && matrix.width % 256 == 0;
  int slice = matrix.fit_slice(asked.slice, line_length)
                  .value_or(power_of_two_within(matrix.width, line_length, go_wide ? 256 : 128));
  const bool promotes = needs_promotion(matrix.problem.op, matrix.nest,
                                        most_warpgroup_piece_tiles * line_length, asked.precision);
  if (promotes) slice = std::min(slice, widest_promoted_slice(tile_rows));
  if (slice < line_length) return {nullptr, "a slice is from 64 to 256 with mma = warpgroup"};
  std::string unused;
  auto path = std::make_unique<WarpgroupTilesPath>(
      matrix, *as_linear(matrix.problem.op, matrix.nest, unused), asked, slice, promotes);
  if (asked.threads.value_or(path->threads()) != path->threads()) {
    return {nullptr, fmt::format("this tile takes {} threads", path->threads())};
  }
  const int bytes = path->shared_bytes();
  return if_it_fits(matrix, bytes, "stages or slice", std::move(path));
}

std::string why_not_warpgroups(const MatrixProblem& matrix) {
  if (matrix.nest.is_sampled() || matrix.is_scored()) return "it computes no scores and no softmax";
  const dsl::Op& op = matrix.problem.op;
  std::string why_not;
  const std::optional<LinearMessage> linear = as_linear(op, matrix.nest, why_not);
  if (!linear) return why_not;
  why_not = why_not_warpgroup_types(held_type(op, linear->dense), linear->weight_type);
  if (why_not.empty() && widest_vector(matrix.problem, matrix.nest) != run_length) {
    return fmt::format("the width must be a multiple of {}, and is {}", run_length, matrix.width);
  }
  return why_not;
}

}  // namespace spartile::compiler
