// The derivatives of the element-wise functions. As in PyTorch, the gradient of a complex z is
// ∂L/∂re(z) + i ∂L/∂im(z), so it is multiplied by the conjugate of a derivative.
#include <numbers>

#include "base/fail.hpp"
#include "dsl/gradient/passes.hpp"

namespace spartile::dsl::gradient {
namespace {

// Φ(x) + x φ(x)
Expr gelu_slope(const Expr& x) {
  using namespace std::numbers;
  return number(0.5) * call(Function::erfc, -x / number(sqrt2)) +
         x * number(inv_sqrtpi / sqrt2) * call(Function::exp, -x * x / number(2));
}

OperandGradient chain_power(const Expr& base, const Expr& exponent, std::size_t position,
                            const Expr& result, const Expr& gradient) {
  if (position == 1) {
    return {gradient * result * call(Function::log, base), {{is_equal(base, number(0)), false}}};
  }
  if (const auto* fixed = exponent.as<Number>(); fixed && fixed->value >= 1) {
    const double less = fixed->value - 1;
    return {gradient * exponent * (less == 1 ? base : call(Function::pow, base, number(less)))};
  }
  return {gradient * exponent * call(Function::pow, base, exponent - number(1)),
          {{is_equal(exponent, number(0)), false}}};
}

}  // namespace

bool is_smooth_in(const Expr& expr, std::size_t position) {
  if (const auto* reduction = expr.as<Reduction>())
    return position < 2 && !gives_index(reduction->reducer);
  if (!expr.as<Function>() || expr.is(Function::sign)) return false;
  switch (info_of(*expr.as<Function>()).signature) {
    case Signature::rounding:
    case Signature::ordering:
    case Signature::equality:
    case Signature::logic:
    case Signature::integer:
    case Signature::integer_hash:
      return false;
    case Signature::choice:
      return position > 0;
    case Signature::projection:
      return position == 0;
    default:
      return true;
  }
}

OperandGradient chain(const Kinds& kinds, const Expr& function, std::size_t position,
                      const Expr& result, const Expr& gradient) {
  const bool is_first = position == 0;
  const Expr& first = function.operands.front();
  const Expr& last = function.operands.back();
  const Expr zero = number(0);
  const Expr one = number(1);
  switch (*function.as<Function>()) {
    case Function::add:
    case Function::real:
      return {gradient};
    case Function::subtract:
      return {is_first ? gradient : -gradient};
    case Function::negate:
      return {-gradient};
    case Function::multiply:
      return {gradient * kinds.conjugate(is_first ? last : first)};
    case Function::divide:
      return {is_first ? gradient / kinds.conjugate(last)
                       : -gradient * kinds.conjugate(result / last)};
    case Function::where:
      return {gradient, {{first, position == 1}}};
    case Function::min:
      return {gradient, {{is_less(last, first), !is_first}}};
    case Function::max:
      return {gradient, {{is_less(first, last), !is_first}}};
    case Function::relu:
      return {gradient, {{is_positive(result.as<Access>() ? result : first)}}};
    case Function::leaky_relu:
      if (is_first) return {gradient * call(Function::where, is_positive(first), one, last)};
      return {gradient * first, {{is_less(first, zero)}}};
    case Function::abs:
      if (kinds.is_real(first)) return {gradient * (is_positive(first) - is_less(first, zero))};
      return {gradient * first / function, {{is_equal(first, zero), false}}};
    case Function::sqrt:
      return {gradient / (number(2) * kinds.conjugate(result))};
    case Function::exp:
      return {gradient * kinds.conjugate(result)};
    case Function::log:
      return {gradient / kinds.conjugate(first)};
    case Function::tanh:
      return {gradient * (one - result * result)};
    case Function::sigmoid:
      return {gradient * result * (one - result)};
    case Function::pow:
      return chain_power(first, last, position, result, gradient);
    case Function::sin:
      return {gradient * call(Function::cos, first)};
    case Function::cos:
      return {-gradient * call(Function::sin, first)};
    case Function::remainder:
      return {is_first ? gradient : -gradient * call(Function::floor, first / last)};
    case Function::erf:
      return {gradient * number(2 * std::numbers::inv_sqrtpi) *
              call(Function::exp, -first * first)};
    case Function::erfc:
      return {-gradient * number(2 * std::numbers::inv_sqrtpi) *
              call(Function::exp, -first * first)};
    case Function::log1p:
      return {gradient / (one + first)};
    case Function::expm1:
      return {gradient * call(Function::exp, first)};
    case Function::rsqrt:
      return {-gradient * result / (number(2) * first)};
    case Function::asin:
      return {gradient * call(Function::rsqrt, (one - first) * (one + first))};
    case Function::acos:
      return {-gradient * call(Function::rsqrt, (one - first) * (one + first))};
    case Function::atan2:
      return {(is_first ? gradient * last : -gradient * first) / (first * first + last * last)};
    case Function::silu:
      return {gradient * call(Function::sigmoid, first) *
              (one + first * call(Function::sigmoid, -first))};
    case Function::gelu:
      return {gradient * gelu_slope(first)};
    case Function::elu:
      return {gradient * call(Function::exp, call(Function::min, first, zero))};
    case Function::softplus:
      return {gradient * call(Function::sigmoid, first)};
    case Function::complex:
      return {is_first ? gradient : call(Function::imag, gradient)};
    case Function::imag:
      return {call(Function::complex, zero, gradient)};
    case Function::conj:
      return {kinds.conjugate(gradient)};
    case Function::project:
      return {kinds.project(gradient, last)};
    default:
      fail(Error::Kind::internal, "a function has no rule for its gradient");
  }
}

}  // namespace spartile::dsl::gradient
