// Kernels with a thread to each element: templates/pointwise/.
#pragma once

#include "compiler/lower/loop_nest.hpp"
#include "compiler/problem.hpp"
#include "compiler/program.hpp"

namespace spartile::compiler {

/// Any reduction in the nest is a loop in one thread.
Step elementwise_step(Program& program, const Problem& problem, const LoopNest& nest,
                      Decision& decision);

/// Its variant for any layout, for a nest that is not on a pattern.
Variant general_elementwise(Program& program, const Problem& problem, const LoopNest& nest);

/// Adds a step that copies one matrix to another, or to its transpose. One of them is a row-major
/// intermediate. The other is quickest in column-major order, or for a transpose in row-major.
void add_transpose(Program& program, const Problem& problem, dsl::TensorId from, dsl::TensorId to,
                   bool swaps_axes);

/// Of `elementwise_step`.
Work elementwise_work(const Problem& problem, const LoopNest& nest);

}  // namespace spartile::compiler
