#include "tests/support/ops.hpp"

#include <cstdlib>
#include <numeric>
#include <random>

#include "harness/compare.hpp"
#include "harness/generators.hpp"

namespace spartile::test {

bool is_simulated() {
  const char* name = std::getenv("SPARTILE_TEST_DEVICE");
  return name == nullptr || std::string(name) != "cuda";
}

const Runtime& device() {
  // Never destroyed, since a driver may be gone before static objects are.
  static const auto* runtime =
      new Runtime({.device = is_simulated() ? Device::sim : Device::cuda, .simulator_seed = 7});
  return *runtime;
}

Pattern pattern_of(std::int64_t columns, const Rows& rows) {
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> indices;
  for (const auto& row : rows) {
    indices.insert(indices.end(), row.begin(), row.end());
    offsets.push_back(static_cast<std::int32_t>(indices.size()));
  }
  return {std::ssize(rows), columns, offsets, indices};
}

Pattern generated(const std::string& description) {
  return harness::generate_matrix(description, 1).pattern();
}

Rows ragged_rows(int rows, int columns, unsigned seed) {
  std::mt19937 random(seed);
  Rows lists(rows);
  for (auto& row : lists) {
    row.resize(random() % 5 == 0 ? 0 : random() % (random() % 16 == 0 ? 700 : 12));
    for (std::int32_t& column : row) column = static_cast<std::int32_t>(random() % columns);
  }
  return lists;
}

Pattern ragged(int rows, int columns, unsigned seed) {
  return pattern_of(columns, ragged_rows(rows, columns, seed));
}

Pattern hub(int size) {
  Rows rows(size);
  for (int row = 1; row < size; ++row) rows[row] = {row};
  rows[0].resize(size);
  std::iota(rows[0].begin(), rows[0].end(), 0);
  return pattern_of(size, rows);
}

HostArray array_of(ScalarType type, const Shape& shape,
                   const std::vector<std::complex<double>>& values) {
  HostArray array(type, shape);
  REQUIRE(array.size() == std::ssize(values));
  for (std::int64_t at = 0; at < array.size(); ++at) array.set(at, values[at]);
  return array;
}

harness::Arrays complete_inputs(const Op& op, const Bindings& bindings, harness::Arrays inputs) {
  const auto layouts = op.layouts(bindings);
  auto bounds = op.index_bounds(bindings);
  for (const Parameter& parameter : op.parameters()) {
    if (parameter.role == Parameter::Role::output || !parameter.has_values ||
        inputs.contains(parameter.name)) {
      continue;
    }
    const Layout& layout = layouts.at(parameter.name);
    HostArray values =
        harness::random_array(layout.type, layout.shape, inputs.size(), bounds[parameter.name]);
    // Negative lengths would close a negative cycle, and every graph has a vertex 0.
    for (std::int64_t at = 0; op.name() == "shortest_paths" && at < values.size(); ++at) {
      values.set(at, std::abs(values.get(at)));
    }
    if (parameter.name == "source" && layout.shape.empty()) values.set(0, 0);
    inputs.emplace(parameter.name, std::move(values));
  }
  return inputs;
}

void require_close(const HostArray& result, const HostArray& exact, double tolerance) {
  REQUIRE(result.shape == exact.shape);
  const harness::Comparison comparison =
      harness::compare(result, exact, tolerance > 0 ? tolerance : tolerance_of(result.type));
  CAPTURE(comparison.error, comparison.mismatches, comparison.first_mismatch);
  REQUIRE(comparison.passed());
}

std::string Outcome::setting(const std::string& key) const {
  const Settings& schedule = report.steps[report.main_step].schedule;
  return std::map(schedule.begin(), schedule.end()).at(key);
}

double Outcome::statistic(const std::string& name) const {
  const auto& statistics = report.steps[report.main_step].statistics;
  return std::map(statistics.begin(), statistics.end()).at(name);
}

Outcome check(const Op& op, const Bindings& bindings, const Settings& schedule,
              const harness::Arrays& inputs, double tolerance) {
  const harness::Arrays values = complete_inputs(op, bindings, inputs);
  const harness::DeviceTensors tensors(device(), op, bindings, values);
  Plan plan = device().plan(op, bindings, {schedule, true});
  plan.bind(tensors.inputs());
  device().take_counters();
  plan.run(tensors.outputs());
  device().synchronize();

  const auto counters = device().take_counters();
  if (const std::optional<Error> error = plan.status()) FAIL(error->what());
  Outcome outcome{plan.report(), tensors.download_outputs(), counters, plan.tallies()};
  for (const auto& output : harness::exact_outputs(op, bindings, values)) {
    CAPTURE(output.first);
    require_close(outcome.outputs.at(output.first), output.second, tolerance);
  }
  for (const KernelReport& kernel : outcome.report.kernels) {
    CAPTURE(kernel.name, kernel.registers);
    CHECK(kernel.spill_bytes == 0);
  }
  return outcome;
}

std::string refusal(const std::function<void()>& action, Error::Kind kind) {
  try {
    action();
  } catch (const Error& error) {
    CAPTURE(error.what());
    CHECK(error.kind() == kind);
    return error.what();
  }
  FAIL("nothing was refused");
  return "";
}

}  // namespace spartile::test
