#pragma once

#include "compiler/lower/loop_nest.hpp"
#include "compiler/schedule/keys.hpp"
#include "model/work.hpp"

namespace spartile::compiler {

/// Whether a sum of so many 16-bit products is too long for one accumulator of the tensor cores, at
/// the accuracy that the nest's results need. See `accumulate` in templates/common/mma.cuh.
bool needs_promotion(const dsl::Op& op, const LoopNest& nest, std::int64_t terms,
                     std::optional<Precision> precision);

/// The type of `gathered` if that holds `operand` exactly, and otherwise f32.
ScalarType operand_type(const dsl::Op& op, const dsl::Expr& operand, const dsl::Expr& gathered);

/// Adds products whose left factor has this type. An exact one of f32 takes up to three of TF32.
void add_flops(model::Work& work, double flops, ScalarType left, ScalarType right, bool is_exact);

}  // namespace spartile::compiler
