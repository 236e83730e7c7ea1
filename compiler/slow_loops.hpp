#pragma once

#include "compiler/family.hpp"

namespace spartile::compiler {

/// If a planned step leaves much of its work to loops in single threads, or a large product to CUDA
/// cores, this says which line of the spec causes that and what would avoid it. Otherwise it is "".
std::string explain_slow_step(const Problem& problem, const LoopNest& nest,
                              const Decision& decision);

}  // namespace spartile::compiler
