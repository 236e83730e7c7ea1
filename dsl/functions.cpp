#include "dsl/functions.hpp"

#include <array>

namespace spartile::dsl {
namespace {

constexpr auto table = std::to_array<FunctionInfo>({
    {Function::add, "+", 2, Signature::arithmetic},
    {Function::subtract, "-", 2, Signature::arithmetic},
    {Function::multiply, "*", 2, Signature::arithmetic},
    {Function::divide, "/", 2, Signature::field},
    {Function::remainder, "%", 2, Signature::ordered},
    {Function::floor_divide, "floor_divide", 2, Signature::integer},
    {Function::negate, "-", 1, Signature::arithmetic},
    {Function::less, "<", 2, Signature::ordering},
    {Function::less_equal, "<=", 2, Signature::ordering},
    {Function::greater, ">", 2, Signature::ordering},
    {Function::greater_equal, ">=", 2, Signature::ordering},
    {Function::equal, "==", 2, Signature::equality},
    {Function::not_equal, "!=", 2, Signature::equality},
    {Function::both, "&&", 2, Signature::logic},
    {Function::either, "||", 2, Signature::logic},
    {Function::invert, "!", 1, Signature::logic},
    {Function::where, "where", 3, Signature::choice},
    {Function::min, "min", 2, Signature::ordered},
    {Function::max, "max", 2, Signature::ordered},
    {Function::relu, "relu", 1, Signature::ordered},
    {Function::abs, "abs", 1, Signature::magnitude},
    {Function::leaky_relu, "leaky_relu", 2, Signature::real},
    {Function::sqrt, "sqrt", 1, Signature::field},
    {Function::exp, "exp", 1, Signature::field},
    {Function::log, "log", 1, Signature::field},
    {Function::tanh, "tanh", 1, Signature::real},
    {Function::sigmoid, "sigmoid", 1, Signature::real},
    {Function::pow, "pow", 2, Signature::real},
    {Function::sin, "sin", 1, Signature::real},
    {Function::cos, "cos", 1, Signature::real},
    {Function::floor, "floor", 1, Signature::rounding},
    {Function::ceil, "ceil", 1, Signature::rounding},
    {Function::round, "round", 1, Signature::rounding},
    {Function::sign, "sign", 1, Signature::ordered},
    {Function::erf, "erf", 1, Signature::real},
    {Function::erfc, "erfc", 1, Signature::real},
    {Function::log1p, "log1p", 1, Signature::real},
    {Function::expm1, "expm1", 1, Signature::real},
    {Function::rsqrt, "rsqrt", 1, Signature::real},
    {Function::asin, "asin", 1, Signature::real},
    {Function::acos, "acos", 1, Signature::real},
    {Function::atan2, "atan2", 2, Signature::real},
    {Function::silu, "silu", 1, Signature::real},
    {Function::gelu, "gelu", 1, Signature::real},
    {Function::elu, "elu", 1, Signature::real},
    {Function::softplus, "softplus", 1, Signature::real},
    {Function::complex, "complex", 2, Signature::composition},
    {Function::real, "real", 1, Signature::part},
    {Function::imag, "imag", 1, Signature::part},
    {Function::conj, "conj", 1, Signature::arithmetic},
    {Function::freq, "freq", 2, Signature::integer},
    {Function::random, "random", FunctionInfo::variadic, Signature::integer_hash},
    {Function::softmax, "softmax", 1, Signature::real},
    {Function::project, "project", 2, Signature::projection},
});

constexpr bool in_enum_order() {
  int position = 0;
  for (const FunctionInfo& info : table) {
    if (static_cast<int>(info.function) != position++) return false;
  }
  return position == static_cast<int>(Function::convert);
}
static_assert(in_enum_order());

}  // namespace

std::span<const FunctionInfo> all_functions() { return table; }

}  // namespace spartile::dsl
