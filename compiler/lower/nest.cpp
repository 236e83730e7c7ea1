#include "compiler/lower/nest.hpp"

#include <algorithm>

#include "base/utility.hpp"

namespace spartile::compiler {

using namespace dsl;

const Expr* Nest::softmax() const { return softmax_in(statements.front().value); }

Nest Nest::scoring() const {
  Nest inner{*this};
  inner.reductions = std::exchange(inner.scores, {});
  inner.feature = std::exchange(inner.depth, no_id);
  return inner;
}

bool Nest::is_vector(const Access& access) const {
  return std::ranges::count(access.indices, feature) == 1 && access.indices.back() == feature;
}

bool Nest::is_source(const Op& op, const Expr& expr) const {
  const auto* access = expr.as<Access>();
  return access != nullptr && !op.tensors[access->tensor].on_pattern() && is_closed(expr) &&
         contains(access->indices, column) && !contains(access->indices, row) &&
         (feature == no_id || is_vector(*access));
}

bool Nest::is_closed(const Expr& expr) const {
  return std::ranges::all_of(free_indices(expr), [&](IndexId index) {
    return index == row || index == column || index == feature || contains(batch, index);
  });
}

bool Nest::is_wide(const Op& op, const Expr& expr) const {
  bool wide = depends_on(expr, feature);
  if (feature == no_id) walk(expr, [&](const Expr& part) { wide |= is_source(op, part); });
  return wide;
}

}  // namespace spartile::compiler
