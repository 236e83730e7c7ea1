#pragma once

#include "compiler/families/conv/blocking.hpp"

namespace spartile::compiler {

constexpr int helper_threads = 256;  ///< Of the launches that pack weights and add up parts.

StepWork gemm_work(const Target& target, const Layer& layer, const GemmConfig& config);

}  // namespace spartile::compiler
