#pragma once

#include "compiler/family.hpp"

namespace spartile::compiler {

/// A planner with the options of two families, which the key `cores` tells apart.
std::unique_ptr<Planner> rival_planners(const Family& on_tensor_cores, const Family& on_cuda_cores,
                                        const StepProblem& step, const AnySchedule& asked);

}  // namespace spartile::compiler
