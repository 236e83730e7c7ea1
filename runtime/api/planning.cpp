// From an op and its bindings to a program, its kernels and a plan.

#include "base/parallel.hpp"
#include "base/timer.hpp"
#include "compiler/compile.hpp"
#include "compiler/schedule/text.hpp"
#include "runtime/api/internals.hpp"
#include "runtime/api/log.hpp"
#include "runtime/api/runtime_state.hpp"
#include "runtime/arguments/bindings.hpp"
#include "runtime/bundle/recipe.hpp"
#include "runtime/storage/saved_plan.hpp"
#include "runtime/tuning/selector.hpp"

namespace spartile {

using runtime::Binaries;

compiler::Problem Runtime::State::problem_for(const Op& op, const Bindings& bindings,
                                              const PlanOptions& options) const {
  compiler::Problem problem{runtime::bind_op(Internals::of(op), bindings),
                            context ? context->target() : compiler::Target{}};
  compiler::override_schedule(problem.op.schedule, options.schedule);
  for (const auto& [id, cloud] : problem.clouds) {
    const dsl::Tensor& tensor = problem.op.tensors[id];
    const auto bound = bindings.find(tensor.name);
    if (bound != bindings.end() &&
        &Internals::of(Internals::of(std::get<Voxels>(bound->second.value)).runtime) != this) {
      reject("the voxels '{}' belong to another runtime", tensor.name);
    }
    // Later frames may be larger than the tensors that the plan was shown.
    std::int64_t& most = problem.extents.at(tensor.shape[0].name());
    most = std::max<std::int64_t>(most, cloud->capacity);
  }
  problem.column_major = runtime::column_major_tensors(problem.op, bindings);
  problem.any_layout = !options.packed_tensors;
  problem.bound = runtime::inputs_named(problem.op, options.bound_inputs);
  if (options.saved) runtime::require_same_problem(Internals::of(*options.saved), problem);
  return problem;
}

std::string Runtime::State::why_not_compile() {
  if (never_compile) return "compiling is off";
  try {
    kernels.nvrtc().options(info.architecture);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

compiler::Program Runtime::State::wanted_program(const compiler::Problem& problem,
                                                 const PlanOptions& options) {
  if (options.saved) return runtime::compile_as_saved(problem, Internals::of(*options.saved));
  if (options.ignore_profiles) return compiler::compile(problem);
  const Timer timer;
  const runtime::Selector selector(problem, info, never_compile ? "" : kernels.disk().directory(),
                                   bundle_set.profiles());
  const double selecting_ms = timer.milliseconds();
  compiler::Program program = selector.compile([&](const compiler::Program& tuned) {
    return (bundle_set.is_empty() && !never_compile) || can_load(tuned);
  });
  program.plan_ms += selecting_ms;
  return program;
}

compiler::Program Runtime::State::program_for(const Op& op, const compiler::Problem& problem,
                                              const PlanOptions& options) {
  compiler::Program program = wanted_program(problem, options);
  recorder.add(op, problem, options.schedule);
  if ((bundle_set.is_empty() && !never_compile) || bundle_set.has_all(program.kernels))
    return program;
  const std::string why_not = why_not_compile();
  if (why_not.empty()) return program;

  if (auto held = bundle_set.substitute(problem, options.schedule, std::move(program))) {
    return std::move(*held);
  }
  // What these extents prove may not be what the bundle's did.
  compiler::Problem unproved = problem;
  unproved.proves_bounds = false;
  if (auto held = bundle_set.substitute(unproved, options.schedule, compiler::compile(unproved)))
    return std::move(*held);
  throw MissingKernel(
      bundle_set.explain_miss(runtime::recipe_for(op, problem, options.schedule), why_not));
}

bool Runtime::State::can_load(const compiler::Program& program) {
  return bundle_set.has_all(program.kernels) || why_not_compile().empty();
}

Binaries Runtime::State::binaries_for(const compiler::Program& program) {
  Binaries binaries(program.kernels.size());
  in_parallel(binaries.size(), 0, [&](std::size_t number) {
    binaries[number] = bundle_set.get(program.kernels[number]);
    if (!binaries[number]) {
      binaries[number] = kernels.get(program.kernels[number], info.architecture);
    }
  });
  return binaries;
}

Report Runtime::inspect(const Op& op, const Bindings& bindings, const PlanOptions& options) const {
  runtime::PlanRequest request{*this, op, options, state_->problem_for(op, bindings, options)};
  request.clouds = runtime::clouds_for(request.problem, bindings);
  return state_->backend->inspect(request);
}

Plan Runtime::plan(const Op& op, const Bindings& bindings, const PlanOptions& options) const {
  runtime::PlanRequest request{*this, op, options, state_->problem_for(op, bindings, options)};
  request.clouds = runtime::clouds_for(request.problem, bindings);
  return Internals::make_plan(request.problem, request.clouds,
                              state_->backend->make_executable(request));
}

}  // namespace spartile
