#include "compiler/lower/loop_nest.hpp"

#include <algorithm>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {

using namespace dsl;

const Expr* LoopNest::softmax() const { return softmax_in(statements.front().value); }

LoopNest LoopNest::scoring() const {
  LoopNest inner{*this};
  inner.reductions = std::exchange(inner.scores, {});
  inner.feature = std::exchange(inner.depth, no_id);
  return inner;
}

bool LoopNest::is_vector(const Expr& expr) const {
  return is_read_along(expr, feature) && !has_reduction(expr) && !transform_in(expr);
}

bool LoopNest::is_source(const Op& op, const Expr& expr) const {
  if (tensor_of(expr) == no_id || has_reduction(expr) || !is_closed(expr) ||
      !depends_on(expr, column))
    return false;
  const bool is_gather = expr.as<Gather>() != nullptr;
  const bool is_numbered = is_gather && expr.as<Gather>()->place == Gather::Place::numbered;
  // Rows share no gathers in a dense reduction, so there a subscript may depend on the row.
  const bool is_looked_up = is_gather && !is_sparse() && feature != no_id;
  return (is_numbered || !op.tensors[tensor_of(expr)].on_pattern()) &&
         (is_looked_up || !depends_on(expr, row)) && (feature == no_id || is_vector(expr));
}

bool LoopNest::is_closed(const Expr& expr) const {
  return std::ranges::all_of(free_indices(expr), [&](IndexId index) {
    return index == row || index == column || index == feature || contains(batch, index);
  });
}

bool LoopNest::is_wide(const Op& op, const Expr& expr) const {
  bool wide = depends_on(expr, feature);
  if (feature == no_id) walk(expr, [&](const Expr& part) { wide |= is_source(op, part); });
  return wide;
}

}  // namespace spartile::compiler
