// The operators and built-in functions of the language.
#pragma once

#include <span>
#include <string_view>

namespace spartile::dsl {

// clang-format off
enum class Function {
  add, subtract, multiply, divide, remainder, floor_divide, negate,
  less, less_equal, greater, greater_equal, equal, not_equal,
  both, either, invert, where,
  min, max, relu, abs, leaky_relu, sqrt, exp, log, tanh, sigmoid, pow, sin, cos,
  floor, ceil, round, sign, erf, erfc, log1p, expm1, rsqrt, asin, acos, atan2,
  silu, gelu, elu, softplus,
  complex, real, imag, conj,
  freq, random, softmax,
  project,  ///< Never run: `instantiate` puts `real` or nothing in its place.
  convert,  ///< Changes a value's kind. Never written: `instantiate` inserts it.
  /// A softmax's value from its logit, its row's peak and the reciprocal of its row's sum. Never
  /// written: the compiler's lowering inserts it.
  softmax_from,
};
// clang-format on

/// What a function takes and gives.
enum class Signature {
  arithmetic,    ///< Numbers of any kind, to that kind.
  ordered,       ///< Integers or reals, to that kind.
  field,         ///< Reals or complex numbers, to that kind.
  real,          ///< Reals to a real.
  rounding,      ///< A real to an integer where one is wanted, and otherwise to a real.
  magnitude,     ///< Like `ordered`, but also a complex number to a real.
  ordering,      ///< Integers or reals to a boolean.
  equality,      ///< Numbers of any kind to a boolean.
  logic,         ///< Booleans to a boolean.
  choice,        ///< A boolean and two numbers of any kind, to that kind.
  composition,   ///< Reals to a complex number.
  part,          ///< A complex number to a real.
  projection,    ///< Two numbers to the first, which is made real unless the second is complex.
  integer,       ///< Integers to an integer.
  integer_hash,  ///< Integers to a real.
};

struct FunctionInfo {
  static constexpr int variadic = -1;  ///< One argument or more.

  Function function;
  std::string_view spelling;
  int arity;
  Signature signature;

  bool is_operator() const { return spelling.front() < 'a' || spelling.front() > 'z'; }
};

/// Every function that can be written, which leaves out those from `convert` on.
std::span<const FunctionInfo> all_functions();

inline const FunctionInfo& info_of(Function function) {
  return all_functions()[static_cast<int>(function)];
}

}  // namespace spartile::dsl
