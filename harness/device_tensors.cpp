#include "harness/device_tensors.hpp"

#include "harness/voxels.hpp"

namespace spartile::harness {

// NaN in every floating-point type. Memory that a GPU hands out again may still hold a right
// result.
constexpr std::byte poison{0xff};

DeviceTensors::DeviceTensors(const Runtime& runtime, const Op& op, const Bindings& bindings,
                             const Arrays& inputs, bool exact_outputs) {
  const std::map<std::string, Layout> layouts = op.layouts(bindings);
  for (const Parameter& parameter : op.parameters()) {
    const std::string& name = parameter.name;
    if (!parameter.has_values) continue;
    if (parameter.form == Parameter::Form::scalar) {
      scalars_[name] = inputs.at(name).get(0);
      continue;
    }
    auto [type, shape] = layouts.at(name);
    const bool is_output = parameter.role != Parameter::Role::input;
    if (is_output && exact_outputs && type != ScalarType::i64 && type != ScalarType::boolean)
      type = is_complex(type) ? ScalarType::c128 : ScalarType::f64;
    const Buffer buffer = runtime.allocate(shape.element_count() * size_of(type));
    if (parameter.role != Parameter::Role::output) {
      buffer.upload(convert(inputs.at(name), type, name).array.bytes.data());
    } else {
      buffer.upload(std::vector(buffer.size(), poison).data());
    }
    tensors_.emplace(name, Tensor{buffer, buffer.view(type, shape), is_output});
  }
}

std::vector<Argument> DeviceTensors::views(bool outputs) const {
  std::vector<Argument> list;
  for (const auto& [name, tensor] : tensors_) {
    if (tensor.is_output == outputs) list.emplace_back(name, tensor.view);
  }
  return list;
}

std::vector<Argument> DeviceTensors::inputs() const {
  std::vector<Argument> list = views(false);
  for (const auto& [name, value] : scalars_) list.emplace_back(name, value);
  return list;
}

std::vector<Argument> DeviceTensors::outputs() const { return views(true); }

std::vector<Argument> DeviceTensors::arguments() const {
  std::vector<Argument> list = inputs();
  std::ranges::copy(outputs(), std::back_inserter(list));
  return list;
}

Arrays DeviceTensors::download_outputs() const {
  Arrays arrays;
  for (const auto& [name, tensor] : tensors_) {
    if (!tensor.is_output) continue;
    tensor.buffer.download(arrays.emplace(name, HostArray(tensor.view.type, tensor.view.shape))
                               .first->second.bytes.data());
  }
  return arrays;
}

Arrays exact_outputs(const Op& op, const Bindings& bindings, const Arrays& inputs) {
  const Runtime oracle({.device = Device::reference});
  std::optional<Axes> bounds;
  for (const auto& [name, binding] : bindings) {
    const auto* voxels = std::get_if<Voxels>(&binding.value);
    if (voxels && inputs.contains(name)) bounds = voxels->bounds();
  }
  const Bindings on_host = with_voxels(oracle, op, bindings, inputs, bounds);
  const DeviceTensors tensors(oracle, op, on_host, inputs, true);
  Plan plan = oracle.plan(op, on_host);
  plan.bind(tensors.inputs());
  plan.run(tensors.outputs());
  return tensors.download_outputs();
}

}  // namespace spartile::harness
