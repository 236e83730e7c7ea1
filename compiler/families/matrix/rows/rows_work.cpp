// Foresees the work of templates/matrix/rows.cuh and dynamic.cuh.
#include "compiler/families/matrix/rows/rows_work.hpp"

#include <cmath>

#include "compiler/families/matrix/work.hpp"
#include "compiler/patterns/indexing.hpp"

namespace spartile::compiler {
namespace {

class RowsWork {
 public:
  RowsWork(const MatrixProblem& matrix, const RowsConfig& config)
      : matrix_(matrix),
        config_(config),
        shape_(config.shape),
        lanes_(matrix, shape_),
        slabs_(matrix.grid(1, shape_.slice(), shape_.heads).evaluate(matrix.problem.extents)),
        batch_(matrix.scoring ? config.gathers : std::max(config.gathers, shape_.lanes)) {
    const double setup = shape_.lanes == 1 ? 80 : 100;
    constexpr double teaming = 25;
    constexpr double looping = 19;
    constexpr double locating = 5.8;
    constexpr double voting = 8;
    constexpr double shuffling = 1.6;
    constexpr double gathering = 3;
    constexpr double joining = 3.7;
    constexpr double joining_word = 4.2;
    constexpr double softmax = 13;
    constexpr double normalising = 55;
    fixed_ = setup + lanes_.finish.instructions;
    per_batch_ = looping + (locating + lanes_.entry.instructions) * ceil_div(batch_, shape_.lanes);
    per_entry_ = (gathering + shape_.sweeps - 1.0) * std::ssize(matrix.parts.source) +
                 lanes_.message.instructions;
    per_join_ = joining + joining_word * lanes_.total_words;
    const int entry_bytes = matrix.parts.entry_bytes(matrix.problem.op);
    const double words = 1 + ceil_div(entry_bytes, 4);
    if (stages_entries(matrix, shape_)) {
      constexpr double staging = 14;
      per_batch_ += staging;
      per_round_ += 4 + words * config.gathers / 2;
    } else if (shape_.lanes > 1) {
      per_round_ += shuffling * words * config.gathers;
    }
    if (shape_.lanes < warp_size) fixed_ += teaming;
    if (shape_.lanes > 1 && shape_.lanes < warp_size) per_batch_ += voting;
    if (matrix.scoring)
      per_round_ += scoring_round_instructions(matrix, shape_.lanes, config.gathers);
    if (matrix.nest.softmax()) {
      fixed_ += normalising;
      per_batch_ += softmax + lanes_.total_words;
      per_join_ += softmax;
    }
  }

  Work start(double blocks_per_slab) const {
    return Work::of_grid(matrix_.problem.target, blocks_per_slab * slabs_, config_.threads,
                         registers());
  }

  int registers() const {
    const dsl::Op& op = matrix_.problem.op;
    const int entry_bytes = 4 + matrix_.parts.entry_bytes(op);
    double bytes = shape_.sweeps * matrix_.parts.source_bytes(op, shape_.vector);
    if (shape_.lanes == 1) bytes += entry_bytes;
    double held = 0;
    if (const auto& scoring = matrix_.scoring) {
      bytes += scoring->vector() * scoring->right_bytes();
      held = scoring->vector() * (scoring->left_bytes() / 4.0 + 0.5) + 2;
    }
    const double least = 22;
    constexpr double most_temporaries = 24;
    // A product needs none.
    const double beyond = lanes_.message.instructions / shape_.sweeps - 2 * shape_.vector;
    const double temporaries = std::max(beyond, 0.0) / 3;
    return static_cast<int>(std::min(least + config_.gathers * bytes / 4 + held +
                                         lanes_.total_words +
                                         std::min(temporaries, most_temporaries),
                                     255.0));
  }

  // Of a warp whose longest task has `length` entries, in teams of so many groups.
  double instructions(double length, int groups) const {
    // A lane that works alone runs whole rounds.
    const double unit = shape_.lanes == 1 ? config_.gathers : 1;
    const double count = std::ceil(length / groups / unit) * unit;
    return fixed_ + std::ceil(count / batch_) * per_batch_ +
           std::ceil(count / config_.gathers) * per_round_ + count * per_entry_ +
           std::countr_zero<unsigned>(groups) * per_join_;
  }

  // The last piece to arrive adds up all of them, and the others end sooner.
  void add_pieces(Work& work, double count, double length, double pieces_of_row) const {
    const int groups = shape_.groups_per_warp();
    constexpr double handing_over = 40;
    const double each = instructions(length, groups) + handing_over;
    const double last = std::ceil(pieces_of_row / groups) * per_piece() +
                        per_join_ * std::countr_zero<unsigned>(groups);
    work.add_warps(slabs_ * count * (1 - 1 / pieces_of_row), each);
    work.add_warps(slabs_ * count / pieces_of_row, each + last);
    const double partial_bytes = slabs_ * count * shape_.lanes * shape_.heads * 4 *
                                 (lanes_.total_words + (matrix_.nest.softmax() ? 4 : 0));
    work.add_loads(partial_bytes);
    work.global_store_bytes += partial_bytes;
  }

  // As if each warp's light rows were equally long, and no gathers were shared.
  Work of_lengths(const RowSharing& sharing) const {
    const int groups = shape_.groups_per_warp();
    const int team = sharing.teams.light_groups;
    const std::int64_t longest_light = sharing.longest_light(shape_);
    Work work = start(0);
    double warps = 0;
    for (const auto& [length, count] : matrix_.row_lengths().bins) {
      const bool is_light = length <= longest_light;
      const int pieces = sharing.balance.pieces(length);
      const double own = is_light ? count * team / groups : count * pieces;
      warps += own;
      if (pieces > 1) {
        add_pieces(work, own, 1.0 * length / pieces, pieces);
      } else {
        work.add_warps(slabs_ * own, instructions(length, is_light ? team : groups));
      }
    }
    work.blocks = slabs_ * std::ceil(warps / work.warps_per_block);
    work.global_load_bytes += slabs_ * matrix_.entry_count() * shape_.heads * lanes_.row_bytes;
    return work;
  }

  // `share` of the gathers are the first in their block. Rows that are out of order waste what is
  // left of their first and last sectors.
  void add_traffic(Work& work, double share, bool is_in_order, const Ordering* ordering) const {
    const double entries = matrix_.entry_count();
    const double rows = matrix_.row_count();
    const double run = shape_.heads * (lanes_.row_bytes - lanes_.repeated_bytes);
    const bool is_sparse = matrix_.nest.is_sparse();
    const double columns =
        matrix_.problem.value_of(matrix_.problem.op.indices[matrix_.nest.column].range);
    const double gathered = is_sparse ? std::ceil(run / sector_bytes) * sector_bytes : run;
    const double batches = entries * shape_.heads / warp_size;
    const double gathers = entries / shape_.groups_per_warp();
    const double task_bytes = shape_.lanes == 1 && is_in_order ? 4 : sizeof(RowTask);
    const double index_bytes = task_bytes * rows + (is_sparse ? 4 * entries : 0);
    const double ends = rows * sector_bytes * (is_sparse + matrix_.parts.entry.size());
    const double own = is_sparse ? lanes_.entry.gathered_bytes : lanes_.entry.block_bytes;

    // Narrow gathers share sectors even within one load, though less often than within a block.
    work.global_load_bytes +=
        slabs_ *
        (entries * (columns_per_sector() > 1 ? std::sqrt(share) : 1) * gathered + index_bytes +
         ends + batches * lanes_.entry.load_bytes + gathers * lanes_.message.load_bytes);
    work.block_load_bytes +=
        slabs_ *
        (std::min(entries * share * gathered, work.blocks / slabs_ * columns * run) + index_bytes +
         (is_in_order ? 0 : ends) + batches * own + gathers * lanes_.message.gathered_bytes);
    if (matrix_.scoring) {
      const Scoring& scoring = *matrix_.scoring;
      work.global_load_bytes += slabs_ * entries * shape_.heads * lanes_.repeated_bytes;
      const double left = slabs_ * shape_.heads * scoring.depth() * scoring.left_bytes();
      work.global_load_bytes += left * entries / config_.gathers;
      work.block_load_bytes += left * rows;
    }
    // Light rows are sorted by length, so that narrow ones share few sectors.
    const double stored = std::max(shape_.heads * lanes_.output_bytes, !is_in_order ? sector_bytes
                                                                       : shape_.lanes > 1 ? 8.0
                                                                                          : 0.0);
    work.global_store_bytes += slabs_ * rows * stored;
    work.dram_bytes = dram_bytes(matrix_, ordering, run, index_bytes, slabs_);
  }

  // Neighbouring columns share a sector if the dense operand's rows are narrow.
  int columns_per_sector() const {
    return static_cast<int>(
        std::max(sector_bytes / std::max(lanes_.row_bytes * shape_.heads * slabs_, 1.0), 1.0));
  }

  double slabs() const { return slabs_; }

  // A dense reduction may have a single row, and then a costly message is worth more pieces. With
  // a cheap one, a term and a piece's totals wait alike for their loads.
  double merged_at_once() const {
    return matrix_.nest.is_sparse() ? 1 : std::max(per_entry_ / per_piece(), 1.0);
  }

 private:
  double per_piece() const { return 4 + 2.5 * lanes_.total_words; }

  const MatrixProblem& matrix_;
  const RowsConfig& config_;
  const LaneShape& shape_;
  LaneWork lanes_;
  double slabs_;
  int batch_;
  // Instructions.
  double fixed_;
  double per_batch_;
  double per_round_ = 0;
  double per_entry_;
  double per_join_;
};

}  // namespace

int rows_registers(const MatrixProblem& matrix, const RowsConfig& config) {
  return RowsWork(matrix, config).registers();
}

Work rows_work(const MatrixProblem& matrix, const RowsConfig& config, const RowTasks& tasks,
               const Ordering* ordering) {
  const RowsWork rows(matrix, config);
  const int warps = config.threads / warp_size;
  const int groups = config.shape.groups_per_warp();
  const std::int64_t blocks = ceil_div(tasks.warps(), warps);
  const double listed_rows = std::ssize(tasks.all) - tasks.piece_count + std::ssize(tasks.splits);
  const double weight = matrix.row_count() / std::max(listed_rows, 1.0);
  Work work = rows.start(weight * blocks);
  for (const Split& split : tasks.splits) {
    rows.add_pieces(work, weight * split.pieces, 1.0 * split.length / split.pieces, split.pieces);
  }
  for (std::int64_t warp = tasks.piece_count; warp < tasks.warps(); ++warp) {
    int longest = 0;
    for (const RowTask& task : tasks.of_warp(warp))
      longest = std::max(longest, task.end - task.begin);
    const int team = warp < tasks.heavy_count ? groups : groups / tasks.light_per_warp;
    work.add_warps(weight * rows.slabs(), rows.instructions(longest, team));
  }

  if (ordering == nullptr) {
    const double block_rows = tasks.piece_count > 0 ? 1 : warps * tasks.light_per_warp;
    rows.add_traffic(work, 1 / block_rows, true, nullptr);
    return work;
  }
  // By the blocks as they are launched: pieces and heavy rows have left the order.
  const double share =
      distinct_share(matrix.pattern(), blocks, rows.columns_per_sector(),
                     [&](std::int64_t block, std::vector<EntryRun>& runs) {
                       for (auto warp = block * warps;
                            warp < std::min((block + 1) * warps, tasks.warps()); ++warp) {
                         for (const RowTask& task : tasks.of_warp(warp))
                           runs.push_back({task.begin, task.end});
                       }
                     });
  rows.add_traffic(work, share, std::ranges::is_sorted(ordering->order()), ordering);
  return work;
}

RowSharing quickest_sharing(const MatrixProblem& matrix, const RowsConfig& config) {
  const RowsWork rows(matrix, config);
  const Lengths& lengths = matrix.row_lengths();
  const int groups = config.shape.groups_per_warp();
  const Balance coarsest{1.0 * most_group_entries * groups, rows.merged_at_once()};
  const double least_piece = groups * std::max(2 * config.gathers / coarsest.merged_at_once, 1.0);
  RowSharing best{Teams(matrix, config.shape), coarsest};
  double least_us = HUGE_VAL;
  for (int team = best.teams.light_groups; team <= groups; team *= 2) {
    const Teams teams(matrix, config.shape, team);
    const auto [balance, us] = quickest_balance(matrix.problem.target, lengths, least_piece,
                                                coarsest, [&](const Balance& each) {
                                                  return rows.of_lengths({teams, each});
                                                });
    if (us < least_us) std::tie(best, least_us) = std::pair(RowSharing{teams, balance}, us);
  }
  return best;
}

Work dynamic_rows_work(const MatrixProblem& matrix, const RowsConfig& config) {
  const Problem& problem = matrix.problem;
  const RowsWork rows(matrix, config);
  const Teams teams(matrix, config.shape);
  const int groups = config.shape.groups_per_warp();
  const double warp_rows = 1.0 * groups / teams.light_groups;
  const double warps = std::ceil(matrix.row_count() / warp_rows);
  const RowStatistics lines =
      line_statistics(problem, *matrix.nest.domain->as<dsl::Domain::Sparse>());
  const int piece = piece_length(problem, matrix.nest.pattern, config.spawn);

  Work work = rows.start(std::ceil(warps * warp_size / config.threads));
  constexpr double finding = 56;
  work.add_warps(rows.slabs() * warps,
                 finding + rows.instructions(lines.longest_of(warp_rows), teams.light_groups));
  const double longest_whole = std::min(lines.longest, longest_whole_line(piece));
  if (longest_whole > teams.longest_light || warp_rows == 1) {
    const double others = warp_rows > 1 ? work.busiest_warp_instructions : finding;
    work.add_warps(rows.slabs(), others + rows.instructions(longest_whole, groups));
  }
  if (lines.longest > longest_whole) {
    const double pieces =
        std::min(std::ceil(1.0 * lines.longest / piece), std::sqrt(lines.longest));
    rows.add_pieces(work, pieces, lines.longest / pieces, pieces);
  }
  rows.add_traffic(work, 1, true, nullptr);
  return work;
}

}  // namespace spartile::compiler
