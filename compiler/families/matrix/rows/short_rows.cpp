// Plans templates/matrix/short_rows.cuh.
#include <cmath>

#include "base/text.hpp"
#include "compiler/codegen/expression_work.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/matrix/path.hpp"

namespace spartile::compiler {
namespace {

constexpr int short_row_lanes = 4;
constexpr int short_row_threads = 128;

// The same nest, with lanes along the reduced index.
LoopNest along_terms(const LoopNest& nest) {
  return {.statements = nest.statements,
          .feature = nest.column,
          .batch = nest.statements.front().indices};
}

// The bytes of the narrowest type that is contiguous along the reduced index. 0 if there is none,
// if some other read is not, or if a term has a loop of its own.
std::size_t narrowest_term(const dsl::Op& op, const LoopNest& nest) {
  std::size_t bytes = SIZE_MAX;
  for (const dsl::Expr& reduction : nest.reductions) {
    walk(reduction.operands[0], [&](const dsl::Expr& part) {
      if (part.as<dsl::Reduction>()) bytes = 0;
      if (tensor_of(part) == dsl::no_id || !depends_on(part, nest.column)) return;
      bytes = along_terms(nest).is_vector(part)
                  ? std::min(bytes, std::max<std::size_t>(size_of(held_type(op, part)), 2))
                  : 0;
    });
  }
  return bytes == SIZE_MAX ? 0 : bytes;
}

class ShortRowsPath final : public PathPlanner {
 public:
  explicit ShortRowsPath(const MatrixProblem& matrix)
      : problem_(matrix.problem),
        reductions_(matrix.nest.reductions),
        nest_(along_terms(matrix.nest)),
        vector_(static_cast<int>(16 / narrowest_term(problem_.op, matrix.nest))) {}

  MatrixSchedule schedule() const override { return {.sweeps = 1}; }

  bool suits_length() const {
    constexpr int longest = 4096;
    const std::int64_t length = problem_.value_of(width_of(problem_.op, nest_));
    return length % vector_ == 0 && length <= longest &&
           problem_.element_count(nest_.statements.front().target) < INT32_MAX;
  }

  std::vector<Work> work(const Ordering* /*ordering*/) const override {
    constexpr double setup = 50;
    constexpr double rows_per_warp = 1.0 * warp_size / short_row_lanes;
    const double span = short_row_lanes * vector_;
    const double rounds = std::ceil(problem_.value_of(width_of(problem_.op, nest_)) / span);
    const Spread rows{rows_per_warp, 1.0 * short_row_threads / short_row_lanes};
    ExpressionWork terms(problem_,
                         {.indices = {{nest_.feature, {span, span}}, {nest_.batch.back(), rows}},
                          .feature = nest_.feature,
                          .vector = vector_});
    ExpressionWork finish(problem_, {.indices = {{nest_.batch.back(), rows}}}, reductions_);
    for (const dsl::Expr& reduction : reductions_) terms.add(reduction.operands[0]);
    for (const dsl::Statement& statement : nest_.statements) finish.add(statement);

    Work work =
        Work::of_grid(problem_.target, blocks().evaluate(problem_.extents), short_row_threads, 40);
    work.add_warps(work.warps(),
                   setup + finish.instructions +
                       rounds * (terms.instructions + 1.0 * vector_ * reductions_.size()));
    work.direct_load_bytes = work.global_load_bytes =
        work.warps() * (rounds * terms.load_bytes + finish.load_bytes);
    work.block_load_bytes = work.blocks * (rounds * terms.block_bytes + finish.block_bytes);
    work.global_store_bytes = work.warps() * finish.store_bytes;
    work.dram_bytes = problem_.target.streamed_bytes(footprint_of(problem_, nest_.statements));
    return {work};
  }

  Variant build(Program& program, const RowOrder& /*order*/,
                StepReport& /*report*/) const override {
    KernelWriter kernel(program, problem_, "matrix/short_rows.cuh", "short_rows", short_row_threads,
                        true);
    kernel.constant("lanes", short_row_lanes);
    kernel.constant("vector", vector_);
    kernel.define(fmt::format("using Totals = {};", reductions_type(problem_.op, reductions_)));

    FunctionWriter accumulate(kernel, nest_, vector_);
    std::vector<std::string> terms;
    terms.reserve(reductions_.size());
    for (const dsl::Expr& reduction : reductions_)
      terms.push_back(accumulate.term(reduction.operands[0]));
    accumulate.add(
        fmt::format("for (int e = 0; e < Config::vector; ++e) totals.add({});", join(terms)));
    accumulate.define("void accumulate(Totals& totals, const Point& at)");

    const LoopNest results{.statements = nest_.statements, .batch = nest_.batch};
    FunctionWriter finish(kernel, results, 1,
                          [&](const dsl::Expr& part) -> std::optional<std::string> {
                            const auto which = position_in(reductions_, part);
                            if (!which) return std::nullopt;
                            return fmt::format("(count > 0 ? totals.result<{}>(count) : {})",
                                               *which, finish.value(part.operands[1]));
                          });
    finish.store_outputs();
    finish.define("void finish(const Point& at, const Totals& totals, int count)");

    Variant variant{.width = width_of(problem_.op, nest_), .width_multiple = vector_};
    kernel.finish(variant,
                  {kernel.integer("length", variant.width),
                   batch_argument(kernel, batch_extents(problem_.op, nest_))},
                  blocks());
    return variant;
  }

 private:
  Count blocks() const {
    Count count{.divisor = short_row_threads / short_row_lanes};
    for (const dsl::Extent& extent : batch_extents(problem_.op, nest_))
      count.terms.push_back({extent});
    return count;
  }

  const Problem& problem_;
  const std::vector<dsl::Expr>& reductions_;
  const LoopNest nest_;
  const int vector_;
};

}  // namespace

Proposal propose_short_rows(const MatrixProblem& matrix, bool for_any_length) {
  const LoopNest& nest = matrix.nest;
  if (nest.is_sparse() || nest.row == dsl::no_id || nest.feature != dsl::no_id ||
      narrowest_term(matrix.problem.op, nest) == 0) {
    return {};
  }
  auto path = std::make_unique<ShortRowsPath>(matrix);
  return for_any_length || path->suits_length() ? Proposal{std::move(path)} : Proposal{};
}

}  // namespace spartile::compiler
