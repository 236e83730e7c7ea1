// Builds expressions, in the form in which a person would write them.
#pragma once

#include <cmath>
#include <cstdint>

#include "dsl/expr.hpp"

namespace spartile::dsl::gradient {

inline Expr number(double value) {
  return {Number{value, std::isinf(value) || (value == std::floor(value) && value <= INT32_MAX)}};
}
inline Expr value_of(IndexId index) { return {IndexValue{index}}; }

template <class... Operands>
Expr call(Function function, Operands... operands) {
  return {function, {std::move(operands)...}};
}

inline Expr reduce(Reducer reducer, Domain domain, Expr message) {
  return {Reduction{reducer, std::move(domain)}, {std::move(message), number(0)}};
}

inline bool is_product(const Expr& value) {
  return value.is(Function::multiply) || value.is(Function::divide);
}

/// Whether it is written with a leading minus.
inline bool is_negative(const Expr& value) {
  return is_product(value) ? is_negative(value.operands[0]) : value.is(Function::negate);
}

inline Expr operator-(const Expr& value) {
  if (is_product(value)) return {value.node, {-value.operands[0], value.operands[1]}};
  return value.is(Function::negate) ? value.operands[0] : call(Function::negate, value);
}

inline Expr operator-(const Expr& left, const Expr& right) {
  return call(Function::subtract, left, right);
}

inline Expr operator+(const Expr& left, const Expr& right) {
  return is_negative(right) ? left - -right : call(Function::add, left, right);
}

inline Expr operator/(const Expr& left, const Expr& right) {
  return call(Function::divide, left, right);
}

inline Expr operator*(const Expr& left, const Expr& right) {
  if (left == number(1)) return right;
  if (right == number(1)) return left;
  if (is_product(right)) return {right.node, {left * right.operands[0], right.operands[1]}};
  return call(Function::multiply, left, right);
}

inline Expr is_less(const Expr& left, const Expr& right) {
  return call(Function::less, left, right);
}
inline Expr is_positive(const Expr& value) { return call(Function::greater, value, number(0)); }
inline Expr is_equal(const Expr& left, const Expr& right) {
  return call(Function::equal, left, right);
}

/// Lets a term through where `condition` is `wanted`. Elsewhere it is 0, even if it would be NaN.
struct Guard {
  Expr condition;
  bool wanted = true;

  Expr operator()(const Expr& term) const {
    return wanted ? call(Function::where, condition, term, number(0))
                  : call(Function::where, condition, number(0), term);
  }
};

}  // namespace spartile::dsl::gradient
