#pragma once

#include <functional>
#include <optional>
#include <string>

#include "dsl/op.hpp"

namespace spartile::compiler {

/// The type as the templates spell it.
std::string cuda_type(ScalarType type);
std::string cuda_type(const dsl::Op& op, dsl::Kind kind);

/// Such as `Sum<float>`.
std::string reducer_type(const dsl::Op& op, const dsl::Expr& reduction);

/// Such as `Reductions<Sum<float>, Max<int>>`.
std::string reductions_type(const dsl::Op& op, const std::vector<dsl::Expr>& reductions);

/// Whether the reducer's own start is the value for an empty domain.
bool is_zero_when_empty(const dsl::Expr& reduction);

/// Brings a widened element of `tensor` to the op's working precision.
std::string working_value(const dsl::Op& op, std::string widened, dsl::TensorId tensor);

/// The variable of a reduction that is printed as a loop.
std::string loop_variable(const dsl::Op& op, dsl::IndexId index);

/// For a loop over entries, the variable that holds the entry's place.
std::string entry_variable(dsl::IndexId index, bool is_second = false);
/// The parameters of a loop's term: its indices, and its entries.
std::string loop_parameters(const dsl::Op& op, const dsl::Domain& domain);

/// Returns the text for a node, or nothing to have it printed from its operands.
/// It must answer for every index, extent and access.
using Resolver = std::function<std::optional<std::string>(const dsl::Expr&)>;

/// An instantiated expression as CUDA, in terms of templates/common.
/// `range` gives the arguments that say what a reduction's loop runs over.
std::string print(const dsl::Op& op, const dsl::Expr& expr, const Resolver& resolve,
                  const std::function<std::string(const dsl::Domain&)>& range);

}  // namespace spartile::compiler
