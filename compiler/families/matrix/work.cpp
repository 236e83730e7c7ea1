#include "compiler/families/matrix/work.hpp"

#include <cmath>

#include "base/utility.hpp"
#include "compiler/codegen/printer.hpp"

namespace spartile::compiler {
namespace {

using dsl::Expr;

std::vector<Expr> joined(std::initializer_list<std::span<const Expr>> lists) {
  std::vector<Expr> all;
  for (const std::span<const Expr> list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

}  // namespace

LaneMap lanes_over(const MatrixProblem& matrix, const LaneShape& shape, double entries,
                   double rows) {
  const LoopNest& nest = matrix.nest;
  LaneMap lanes{.entries = {entries, entries, matrix.listing() == Listing::permuted},
                .feature = nest.feature,
                .vector = shape.vector};
  lanes.indices[nest.row] = {rows, rows};
  lanes.indices[nest.column] = {entries, entries, nest.is_sparse()};
  lanes.indices[nest.feature] = {1.0 * shape.slice(), 1.0 * shape.slice()};
  if (!nest.batch.empty())
    lanes.indices[nest.batch.back()] = {1.0 * shape.heads, 1.0 * shape.heads};
  return lanes;
}

LaneWork::LaneWork(const MatrixProblem& matrix, const LaneShape& shape)
    : entry(matrix.problem, lanes_over(matrix, shape, 1.0 * warp_size / shape.heads, 1),
            joined({matrix.nest.scores, {matrix.nest.softmax(), matrix.nest.softmax() ? 1U : 0U}})),
      message(matrix.problem, lanes_over(matrix, shape, shape.groups_per_warp(), 1),
              joined({matrix.parts.row, matrix.parts.entry, matrix.parts.source})),
      finish(matrix.problem,
             matrix.nest.is_sampled() ? lanes_over(matrix, shape, warp_size, 1)
                                      : lanes_over(matrix, shape, 1, shape.groups_per_warp()),
             joined({matrix.nest.reductions, matrix.nest.statistics, matrix.nest.scores})),
      row_bytes(shape.lanes * shape.sweeps *
                matrix.parts.source_bytes(matrix.problem.op, shape.vector)),
      output_bytes(0) {
  const dsl::Op& op = matrix.problem.op;
  for (const Expr& part : matrix.parts.entry) entry.add(part);
  for (const dsl::Statement& statement : matrix.nest.statements) {
    finish.add(statement);
    output_bytes +=
        std::min<double>(shape.slice(), matrix.width) * size_of(op.tensors[statement.target].type);
  }
  for (const Expr& part : matrix.parts.row) finish.add(part);
  finish.add_tail(matrix.nest);
  constexpr double per_result = 4.4;
  constexpr double widening_in_pairs = 1.5;
  double combining = 0;
  for (const Expr& reduction : matrix.nest.reductions) {
    message.add(reduction.operands[0]);
    total_words += shape.vector * size_of(op.working_type(reduction.kind)) / 4.0;
    combining += combining_instructions(reduction);
    // A mean divides, and an empty row may have a value of its own.
    if (!is_zero_when_empty(reduction)) finish.instructions += per_result * shape.vector;
  }
  for (const Expr& source : matrix.parts.source) {
    if (size_of(held_type(op, source)) == 2) combining += widening_in_pairs;
  }
  message.instructions = (message.instructions + combining * shape.vector) * shape.sweeps;
  finish.instructions *= shape.sweeps;
  total_words *= shape.sweeps;
  for (const Expr& part : matrix.parts.entry) {
    if (size_of(held_type(op, part)) == 2) message.instructions += widening_instructions;
  }
  if (!matrix.scoring) return;
  row_bytes += matrix.scoring->depth() * matrix.scoring->right_bytes();
  for (const Expr& source : matrix.parts.source) {
    if (!matrix.scoring->gathers(tensor_of(source))) continue;
    repeated_bytes +=
        std::min<double>(shape.slice(), matrix.width) * size_of(held_type(op, source));
  }
}

double scoring_round_instructions(const MatrixProblem& matrix, int lanes, int gathers) {
  constexpr double round = 8.2;
  constexpr double per_entry = 8.8;
  const Scoring& scoring = *matrix.scoring;
  const double vectors = ceil_div(scoring.depth(), lanes * scoring.vector());
  return round + 3 * std::log2(lanes / gathers) +
         gathers * (per_entry + vectors * scoring.instructions());
}

double dot_instructions(ScalarType left, bool is_exact) {
  constexpr double narrow = 2.3;
  constexpr double exact = 68;
  constexpr double rounded = 22;
  return left != ScalarType::f32 ? narrow : is_exact ? exact : rounded;
}

double dram_bytes(const MatrixProblem& matrix, const Ordering* ordering, double row_bytes,
                  double index_bytes, double slabs_in_turn) {
  const Problem& problem = matrix.problem;
  const double footprint = footprint_of(problem, matrix.nest.statements) + index_bytes;
  const double miss_share = problem.target.miss_share(footprint);
  if (miss_share == 0 || !matrix.nest.is_sparse()) return miss_share * footprint;

  const double entries = std::max<double>(matrix.entry_count(), 1);
  const double columns = problem.value_of(problem.op.indices[matrix.nest.column].range);
  const double streamed = index_bytes + entries * matrix.parts.entry_bytes(problem.op);
  // Outputs pass through L2 too, and have about the size of the rows that are gathered.
  const double per_entry = (streamed + matrix.row_count() * row_bytes) / entries;
  // Columns that the planner has not seen are taken to be random.
  const double held =
      std::min(problem.target.l2_bytes / std::max(columns * (row_bytes + per_entry), 1.0), 1.0);
  const double repeats =
      ordering ? ordering->reuse_distances().repeated_misses(problem.target, row_bytes, per_entry)
               : std::max(entries - columns, 0.0) * (1 - held);
  return miss_share * (footprint + (slabs_in_turn - 1) * streamed) +
         slabs_in_turn * repeats * std::max<double>(row_bytes, sector_bytes);
}

}  // namespace spartile::compiler
