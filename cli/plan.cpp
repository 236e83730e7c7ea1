// The two subcommands that stop short of running: `plan` and `emit`.
#include <filesystem>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/plot/picture.hpp"
#include "cli/print.hpp"
#include "formats/writers.hpp"
#include "harness/output_files.hpp"

namespace spartile::cli {
namespace {

std::string row_order_file(const StepReport& step) {
  const auto rows =
      std::ranges::find(step.statistics, "rows", &std::pair<std::string, double>::first);
  if (rows == step.statistics.end()) reject("--dump writes a row order, and this plan has none");
  HostArray order(ScalarType::i32, {static_cast<std::int64_t>(rows->second)});
  for (std::int64_t at = 0; at < order.size(); ++at) {
    order.set(at, step.row_order.empty() ? at : step.row_order[at]);
  }
  return formats::format_npy(order);
}

// A step that takes entries one by one names no pattern, and leaves them all as they are.
std::string pattern_to_plot(const Op& op, const StepReport& step) {
  if (!step.pattern.empty()) return step.pattern;
  const auto& parameters = op.parameters();
  const auto sparse = std::ranges::find(parameters, Parameter::Form::sparse, &Parameter::form);
  if (sparse == parameters.end()) {
    reject("--plot draws a sparse input, and '{}' has none", op.name());
  }
  return sparse->name;
}

void write_plan_files(const Invocation& invocation, const Report& report, const Options& options) {
  const StepReport& step = report.steps[report.main_step];
  std::vector<std::pair<std::string, std::string>> files;
  if (!options.plot.empty()) {
    const std::string name = pattern_to_plot(invocation.op, step);
    files.emplace_back(options.plot, plot::draw_step(step, name, invocation.pattern_named(name)));
  }
  if (!options.output.empty()) {
    files.emplace_back(options.output,
                       SavedPlan(invocation.op, invocation.bindings, report).bytes());
  }
  if (!options.dump.empty()) {
    files.emplace_back(options.dump + "/row_order.npy", row_order_file(step));
    std::error_code ignored;  // Writing the file reports it.
    std::filesystem::create_directories(options.dump, ignored);
  }
  harness::write_files(files);
}

void explain(const StepReport& step) {
  fmt::print("\n{}\n", printable(step.summary));
  if (!step.name.empty()) print_field("name", step.name);
  if (!step.foreseen.empty()) {
    print_field("launches", fmt::format("{}, estimated at {} µs", step.foreseen.size(),
                                        figure(step.estimate.us)));
  }
  if (!step.warning.empty()) print_field("slow", step.warning);
  std::string_view label = "pattern";
  for (const auto& [name, value] : step.statistics) {
    print_field(std::exchange(label, ""), fmt::format("{:<19}{:>13}", name, figure(value)));
  }
  label = "costs";
  for (const CandidateReport& candidate : step.candidates) {
    print_field(std::exchange(label, ""),
                candidate.obstacle.empty()
                    ? fmt::format("{:<19}{:>13.2f}", candidate.name, candidate.relative_cost)
                    : fmt::format("{:<19}ruled out: {}", candidate.name, candidate.obstacle));
  }
  label = "why";
  for (const std::string& reason : step.reasons) print_field(std::exchange(label, ""), reason);
  print_field("schedule", settings_text(step.schedule));
}

void require_kernels(const Options& options, std::string_view wanted) {
  if (options.device == "cpu" || options.device == "reference") {
    reject("the {} device has no {}", options.device, wanted);
  }
}

ExitCode emit_gradient(const Options& options) {
  const Op gradient = open_op(options).gradient();
  if (options.json) {
    print_json({{"op", gradient.name()}, {"source", gradient.source()}});
  } else {
    fmt::print("{}", gradient.source());
  }
  return success;
}

}  // namespace

ExitCode plan(const Options& options) {
  if (!options.output.empty()) require_kernels(options, "plan to save");
  if (!options.plot.empty()) {
    require_kernels(options, "plan to plot");
    if (!options.plot.ends_with(".png")) reject("--plot writes a .png file, not {}", options.plot);
  }
  const Invocation invocation(options);
  const Runtime& runtime = invocation.runtime();
  const Report report =
      runtime.inspect(invocation.op, invocation.bindings, invocation.plan_options);
  write_plan_files(invocation, report, options);
  if (options.json) {
    print_json(plan_json(invocation.op, runtime.device(), report));
    return success;
  }
  print_field("device", describe(runtime.device()));
  print_field("planned", fmt::format("in {:.1f} ms", report.plan_ms));
  if (report.estimate) print_estimate(*report.estimate, "the plan");
  if (report.workspace_bytes > 0)
    print_field("workspace",
                fmt::format("{} bytes", figure(static_cast<double>(report.workspace_bytes))));
  for (const auto& [name, type, bytes, holds] : report.intermediates) {
    print_field("",
                fmt::format("{}: {}, {} bytes{}", name, type, figure(static_cast<double>(bytes)),
                            holds.empty() ? "" : ", for " + holds));
  }
  for (const StepReport& step : report.steps) explain(step);
  return success;
}

ExitCode emit(const Options& options) {
  if (options.grad && options.ptx) reject("--grad prints a spec, so it does not go with --ptx");
  if (options.grad) return emit_gradient(options);
  require_kernels(options, "kernels to emit");
  const Invocation invocation(options);
  const Runtime& runtime = invocation.runtime();
  const Report report =
      options.ptx
          ? runtime.plan(invocation.op, invocation.bindings, invocation.plan_options).report()
          : runtime.inspect(invocation.op, invocation.bindings, invocation.plan_options);
  Json kernels = Json::array();
  for (const KernelReport& kernel : report.kernels) {
    const std::string& text = options.ptx ? kernel.ptx : kernel.source;
    kernels.push_back(Json{{"name", kernel.name}, {options.ptx ? "ptx" : "source", text}});
    if (!options.json) {
      fmt::print("{}// Kernel {} of {}: {}\n{}", kernels.size() > 1 ? "\n" : "", kernels.size(),
                 report.kernels.size(), kernel.name, text);
    }
  }
  if (options.json) {
    Json object = plan_json(invocation.op, runtime.device(), report);
    object["kernels"] = std::move(kernels);
    print_json(object);
  }
  return success;
}

}  // namespace spartile::cli
