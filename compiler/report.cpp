#include "compiler/report.hpp"

#include <fmt/format.h>

#include <cmath>

#include "compiler/codegen/error_check.hpp"
#include "compiler/schedule/text.hpp"
#include "model/time.hpp"

namespace spartile::compiler {
namespace {

Counters counters_of(const Work& work) {
  constexpr double most = 1e18;
  Counters counters;
  for (const auto& [name, value] : model::counters) {
    counters.emplace(name, std::llround(std::min(work.*value, most)));
  }
  return counters;
}

}  // namespace

Settings settings_of(const Decision& decision) {
  Settings settings = to_settings(decision.schedule);
  if (!decision.label.empty()) settings.emplace(settings.begin(), keys::path.name, decision.label);
  return settings;
}

Estimate estimate_of(const Program& program) {
  std::vector<Work> run;
  for (const Decision& step : program.decisions)
    run.insert(run.end(), step.work.begin(), step.work.end());
  if (program.error_check) run.push_back(error_check_work(program));
  return model::estimate(program.gpu, run);
}

Report report_of(const Program& program) {
  constexpr std::array choosers{"model", "spec", "saved", "profile", "bundle"};
  Report report{.main_step = program.main_step, .plan_ms = program.plan_ms};
  for (const Decision& decision : program.decisions) {
    StepReport& step = report.steps.emplace_back(decision.notes);
    step.name = decision.name;
    step.schedule = settings_of(decision);
    step.chosen_by = choosers[static_cast<int>(decision.chosen_by)];
    if (decision.row_order) step.row_order = *decision.row_order;
    std::ranges::transform(decision.work, std::back_inserter(step.foreseen), counters_of);
    step.estimate = model::estimate(program.gpu, decision.work);
  }
  report.estimate = estimate_of(program);
  for (const Buffer& buffer : program.buffers) report.workspace_bytes += buffer.workspace_bytes();
  for (const auto& [id, buffer] : program.intermediates) {
    const dsl::Tensor& tensor = program.instance.op.tensors[id];
    report.intermediates.push_back(
        {tensor.name,
         fmt::format("{}[{}]", name_of(tensor.type),
                     fmt::join(program.instance.planned_shape(id), ", ")),
         static_cast<std::size_t>(program.buffers[buffer].bytes), tensor.origin});
  }
  for (const Kernel& kernel : program.kernels)
    report.kernels.push_back({kernel.name, kernel.source});
  return report;
}

}  // namespace spartile::compiler
