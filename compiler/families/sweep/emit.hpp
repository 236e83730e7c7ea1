// Writes the kernels of templates/sweep/sweep.cuh.
#pragma once

#include "compiler/lower/loop_nest.hpp"
#include "compiler/problem.hpp"
#include "compiler/program.hpp"

namespace spartile::compiler {

constexpr int sweep_threads = 128;

/// `order` is as in `SweepPlan`, and is empty if the pattern comes with each run.
Variant write_sweep(Program& program, const Problem& problem, const LoopNest& nest, int team,
                    std::vector<std::int32_t> order);

/// The bytes in which one element of the target is posted.
std::int64_t mail_bytes(ScalarType type);

}  // namespace spartile::compiler
