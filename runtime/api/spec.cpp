#include "spartile/spec.hpp"

#include <llvm/Support/FileSystem.h>

#include "base/embedded.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "compiler/schedule/text.hpp"
#include "dsl/gradient/gradient.hpp"
#include "dsl/limits.hpp"
#include "dsl/monotony.hpp"
#include "dsl/positions.hpp"
#include "dsl/spec.hpp"
#include "runtime/api/internals.hpp"
#include "runtime/arguments/bindings.hpp"
#include "runtime/storage/files.hpp"
#include "runtime/voxels/voxels.hpp"

namespace spartile {

namespace {

Parameter::Form form_of(const dsl::Tensor& tensor) {
  switch (tensor.form) {
    case dsl::Tensor::Form::sparse:
      return Parameter::Form::sparse;
    case dsl::Tensor::Form::entries:
      return Parameter::Form::entries;
    case dsl::Tensor::Form::voxels:
      return Parameter::Form::voxels;
    default:
      return tensor.is_scalar_input() ? Parameter::Form::scalar : Parameter::Form::dense;
  }
}

std::vector<std::string> names_of(const std::vector<Op>& ops) {
  std::vector<std::string> names;
  names.reserve(ops.size());
  for (const Op& op : ops) names.push_back(op.name());
  return names;
}

}  // namespace

const std::string& Op::name() const { return op_->name; }

const std::string& Op::spec_name() const { return op_->source->name; }

const std::string& Op::source() const { return op_->source->text; }

std::vector<std::string> Op::inputs() const {
  std::vector<std::string> names;
  for (const dsl::Tensor& tensor : op_->parameters()) {
    if (tensor.role == dsl::Tensor::Role::input) names.push_back(tensor.name);
  }
  return names;
}

std::vector<Parameter> Op::parameters() const {
  std::vector<Parameter> parameters;
  for (const dsl::Tensor& tensor : op_->parameters()) {
    parameters.push_back({tensor.name, static_cast<Parameter::Role>(tensor.role), form_of(tensor),
                          tensor.has_values, tensor.type_parameter,
                          tensor.on_pattern() ? op_->tensors[tensor.pattern].name : ""});
    parameters.back().gradient_of = tensor.gradient_of;
    parameters.back().is_graph = tensor.is_graph;
    parameters.back().holds_indices = tensor.bound.has_value();
    for (const auto& [factor, is_transposed] : tensor.factors)
      parameters.back().factors.emplace_back(op_->tensors[factor].name, is_transposed);
    parameters.back().holds_positions = tensor.holds_positions;
    if (tensor.form != dsl::Tensor::Form::voxels) continue;
    parameters.back().count = tensor.shape[0].name();
    if (tensor.window == dsl::no_id) continue;
    parameters.back().pattern = op_->tensors[op_->windows[tensor.window].inputs].name;
  }
  return parameters;
}

std::vector<std::string> Op::extents() const { return op_->extents; }

std::vector<std::string> Op::type_parameters() const {
  std::vector<std::string> names;
  for (const dsl::TypeParameter& type : op_->types) names.push_back(type.name);
  return names;
}

Settings Op::schedule() const { return compiler::to_settings(op_->schedule); }

std::optional<Op> Op::with_positions() const {
  std::optional<dsl::Op> ordered = dsl::with_positions(*op_);
  if (!ordered) return std::nullopt;
  return Op(std::make_shared<const dsl::Op>(std::move(*ordered)));
}

std::vector<std::string> Op::differentiable_inputs() const {
  return dsl::differentiable_inputs(*op_);
}

Op Op::gradient(const std::vector<std::string>& inputs) const {
  return Op(std::make_shared<const dsl::Op>(dsl::derive_gradient(*op_, inputs)));
}

std::map<std::string, Layout> Op::layouts(const Bindings& bindings) const {
  const dsl::Instance instance = runtime::bind_op(*op_, bindings);
  std::map<std::string, Layout> layouts;
  for (dsl::TensorId id = 0; id < std::ssize(instance.op.parameters()); ++id) {
    const dsl::Tensor& tensor = instance.op.tensors[id];
    if (tensor.has_values) layouts[tensor.name] = {tensor.type, instance.planned_shape(id)};
  }
  return layouts;
}

std::map<std::string, std::int64_t> Op::index_bounds(const Bindings& bindings) const {
  std::map<std::string, std::int64_t> bounds;
  const dsl::Instance instance = runtime::bind_op(*op_, bindings);
  for (const dsl::Tensor& tensor : instance.op.parameters()) {
    if (tensor.bound && !tensor.is_scalar_input())
      bounds[tensor.name] = tensor.bound->evaluate(instance.extents);
  }
  return bounds;
}

std::vector<ScalarType> Op::let_types(const Bindings& bindings) const {
  std::vector<ScalarType> types;
  const dsl::Instance instance = runtime::bind_op(*op_, bindings);
  for (const dsl::Tensor& tensor : instance.op.tensors) {
    if (tensor.is_typed) types.push_back(tensor.type);
  }
  return types;
}

Pattern Op::pattern(const std::string& name, const Bindings& bindings) const {
  for (const auto& [id, csr] : runtime::bind_op(*op_, bindings).patterns) {
    if (op_->tensors[id].name == name) return Internals::make_pattern(csr);
  }
  reject("'{}' has no planned pattern named '{}'", op_->name, name);
}

Voxels Op::voxels(const std::string& name, const Bindings& bindings) const {
  for (const auto& [id, voxels] : runtime::clouds_for(runtime::bind_op(*op_, bindings), bindings)) {
    if (op_->tensors[id].name == name) return voxels;
  }
  reject("'{}' has no voxels named '{}'", op_->name, name);
}

Op Spec::op(const std::string& name) const {
  for (const Op& op : ops_) {
    if (op.name() == name) return op;
  }
  reject("{} has no op '{}', only {}", Internals::of(ops_.front()).source->name, name,
         join(names_of(ops_)));
}

Op Spec::op() const {
  if (ops_.size() > 1) {
    reject("{} has several ops; name one of {}", Internals::of(ops_.front()).source->name,
           join(names_of(ops_)));
  }
  return ops_.front();
}

Spec parse(std::string text, std::string name) {
  std::vector<dsl::Op> ops =
      dsl::read_spec(std::move(name), std::move(text), compiler::check_setting);
  // Not in `read_spec`: one such op in a stored bundle must not keep the others from opening.
  for (const dsl::Op& op : ops) {
    for (const dsl::Statement& statement : op.statements) {
      if (statement.is_relax()) dsl::reversal_in(op, statement);
    }
  }
  return Internals::make_spec(std::move(ops));
}

Spec load(const std::string& path) {
  const auto is_too_long = [](std::string_view text) {
    return text.size() > dsl::limits::source_bytes;
  };
  return parse(runtime::read_file(path, "spec", is_too_long), path);
}

Spec builtin(const std::string& name) {
  for (const EmbeddedFile& file : builtin_spec_files()) {
    if (file.name == name + ".spt") return parse(std::string(file.text), std::string(file.name));
  }
  reject("there is no built-in spec '{}' ({}){}", name, join(builtin_names()),
         did_you_mean(name, builtin_names()));
}

Spec open_spec(const std::string& name) {
  const bool is_path =
      name.find_first_of("./") != std::string::npos || llvm::sys::fs::is_regular_file(name);
  return is_path ? load(name) : builtin(name);
}

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : builtin_spec_files()) {
    names.emplace_back(file.name.substr(0, file.name.rfind('.')));
  }
  return names;
}

const char* version() { return SPARTILE_VERSION; }

}  // namespace spartile
