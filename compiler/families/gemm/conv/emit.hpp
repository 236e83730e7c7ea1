// The convolution family's two tensor-core kernels, and the generated text that they share.
#pragma once

#include "compiler/clouds/contraction.hpp"
#include "compiler/clouds/structures.hpp"
#include "compiler/families/gemm/emit.hpp"
#include "compiler/families/gemm/work.hpp"
#include "compiler/family.hpp"

namespace spartile::compiler {

/// What the model needs of a convolution, from the present frame if there is one.
Layer measure_layer(const StepProblem& step, const Convolution& convolution,
                    std::optional<Precision> precision);

Variant write_gemm(Program& program, const StepProblem& step, const Convolution& convolution,
                   const Layer& layer, const GemmConfig& config);
Variant write_gradient(Program& program, const StepProblem& step, const WeightGradient& gradient,
                       const ConvSchedule& asked);

StepWork gradient_work(const StepProblem& step, const WeightGradient& gradient,
                       const ConvSchedule& asked);

/// Of a window, or of a single tap that reads the voxel itself.
TapUsage usage_of(const Problem& problem, dsl::IndexId voxel,
                  const std::optional<dsl::Domain::Window>& window);

/// How many of a voxel's channels move at once.
int channel_vector(const Problem& problem, const dsl::Access& access);

/// Writes `Op::name(at)`, which returns `vector` of them.
void write_channels(KernelWriter& kernel, std::string_view name, const dsl::Access& access,
                    int vector);

}  // namespace spartile::compiler
