#include "runtime/tuning/bench.hpp"

#include "base/utility.hpp"
#include "runtime/internals.hpp"
#include "runtime/runtime_state.hpp"

namespace spartile::runtime {
namespace {

// Plans share a structure, and a network has about so many layers on one set of voxels.
constexpr double plans_per_structure = 4;

}  // namespace

Bench::Bench(const Runtime& runtime, const Op& op, const Bindings& bindings,
             compiler::Problem& problem, std::span<const Argument> arguments, bool bind_inputs)
    : runtime_(runtime),
      problem_(problem),
      bind_inputs_(bind_inputs),
      clouds_(clouds_for(problem, bindings)),
      surveyed_(Internals::of(runtime).survey(problem, clouds_)),
      workload_(runtime, problem, op.layouts(bindings), arguments),
      meter_(Meter::of(runtime)) {}

bool Bench::is_common(const std::shared_ptr<Structure>& structure) const {
  for (const auto& entry : clouds_) {
    for (auto* cloud = &Internals::of(entry.second); cloud; cloud = cloud->parent.get()) {
      if (cloud->structure == structure) return true;
    }
  }
  return contains(surveyed_, structure);
}

Runner Bench::load(compiler::Program program) {
  auto& state = Internals::of(runtime_);
  int launches = 0;
  for (const compiler::Step& step : program.steps) launches += std::ssize(step.front().launches);
  const Structures all = require_structures(program, clouds_, state.binaries_for(program.report));
  Structures own;
  int own_launches = 0;
  for (std::size_t number = 0; number < all.size(); ++number) {
    if (program.structures[number].is_survey || is_common(all[number])) continue;
    own.push_back(all[number]);
    own_launches += std::ssize(program.structures[number].launches);
  }
  Runner runner{state.load(problem_, clouds_, std::move(program), {}), launches, own, own_launches};
  if (bind_inputs_) runner.plan.bind(workload_.inputs());
  return runner;
}

double Bench::cost(Runner& runner) {
  const auto rebuild = [&] {
    const Context::Entered entered(*Internals::of(runtime_).context);
    for (const auto& structure : runner.structures) structure->enqueue({}, nullptr);
  };
  const double per_frame =
      runner.structures.empty() ? 0 : meter_->cost({rebuild, runner.structure_launches});

  std::vector<Argument> arguments(workload_.outputs().begin(), workload_.outputs().end());
  if (!bind_inputs_) std::ranges::copy(workload_.inputs(), std::back_inserter(arguments));
  Task task{[&] { runner.plan.run(arguments); }, runner.launches};
  if (workload_.has_inouts()) task.reset = [&] { workload_.restore(); };
  workload_.poison();
  const double per_run = meter_->cost(task);
  if (const std::optional<Error> error = runner.plan.status()) throw Error(*error);
  return per_run + per_frame / plans_per_structure;
}

}  // namespace spartile::runtime
