// Plans the paths of a sampled product: templates/matrix/sampled_rows.cuh and sampled_tiles.cuh.
#include <cmath>

#include "base/utility.hpp"
#include "compiler/codegen/loader.hpp"
#include "compiler/families/matrix/emit.hpp"
#include "compiler/families/matrix/sampled/strip_format.hpp"
#include "compiler/families/matrix/work.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

// How entries are scored on CUDA cores. The lanes lie along the depth.
struct EntryConfig {
  LaneShape shape;
  int threads;
  int gathers;
};

void write_sampled_op(KernelWriter& kernel, const MatrixProblem& matrix,
                      const EntryConfig& config) {
  kernel.constant("lanes", config.shape.lanes);
  kernel.constant("gathers", config.gathers);
  matrix.scoring->write(kernel, config.shape.vector);

  Loader results(kernel, matrix.nest, 1, resolve_scores(kernel, matrix.nest));
  FunctionWriter store(kernel, matrix.nest, 1);
  int x = 0;
  for (const dsl::Statement& statement : matrix.nest.statements) {
    const std::string type = cuda_type(matrix.problem.op.tensors[statement.target].type);
    results.add(type,
                fmt::format("convert<{}>({})", type, results.function.value(statement.value)));
    store.add(fmt::format("{} = results.x{};", store.element(target_of(statement)), x++));
  }
  results.define("Results", "Results evaluate(const Point& at, const Scores& scores)");
  store.define("void store(const Point& at, const Results& results)");
}

std::string list_argument(KernelWriter& kernel, Program& program, EntryListing list) {
  const auto array = [&](const char* name, std::vector<std::int32_t>& values) {
    return kernel.pointer("const int", name,
                          values.empty() ? dsl::no_id : program.add_array(std::move(values)));
  };
  return designated({kernel.integer("count", std::ssize(list.rows)), array("rows", list.rows),
                     array("columns", list.columns), array("originals", list.originals)});
}

// A grid of `blocks` for each batch index.
Variant finish_sampled(KernelWriter& kernel, const MatrixProblem& matrix, const EntryConfig& config,
                       const std::string& plan, std::int64_t blocks, int shared_bytes = 0) {
  Variant variant{.width = matrix.scoring->depth_extent(), .width_multiple = config.shape.vector};
  kernel
      .finish(variant,
              {batch_argument(kernel, batch_extents(matrix.problem.op, matrix.nest)), plan},
              matrix.grid(blocks, 1))
      .shared_bytes = shared_bytes;
  return variant;
}

class SampledRowsPath final : public PathPlanner {
 public:
  SampledRowsPath(const MatrixProblem& matrix, const EntryConfig& config, bool regular)
      : matrix_(matrix), config_(config), regular_(regular) {}

  MatrixSchedule schedule() const override {
    return {.path = Path::rows,
            .slice = config_.shape.slice(),
            .threads = config_.threads,
            .gathers = config_.gathers};
  }

  std::vector<Work> work(const Ordering* ordering) const override {
    const Scoring& scoring = *matrix_.scoring;
    const LaneWork lanes(matrix_, {});
    const double items = static_cast<double>(matrix_.entry_count()) * matrix_.batch_size;
    constexpr double setup = 37;
    constexpr double naming = 2.9;
    const int group = config_.shape.lanes;

    Work work = Work::of_grid(matrix_.problem.target, std::ceil(items / config_.threads),
                              config_.threads, registers());
    work.add_warps(
        std::ceil(items / warp_size),
        setup + lanes.finish.instructions + naming * group +
            scoring_round_instructions(matrix_, group, config_.gathers) * group / config_.gathers);
    const double mean_length = matrix_.entry_count() / std::max<double>(matrix_.row_count(), 1);
    const double block_rows =
        std::ceil(config_.threads / std::max(mean_length * matrix_.batch_size, 1.0));
    const double share = ordering ? distinct_share(matrix_.pattern(), ordering->order(),
                                                   static_cast<int>(block_rows))
                                  : 1;
    const double left = scoring.depth() * scoring.left_bytes();
    const double right = std::max<double>(lanes.row_bytes, sector_bytes);
    work.add_loads(8.0 * matrix_.entry_count() + items / warp_size * lanes.finish.load_bytes);
    // The groups of a warp are at neighbouring entries, and so mostly in one row.
    work.global_load_bytes += items * (right + left * group / warp_size);
    work.block_load_bytes +=
        items * share * right + left * matrix_.row_count() * matrix_.batch_size;
    work.global_store_bytes = items / warp_size * lanes.finish.store_bytes;
    work.dram_bytes =
        dram_bytes(matrix_, ordering, right * matrix_.batch_size, 8.0 * matrix_.entry_count());
    return {work};
  }

  Variant build(Program& program, const RowOrder& order, StepReport&) const override {
    KernelWriter kernel(program, matrix_.problem, "matrix/sampled_rows.cuh", "sampled_rows",
                        config_.threads, regular_);
    if (regular_) kernel.allow_registers(registers());
    write_sampled_op(kernel, matrix_, config_);
    Variant variant = finish_sampled(kernel, matrix_, config_, list(kernel, program, order), 1);
    variant.launches.back().blocks.terms.push_back({entries(), config_.threads});
    return variant;
  }

 private:
  int registers() const {
    constexpr int least = 30;
    const Scoring& scoring = *matrix_.scoring;
    const int bytes = scoring.vector() * (scoring.left_bytes() + scoring.right_bytes());
    return std::min(least + config_.gathers * bytes / 4, 255);
  }

  dsl::Extent entries() const { return matrix_.problem.entry_count(matrix_.nest.pattern); }

  std::string list(KernelWriter& kernel, Program& program, const RowOrder& order) const {
    if (std::ranges::is_sorted(order)) {
      const dsl::TensorId pattern = matrix_.nest.pattern;
      const IndexedOn side = matrix_.is_dynamic() ? IndexedOn::device : IndexedOn::host;
      return designated(
          {kernel.integer("count", entries()),
           kernel.pointer("const int", "rows", program.rows_of_entries(pattern, side)),
           kernel.pointer("const int", "columns", program.lines_of(pattern, false, side).indices),
           kernel.pointer("const int", "originals", dsl::no_id)});
    }
    EntryListing listed;
    for (const std::int32_t row : order) {
      for (auto entry = matrix_.begin(row); entry < matrix_.end(row); ++entry) {
        listed.add(matrix_.pattern(), row, entry);
      }
    }
    return list_argument(kernel, program, std::move(listed));
  }

  const MatrixProblem& matrix_;
  EntryConfig config_;
  bool regular_;
};

struct StripConfig {
  int tile_rows;
  int slice;
  double density;
  bool exact;
};

class SampledTilesPath final : public PathPlanner {
 public:
  SampledTilesPath(const MatrixProblem& matrix, std::vector<DotScore> dots,
                   const StripConfig& strips, const EntryConfig& entries)
      : matrix_(matrix), dots_(std::move(dots)), strips_(strips), entries_(entries) {}

  MatrixSchedule schedule() const override {
    return {.path = Path::tiles,
            .tile = strips_.tile_rows == 8 ? TileSize::warp_8 : TileSize::warp_16,
            .density = strips_.density,
            .precision = strips_.exact ? Precision::exact : Precision::tf32,
            .slice = strips_.slice,
            .threads = entries_.threads};
  }

  int shared_bytes() const {
    return warps() * strip_warp_bytes(tile_columns * strips_.slice * element_bytes(),
                                      static_cast<int>(dots_.size()));
  }

  // As if every tile went to tensor cores.
  std::vector<Work> work(const Ordering* ordering) const override {
    const LaneWork lanes(matrix_, {});
    const PanelStatistics& panels = ordering->panels(strips_.tile_rows);
    const double batch = matrix_.batch_size;
    const double slices = ceil_div(matrix_.scoring->depth(), strips_.slice);
    const double depth = slices * strips_.slice * dots_.size();
    constexpr double setup = 250;
    constexpr double per_slice = 27;
    constexpr double per_left = 15;
    constexpr double gathering = 9.6;
    constexpr double sampling = 36;
    const double dots = depth / 16 * dot_instructions(dots_.front().left_type, strips_.exact);
    const double copies = tile_columns * depth / matrix_.scoring->vector() / warp_size;
    const double per_strip = setup + slices * per_slice + per_left * copies;
    const double per_tile = copies * gathering + dots;
    const double per_entry = (sampling + lanes.finish.instructions) / warp_size;

    Work work =
        Work::of_grid(matrix_.problem.target, 0, entries_.threads, registers(), shared_bytes());
    const int length = strip_length(panels.tiles);
    const double entries_per_tile = matrix_.entry_count() / std::max<double>(panels.tiles, 1);
    double strips = 0;
    for (const std::int32_t columns : panels.columns) {
      const double tiles = ceil_div(columns, tile_columns);
      const double own = std::ceil(tiles / length);
      if (own == 0) continue;
      strips += own;
      work.add_warps(batch * own, per_strip + std::ceil(tiles / own) *
                                                  (per_tile + entries_per_tile * per_entry));
    }
    work.blocks = batch * std::ceil(strips / warps());
    const double entries = batch * matrix_.entry_count();
    const double row_bytes = depth * element_bytes();
    const double gathered = batch * panels.tiles * tile_columns * row_bytes;
    const double index_bytes = strips * sizeof(Strip) + 4.0 * matrix_.entry_count();
    work.async_load_bytes = gathered;
    work.add_loads(batch * (index_bytes + panels.pairs * row_bytes) +
                   entries / warp_size * lanes.finish.load_bytes);
    work.global_load_bytes += batch * strips * strip_rows * row_bytes;
    work.block_load_bytes += batch * matrix_.row_count() * row_bytes;
    // A strip has only a few entries of each of its rows, which seldom fill their sectors.
    const double runs = std::min(entries, batch * strips * strips_.tile_rows);
    work.global_store_bytes =
        entries / warp_size * lanes.finish.store_bytes + runs * sector_bytes / 2;
    work.shared_wavefronts = 2 * gathered / 128 + 40 * batch * strips + entries / 4;
    add_flops(work, 2 * batch * panels.tiles * strip_rows * tile_columns * depth,
              dots_.front().left_type, held_type(matrix_.problem.op, dots_.front().right),
              strips_.exact);
    work.dram_bytes = dram_bytes(matrix_, ordering, batch * row_bytes, index_bytes);
    return {work};
  }

  Variant build(Program& program, const RowOrder& order, StepReport& report) const override {
    const TileFormat tiles = build_tiles(matrix_, order, strips_.tile_rows, strips_.density);
    report_tiles(tiles, report);
    StripFormat format =
        build_strips(matrix_.pattern(), tiles, strip_length(tiles.first_tiles.back()),
                     std::max<std::int64_t>(share_of(matrix_.entry_count()), 128));
    const std::int64_t blocks =
        ceil_div(std::ssize(format.strips), warps()) + ceil_div(tiles.remainder, entries_.threads);

    KernelWriter kernel(program, matrix_.problem, "matrix/sampled_tiles.cuh", "sampled_tiles",
                        entries_.threads, true);
    kernel.allow_registers(registers(), shared_bytes());
    kernel.constant("exact", strips_.exact);
    kernel.constant("has_remainder", strips_.density > 0);
    write_sampled_op(kernel, matrix_, entries_);
    matrix_.scoring->write_dots(kernel, dots_, strips_.slice);
    const std::string strip_count = kernel.integer("strip_count", std::ssize(format.strips));
    const std::string plan = designated(
        {kernel.pointer("const Strip", "strips", program.add_array(std::move(format.strips))),
         strip_count,
         kernel.pointer("const unsigned", "samples", program.add_array(std::move(format.samples))),
         ".remainder = " + list_argument(kernel, program, std::move(format.remainder))});
    return finish_sampled(kernel, matrix_, entries_, plan, blocks, shared_bytes());
  }

 private:
  int warps() const { return entries_.threads / warp_size; }
  int registers() const {
    const int least = dots_.front().left_type == ScalarType::f32 ? 96 : 64;
    return least + strip_tiles * 8 * static_cast<int>(dots_.size());
  }
  int element_bytes() const { return size_of(held_type(matrix_.problem.op, dots_.front().right)); }

  // What each warp has, if they all run at once.
  std::int64_t share_of(std::int64_t count) const {
    constexpr int warps_per_multiprocessor = 12;
    return ceil_div(count * matrix_.batch_size,
                    matrix_.problem.target.multiprocessors * warps_per_multiprocessor);
  }

  // Long strips load the panel's own rows less often, and short ones fill the GPU sooner.
  int strip_length(std::int64_t tiles) const {
    return std::clamp<std::int64_t>(share_of(tiles), 1, strip_tiles);
  }

  const MatrixProblem& matrix_;
  std::vector<DotScore> dots_;
  StripConfig strips_;
  EntryConfig entries_;
};

// Eight lanes read a whole line of each operand, and more would only add shuffles.
EntryConfig entry_config(const MatrixProblem& matrix, const MatrixSchedule& asked,
                         std::optional<int> slice = {}) {
  const int vector = matrix.scoring->vector();
  const std::int64_t vectors = matrix.scoring->depth() / vector;
  const int lanes = power_of_two_within(vectors, 1, slice ? std::max(*slice / vector, 1) : 8);
  const int bytes = vector * (matrix.scoring->left_bytes() + matrix.scoring->right_bytes());
  const int gathers = asked.gathers.value_or(bytes <= 48 ? 4 : 2);
  return {
      {vector, std::min(lanes, warp_size)}, asked.threads.value_or(128), std::min(gathers, lanes)};
}

}  // namespace

Proposal propose_sampled_rows(const MatrixProblem& matrix, const MatrixSchedule& asked) {
  return {
      std::make_unique<SampledRowsPath>(matrix, entry_config(matrix, asked, asked.slice), true)};
}

std::unique_ptr<PathPlanner> general_sampled_rows(const MatrixProblem& matrix,
                                                  const MatrixSchedule& /*asked*/) {
  return std::make_unique<SampledRowsPath>(matrix, EntryConfig{{1, 8}, 128, 4}, false);
}

Proposal propose_sampled_tiles(const MatrixProblem& matrix, const MatrixSchedule& asked) {
  const dsl::Op& op = matrix.problem.op;
  std::string why_not;
  std::vector<DotScore> dots = as_dots(op, matrix.nest, why_not);
  if (dots.empty()) return {nullptr, why_not};
  if (row_statistics(matrix.pattern()).longest > Sample::longest_row) {
    return {nullptr, fmt::format("a row has over {} entries", Sample::longest_row)};
  }
  // From one step of 64 bytes up.
  const int step = 64 / size_of(held_type(op, dots.front().right));
  const int most =
      std::clamp(asked.slice.value_or(dots.size() == 1 ? 2 * step : step), step, 4 * step);
  const StripConfig strips{rows_of(*asked.tile),
                           power_of_two_within(matrix.scoring->depth(), step, most),
                           asked.density.value_or(0), asked.precision != Precision::tf32};
  auto path = std::make_unique<SampledTilesPath>(matrix, std::move(dots), strips,
                                                 entry_config(matrix, asked));
  const int bytes = path->shared_bytes();
  return if_it_fits(matrix, bytes, "threads or slice", std::move(path));
}

}  // namespace spartile::compiler
