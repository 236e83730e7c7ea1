#pragma once

#include <complex>
#include <span>

#include "dsl/expr.hpp"

namespace spartile::reference {

/// Booleans, integers and reals are held in the real part.
using Value = std::complex<double>;

/// Applies `call` lane by lane. Operand `o` of lane `l` is at `operands[o * result.size() + l]`.
void apply(const dsl::Expr& call, std::span<const Value> operands, std::span<Value> result);

/// Folds `terms` into `totals`, lane by lane.
void fold(const dsl::Expr& reduction, std::span<const Value> terms, std::span<Value> totals);

}  // namespace spartile::reference
