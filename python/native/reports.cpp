#include "python/native/reports.hpp"

namespace spartile::python {

using namespace nb::literals;

nb::dict describe_report(const Report& report) {
  const nb::handle record = record_type();
  nb::list steps;
  for (const StepReport& step : report.steps) {
    steps.append(record("name"_a = step.name, "summary"_a = step.summary,
                        "schedule"_a = record(step.schedule), "chosen_by"_a = step.chosen_by,
                        "reasons"_a = step.reasons, "launches"_a = step.foreseen.size(),
                        "warning"_a = step.warning));
  }
  nb::list intermediates;
  for (const auto& [name, type, bytes, holds] : report.intermediates)
    intermediates.append(
        record("name"_a = name, "type"_a = type, "bytes"_a = bytes, "holds"_a = holds));
  nb::list kernels;
  for (const KernelReport& kernel : report.kernels) {
    kernels.append(record("name"_a = kernel.name, "source"_a = kernel.source,
                          "registers"_a = kernel.registers, "spill_bytes"_a = kernel.spill_bytes,
                          "stack_bytes"_a = kernel.stack_bytes,
                          "shared_bytes"_a = kernel.shared_bytes));
  }
  return nb::borrow<nb::dict>(
      record("schedule"_a = record(report.steps.at(report.main_step).schedule), "steps"_a = steps,
             "kernels"_a = kernels, "intermediates"_a = intermediates, "plan_ms"_a = report.plan_ms,
             "workspace_bytes"_a = report.workspace_bytes,
             "estimated_us"_a = report.estimate ? nb::cast(report.estimate->us) : nb::none(),
             "bound_by"_a = report.estimate ? nb::cast(report.estimate->bound_by) : nb::none()));
}

}  // namespace spartile::python
