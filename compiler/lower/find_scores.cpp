#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

constexpr std::size_t most_scores = 4;

bool is_score(const Op& op, const LoopNest& nest, const Expr& expr) {
  const Domain& domain = expr.as<Reduction>()->domain;
  const std::set<IndexId> used = free_indices(expr);
  return domain.is_dense() && used.contains(nest.column) &&
         !(nest.domain && used.contains(nest.feature)) &&
         (nest.depth == no_id || op.indices[nest.depth].range == op.indices[domain.index].range);
}

// Has each score use the nest's depth, so that equal ones compare equal.
void adopt_scores(Op& op, LoopNest& nest, Expr& expr) {
  for (Expr* found : outermost_reductions(expr)) {
    if (!is_score(op, nest, *found)) continue;
    const IndexId own = found->as<Reduction>()->domain.index;
    if (nest.depth == no_id) nest.depth = op.add_index(op.indices[own]);
    Expr score = *found;
    rename_indices(score, {own}, {nest.depth});
    if (nest.scores.size() < most_scores || contains(nest.scores, score)) {
      intern(nest.scores, *found = score);
    }
  }
}

// Those factors of a product that depend on `depth`.
void list_factors(const Expr& expr, IndexId depth, std::vector<const Expr*>& factors) {
  if (!depends_on(expr, depth)) return;
  const bool is_product = expr.is(Function::multiply) || expr.is(Function::negate) ||
                          (expr.is(Function::divide) && !depends_on(expr.operands[1], depth));
  if (!is_product) return factors.push_back(&expr);
  for (const Expr& operand : expr.operands) list_factors(operand, depth, factors);
}

}  // namespace

bool is_dot(const Op& op, const Expr& expr, IndexId column) {
  const auto* sum = expr.as<Reduction>();
  if (!sum || sum->reducer > Reducer::mean || !sum->domain.is_dense() || expr.kind != Kind::real) {
    return false;
  }
  std::vector<const Expr*> factors;
  list_factors(expr.operands[0], sum->domain.index, factors);
  const auto is_vector = [&](const Expr* factor) {
    return is_read_along(*factor, sum->domain.index) &&
           !op.tensors[tensor_of(*factor)].on_pattern();
  };
  return factors.size() == 2 && std::ranges::all_of(factors, is_vector) &&
         depends_on(*factors[0], column) != depends_on(*factors[1], column);
}

void find_scores(Op& op, LoopNest& nest) {
  if (nest.pattern == no_id || nest.on_voxels || nest.statements.front().iterates()) return;
  nest.reductions.clear();
  for (Statement& statement : nest.statements) {
    if (!nest.domain) {
      adopt_scores(op, nest, statement.value);
      continue;
    }
    for (Expr* reduction : outermost_reductions(statement.value)) {
      adopt_scores(op, nest, reduction->operands[0]);
      const bool is_statistic =
          nest.softmax() && is_softmax_statistic(reduction->as<Reduction>()->reducer);
      intern(is_statistic ? nest.statistics : nest.reductions, *reduction);
    }
  }
  if (nest.domain || nest.scores.empty()) return;
  nest.domain = Domain::over_row(nest.pattern, nest.row, nest.column);
  if (nest.feature != no_id) nest.batch.push_back(std::exchange(nest.feature, no_id));
}

}  // namespace spartile::compiler
