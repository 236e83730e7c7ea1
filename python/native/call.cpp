#include "python/native/call.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string_view.h>

#include "base/fail.hpp"
#include "python/native/module.hpp"
#include "python/native/reports.hpp"

namespace spartile::python {
namespace {

std::string place_text(int ordinal) {
  return ordinal == on_host ? "the host" : fmt::format("GPU {}", ordinal);
}

void require_shape(const std::string& name, const Shape& shape, const nb::tuple& wanted) {
  bool fits = shape.size() == wanted.size();
  for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) {
    fits = shape[axis] == nb::cast<std::int64_t>(wanted[axis]);
  }
  if (fits) return;
  nb::list sizes;
  for (const std::int64_t size : shape) sizes.append(size);
  const nb::tuple given(sizes);
  reject("'{}' has the shape {}, and not {}", name, nb::repr(given).c_str(),
         nb::repr(wanted).c_str());
}

}  // namespace

Call::Call(const DeclaredOp& op, const nb::list& topologies, nb::list values, nb::tuple bound,
           nb::object to_dlpack, nb::handle array_type, nb::handle as_number)
    : op_(op),
      given_values_(std::move(values)),
      bound_(std::move(bound)),
      to_dlpack_(std::move(to_dlpack)) {
  values_.reserve(op.values.size());
  for (const nb::handle value : given_values_) {
    const DeclaredParameter& parameter = op.values.at(values_.size());
    if (parameter.form == Parameter::Form::scalar) {
      values_.emplace_back();
    } else {
      values_.emplace_back(std::in_place_type<Array>, to_dlpack_(value), parameter.name);
    }
  }
  for (const nb::handle topology : topologies) {
    if (op.topologies.at(topologies_.size()).form == Parameter::Form::voxels) {
      const auto [count, ordinal] = nb::cast<std::pair<std::int64_t, int>>(topology);
      topologies_.push_back({nullptr, {count}, ordinal});
    } else {
      const auto& csr = nb::cast<const CsrArrays&>(topology);
      topologies_.push_back(
          {&csr, {csr.view.rows, csr.view.columns, csr.view.entries()}, csr.ordinal});
    }
  }
  locate();
  for (std::size_t at = 0; at < values_.size(); ++at) {
    if (op.values[at].form != Parameter::Form::scalar) continue;
    const nb::object value = given_values_[at];
    if (ordinal_ != on_host && nb::isinstance(value, array_type) && keep_on_gpu(at)) continue;
    values_[at] = nb::cast<std::complex<double>>(as_number(value, op.values[at].name));
  }
}

// Kernels read a scalar where it lies, if that is the call's GPU and it has its declared type.
bool Call::keep_on_gpu(std::size_t at) {
  const DeclaredParameter& parameter = op_.values[at];
  const Array* like = nullptr;
  for (std::size_t other = 0; !like && other < values_.size(); ++other) {
    if (op_.values[other].type_parameter == parameter.type_parameter)
      like = std::get_if<Array>(&values_[other]);
  }
  if (!parameter.type_parameter.empty() && !like) return false;
  const ScalarType type =
      parameter.type_parameter.empty() ? parameter.type.value() : like->view.type;
  nb::ndarray<nb::ro> held;
  if (!nb::try_cast(to_dlpack_(given_values_[at]), held, /*convert=*/false) || held.size() != 1 ||
      held.dtype() != dlpack_type_of(type) || ordinal_of(held) != ordinal_) {
    return false;
  }
  values_[at] = ScalarOnGpu{std::move(held), type};
  return true;
}

// The arrays decide. Patterns and voxels may be on the host instead, and are then copied.
void Call::locate() {
  std::optional<int> found;
  for (std::size_t at = 0; at < values_.size(); ++at) {
    const auto* array = std::get_if<Array>(&values_[at]);
    if (array == nullptr) continue;
    if (array->ordinal != found.value_or(array->ordinal)) {
      reject("'{}' is on {}, but the inputs before it are on {}", op_.values[at].name,
             place_text(array->ordinal), place_text(*found));
    }
    found = array->ordinal;
  }
  for (const Topology& topology : topologies_) ordinal_ = std::max(ordinal_, topology.ordinal);
  ordinal_ = found.value_or(ordinal_);
  for (std::size_t at = 0; at < topologies_.size(); ++at) {
    const int own = topologies_[at].ordinal;
    if (own == on_host || own == ordinal_) continue;
    reject("'{}' is on GPU {}, but the arrays are on {}", op_.topologies[at].name, own,
           place_text(ordinal_));
  }
}

void Call::set_target(const Runtime& runtime, std::uintptr_t stream, bool check,
                      const nb::dict& versions) {
  PlanRequest& request = request_.emplace(PlanRequest{
      .runtime = runtime,
      .op = op_.op,
      .bindings = bindings_of(bound_),
      .options = {.schedule = op_.schedule, .caller_workspace = true, .asks_status = check},
      .stream = stream_at(stream)});
  for (std::size_t at = 0; at < topologies_.size(); ++at) {
    const CsrArrays* csr = topologies_[at].pattern;
    if (csr != nullptr) request.patterns.emplace_back(op_.topologies[at].name, csr->cached);
  }
  for (std::size_t at = 0; at < values_.size(); ++at) {
    const auto* array = std::get_if<Array>(&values_[at]);
    if (array == nullptr) continue;
    const std::string& name = op_.values[at].name;
    // A sparse input's binding is its pattern.
    if (op_.values[at].form != Parameter::Form::sparse) {
      request.bindings.emplace(name, array->view);
      continue;
    }
    const nb::int_ id(reinterpret_cast<std::uintptr_t>(given_values_[at].ptr()));
    if (!versions.contains(id)) continue;
    request.options.bound_inputs.push_back(name);
    versions_.push_back({name, nb::cast<std::uint64_t>(versions[id])});
  }
}

void Call::bind_voxels(const std::string& name, const Voxels& voxels) {
  request_.value().bindings.insert_or_assign(name, voxels);
}

bool Call::find_plan(const PlanCache& cache, bool may_promote) {
  request_.value().may_promote = may_promote;
  plan_ = cache.find(*request_);
  return plan_.has_value();
}

void Call::make_plan(const PlanCache& cache, bool may_promote, nb::handle release_memory) {
  PlanRequest wanted = request();
  wanted.may_promote = may_promote;
  wanted.release_memory = [release_memory] {
    const nb::gil_scoped_acquire acquired;
    release_memory();
  };
  {
    const GilRelease released;
    plan_ = cache.get(wanted);
  }
  for (const StepReport& step : plan().report().steps) {
    if (step.warning.empty()) continue;
    nb::module_::import_("warnings")
        .attr("warn")(step.warning,
                      nb::module_::import_("spartile._errors").attr("SlowKernelWarning"));
  }
}

ShapeInference Call::infer_shapes() const {
  ShapeInference shapes(bound_);
  bool has_voxels = false;
  for (std::size_t at = 0; at < topologies_.size(); ++at) {
    shapes.add_topology(op_.topologies[at], topologies_[at].sizes);
    has_voxels |= topologies_[at].pattern == nullptr;
  }
  for (std::size_t at = 0; at < values_.size(); ++at) {
    const auto* array = std::get_if<Array>(&values_[at]);
    if (array == nullptr) continue;
    shapes.add_array(op_.values[at], array->view.shape, name_of(array->view.type));
  }
  // A plan on voxels takes any number of rows, since only the device knows their count.
  for (std::size_t at = 0; has_voxels && at < values_.size(); ++at) {
    const auto* array = std::get_if<Array>(&values_[at]);
    if (array == nullptr) continue;
    const DeclaredParameter& parameter = op_.values[at];
    require_shape(parameter.name, array->view.shape, shapes.evaluate(parameter.value_extents));
  }
  return shapes;
}

nb::list Call::run(nb::handle empty, bool is_captured) const {
  const ShapeInference shapes = infer_shapes();
  nb::list outputs;
  std::vector<Array> written;
  written.reserve(op_.outputs.size());
  for (const DeclaredParameter& parameter : op_.outputs) {
    nb::object output;
    if (parameter.role == Parameter::Role::inout) {
      const auto given = std::ranges::find(op_.values, parameter.name, &Parameter::name);
      output = given_values_[given - op_.values.begin()];
    } else {
      output = empty(shapes.evaluate(parameter.value_extents), shapes.type_of(parameter), ordinal_);
    }
    outputs.append(output);
    written.emplace_back(to_dlpack_(output), parameter.name, Array::Access::write);
  }
  CachedRunOptions options{
      .stream = request().stream, .is_captured = is_captured, .versions = versions_};
  // The array library's allocator orders the workspace's reuse on this stream.
  std::optional<Array> workspace;
  if (const std::size_t words = ordinal_ == on_host ? 0 : plan().workspace_bytes() / 4) {
    workspace.emplace(to_dlpack_(empty(nb::make_tuple(words), "i32", ordinal_)), "workspace");
    options.workspace = {static_cast<std::byte*>(workspace->view.data), workspace->owner.nbytes()};
  }
  launch(written, options);
  return outputs;
}

void Call::launch(const std::vector<Array>& outputs, CachedRunOptions options) const {
  const GilRelease released;
  Staging staging(request().runtime);
  for (const auto& value : values_) {
    if (const auto* array = std::get_if<Array>(&value)) staging.expect(*array);
  }
  std::vector<Argument> arguments =
      stage_inputs(staging, plan_.value().is_single_use(), /*with_inout=*/false);
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const bool is_read = op_.outputs[at].role == Parameter::Role::inout;
    arguments.emplace_back(op_.outputs[at].name, staging.output(outputs[at], is_read));
  }
  std::optional<Buffer> own;
  if (options.workspace.empty() && plan().workspace_bytes() > 0) {
    own = request().runtime.allocate(plan().workspace_bytes());
    options.workspace = {static_cast<std::byte*>(own->data()), own->size()};
  }
  plan_->run(arguments, options);
  staging.finish();
}

std::vector<Argument> Call::stage_inputs(Staging& staging, bool with_patterns,
                                         bool with_inout) const {
  std::vector<Argument> arguments;
  arguments.reserve(op_.parameters.size() + topologies_.size());
  for (std::size_t at = 0; with_patterns && at < topologies_.size(); ++at) {
    const CsrArrays* csr = topologies_[at].pattern;
    if (csr != nullptr) arguments.emplace_back(op_.topologies[at].name, csr->staged(staging));
  }
  for (std::size_t at = 0; at < values_.size(); ++at) {
    const DeclaredParameter& parameter = op_.values[at];
    if (parameter.role == Parameter::Role::inout && !with_inout) continue;
    if (const auto* array = std::get_if<Array>(&values_[at])) {
      arguments.emplace_back(parameter.name, staging.input(*array));
    } else if (const auto* scalar = std::get_if<ScalarOnGpu>(&values_[at])) {
      arguments.emplace_back(parameter.name, TensorView(scalar->owner.data(), scalar->type, {}));
    } else {
      arguments.emplace_back(parameter.name, std::get<std::complex<double>>(values_[at]));
    }
  }
  return arguments;
}

void define_calls(nb::module_& module) {
  using namespace nb::literals;
  const PlanCacheOptions defaults;
  nb::class_<PlanCache>(module, "PlanCache")
      .def(
          "__init__",
          [](PlanCache* cache, std::size_t max_plans, std::size_t max_bytes) {
            new (cache) PlanCache({.max_plans = max_plans, .max_bytes = max_bytes});
          },
          "max_plans"_a = defaults.max_plans, "max_bytes"_a = defaults.max_bytes)
      .def_prop_ro("plan_count", &PlanCache::size)
      .def("erase", [](const PlanCache& cache, const Call& call) { cache.erase(call.request()); })
      .def_static("capacity_for", &PlanCache::capacity_for);

  nb::class_<Call>(module, "Call")
      .def(nb::init<const DeclaredOp&, const nb::list&, nb::list, nb::tuple, nb::object, nb::handle,
                    nb::handle>())
      .def_prop_ro("ordinal", &Call::ordinal)
      .def("set_target", &Call::set_target)
      .def("bind_voxels", &Call::bind_voxels)
      .def("find_plan", &Call::find_plan)
      .def("make_plan", &Call::make_plan)
      .def("run", &Call::run)
      .def("report", [](const Call& call) {
        call.infer_shapes();
        return describe_report(call.plan().report());
      });
}

}  // namespace spartile::python
