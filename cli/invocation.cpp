#include "cli/invocation.hpp"

#include <filesystem>

#include "base/cuda_version.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "cli/print.hpp"
#include "formats/file.hpp"
#include "harness/generators.hpp"
#include "harness/output_files.hpp"
#include "harness/voxels.hpp"

namespace spartile::cli {
namespace {

// A real number, or a complex one as Python writes it: `2j`, `1-0.5j`.
std::optional<HostArray> parse_scalar(const std::string& text) {
  const char* const start = text.c_str();
  char* end = nullptr;
  std::complex<double> value = std::strtod(start, &end);
  const bool is_complex = end != start && text.ends_with('j');
  if (is_complex) {
    value = *end == 'j' ? std::complex(0.0, value.real())
                        : std::complex(value.real(), std::strtod(end, &end));
    end += *end == 'j';
  }
  if (end == start || *end != '\0') return std::nullopt;
  HostArray scalar(is_complex ? ScalarType::c128 : ScalarType::f64, {});
  scalar.set(0, value);
  return scalar;
}

std::optional<Axes> grid_in(const Options& options) {
  const std::vector<std::int32_t>& grid = options.grid;
  if (grid.empty()) return std::nullopt;
  if (grid.size() != 3) reject("--grid takes three numbers, as in 1408,1600,41");
  return Axes{grid[0], grid[1], grid[2]};
}

// FNV-1a, so that a tensor's random values depend on its name and not on what else is bound.
std::uint64_t seed_for(std::string_view name, std::uint64_t seed) {
  for (const unsigned char c : name) seed = (seed ^ c) * 0x100000001b3;
  return seed;
}

}  // namespace

Op open_op(const Options& options) {
  const Spec spec = open_spec(options.spec);
  if (options.op.empty() && spec.ops().size() > 1) {
    std::vector<std::string> names;
    for (const Op& op : spec.ops()) names.push_back(op.name());
    reject("{} has several ops ({}); choose one with --op", options.spec, join(names));
  }
  return options.op.empty() ? spec.op() : spec.op(options.op);
}

int architecture_named(const std::string& name) {
  const int architecture =
      parse_number<int>(name.substr(name.starts_with("sm_") ? 3 : 0)).value_or(0);
  if (architecture < oldest_architecture) {
    reject("--arch takes sm_{} or later, such as sm_90, not '{}'", oldest_architecture, name);
  }
  return architecture;
}

RuntimeOptions runtime_options(const Options& options) {
  RuntimeOptions chosen{.device = devices().at(options.device),
                        .simulator_checks = !options.no_race_checks,
                        .simulator_seed = static_cast<std::int64_t>(options.seed),
                        .never_compile = options.no_compile,
                        .record = options.record};
  if (!options.architecture.empty()) chosen.architecture = architecture_named(options.architecture);
  for (const std::string& path : options.bundles) chosen.bundles.push_back(Bundle::load(path));
  return chosen;
}

std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     std::string_view form) {
  const std::size_t equals = word.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
    reject("expected {}, but found '{}'", form, word);
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

// Only an `inout` tensor may go back to the file that it came from.
void Invocation::check_files() const {
  std::map<std::string, std::string> written;
  std::vector<std::string> outputs{options_.output, options_.plot, options_.record};
  for (const std::string& word : options_.outputs) {
    const auto [name, path] = split_assignment(word, "NAME=FILE after --out");
    outputs.push_back(path);
    written[path] = name;
  }
  if (std::filesystem::is_directory(options_.dump))
    outputs.push_back(options_.dump + "/row_order.npy");
  std::vector<std::string> inputs = options_.bundles;
  inputs.push_back(options_.spec);
  harness::check_outputs(outputs, inputs);

  const auto keep = [&](const std::string& input, const auto& may_replace) {
    std::vector<std::string> others = outputs;
    std::erase_if(others, may_replace);
    harness::check_outputs(others, {input});
  };
  keep(options_.saved_plan, [&](const std::string& path) { return path == options_.output; });
  for (const std::string& word : options_.bindings) {
    const auto binding = split_assignment(word, "NAME=VALUE");
    const auto parameters = op.parameters();
    const auto named = std::ranges::find(parameters, binding.first, &Parameter::name);
    if (named == parameters.end()) continue;
    keep(binding.second, [&](const std::string& path) {
      return named->role == Parameter::Role::inout && written[path] == named->name;
    });
  }
}

Invocation::Invocation(const Options& options)
    : op(open_op(options)), options_(options), seed_(options.seed) {
  check_files();
  for (const std::string& word : options.settings) {
    plan_options.schedule.push_back(split_assignment(word, "KEY=VALUE after --set"));
  }
  if (options.bind_inputs) plan_options.bound_inputs = op.inputs();
  if (!options.saved_plan.empty()) plan_options.saved = SavedPlan::load(options.saved_plan);
  std::vector<std::string> seen;
  for (const std::string& word : options.bindings) {
    const auto [name, value] = split_assignment(word, "NAME=VALUE");
    if (contains(seen, name)) reject("{} is bound twice", name);
    seen.push_back(name);
    bind(name, value);
  }
  for (const auto& [name, type] : file_types_) bindings.emplace(name, type);

  for (const Parameter& parameter : op.parameters()) {
    if (parameter.form == Parameter::Form::sparse && parameter.factors.empty() &&
        !matrices_.contains(parameter.name)) {
      reject(
          "the sparse input '{0}' is not bound; add {0}=FILE.mtx, or a generator such as "
          "{0}=gen:fem:16",
          parameter.name);
    }
  }
  if (matrices_.empty() && (options.undirected || !options.columns.empty())) {
    reject("--undirected and --columns are for sparse inputs, and '{}' has none", op.name());
  }
  bind_voxels();
  bind_products();
  layouts = op.layouts(bindings);
  for (const Parameter& parameter : op.parameters()) {
    const auto own = matrices_.find(parameter.name);
    if (parameter.form != Parameter::Form::entries || own == matrices_.end()) continue;
    const Csr& model = pattern_of(parameter);
    if (own->second.csr.offsets != model.offsets || own->second.csr.columns != model.columns) {
      reject("{} does not have the same entries as '{}'", given_.at(parameter.name).origin,
             parameter.pattern);
    }
  }
}

const Runtime& Invocation::runtime() const {
  if (!runtime_) runtime_.emplace(runtime_options(options_));
  return *runtime_;
}

void Invocation::bind_products() {
  for (const Parameter& parameter : op.parameters()) {
    if (parameter.factors.empty() || matrices_.contains(parameter.name)) continue;
    const Pattern pattern = op.pattern(parameter.name, bindings);
    const std::span offsets = pattern.offsets(), columns = pattern.column_indices();
    bindings.emplace(parameter.name, pattern);
    matrices_.emplace(parameter.name, SparseMatrix{{static_cast<std::int32_t>(pattern.columns()),
                                                    {offsets.begin(), offsets.end()},
                                                    {columns.begin(), columns.end()}},
                                                   {ScalarType::f32, {0}}});
  }
}

void Invocation::bind_voxels() {
  for (const Parameter& parameter : op.parameters()) {
    if (parameter.form == Parameter::Form::voxels && parameter.pattern.empty() &&
        !frames_.contains(parameter.name)) {
      reject("the voxels '{0}' are not bound; add {0}=FILE.npy, or {0}=gen:lidar:20000",
             parameter.name);
    }
  }
  if (!frames_.empty()) {
    bindings = harness::with_voxels(runtime(), op, bindings, frames_, grid_in(options_));
  } else if (grid_in(options_) || !options_.voxel_size.empty() || !options_.origin.empty() ||
             options_.point_columns != 0) {
    reject("--grid, --origin, --voxel-size and --point-columns are for voxels, and '{}' has none",
           op.name());
  }
}

void Invocation::bind(const std::string& name, const std::string& value) {
  if (contains(op.type_parameters(), name)) {
    const std::optional<ScalarType> type = scalar_type_named(value);
    if (!type) {
      reject("{} is a type, so it takes f16, bf16, f32, f64, i32, i64, bool, c64 or c128, not '{}'",
             name, value);
    }
    bindings.emplace(name, *type);
    return;
  }
  if (contains(op.extents(), name)) {
    const auto extent = parse_number<std::int32_t>(value);
    if (extent.value_or(-1) < 0) {
      reject("{} is an extent, so it takes a whole number from 0 to {}, not '{}'", name, INT32_MAX,
             value);
    }
    bindings.emplace(name, *extent);
    return;
  }
  std::vector<std::string> known = op.extents();
  for (const std::string& type : op.type_parameters()) known.push_back(type);
  for (const Parameter& parameter : op.parameters()) {
    if (parameter.name == name) return read_tensor(parameter, value);
    known.push_back(parameter.name);
  }
  reject("'{}' has nothing named '{}' ({}){}", op.name(), name, join(known),
         did_you_mean(name, known));
}

void Invocation::read_tensor(const Parameter& parameter, const std::string& source) {
  const std::string& name = parameter.name;
  if (parameter.role == Parameter::Role::output) {
    reject("'{0}' is an output; to save it, write --out {0}=FILE", name);
  }
  if (parameter.form == Parameter::Form::voxels) {
    if (!parameter.pattern.empty()) {
      reject("'{0}' is made from '{1}'; to save it, write --out {0}=FILE", name, parameter.pattern);
    }
    harness::VoxelFile file = harness::load_voxels(
        source, {options_.voxel_size, options_.origin, grid_in(options_), options_.point_columns},
        seed_);
    if (file.skipped_points > 0) {
      print_warning(LogLevel::warning,
                    fmt::format("{} points in {} are not finite or are outside the grid, and were "
                                "left out",
                                file.skipped_points, source));
    }
    frames_.emplace(name, std::move(file.coordinates));
    return;
  }
  const formats::File named{source};
  // An `inout` scalar is a tensor with no axes.
  std::optional<HostArray> number = parse_scalar(source);
  if (number && parameter.form == Parameter::Form::dense) bindings.emplace(name, Shape{});
  if (number &&
      (parameter.form == Parameter::Form::dense || parameter.form == Parameter::Form::scalar)) {
    given_.emplace(name, Given{std::move(*number), name + "=" + source});
    return;
  }
  if (parameter.form == Parameter::Form::scalar && !named.has_extension(".npy")) {
    reject("'{}' is a scalar, so it takes a number such as 0.5 or 1+2j, not '{}'", name, source);
  }
  if (parameter.form == Parameter::Form::sparse) {
    const ReadOptions how{options_.undirected, options_.columns};
    SparseMatrix& matrix =
        matrices_.emplace(name, harness::load_matrix(source, seed_, how)).first->second;
    bindings.emplace(name, matrix.pattern());
    given_.emplace(name, Given{std::move(matrix.values), source});
    return;
  }

  const auto add = [&](HostArray values) {
    bindings.emplace(name, values.shape);
    given_.emplace(name, Given{std::move(values), source});
  };
  // Any other text would be taken for an edge list, where a table of values was meant.
  if (source.starts_with("gen:") || named.has_extension(".mtx") || named.has_extension(".npz")) {
    if (parameter.form != Parameter::Form::entries)
      return add(harness::load_matrix(source, seed_).to_dense());
    SparseMatrix matrix = harness::load_matrix(source, seed_, {options_.undirected});
    return add(std::move(matrices_.emplace(name, std::move(matrix)).first->second.values));
  }
  HostArray array = read_array(source);
  if (!is_integer(array.type) && !parameter.type_parameter.empty() && !parameter.holds_indices) {
    // Of two files for one type parameter, the later type in this order holds both.
    ScalarType& type = file_types_.emplace(parameter.type_parameter, array.type).first->second;
    const bool either_is_f64 = type == ScalarType::f64 || array.type == ScalarType::f64;
    type = std::max(type, array.type);
    if (type == ScalarType::c64 && either_is_f64) type = ScalarType::c128;
  }
  add(std::move(array));
}

// A type that the command or the spec names is the user's choice, and a default is not.
void Invocation::check_losses(const Parameter& parameter,
                              const harness::Converted& converted) const {
  const std::string& origin = given_.at(parameter.name).origin;
  const ScalarType type = converted.array.type;
  const bool is_chosen = parameter.type_parameter.empty() ||
                         std::ranges::any_of(options_.bindings, [&](const std::string& word) {
                           return word.starts_with(parameter.type_parameter + "=");
                         });
  const bool is_lost = converted.overflows > 0 || converted.underflows > 0;
  if (is_lost && !is_chosen && !origin.starts_with("gen:")) {
    reject("{0} has values too {1} for {2}; add {3}={4} to keep them, or {3}={2} to round them",
           origin, converted.overflows > 0 ? "large" : "small", name_of(type),
           parameter.type_parameter,
           is_complex(type)     ? "c128"
           : size_of(type) == 2 ? "f32"
                                : "f64");
  }
  if (converted.overflows > 0) {
    print_warning(LogLevel::warning,
                  fmt::format("{} values in {} are too large for {}, and became infinite",
                              converted.overflows, origin, name_of(type)));
  }
}

std::map<std::string, HostArray> Invocation::input_values(
    std::vector<std::string>& randomized) const {
  std::map<std::string, HostArray> values = frames_;
  std::map<std::string, std::int64_t> bounds = op.index_bounds(bindings);
  for (const Parameter& parameter : op.parameters()) {
    if (parameter.role == Parameter::Role::output || !parameter.has_values) continue;
    const auto& [type, shape] = layouts.at(parameter.name);
    const auto given = given_.find(parameter.name);
    if (given == given_.end()) {
      values.emplace(parameter.name,
                     harness::random_array(type, shape, seed_for(parameter.name, seed_),
                                           bounds[parameter.name]));
      randomized.push_back(parameter.name);
      continue;
    }
    if (!shape.empty() && given->second.values.shape != shape) {
      reject("{} has the shape {}, but '{}' needs {}, with a row for each voxel",
             given->second.origin, shape_text(given->second.values.shape), parameter.name,
             shape_text(shape));
    }
    harness::Converted converted =
        harness::convert(given->second.values, type, given->second.origin);
    check_losses(parameter, converted);
    values.emplace(parameter.name, std::move(converted.array));
  }
  return values;
}

}  // namespace spartile::cli
