#pragma once

#include <span>

#include "dsl/instance.hpp"
#include "spartile/tensor.hpp"

namespace spartile::reference {

/// Evaluates an op as it is written, in f64, and shares nothing with the compiler. `parameters` has
/// a host view for each of the op's parameters, of any type: the views' own types apply. Literals
/// have the op's working precision, and later statements see an output that is narrower than that
/// as it was rounded.
void evaluate(dsl::Instance instance, std::span<const TensorView> parameters);

}  // namespace spartile::reference
