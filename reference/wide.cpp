#include "reference/wide.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace spartile::reference {
namespace {

__extension__ using Exact = __int128;

Exact exact(Value value) {
  return static_cast<Exact>(value.real()) + static_cast<Exact>(value.imag());
}

Value split(Exact number) {
  const auto nearest = static_cast<double>(number);
  return {nearest, static_cast<double>(number - static_cast<Exact>(nearest))};
}

Exact floored(Exact a, Exact b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)); }

Exact result_of(const dsl::Expr& call, Exact a, Exact b) {
  using enum dsl::Function;
  switch (*call.as<dsl::Function>()) {
    case add:
      return a + b;
    case subtract:
      return a - b;
    case multiply:
      return a * b;
    case floor_divide:
      return floored(a, b);
    case remainder:
      return b == 0 ? 0 : a - b * floored(a, b);
    case sign:
      return (a > 0) - (a < 0);
    case negate:
      return -a;
    case less:
      return a < b;
    case less_equal:
      return a <= b;
    case greater:
      return a > b;
    case greater_equal:
      return a >= b;
    case equal:
      return a == b;
    case not_equal:
      return a != b;
    case min:
      return std::min(a, b);
    case max:
      return std::max(a, b);
    case relu:
      return std::max<Exact>(a, 0);
    case abs:
      return std::max(a, -a);
    case conj:
      return a;
    case freq:
      return a < b - b / 2 ? a : a - b;
    case convert:
      if (call.kind == dsl::Kind::boolean) return a != 0;
      return call.kind == dsl::Kind::integer ? std::clamp<Exact>(a, INT32_MIN, INT32_MAX) : a;
    default:
      fail(Error::Kind::internal, "the reference met a real function of an integer");
  }
}

}  // namespace

void apply_wide(const dsl::Expr& call, std::span<const Value> operands, std::span<Value> result) {
  const std::span<const Value> last = operands.last(result.size());
  for (std::size_t l = 0; l < result.size(); ++l) {
    const Exact number = result_of(call, exact(operands[l]), exact(last[l]));
    result[l] = split(std::clamp<Exact>(number, -INT64_MAX, INT64_MAX));
    if (call.kind != dsl::Kind::wide) result[l].imag(0);
  }
}

void fold_wide(dsl::Reducer reducer, std::span<const Value> terms, std::span<Value> totals) {
  for (std::size_t l = 0; l < totals.size(); ++l) {
    const Exact total = exact(totals[l]);
    const Exact term = exact(terms[l]);
    totals[l] = split(reducer == dsl::Reducer::min   ? std::min(total, term)
                      : reducer == dsl::Reducer::max ? std::max(total, term)
                      : reducer == dsl::Reducer::prod
                          ? std::clamp<Exact>(total * term, -INT64_MAX, INT64_MAX)
                          : total + term);
  }
}

Value saturated(Value wide) { return split(std::clamp<Exact>(exact(wide), -INT64_MAX, INT64_MAX)); }

Value from_int64(std::int64_t number) { return split(number); }

std::int64_t to_int64(Value wide) { return static_cast<std::int64_t>(exact(wide)); }

Value from_real(double whole) {
  return saturated(std::isnan(whole) ? -0x1p63 : std::clamp(whole, -0x1p63, 0x1p63));
}

std::uint32_t low_word(Value integer) { return static_cast<std::uint32_t>(exact(integer)); }

}  // namespace spartile::reference
