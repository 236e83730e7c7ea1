#include "compiler/lower/factors.hpp"

#include <algorithm>

namespace spartile::compiler {

using namespace dsl;

namespace {

bool is_zero(const Expr& expr) {
  return expr.is(Function::convert) ? is_zero(expr.operands[0])
                                    : expr.as<Number>() && expr.as<Number>()->value == 0;
}

}  // namespace

Expr zero_of(Kind kind) {
  const Expr real{Number{0, true}};
  return kind == Kind::real ? real : Expr{Function::convert, {real}, 0, kind};
}

std::vector<Factor> factors_of(const Expr& term, bool opens_masks) {
  using Role = Factor::Role;
  const std::vector<Expr>& operands = term.operands;
  const auto with = [&](const Expr& rest, std::vector<Factor> more) {
    std::vector<Factor> factors = factors_of(rest, opens_masks);
    std::ranges::move(more, std::back_inserter(factors));
    return factors;
  };
  if (term.is(Function::multiply)) return with(operands[0], factors_of(operands[1], opens_masks));
  if (term.is(Function::divide)) return with(operands[0], {{operands[1], Role::divides}});
  if (term.is(Function::negate))
    return with(operands[0], {{{Function::negate, {{Number{1, true}}}}}});
  if (opens_masks && term.is(Function::where)) {
    if (is_zero(operands[2])) return with(operands[1], {{operands[0], Role::keeps}});
    if (is_zero(operands[1])) return with(operands[2], {{operands[0], Role::drops}});
  }
  return {{term}};
}

Expr multiply_out(std::span<const Factor> factors) {
  using Role = Factor::Role;
  std::vector ordered(factors.begin(), factors.end());
  std::ranges::stable_sort(ordered, {}, &Factor::role);
  const bool has_first = !ordered.empty() && ordered.front().role == Role::multiplies;
  Expr product = has_first ? ordered.front().value : Expr{Number{1, true}};
  for (const auto& [value, role] : std::span(ordered).subspan(has_first)) {
    const Location where = product.where;
    if (role >= Role::keeps) {
      const Kind kind = product.kind;
      product = {Function::where, {value, std::move(product), zero_of(kind)}, where, kind};
      if (role == Role::drops) std::swap(product.operands[1], product.operands[2]);
    } else {
      const Kind kind = std::max(product.kind, value.kind);
      const Function how = role == Role::divides ? Function::divide : Function::multiply;
      product = {how, {std::move(product), value}, where, kind};
    }
  }
  return product;
}

bool is_plain_sum(const Expr& expr) {
  const auto* sum = expr.as<Reduction>();
  return sum && is_linear(sum->reducer) && expr.kind >= Kind::real && is_zero(expr.operands[1]) &&
         (sum->domain.is_dense() || sum->domain.is_sparse());
}

}  // namespace spartile::compiler
