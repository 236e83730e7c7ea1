#include "compiler/lower/factors.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/limits.hpp"
#include "dsl/substitution.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// Lanes cannot share so few terms.
constexpr double most_coordinates = 4;
// Those of a 5 × 5 × 5 stencil.
constexpr double most_taps = 125;

// As opposed to looking something up by it.
bool computes_with(const Expr& subscript, IndexId index) {
  if (!subscript.as<Function>()) return subscript.as<IndexValue>() && depends_on(subscript, index);
  return std::ranges::any_of(subscript.operands,
                             [&](const Expr& operand) { return computes_with(operand, index); });
}

// Whether `index` moves a read away from where the indices around the sum put it.
bool is_tap(const Expr& sum, IndexId index) {
  const std::set<IndexId> outer = free_indices(sum);
  bool found = false;
  walk(sum, [&](const Expr& part) {
    for (const Expr& subscript :
         part.as<Gather>() ? std::span(part.operands) : std::span<const Expr>()) {
      found |= computes_with(subscript, index) && std::ranges::any_of(outer, [&](IndexId other) {
                 return depends_on(subscript, other);
               });
    }
  });
  return found;
}

bool is_dense_sum(const Expr& expr) {
  return is_plain_sum(expr) && expr.as<Reduction>()->domain.is_dense();
}

class Unroller {
 public:
  explicit Unroller(Instance& instance) : instance_(instance), op_(instance.op) {}

  // Sums that are nested directly go together or not at all, since they may be one product's depth.
  void visit(Expr& expr) {
    Expr* term = &expr;
    double count = 1;
    bool are_taps = true, are_literal = true;
    for (; is_dense_sum(*term); term = term->operands.data()) {
      const IndexId index = term->as<Reduction>()->domain.index;
      const Extent& range = op_.indices[index].range;
      count *= instance_.varies(range) ? 0 : static_cast<double>(range.evaluate(instance_.extents));
      are_taps &= is_tap(expr, index);
      are_literal &= range.name().empty() && range.symbol() == 0;
    }
    for (Expr& operand : term->operands) visit(operand);
    const double most = are_taps ? most_taps : are_literal ? most_coordinates : 0;
    if (term == &expr || count == 0 || count > most || has_reduction(*term) ||
        count * static_cast<double>(term_count(*term)) > 8 * limits::statement_terms) {
      return;
    }
    expr = unrolled(expr);
    has_unrolled = true;
  }

  bool has_unrolled = false;

 private:
  Expr unrolled(const Expr& sum) const {
    if (!is_dense_sum(sum)) return sum;
    const auto& [reducer, domain] = *sum.as<Reduction>();
    const std::int64_t count = op_.indices[domain.index].range.evaluate(instance_.extents);
    Expr total;
    for (std::int64_t step = 0; step < count; ++step) {
      Expr term = unrolled(sum.operands[0]);
      Substitution{{{domain.index, of_integer(step)}}}.apply(op_, term);
      total = step == 0 ? term : Expr{Function::add, {total, term}, sum.where, sum.kind};
    }
    if (reducer == Reducer::sum) return total;
    return {
        Function::divide, {total, {Number{static_cast<double>(count), true}}}, sum.where, sum.kind};
  }

  const Instance& instance_;
  const Op& op_;
};

}  // namespace

void unroll_sums(Instance& instance) {
  Op& op = instance.op;
  // A schedule may be meant for these sums.
  if (!op.schedule.settings.empty()) return;
  Unroller unroller(instance);
  for (Statement& statement : op.statements) {
    if (statement.as<Statement::Assign>() && !is_on_voxels(op, statement))
      unroller.visit(statement.value);
  }
  if (unroller.has_unrolled) inline_lets(op);
}

}  // namespace spartile::compiler
