// Reverse-mode differentiation, from a spec to a spec. docs/gradients.md is the manual.
#pragma once

#include <string>
#include <vector>

#include "dsl/op.hpp"

namespace spartile::dsl {

std::vector<std::string> differentiable_inputs(const Op& op);

/// Writes the gradient with respect to `inputs`, or to all that have one, and reads that text back.
/// `op` has not been instantiated, so the result serves every type that it does.
Op derive_gradient(const Op& op, const std::vector<std::string>& inputs);

}  // namespace spartile::dsl
