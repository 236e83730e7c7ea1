#include "cli/execution.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "cli/print.hpp"
#include "formats/writers.hpp"
#include "harness/output_files.hpp"
#include "harness/voxels.hpp"

namespace spartile::cli {
namespace {

Parameter output_named(const Invocation& invocation, const std::string& name,
                       const std::string& path) {
  std::vector<std::string> outputs;
  for (const Parameter& parameter : invocation.op.parameters()) {
    if (parameter.role == Parameter::Role::input && parameter.form != Parameter::Form::voxels) {
      continue;
    }
    outputs.push_back(parameter.name);
    if (parameter.name != name) continue;
    const bool is_matrix =
        parameter.form == Parameter::Form::entries && invocation.layouts.at(name).shape.size() == 1;
    if (!path.ends_with(".npy") && !(is_matrix && path.ends_with(".mtx"))) {
      reject("'{}' is written as {}, so {} must end in that", name,
             is_matrix ? ".npy or .mtx" : ".npy", path);
    }
    return parameter;
  }
  reject("'{}' has no output '{}', only {}", invocation.op.name(), name, join(outputs));
}

// With a batch column if the frame that they come from has one.
HostArray coordinates_of(const Invocation& invocation, const Parameter& parameter,
                         const harness::Arrays& inputs) {
  const std::vector<Parameter> all = invocation.op.parameters();
  const Parameter* root = &parameter;
  while (!root->pattern.empty()) root = &*std::ranges::find(all, root->pattern, &Parameter::name);
  if (root == &parameter) return inputs.at(root->name);
  return harness::download_voxels(invocation.op.voxels(parameter.name, invocation.bindings),
                                  inputs.at(root->name).shape[1] == 4);
}

// An output is no more exact than the op's coarsest output, which a later statement may have read,
// than a typed `let`, or than TF32.
double tolerance_for(const HostArray& output, const harness::Arrays& outputs,
                     const std::vector<ScalarType>& let_types, const Report& report) {
  if (is_integer(output.type)) return 0;
  double tolerance = tolerance_of(output.type);
  for (const ScalarType type : let_types) tolerance = std::max(tolerance, tolerance_of(type));
  if (report.steps.size() > 1) {
    for (const auto& other : outputs) {
      tolerance = std::max(tolerance, tolerance_of(other.second.type));
    }
  }
  for (const StepReport& step : report.steps) {
    if (contains(step.schedule, Settings::value_type{"precision", "tf32"})) {
      tolerance = std::max(tolerance, tf32_tolerance);
    }
  }
  return tolerance;
}

std::string describe(const std::string& name, const harness::Comparison& check) {
  std::string text =
      fmt::format("{} {}: relative error {:.1e}, allowed {:.0e}", name,
                  check.passed() ? "passed" : "FAILED", check.error, check.tolerance);
  if (check.non_finite > 0) {
    text += fmt::format("; {} values are rightly Inf or NaN", figure(check.non_finite));
  }
  if (check.mismatches > 0) {
    const auto number = [](std::complex<double> z) {
      return z.imag() == 0 ? fmt::format("{:g}", z.real())
                           : fmt::format("{:g}{:+g}j", z.real(), z.imag());
    };
    text += fmt::format("; {} values are far out: element {} is {}, and should be {}",
                        figure(check.mismatches), check.first_mismatch, number(check.got),
                        number(check.wanted));
  }
  return text;
}

}  // namespace

Execution::Execution(const Options& options)
    : invocation(options),
      options_(options),
      files_(output_files()),
      inputs_(invocation.input_values(randomized_)),
      plan(invocation.runtime().plan(invocation.op, invocation.bindings, invocation.plan_options)),
      tensors(invocation.runtime(), invocation.op, invocation.bindings, inputs_) {}

// Before the run, so that a slip here costs no time.
std::vector<Execution::OutputFile> Execution::output_files() const {
  std::vector<OutputFile> files;
  for (const std::string& word : options_.outputs) {
    const auto [name, path] = split_assignment(word, "NAME=FILE after --out");
    files.push_back({output_named(invocation, name, path), path});
  }
  return files;
}

bool Execution::passed() const {
  return std::ranges::all_of(checks_, [](const auto& check) { return check.second.passed(); });
}

void Execution::record(Counters counters, std::vector<LaunchReport> launches,
                       std::vector<LaunchReport> packing) {
  counters_ = std::move(counters);
  launches_ = std::move(launches);
  packing.insert(packing.end(), launches_.begin(), launches_.end());
  if (!counters_.empty()) counted_estimate_ = invocation.runtime().estimate(packing);
}

void Execution::conclude(const harness::Arrays& outputs) {
  if (const std::optional<Error> error = plan.status()) throw Error(*error);
  tallies_ = plan.tallies();
  if (options_.check) {
    for (const auto& [name, exact] :
         harness::exact_outputs(invocation.op, invocation.bindings, inputs_)) {
      checks_[name] = harness::compare(
          outputs.at(name), exact,
          tolerance_for(outputs.at(name), outputs, invocation.op.let_types(invocation.bindings),
                        plan.report()));
    }
  }
  if (!passed()) return;
  std::vector<std::pair<std::string, std::string>> contents;
  for (const auto& [parameter, path] : files_) {
    const HostArray values = parameter.form == Parameter::Form::voxels
                                 ? coordinates_of(invocation, parameter, inputs_)
                                 : outputs.at(parameter.name);
    contents.emplace_back(
        path, path.ends_with(".mtx")
                  ? formats::format_matrix_market(invocation.pattern_of(parameter), values)
                  : formats::format_npy(values));
  }
  harness::write_files(contents);
}

void Execution::print() const {
  const Runtime& runtime = invocation.runtime();
  const Report& report = plan.report();
  print_field("device", cli::describe(runtime.device()));
  if (!randomized_.empty()) print_field("random", join(randomized_));
  for (const Parameter& parameter : invocation.op.parameters()) {
    if (parameter.role == Parameter::Role::input) continue;
    const Layout& layout = invocation.layouts.at(parameter.name);
    print_field("output", fmt::format("{}: {}{}", parameter.name, spartile::name_of(layout.type),
                                      shape_text(layout.shape)));
  }
  for (const StepReport& step : report.steps) print_field("schedule", settings_text(step.schedule));
  if (!report.kernels.empty()) {
    print_field("planned",
                fmt::format("in {:.1f} ms; {} of {} kernels compiled, the rest at hand",
                            report.plan_ms, runtime.compilations(), report.kernels.size()));
  }
  for (const KernelReport& kernel : report.kernels) {
    print_field("kernel", fmt::format("{}: {} registers, {} bytes of stack, {} spilled, {} shared",
                                      kernel.name, kernel.registers, kernel.stack_bytes,
                                      kernel.spill_bytes, figure(kernel.shared_bytes)));
  }
  std::string_view label = "counters";
  for (const auto& [name, value] : counters_) {
    print_field(std::exchange(label, ""), fmt::format("{:<28}{:>15}", name, figure(value)));
  }
  if (counted_estimate_) {
    print_estimate(*counted_estimate_, "the counters");
  } else if (report.estimate) {
    print_estimate(*report.estimate, "the plan");
  }
  for (const auto& [name, value] : tallies_) {
    print_field("counted", fmt::format("{} {}", figure(value), name));
  }
  for (const auto& [name, check] : checks_) print_field("check", describe(name, check));
}

Json Execution::json() const {
  const Runtime& runtime = invocation.runtime();
  const Report& report = plan.report();
  Json object = plan_json(invocation.op, runtime.device(), report);
  object["compiled"] = runtime.compilations();
  object["random_inputs"] = randomized_;
  Json kernels = Json::array();
  for (const KernelReport& kernel : report.kernels) {
    kernels.push_back(Json{{"name", kernel.name},
                           {"registers", kernel.registers},
                           {"spill_bytes", kernel.spill_bytes},
                           {"stack_bytes", kernel.stack_bytes},
                           {"shared_bytes", kernel.shared_bytes}});
  }
  object["kernels"] = std::move(kernels);
  if (counted_estimate_) {
    object.update(estimate_json(*counted_estimate_, "counters"));
    object["counters"] = counters_;
    object["launches"] = Json::array();
  }
  for (const LaunchReport& launch : launches_) {
    object["launches"].push_back(Json{{"kernel", launch.kernel},
                                      {"blocks", launch.blocks},
                                      {"threads", launch.threads},
                                      {"registers", launch.registers},
                                      {"shared_bytes", launch.shared_bytes},
                                      {"counters", launch.counters}});
  }
  if (!tallies_.empty()) object["tallies"] = tallies_;
  Json checks;
  for (const auto& [name, check] : checks_) {
    checks[name] = Json{{"passed", check.passed()},
                        {"error", check.error},
                        {"tolerance", check.tolerance},
                        {"mismatches", check.mismatches}};
  }
  if (!checks.empty()) object["check"] = std::move(checks);
  return object;
}

ExitCode Execution::exit_code() const {
  if (passed()) return success;
  print_error(
      {Error::Kind::device, "the result differs from the reference, so no file was written"});
  return failure;
}

}  // namespace spartile::cli
