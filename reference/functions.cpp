#include "reference/functions.hpp"

#include <cmath>
#include <numbers>

#include "base/fail.hpp"
#include "reference/wide.hpp"

namespace spartile::reference {
namespace {

using dsl::Function;

double least(double a, double b) { return std::isnan(a) || std::isnan(b) ? NAN : std::fmin(a, b); }
double greatest(double a, double b) { return -least(-a, -b); }

// log(exp(a) + exp(b))
double log_add(double a, double b) {
  const double larger = greatest(a, b);
  return std::isinf(larger) ? larger : larger + std::log1p(std::exp(least(a, b) - larger));
}

// A real factor is never made complex, since Inf × 0i is NaN.
Value product(const dsl::Expr& call, Value a, Value b) {
  const bool a_complex = call.operands[0].kind == dsl::Kind::complex;
  const bool b_complex = call.operands[1].kind == dsl::Kind::complex;
  if (!b_complex) return a_complex ? a * b.real() : a.real() * b.real();
  if (!a_complex) return a.real() * b;
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Value quotient(const dsl::Expr& call, Value a, Value b) {
  if (call.kind != dsl::Kind::complex) return a.real() / b.real();
  return call.operands[1].kind == dsl::Kind::complex ? a / b : a / b.real();
}

std::uint32_t absorb(std::uint32_t state, Value argument) {
  state = (state ^ low_word(argument)) + 0x9e3779b9U;
  state = (state ^ state >> 16) * 0x85ebca6bU;
  state = (state ^ state >> 13) * 0xc2b2ae35U;
  return state ^ state >> 16;
}

}  // namespace

void apply(const dsl::Expr& call, std::span<const Value> operands, std::span<Value> result) {
  const dsl::Kind given = call.operands.back().kind;
  const bool divides = call.is(Function::floor_divide) || call.is(Function::remainder);
  if ((given == dsl::Kind::wide && !call.is(Function::where) && !call.is(Function::random)) ||
      (given == dsl::Kind::integer && divides)) {
    return apply_wide(call, operands, result);
  }
  const std::size_t lanes = result.size();
  const std::size_t second = call.operands.size() > 1 ? lanes : 0;
  const auto each = [&](auto function) {
    for (std::size_t l = 0; l < lanes; ++l) result[l] = function(operands[l], operands[second + l]);
  };
  const auto each_real = [&](auto function) {
    each([&](Value a, Value b) { return static_cast<double>(function(a.real(), b.real())); });
  };
  const auto each_one = [&](double (*function)(double)) {
    each_real([&](double x, double) { return function(x); });
  };

  switch (*call.as<Function>()) {
    case Function::add:
      return each(std::plus{});
    case Function::subtract:
      return each(std::minus{});
    case Function::multiply:
      return each([&](Value a, Value b) { return product(call, a, b); });
    case Function::divide:
      return each([&](Value a, Value b) { return quotient(call, a, b); });
    case Function::negate:
      return each([](Value a, Value) { return -a; });
    case Function::less:
      return each_real(std::less{});
    case Function::less_equal:
      return each_real(std::less_equal{});
    case Function::greater:
      return each_real(std::greater{});
    case Function::greater_equal:
      return each_real(std::greater_equal{});
    case Function::equal:
      return each([](Value a, Value b) { return a == b ? 1.0 : 0.0; });
    case Function::not_equal:
      return each([](Value a, Value b) { return a == b ? 0.0 : 1.0; });
    case Function::both:
      return each_real([](double a, double b) { return a != 0 && b != 0; });
    case Function::either:
      return each_real([](double a, double b) { return a != 0 || b != 0; });
    case Function::invert:
      return each_real([](double a, double) { return a == 0; });
    case Function::min:
      return each_real(least);
    case Function::max:
      return each_real(greatest);
    case Function::relu:
      return each_real([](double x, double) { return greatest(x, 0); });
    case Function::abs:
      return each([](Value a, Value) { return std::abs(a); });
    case Function::leaky_relu:
      return each_real([](double x, double slope) { return x < 0 ? x * slope : x; });
    case Function::remainder:
      return each_real([](double a, double b) {
        const double rest = std::fmod(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      });
    case Function::floor:
      return each_one(std::floor);
    case Function::ceil:
      return each_one(std::ceil);
    case Function::round:
      return each_one(std::nearbyint);
    case Function::sign:
      return each_one([](double x) { return x > 0 ? 1 : x < 0 ? -1 : x; });
    case Function::erf:
      return each_one(std::erf);
    case Function::erfc:
      return each_one(std::erfc);
    case Function::log1p:
      return each_one(std::log1p);
    case Function::expm1:
      return each_one(std::expm1);
    case Function::rsqrt:
      return each_one([](double x) { return 1 / std::sqrt(x); });
    case Function::asin:
      return each_one(std::asin);
    case Function::acos:
      return each_one(std::acos);
    case Function::atan2:
      return each_real([](double y, double x) { return std::atan2(y, x); });
    case Function::silu:
      return each_one([](double x) { return x / (1 + std::exp(-x)); });
    case Function::gelu:
      return each_one([](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; });
    case Function::elu:
      return each_one([](double x) { return x > 0 ? x : std::expm1(x); });
    case Function::softplus:
      return each_one([](double x) { return log_add(x, 0); });
    case Function::sqrt:
      if (call.kind != dsl::Kind::complex) return each_one(std::sqrt);
      return each([](Value a, Value) { return std::sqrt(a); });
    case Function::log:
      if (call.kind != dsl::Kind::complex) return each_one(std::log);
      return each([](Value a, Value) { return std::log(a); });
    case Function::tanh:
      return each_one(std::tanh);
    case Function::sin:
      return each_one(std::sin);
    case Function::cos:
      return each_one(std::cos);
    case Function::sigmoid:
      return each_one([](double x) { return 1 / (1 + std::exp(-x)); });
    case Function::pow:
      return each_real([](double x, double y) { return std::pow(x, y); });
    case Function::complex:
      return each([](Value re, Value im) { return Value(re.real(), im.real()); });
    case Function::real:
      return each([](Value a, Value) { return a.real(); });
    case Function::imag:
      return each([](Value a, Value) { return a.imag(); });
    case Function::conj:
      return each([](Value a, Value) { return std::conj(a); });
    case Function::freq:
      return each_real([](double bin, double length) {
        return bin < length - std::trunc(length / 2) ? bin : bin - length;
      });
    case Function::exp:
      if (call.kind != dsl::Kind::complex) return each_one(std::exp);
      return each([](Value a, Value) { return std::exp(a); });
    case Function::convert:
      return each([&](Value a, Value) {
        if (call.kind == dsl::Kind::boolean) return Value(a != 0.0 ? 1 : 0);
        if (call.kind == dsl::Kind::wide && given == dsl::Kind::real) return from_real(a.real());
        return given < dsl::Kind::real ? a + 0.0 : a;  // No integer is -0.
      });
    case Function::where:
      for (std::size_t l = 0; l < lanes; ++l) {
        result[l] = operands[(operands[l] != 0.0 ? 1 : 2) * lanes + l];
      }
      return;
    case Function::random:
      for (std::size_t l = 0; l < lanes; ++l) {
        std::uint32_t state = 0;
        for (std::size_t at = l; at < operands.size(); at += lanes) {
          state = absorb(state, operands[at]);
        }
        result[l] = std::ldexp(state >> 8, -24);
      }
      return;
    case Function::floor_divide:
    case Function::softmax:
    case Function::project:
    case Function::softmax_from:
      break;
  }
  fail(Error::Kind::internal, "the reference met a function that does not work lane by lane");
}

void fold(const dsl::Expr& reduction, std::span<const Value> terms, std::span<Value> totals) {
  const dsl::Reducer reducer = reduction.as<dsl::Reduction>()->reducer;
  if (reduction.kind == dsl::Kind::wide) return fold_wide(reducer, terms, totals);
  for (std::size_t l = 0; l < totals.size(); ++l) {
    switch (reducer) {
      case dsl::Reducer::prod:
        totals[l] = product(reduction, totals[l], terms[l]);
        break;
      case dsl::Reducer::logsumexp:
        totals[l] = log_add(totals[l].real(), terms[l].real());
        break;
      case dsl::Reducer::min:
        totals[l] = least(totals[l].real(), terms[l].real());
        break;
      case dsl::Reducer::max:
        totals[l] = greatest(totals[l].real(), terms[l].real());
        break;
      default:
        totals[l] += terms[l];
    }
  }
}

}  // namespace spartile::reference
