// Times a spec on the cpu device: spartile_bench_cpu SPEC [--grad] NAME=VALUE...
// A value is a number, a type, or the source of a pattern or of voxels, as the command takes them.
#include <fmt/core.h>

#include <cmath>
#include <ctime>

#include "bench/measure.hpp"
#include "cli/data/device_tensors.hpp"
#include "cli/data/matrix_file.hpp"
#include "cli/data/voxels.hpp"

using namespace spartile;

namespace {

void time_spec(const std::string& spec, std::span<char*> words) {
  const Runtime cpu({.device = Device::cpu});
  const bool is_gradient = !words.empty() && words[0] == std::string_view("--grad");
  const Op op = is_gradient ? builtin(spec).op().gradient() : builtin(spec).op();
  const std::vector<Parameter> parameters = op.parameters();
  Bindings bindings;
  data::Arrays inputs;
  for (const std::string word : words.subspan(is_gradient)) {
    const std::string name = word.substr(0, word.find('='));
    const std::string value = word.substr(word.find('=') + 1);
    const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
    if (const std::optional<ScalarType> type = scalar_type_named(value)) {
      bindings.emplace(name, *type);
    } else if (parameter == parameters.end()) {
      bindings.emplace(name, std::stoi(value));
    } else if (parameter->form == Parameter::Form::sparse) {
      bindings.emplace(name, data::load_matrix(value).pattern());
    } else {
      inputs.emplace(name, data::load_voxels(value, {}, 1).coordinates);
    }
  }
  bindings = data::with_voxels(cpu, op, bindings, inputs);
  const auto layouts = op.layouts(bindings);
  for (const Parameter& parameter : parameters) {
    if (parameter.role == Parameter::Role::output || !parameter.has_values) continue;
    const Layout& layout = layouts.at(parameter.name);
    inputs.emplace(parameter.name, data::random_array(layout.type, layout.shape, inputs.size()));
  }

  const data::DeviceTensors tensors(cpu, op, bindings, inputs);
  Plan plan = cpu.plan(op, bindings);
  plan.bind(tensors.inputs());
  const std::vector<Argument> outputs = tensors.outputs();
  const auto run = [&] { return 1e3 * bench::seconds_for([&] { plan.run(outputs); }); };
  const double first = run();
  double least_busy = HUGE_VAL;
  const double median = bench::median_of(std::clamp(static_cast<int>(300 / first), 9, 201), [&] {
    const std::clock_t start = std::clock();
    const double time = run();
    least_busy = std::min(least_busy, 1e3 * (std::clock() - start) / CLOCKS_PER_SEC);
    return time;
  });
  fmt::print("{} on {} threads: first run {:.3f} ms, median {:.3f} ms, least CPU time {:.3f} ms\n",
             spec, cpu_threads(), first, median, least_busy);
}

}  // namespace

int main(int count, char** words) {
  if (count < 2) {
    fmt::print(stderr, "usage: spartile_bench_cpu SPEC [--grad] NAME=VALUE...\n");
    return 2;
  }
  try {
    time_spec(words[1], std::span(words, count).subspan(2));
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
