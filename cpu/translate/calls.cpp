// Functions and operators, with complex arithmetic spelled out in its parts.
#include "base/fail.hpp"
#include "cpu/translate/translator.hpp"

namespace spartile::cpu {

using namespace dsl;
using enum Function;

RegisterId Translator::apply(LevelId level, Function function,
                             const std::vector<RegisterId>& operands) {
  const ScalarType type = builder_[operands.back()].type;
  const Signature signature = info_of(function).signature;
  const bool compares = signature == Signature::ordering || signature == Signature::equality;
  return builder_.apply(level, loops_.map(function, type), compares ? ScalarType::i32 : type,
                        operands);
}

Translator::Value Translator::call(LevelId level, const Expr& expr) {
  const Function function = *expr.as<Function>();
  std::vector<Value> operands;
  std::vector<RegisterId> reals;
  reals.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) {
    reals.push_back(operands.emplace_back(value_of(level, operand)).real);
  }
  if (function == Function::convert) return convert(level, operands[0], expr.kind);
  if (std::ranges::any_of(operands, &Value::is_complex)) {
    return complex_call(level, function, operands);
  }
  if (function == conj) return operands[0];
  if (function == complex) return {reals[0], reals[1]};
  if (function != random) return {apply(level, function, reals)};

  RegisterId state = builder_.constant(level, ScalarType::i32, 0);
  for (RegisterId argument : reals) {
    if (builder_[argument].type == ScalarType::i64) {
      argument =
          builder_.apply(level, loops_.map(random, ScalarType::i64), ScalarType::i32, {argument});
    }
    state = apply(level, random, {state, argument});
  }
  const ScalarType type = type_of(Kind::real);
  return {builder_.apply(level, loops_.map(random, type), type, {state})};
}

Translator::Value Translator::convert(LevelId level, Value value, Kind kind) {
  const ScalarType given = builder_[value.real].type;
  if (kind == Kind::boolean) {
    const RegisterId zero = builder_.constant(level, given, 0);
    if (value.is_complex()) return complex_call(level, not_equal, {value, {zero, zero}});
    return {apply(level, not_equal, {value.real, zero})};
  }
  const ScalarType type = type_of(kind);
  if (given != type) {
    value.real = builder_.apply(level, loops_.convert(given, type), type, {value.real});
  }
  if (kind == Kind::complex && !value.is_complex())
    value.imaginary = builder_.constant(level, type, 0);
  return value;
}

Translator::Value Translator::complex_call(LevelId level, Function function,
                                           const std::vector<Value>& operands) {
  const Value a = operands.front();
  const Value b = operands.back();
  const auto by_parts = [&] {
    std::vector<RegisterId> reals;
    std::vector<RegisterId> imaginaries;
    for (const Value& operand : operands) {
      reals.push_back(operand.real);
      imaginaries.push_back(operand.is_complex() ? operand.imaginary : operand.real);
    }
    return Value{apply(level, function, reals), apply(level, function, imaginaries)};
  };
  switch (function) {
    case add:
    case subtract:
    case negate:
    case where:
      return by_parts();
    // A real factor is never made complex, since Inf × 0i is NaN.
    case multiply:
      return a.is_complex() && b.is_complex() ? complex_product(level, a, b) : by_parts();
    case divide:
      return b.is_complex() ? complex_quotient(level, convert(level, a, Kind::complex), b)
                            : by_parts();
    case equal:
    case not_equal:
      return {apply(level, function == equal ? both : either, by_parts().parts())};
    case real:
      return {a.real};
    case imag:
      return {a.imaginary};
    case conj:
      return {a.real, apply(level, negate, {a.imaginary})};
    case abs:
      return {builder_.apply(level, loops_.hypot(builder_[a.real].type), builder_[a.real].type,
                             a.parts())};
    case log:
      return {apply(level, log, {complex_call(level, abs, {a}).real}),
              apply(level, atan2, {a.imaginary, a.real})};
    case sqrt:
      return complex_root(level, a);
    case exp: {
      const Value turn{apply(level, cos, {a.imaginary}), apply(level, sin, {a.imaginary})};
      return complex_call(level, multiply, {{apply(level, exp, {a.real})}, turn});
    }
    default:
      fail(Error::Kind::internal, "the cpu device met a real function of a complex number");
  }
}

// The larger part comes first, since the other would cancel.
Translator::Value Translator::complex_root(LevelId level, Value z) {
  const auto number = [&](double value) {
    return builder_.constant(level, builder_[z.real].type, value);
  };
  const auto half = [&](RegisterId x) { return apply(level, multiply, {x, number(0.5)}); };
  const auto if_negative = [&](RegisterId x, RegisterId then, RegisterId otherwise) {
    return apply(level, where, {apply(level, less, {x, number(0)}), then, otherwise});
  };
  const RegisterId size = complex_call(level, abs, {z}).real;
  const RegisterId larger =
      apply(level, sqrt, {apply(level, add, {half(size), half(apply(level, abs, {z.real}))})});
  const RegisterId negated = apply(level, negate, {larger});
  const RegisterId other =
      if_negative(negated, half(apply(level, divide, {z.imaginary, larger})), z.imaginary);
  const RegisterId angle = apply(level, atan2, {z.imaginary, z.real});
  return {if_negative(z.real, apply(level, abs, {other}), larger),
          if_negative(z.real, if_negative(angle, negated, larger), other)};
}

Translator::Value Translator::complex_product(LevelId level, Value a, Value b) {
  const auto times = [&](RegisterId x, RegisterId y) { return apply(level, multiply, {x, y}); };
  return {apply(level, subtract, {times(a.real, b.real), times(a.imaginary, b.imaginary)}),
          apply(level, add, {times(a.real, b.imaginary), times(a.imaginary, b.real)})};
}

// Scaled first, so that squaring the divisor neither overflows nor underflows.
Translator::Value Translator::complex_quotient(LevelId level, Value a, Value b) {
  const auto over = [&](Value z, RegisterId x) { return complex_call(level, divide, {z, {x}}); };
  const auto squared = [&](RegisterId x) { return apply(level, multiply, {x, x}); };
  const RegisterId scale =
      apply(level, max, {apply(level, abs, {b.real}), apply(level, abs, {b.imaginary})});
  const Value unit = over(complex_call(level, conj, {b}), scale);
  const RegisterId norm = apply(level, add, {squared(unit.real), squared(unit.imaginary)});
  return over(over(complex_product(level, a, unit), norm), scale);
}

}  // namespace spartile::cpu
