// 64-bit integers, which f64 cannot hold. The real part of such a `Value` is the nearest f64, and
// its imaginary part is the remainder.
#pragma once

#include "reference/functions.hpp"

namespace spartile::reference {

/// As `apply`, for a call whose last operand is wide, unless that is `where` or `random`.
void apply_wide(const dsl::Expr& call, std::span<const Value> operands, std::span<Value> result);

/// As `fold`. A sum is exact until it is `saturated`.
void fold_wide(dsl::Reducer reducer, std::span<const Value> terms, std::span<Value> totals);

Value saturated(Value wide);

Value from_int64(std::int64_t number);
std::int64_t to_int64(Value wide);
/// A whole real number, saturated. NaN gives the least integer, which is out of any range.
Value from_real(double whole);

std::uint32_t low_word(Value integer);

}  // namespace spartile::reference
