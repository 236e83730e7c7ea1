#pragma once

#include <span>

#include "cpu/interpreter/routine.hpp"
#include "spartile/csr.hpp"

namespace spartile::cpu {

/// Cuts a routine's items and lanes into tasks of about equal work, and runs them in parallel.
void run_routine(const Routine& routine, const RunContext& context);

/// Runs each routine in turn on the rows of the first level, and so on. Rows are their first axis.
void run_levels(std::span<const Routine> routines, const Csr& levels, const RunContext& context);

}  // namespace spartile::cpu
