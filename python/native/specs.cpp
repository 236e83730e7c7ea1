// Ops, and bundles of their kernels.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/native/module.hpp"
#include "python/native/shapes.hpp"
#include "spartile/bundle.hpp"

namespace spartile::python {
namespace {

using Name = std::optional<std::string>;

// A name, a number, or None for anything else.
nb::object leaf_of(const ExtentTree& extent) {
  if (extent.symbol != 0) return nb::none();
  return extent.name.empty() ? nb::cast(extent.number) : nb::cast(extent.name);
}

// The fields of `Parameter` in _signature.py.
nb::list describe_parameters(const DeclaredOp& declared) {
  constexpr std::array roles{"input", "output", "inout"};
  constexpr std::array forms{"dense", "scalar", "sparse", "entries", "voxels"};
  nb::list described;
  for (const DeclaredParameter& parameter : declared.parameters) {
    nb::list window;
    for (const ExtentTree& extent : parameter.window_extents) window.append(leaf_of(extent));
    nb::list factors;
    for (const auto& [name, is_transposed] : parameter.factors)
      factors.append(nb::make_tuple(name, is_transposed));
    described.append(nb::make_tuple(
        parameter.name, roles.at(static_cast<int>(parameter.role)),
        forms.at(static_cast<int>(parameter.form)), parameter.has_values, parameter.type_name(),
        parameter.type_parameter, parameter.pattern, nb::tuple(window), parameter.gradient_of,
        parameter.is_graph, parameter.holds_positions, nb::tuple(factors)));
  }
  return described;
}

nb::tuple evaluate_window(const DeclaredOp& declared, const std::string& name,
                          const nb::tuple& bound) {
  const auto voxels = std::ranges::find(declared.parameters, name, &Parameter::name);
  return ShapeInference(bound).evaluate(voxels->window_extents);
}

// `values` has a shape and a type's name for each array, and None for each number.
nb::list output_layouts(const DeclaredOp& declared, const nb::list& topologies,
                        const nb::list& values, const nb::tuple& bound) {
  ShapeInference shapes(bound);
  for (std::size_t at = 0; at < declared.topologies.size(); ++at) {
    shapes.add_topology(declared.topologies[at], nb::cast<nb::tuple>(topologies[at]));
  }
  for (std::size_t at = 0; at < declared.values.size(); ++at) {
    const nb::object layout = values[at];
    if (layout.is_none()) continue;
    shapes.add_array(declared.values[at], nb::cast<nb::tuple>(layout[0]),
                     nb::cast<std::string>(layout[1]));
  }
  nb::list layouts;
  for (const DeclaredParameter& output : declared.outputs) {
    layouts.append(nb::make_tuple(shapes.evaluate(output.value_extents), shapes.type_of(output)));
  }
  return layouts;
}

void write_bundle(const std::string& path, const std::vector<std::pair<DeclaredOp, nb::tuple>>& ops,
                  const std::vector<int>& architectures, const Name& cache_directory) {
  std::vector<Recipe> recipes;
  recipes.reserve(ops.size());
  for (const auto& [declared, bound] : ops) {
    recipes.push_back({declared.op, bindings_of(bound), declared.schedule});
  }
  const GilRelease released;
  precompile(recipes, {.architectures = architectures, .cache_directory = cache_directory})
      .write(path);
}

}  // namespace

void define_specs(nb::module_& module) {
  using Self = const DeclaredOp&;
  nb::class_<DeclaredOp>(module, "Op")
      .def_prop_ro("name", [](Self self) { return self.op.name(); })
      .def("source", [](Self self) { return self.op.source(); })
      .def("extents", [](Self self) { return self.op.extents(); })
      .def("type_parameters", [](Self self) { return self.op.type_parameters(); })
      .def("parameters", describe_parameters)
      .def("window", evaluate_window)
      .def("output_layouts", output_layouts)
      .def("scheduled", [](Self self, const Settings& keys) { return DeclaredOp(self.op, keys); })
      .def(
          "gradient",
          [](Self self, const std::vector<std::string>& inputs) {
            return DeclaredOp(self.op.gradient(inputs));
          },
          WithoutGil())
      .def("with_positions", [](Self self) {
        const std::optional<Op> op = self.op.with_positions();
        return op ? std::optional(DeclaredOp(*op)) : std::nullopt;
      });

  module.def(
      "parse",
      [](const std::string& text, const std::string& file, const Name& name) {
        const Spec spec = parse(text, file);
        return DeclaredOp(name ? spec.op(*name) : spec.op());
      },
      nb::arg(), nb::arg(), nb::arg().none(), WithoutGil());
  module.def("builtin", [](const std::string& name) { return DeclaredOp(builtin(name).op()); });
  module.def("builtin_names", builtin_names);
  module.def("version", version);
  module.def("precompile", write_bundle, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace spartile::python
