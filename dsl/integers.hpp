// Whole numbers are computed exactly. This finds where that takes 64 bits.
#pragma once

#include "dsl/instance.hpp"

namespace spartile::dsl {

/// Whether f32 holds every value that an integer expression can have.
bool is_exact_as_real(const Expr& expr);

/// Whether a 64-bit expression may reach the ends of its type.
bool can_saturate(const Expr& expr);

/// Its least and its greatest value, or bounds on them.
std::pair<double, double> interval_of(const Instance& instance, const Expr& expr);

/// Gives 64 bits to whatever might overflow an `i32`, and to the `let`s that hold it. A value is
/// saturated when it is stored in any other target. Every expression must have its kind.
void widen_integers(Op& op);

}  // namespace spartile::dsl
