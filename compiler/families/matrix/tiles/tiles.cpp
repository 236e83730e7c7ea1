// Plans the tiles path: templates/matrix/panel_worker.cuh.
#include "compiler/families/matrix/emit.hpp"
#include "compiler/families/matrix/tiles/tiles_work.hpp"

namespace spartile::compiler {
namespace {

class TilesPath final : public PathPlanner {
 public:
  TilesPath(const MatrixProblem& matrix, std::unique_ptr<TileWeights> weights,
            const TilesConfig& config)
      : matrix_(matrix), weights_(std::move(weights)), config_(config) {}

  MatrixSchedule schedule() const override {
    return {.path = Path::tiles,
            .tile = config_.tile_rows == 8 ? TileSize::warp_8 : TileSize::warp_16,
            .density = config_.density,
            .precision = config_.precision,
            .slice = config_.shape.slice(),
            .threads = config_.threads,
            .stages = config_.stages};
  }

  int shared_bytes() const { return tiles_shared_bytes(*weights_, config_); }

  std::vector<Work> work(const Ordering* ordering) const override {
    std::vector<Work> launches =
        weights_->earlier_work(config_, ordering->panels(config_.tile_rows).tiles);
    launches.push_back(TilesWork(matrix_, *weights_, config_).of_order(*ordering));
    return launches;
  }

  Variant build(Program& program, const RowOrder& order, StepReport& report) const override {
    const LaneShape& shape = config_.shape;
    TileFormat format = build_tiles(matrix_, order, config_.tile_rows, config_.density);
    const TaskList<PanelTask> tasks = cut_panels(format);
    report_tiles(format, report);
    report.statistics.emplace_back("split_panels", tasks.splits.size());

    const std::string name = weights_->kernel_name();
    KernelWriter kernel(program, matrix_.problem, fmt::format("matrix/{}.cuh", name), name,
                        config_.threads, true);
    write_config(kernel);
    Variant variant;
    const std::vector<std::string> weight_fields =
        weights_->write(kernel, program, variant, config_, format);
    if (!weights_->products.empty()) write_products(kernel);

    std::vector<std::string> fields{
        kernel.pointer("const PanelTask", "tasks", program.add_array(tasks.all())),
        kernel.integer("task_count", tasks.size()),
        kernel.pointer("const PanelRow", "rows", program.add_array(std::move(format.rows))),
        kernel.pointer("const int", "tile_ids", program.add_array(std::move(format.tile_ids))),
        config_.density == 0 ? list_field(kernel, matrix_.listing(), matrix_.list(program))
                             : list_field(kernel, Listing::permuted,
                                          {program.add_array(std::move(format.columns)),
                                           program.add_array(std::move(format.originals))}),
        merge_field(kernel, program, matrix_, shape,
                    {tasks.splits, tasks.piece_count(), config_.tile_rows * shape.lanes})};
    fields.insert(fields.end(), weight_fields.begin(), weight_fields.end());
    finish_kernel(kernel, variant, matrix_, shape, fields,
                  ceil_div(tasks.size(), config_.threads / warp_size))
        .shared_bytes = shared_bytes();
    return variant;
  }

 private:
  void write_config(KernelWriter& kernel) const {
    kernel.allow_registers(TilesWork(matrix_, *weights_, config_).registers(), shared_bytes());
    kernel.constant("tile_rows", config_.tile_rows);
    kernel.constant("stages", config_.stages);
    kernel.constant("products", weights_->products.size());
    kernel.constant("staged_bytes",
                    staged_bytes(*weights_, config_.tile_rows, config_.shape.slice()));
    kernel.constant("exact", config_.precision == Precision::exact);
    kernel.constant("has_remainder", config_.density > 0);
    kernel.constant("stages_entries", false);  // The tiles may fill all of shared memory.
    kernel.constant("gathers", std::min(4, config_.shape.lanes));
  }

  void write_products(KernelWriter& kernel) const {
    const dsl::Op& op = matrix_.problem.op;
    const LinearMessage& first = weights_->products.front();
    kernel.alias("Dense", cuda_type(held_type(op, first.dense)));
    kernel.alias("Weight", cuda_type(first.weight_type));
    kernel.constant("promotes", needs_promotion(op, matrix_.nest, most_piece_tiles * tile_columns,
                                                config_.precision));
    write_dense_and_scale(kernel, matrix_, weights_->products, config_.shape.vector);
  }

  // Work is counted in tiles. A round of four gathers from the remainder takes about as long.
  TaskList<PanelTask> cut_panels(const TileFormat& format) const {
    const auto panels = static_cast<int>(format.first_tiles.size() - 1);
    std::vector<std::int64_t> work(panels);
    for (int panel = 0; panel < panels; ++panel) {
      std::int64_t remainder = 0;
      for (const PanelRow& row : chunk(format.rows, panel, config_.tile_rows)) {
        remainder += row.remainder_end - row.begin;
      }
      work[panel] = format.first_tiles[panel + 1] - format.first_tiles[panel] +
                    remainder / (4 * config_.shape.groups_per_warp());
    }
    const Balance balance =
        TilesWork(matrix_, *weights_, config_)
            .quickest_balance(Lengths(panels, [&](std::int64_t panel) { return work[panel]; }));
    TaskList<PanelTask> tasks;
    for (int panel = 0; panel < panels; ++panel) {
      tasks.add(format.first_tiles[panel], format.first_tiles[panel + 1],
                balance.pieces(work[panel]), [&](int begin, int end, int split) {
                  return PanelTask{panel, begin, end - begin, split};
                });
    }
    bring_long_forward(tasks.whole, format.first_tiles.back());
    return tasks;
  }

  // Most tasks are too short to be the tail wherever they start, and stay in order.
  void bring_long_forward(std::vector<PanelTask>& tasks, double tiles) const {
    const double warps = matrix_.problem.target.multiprocessors * tile_warps_per_multiprocessor;
    const double longest_late = std::max(2 * tiles / std::max<double>(tasks.size(), 1),
                                         tiles * matrix_.slabs(config_.shape.slice()) / warps / 8);
    const auto late = std::stable_partition(tasks.begin(), tasks.end(), [&](const PanelTask& task) {
      return task.tiles > longest_late;
    });
    put_longest_first(std::span(tasks.begin(), late), &PanelTask::tiles);
  }

  const MatrixProblem& matrix_;
  std::unique_ptr<TileWeights> weights_;
  TilesConfig config_;
};

// Scores are computed on the way if they can be, and otherwise by the launch that packs.
std::unique_ptr<TileWeights> tile_weights(const MatrixProblem& matrix, std::string& why_not) {
  const LoopNest& nest = matrix.nest;
  std::unique_ptr<TileWeights> scored =
      matrix.is_scored() ? scored_weights(matrix, why_not) : nullptr;
  if (scored || nest.softmax() || nest.reduces_scores()) return scored;
  why_not.clear();
  return packed_weights(matrix, why_not);
}

// Each slice would compute the scores again, so those are as wide as the registers allow.
int default_slice(const MatrixProblem& matrix, const TileWeights& weights, int vector) {
  const bool go_wide = matrix.scoring && weights.products.size() == 1 &&
                       weights.products.front().weight_type != ScalarType::f32;
  return power_of_two_within(matrix.width, 16, std::min(go_wide ? 128 : 64, warp_size * vector));
}

}  // namespace

Proposal propose_tiles(const MatrixProblem& matrix, const MatrixSchedule& asked) {
  std::string why_not;
  std::unique_ptr<TileWeights> weights = tile_weights(matrix, why_not);
  if (!weights) return {nullptr, why_not};

  // The epilogue gives each group of lanes a row, so a warp has no more groups than a panel rows.
  const int tile_rows = rows_of(*asked.tile);
  LaneShape shape{1, warp_size / tile_rows};
  if (!weights->products.empty()) {
    const int widest = widest_vector(matrix.problem, matrix.nest);
    const int slice =
        matrix.fit_slice(asked.slice, 16).value_or(default_slice(matrix, *weights, widest));
    if (const int most = std::min(128, warp_size * widest); slice < 16 || slice > most) {
      return {nullptr, fmt::format("a slice is from 16 to {} here", most)};
    }
    const int vector = std::min(widest, slice / shape.lanes);
    shape = {vector, slice / vector};
  }
  const int tile_bytes = staged_bytes(*weights, tile_rows, shape.slice());
  const TilesConfig config{.shape = shape,
                           .tile_rows = tile_rows,
                           .threads = asked.threads.value_or(tile_bytes < 8192 ? 128 : 64),
                           .stages = asked.stages.value_or(tile_bytes < 4096 ? 3 : 2),
                           // A tile gathers no more rows than its entries would one by one.
                           .density = asked.density.value_or(0),
                           .precision = asked.precision.value_or(Precision::exact)};
  auto path = std::make_unique<TilesPath>(matrix, std::move(weights), config);
  const int bytes = path->shared_bytes();
  return if_it_fits(matrix, bytes, "threads, stages or slice", std::move(path));
}

}  // namespace spartile::compiler
