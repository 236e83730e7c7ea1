#include "compiler/search/inventory.hpp"

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "compiler/compile.hpp"
#include "compiler/report.hpp"

namespace spartile::compiler {
namespace {

// For an extent that no kernel depends on.
constexpr int any_extent = 64;

// A vector as long as a pattern's side is moved by the widest loads that divide it.
constexpr std::array sides{1024, 68, 66, 3};

bool is_side(const dsl::Op& op, const std::string& extent) {
  std::vector<std::string> names;
  for (const dsl::Tensor& tensor : op.tensors) {
    if (tensor.form != dsl::Tensor::Form::sparse && tensor.form != dsl::Tensor::Form::voxels)
      continue;
    for (const dsl::Extent& axis : tensor.shape) axis.collect_names(names);
  }
  return contains(names, extent);
}

// With empty patterns and clouds of that side, since no kernel's source depends on their contents.
Problem with_placeholders(Problem problem, int side) {
  problem.any_layout = true;
  problem.proves_bounds = false;
  // The same kernels serve a single-use pattern and the dynamic path.
  if (!std::exchange(problem.single_use, {}).empty())
    problem.op.schedule.set(keys::path.name, keys::path.text(Path::dynamic));
  for (const std::string& name : problem.op.extents) {
    problem.extents.emplace(name, is_side(problem.op, name) ? side : any_extent);
  }
  for (dsl::TensorId id = 0; id < std::ssize(problem.op.tensors); ++id) {
    const dsl::Tensor& tensor = problem.op.tensors[id];
    if (tensor.form == dsl::Tensor::Form::sparse) {
      problem.patterns[id] = std::make_shared<const Csr>(
          Csr{static_cast<std::int32_t>(problem.value_of(tensor.shape[1])),
              std::vector<std::int32_t>(problem.value_of(tensor.shape[0]) + 1)});
    } else if (tensor.form == dsl::Tensor::Form::voxels) {
      problem.extents[tensor.shape[0].name()] = side;
      problem.varying.insert(tensor.shape[0].name());
      problem.clouds[id] =
          tensor.window == dsl::no_id
              ? root_cloud(side, std::nullopt)
              : strided_cloud(problem.clouds.at(problem.op.windows[tensor.window].inputs),
                              problem.window(tensor.window), side);
    }
  }
  return problem;
}

// With `only_general`, just the last variant of each step, which must exist whatever the pattern.
std::set<std::string> sources_of(const Problem& problem, bool only_general) {
  std::set<std::string> sources;
  for (const Program& program :
       compile_each(problem, only_general ? Search::model : Search::bundle)) {
    for (const Step& step : program.steps) {
      for (const Variant& variant : std::span(step).last(only_general ? 1 : step.size())) {
        for (const Launch& launch : variant.launches)
          sources.insert(program.kernels[launch.kernel].source);
      }
    }
  }
  return sources;
}

bool is_compiled_in(Problem open, const std::string& extent) {
  // Each of `sides` has its kernels, so a side needs naming only if no one kernel serves them all.
  const bool only_general = is_side(open.op, extent);
  std::set<std::set<std::string>> outcomes;
  for (const int value : {any_extent, any_extent + 3, 4}) {
    open.extents[extent] = value;
    const bool is_refused =
        refusal_of([&] {
          outcomes.insert(sources_of(with_placeholders(open, any_extent), only_general));
        }).has_value();
    // No one value can stand for all, unless it is a side and the first will do.
    if (is_refused && (!only_general || value == any_extent)) return true;
  }
  return outcomes.size() > 1;
}

void add_kernels(const Problem& problem, Inventory& inventory) {
  for (const Program& program : compile_each(problem, Search::bundle)) {
    for (const Decision& decision : program.decisions)
      intern(inventory.schedules, settings_of(decision));
    for (const Kernel& kernel : program.kernels) {
      if (std::ranges::count(inventory.kernels, kernel.source, &Kernel::source) == 0)
        inventory.kernels.push_back(kernel);
    }
  }
}

}  // namespace

std::vector<std::string> compiled_in_extents(const Problem& open) {
  Problem small = open;
  std::erase_if(small.extents, [&](const auto& extent) { return is_side(open.op, extent.first); });
  std::vector<std::string> names = open.op.extents;
  std::erase_if(names, [&](const std::string& name) { return !is_compiled_in(small, name); });
  return names;
}

Inventory take_inventory(const Problem& open) {
  const std::vector<std::string> compiled_in = compiled_in_extents(open);
  Problem needed = open;
  std::erase_if(needed.extents,
                [&](const auto& extent) { return !contains(compiled_in, extent.first); });
  const bool has_pattern = std::ranges::any_of(open.op.tensors, &dsl::Tensor::on_pattern);
  std::vector problems{needed};
  if (has_pattern && !keys::path.in(open.op.schedule)) {
    problems.emplace_back(needed).op.schedule.settings[keys::path.name] = {
        keys::path.text(Path::dynamic)};
  }

  // The op need not take every side, nor both paths.
  Inventory inventory;
  std::optional<Error> first_refusal;
  for (const int side : std::span(sides).first(has_pattern ? sides.size() : 1)) {
    for (const Problem& problem : problems) {
      const auto refusal =
          refusal_of([&] { add_kernels(with_placeholders(problem, side), inventory); });
      if (!first_refusal) first_refusal = refusal;
      if (!has_gathers(problem.op)) continue;
      Problem proved = with_placeholders(problem, side);
      proved.proves_bounds = true;
      refusal_of([&] { add_kernels(proved, inventory); });
    }
  }
  if (inventory.kernels.empty() && first_refusal) throw Error(*first_refusal);
  // This comes second, since an op that the planner always refuses seems to depend on every extent.
  std::vector<std::string> missing = compiled_in;
  // A product's general variant serves any extents, and its fast ones are made for a guess.
  Problem without_products = needed;
  without_products.op.schedule.set(keys::cores.name, keys::cores.text(Cores::cuda));
  std::erase_if(missing, [&](const std::string& name) {
    return open.extents.contains(name) || !is_compiled_in(without_products, name);
  });
  if (!missing.empty()) {
    reject("the kernels of '{}' depend on {}; list the values to compile for, as in {}=64,128",
           open.op.name, join(missing, " and "), missing.back());
  }
  return inventory;
}

}  // namespace spartile::compiler
