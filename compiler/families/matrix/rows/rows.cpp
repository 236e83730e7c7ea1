// Plans the rows path: templates/matrix/rows.cuh.
#include "compiler/families/matrix/rows/rows.hpp"

#include <bit>
#include <numeric>

#include "compiler/families/matrix/emit.hpp"
#include "compiler/families/matrix/rows/rows_work.hpp"

namespace spartile::compiler {
namespace {

double mean_length(const MatrixProblem& matrix) {
  return matrix.entry_count() / std::max<double>(matrix.row_count(), 1);
}

int length_of(const RowTask& task) { return task.end - task.begin; }

class RowsPath final : public PathPlanner {
 public:
  RowsPath(const MatrixProblem& matrix, const RowsConfig& config)
      : matrix_(matrix), config_(config) {}

  MatrixSchedule schedule() const override {
    return {.path = Path::rows,
            .slice = config_.shape.slice(),
            .threads = config_.threads,
            .gathers = config_.gathers,
            .sweeps = config_.shape.sweeps,
            .evict = config_.evict};
  }

  std::vector<Work> work(const Ordering* ordering) const override {
    if (matrix_.is_dynamic()) return {dynamic_rows_work(matrix_, config_)};
    // A dense reduction's rows are all alike, so some stand for the rest.
    constexpr int most_dense_rows = 1 << 14;
    const RowTasks tasks =
        list_tasks(ordering ? ordering->order()
                            : natural_order(std::min(matrix_.row_count(), most_dense_rows)));
    return {rows_work(matrix_, config_, tasks, ordering)};
  }

  Variant build(Program& program, const RowOrder& order, StepReport& report) const override {
    if (matrix_.is_dynamic()) return build_dynamic_rows(program, matrix_, config_);
    const LaneShape& shape = config_.shape;
    const RowTasks tasks = list_tasks(order);
    const auto listed =
        std::span(tasks.all).first(tasks.lists_light ? tasks.all.size() : tasks.heavy_count);
    const std::int64_t blocks = ceil_div(tasks.warps(), config_.threads / warp_size);
    report.statistics.emplace_back("split_rows", tasks.splits.size());

    KernelWriter kernel(program, matrix_.problem, "matrix/rows.cuh", "rows", config_.threads,
                        config_.regular);
    write_rows_op(kernel, matrix_, config_);
    if (matrix_.nest.is_sparse()) kernel.set_aside(std::ssize(tasks.splits));
    std::vector<std::string> plan{
        kernel.pointer("const RowTask", "tasks",
                       program.add_array(std::vector(listed.begin(), listed.end()))),
        kernel.integer("task_count", std::ssize(tasks.all)),
        kernel.integer("heavy_count", tasks.heavy_count),
        kernel.integer("light_groups_log2",
                       std::countr_zero<unsigned>(shape.groups_per_warp() / tasks.light_per_warp)),
        kernel.pointer(
            "const int", "offsets",
            tasks.lists_light ? dsl::no_id : program.add_array(matrix_.pattern().offsets)),
        kernel.integer("longest_light", tasks.longest_light),
        kernel.integer("blocks_per_slab", blocks),
        list_field(kernel, matrix_.listing(), matrix_.list(program)),
        merge_field(kernel, program, matrix_, shape,
                    {tasks.splits, tasks.piece_count, shape.lanes * shape.heads})};
    if (matrix_.listing() == Listing::full) {
      const auto range = [&](dsl::IndexId index) {
        return index == dsl::no_id ? dsl::Extent(1) : matrix_.problem.op.indices[index].range;
      };
      plan.push_back(kernel.integer("row_count", range(matrix_.nest.row)));
      plan.push_back(kernel.integer("row_length", range(matrix_.nest.column)));
    }
    Variant variant;
    finish_kernel(kernel, variant, matrix_, shape, plan, blocks);
    return variant;
  }

 private:
  RowTasks list_tasks(const RowOrder& order) const {
    const LaneShape& shape = config_.shape;
    const RowSharing sharing =
        config_.regular ? quickest_sharing(matrix_, config_) : plain_sharing();
    const std::int64_t longest_light = sharing.longest_light(shape);
    const bool lists_light =
        shape.lanes > 1 || !matrix_.nest.is_sparse() || !std::ranges::is_sorted(order);
    TaskList<RowTask> tasks;
    std::vector<RowTask> light;
    light.reserve(order.size());
    for (const std::int32_t row : order) {
      const auto make = [&](int begin, int end, int split) {
        return RowTask{row, begin, end, split};
      };
      const RowTask whole = make(matrix_.begin(row), matrix_.end(row), not_split);
      if (length_of(whole) <= longest_light) {
        light.push_back(whole);
        continue;
      }
      tasks.add(whole.begin, whole.end, sharing.balance.pieces(length_of(whole)), make);
      if (!lists_light) light.push_back(make(0, 0, not_split));
    }
    put_longest_first(tasks.whole, length_of);
    const int heavy_count = tasks.size();
    const int light_per_warp = shape.groups_per_warp() / sharing.teams.light_groups;
    if (lists_light && light_per_warp > 1) sort_in_windows(light, sharing.teams);
    tasks.whole.insert(tasks.whole.end(), light.begin(), light.end());
    return {tasks.all(),    tasks.splits,  tasks.piece_count(), heavy_count,
            light_per_warp, longest_light, lists_light};
  }

  // The general variant seldom runs, so it cuts only long rows, which keeps its workspace small.
  RowSharing plain_sharing() const {
    constexpr int warps_per_multiprocessor = 32;
    const LaneShape& shape = config_.shape;
    return {Teams(matrix_, shape),
            Balance::by_share(1.0 * matrix_.entry_count() * matrix_.slabs(shape.slice()),
                              matrix_.problem.target.multiprocessors * warps_per_multiprocessor,
                              128 * shape.groups_per_warp(),
                              most_group_entries * shape.groups_per_warp(), 1)};
  }

  // A warp takes as long as its longest row, so light rows that need as many rounds are put
  // together, though only within windows, which keeps most of the order's locality.
  void sort_in_windows(std::span<RowTask> rows, const Teams& teams) const {
    // Rows that share columns stay in one block.
    const int block_rows =
        config_.threads / warp_size * config_.shape.groups_per_warp() / teams.light_groups;
    const int window = config_.is_clustered ? block_rows : 256;
    const int round_log2 = std::countr_zero<unsigned>(teams.light_groups * config_.gathers);
    const auto rounds = [&](const RowTask& task) { return (length_of(task) - 1) >> round_log2; };
    for (std::int64_t number = 0; number < ceil_div(std::ssize(rows), window); ++number) {
      std::ranges::stable_sort(chunk(rows, number, window), std::greater{}, rounds);
    }
  }

  const MatrixProblem& matrix_;
  RowsConfig config_;
};

// The registers for the vectors in flight, in bytes for a lane.
constexpr int bytes_in_flight = 128;

// Of one entry, for one sweep.
int gathered_bytes(const MatrixProblem& matrix, const LaneShape& shape) {
  const int keys = matrix.scoring ? matrix.scoring->vector() * matrix.scoring->right_bytes() : 0;
  return std::max({matrix.parts.source_bytes(matrix.problem.op, shape.vector) + keys,
                   matrix.parts.entry_bytes(matrix.problem.op), 1});
}

// A lane has four vectors in flight, since occupancy is worth more than depth, or eight where long
// rows have no other way to use them. A round of scores has a cost of its own, to be shared.
int gathers_for(const MatrixProblem& matrix, const LaneShape& shape, const Regime& regime) {
  const int budget = matrix.scoring ? 2 * bytes_in_flight : bytes_in_flight;
  const unsigned fitting = budget / gathered_bytes(matrix, shape) / shape.sweeps;
  const bool goes_deep =
      regime.rows == RowLength::many && !matrix.scoring && (shape.lanes >= 8 || shape.lanes == 1);
  return std::clamp<int>(std::bit_floor(fitting), 1, shape.sweeps > 1 ? 2 : goes_deep ? 8 : 4);
}

// Two, or four where a warp needs more rows to keep its loads in flight. Each load must still fill
// a line, and a lane must have the registers.
int sweeps_for(const MatrixProblem& matrix, const LaneShape& shape, const MatrixSchedule& asked,
               const Regime& regime) {
  const dsl::Op& op = matrix.problem.op;
  const bool has_whole_slices =
      !matrix.problem.varies(width_of(op, matrix.nest)) && matrix.width % shape.slice() == 0;
  if (matrix.is_scored() || !matrix.nest.is_sparse() || !has_whole_slices) return 1;
  if (asked.sweeps) return std::min(*asked.sweeps, shape.lanes);
  constexpr int line_bytes = 128;
  constexpr int most_total_bytes = 64;
  const int bytes = matrix.parts.source_bytes(op, shape.vector);
  const auto fits = [&](int sweeps) {
    const int lanes = shape.lanes / sweeps;
    return lanes >= 8 && lanes * bytes >= line_bytes &&
           sweeps * asked.gathers.value_or(2) * bytes <= bytes_in_flight &&
           sweeps * shape.vector * total_bytes(op, matrix.nest) <= most_total_bytes;
  };
  return regime.rows == RowLength::few && fits(4) ? 4 : fits(2) ? 2 : 1;
}

// With no width, the lanes lie along the scores' depth.
LaneShape shape_of_scores(const Scoring& scoring, int vector) {
  const std::int64_t vectors = scoring.depth() / vector;
  return {1, power_of_two_within(vectors, 1, warp_size)};
}

// A group scores one entry for each of its lanes at a time.
int most_gathers(const MatrixProblem& matrix, const LaneShape& shape) {
  return matrix.is_scored() ? shape.lanes : INT32_MAX;
}

// Narrow heads go side by side, so that a gather is one long run and a warp's groups finish
// together.
int heads_for(const MatrixProblem& matrix, const LaneShape& shape) {
  const std::vector<dsl::Extent> batch = batch_extents(matrix.problem.op, matrix.nest);
  if (batch.empty() || matrix.problem.varies(batch.back())) return 1;
  return std::gcd(matrix.problem.value_of(batch.back()), warp_size / shape.lanes);
}

// Narrow groups take fewer entries each, so that a team's loads of columns and values fill their
// sectors.
int smallest_team(const MatrixProblem& matrix, const LaneShape& shape) {
  const double mean = mean_length(matrix);
  const double lanes = std::min(mean / 4, std::max(mean / 16, mean < 24 ? 4.0 : 8.0));
  const double groups = shape.lanes < 4 ? lanes / shape.lanes : matrix.is_dynamic() ? mean / 16 : 1;
  return power_of_two_within(std::ceil(groups), 1, shape.groups_per_warp());
}

}  // namespace

Teams::Teams(const MatrixProblem& matrix, const LaneShape& shape)
    : Teams(matrix, shape, smallest_team(matrix, shape)) {}

Teams::Teams(const MatrixProblem& matrix, const LaneShape& shape, int groups)
    : light_groups(groups) {
  const int per_group = shape.lanes == 1 ? 16 : 32;
  longest_light = std::clamp<double>(2 * mean_length(matrix), per_group * groups, INT32_MAX);
}

bool stages_entries(const MatrixProblem& matrix, const LaneShape& shape) {
  return !matrix.scoring && shape.lanes >= 8 && matrix.parts.entry_bytes(matrix.problem.op) <= 8;
}

void write_rows_op(KernelWriter& kernel, const MatrixProblem& matrix, const RowsConfig& config) {
  kernel.constant("gathers", config.gathers);
  kernel.constant("stages_entries", stages_entries(matrix, config.shape));
  if (config.evict == Eviction::first) kernel.evict_first();
  if (config.regular) kernel.allow_registers(rows_registers(matrix, config));
  if (!matrix.is_scored()) return write_op(kernel, matrix, config.shape);
  write_scored_op(kernel, matrix, config.shape,
                  matrix.scoring && config.regular ? matrix.scoring->vector() : 1);
}

Proposal propose_rows(const MatrixProblem& matrix, const MatrixSchedule& asked,
                      const Regime& regime) {
  LaneShape shape = matrix.nest.reduces_scores()
                        ? shape_of_scores(*matrix.scoring, matrix.scoring->vector())
                        : lane_shape(matrix, matrix.fit_slice(asked.slice), warp_size);
  shape.sweeps = sweeps_for(matrix, shape, asked, regime);
  shape.lanes /= shape.sweeps;
  if (shape.lanes > warp_size) {
    return {nullptr, fmt::format("a warp covers a slice of at most {} here",
                                 warp_size * shape.vector * shape.sweeps)};
  }
  shape.heads = heads_for(matrix, shape);
  const RowsConfig config{
      .shape = shape,
      // Large blocks share more through L1, and small ones wait less for their longest row.
      .threads = asked.threads.value_or(regime.is_clustered ? 256 : 128),
      .gathers = std::min(asked.gathers.value_or(gathers_for(matrix, shape, regime)),
                          most_gathers(matrix, shape)),
      .is_clustered = regime.is_clustered,
      .evict = asked.evict.value_or(Eviction::normal),
      .spawn = asked.spawn,
      .blocks = asked.blocks,
      .queue = asked.queue};
  return {std::make_unique<RowsPath>(matrix, config)};
}

std::unique_ptr<PathPlanner> general_rows(const MatrixProblem& matrix,
                                          const MatrixSchedule& asked) {
  const LaneShape shape = matrix.nest.reduces_scores()
                              ? shape_of_scores(*matrix.scoring, 1)
                              : LaneShape{1, power_of_two_within(matrix.width, 1, warp_size)};
  return std::make_unique<RowsPath>(matrix,
                                    RowsConfig{.shape = shape,
                                               .gathers = std::min(4, most_gathers(matrix, shape)),
                                               .regular = false,
                                               .blocks = asked.blocks});
}

}  // namespace spartile::compiler
