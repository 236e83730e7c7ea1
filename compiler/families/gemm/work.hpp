#pragma once

#include "compiler/families/gemm/blocking.hpp"

namespace spartile::compiler {

constexpr int helper_threads = 256;  ///< Of the launches that pack weights and add up parts.

// What one warp runs and holds.
struct GemmWarp {
  double starting;
  double storing;
  double per_step;
  double per_live_step;  // More, if all of its voxels have the tap.
  double step_wavefronts;
  double live_wavefronts;
};

GemmWarp warp_of_warps(const Layer& layer, const GemmConfig& config);

/// With so many matrices for each pack.
Work weight_packing_work(const Target& target, const Layer& layer, double matrices);

/// Of a convolution.
StepWork gemm_work(const Target& target, const Layer& layer, const GemmConfig& config);

}  // namespace spartile::compiler
