#include "runtime/timing/workload.hpp"

#include <cstring>
#include <random>

#include "base/tolerance.hpp"
#include "base/utility.hpp"
#include "compiler/schedule/text.hpp"
#include "runtime/api/internals.hpp"
#include "runtime/api/runtime_state.hpp"

namespace spartile::runtime {
namespace {

using Role = dsl::Tensor::Role;

std::vector<std::byte> downloaded(const Buffer& buffer) {
  std::vector<std::byte> bytes(buffer.size());
  buffer.download(bytes.data());
  return bytes;
}

bool has_values_of(const Argument& argument, const dsl::Tensor& tensor) {
  return argument.name == tensor.name && !std::holds_alternative<PatternView>(argument.value);
}

bool has_same_strides(const TensorView& first, const TensorView& second) {
  for (std::size_t axis = 0; axis < first.shape.size(); ++axis) {
    if (first.shape[axis] > 1 && first.strides[axis] != second.strides[axis]) return false;
  }
  return true;
}

// The layouts for the single-use patterns that are given, and not for the largest that are allowed.
std::map<std::string, Layout> layouts_for(const Op& op, Bindings bindings,
                                          std::span<const Argument> given) {
  for (const Argument& argument : given) {
    if (const auto* view = std::get_if<PatternView>(&argument.value)) {
      bindings.insert_or_assign(std::string(argument.name),
                                SingleUse{view->rows, view->columns, view->entries()});
    }
  }
  return op.layouts(bindings);
}

}  // namespace

Workload::Workload(const Runtime& runtime, const Op& op, const Bindings& bindings,
                   const compiler::Problem& problem, std::span<const Argument> given)
    : runtime_(runtime), problem_(problem), backend_(*Internals::of(runtime).backend) {
  const auto tensors = problem.op.parameters();
  for (Argument argument : given) {
    const auto named = std::ranges::find(tensors, argument.name, &dsl::Tensor::name);
    if (named == tensors.end())
      reject("'{}' has no parameter '{}'", problem.op.name, argument.name);
    argument.name = named->name;  // The caller's text may not last.
    inputs_.push_back(argument);
  }
  const std::map<std::string, Layout> layouts = layouts_for(op, bindings, given);
  for (dsl::TensorId id = 0; id < std::ssize(tensors); ++id) {
    const dsl::Tensor& tensor = tensors[id];
    if (!tensor.has_values) continue;
    const auto found = std::ranges::find_if(
        given, [&](const Argument& argument) { return has_values_of(argument, tensor); });
    const Argument* argument = found == given.end() ? nullptr : &*found;
    if (argument && tensor.role == Role::input) continue;
    if (tensor.is_scalar_input()) {
      inputs_.emplace_back(tensor.name, tensor.bound ? 0 : 1);
      continue;
    }

    const auto* passed = argument ? std::get_if<TensorView>(&argument->value) : nullptr;
    const Layout& layout = layouts.at(tensor.name);
    const bool has_rank = passed && passed->shape.size() == layout.shape.size();
    TensorView view(nullptr, tensor.type, has_rank ? passed->shape : layout.shape);
    if (problem.column_major.contains(id)) view.strides = {1, view.shape[0]};
    if (tensor.role == Role::input) {
      view.data = random_values(layout, tensor.bound ? problem.value_of(*tensor.bound) : 10);
      inputs_.emplace_back(tensor.name, view);
    } else {
      std::erase_if(inputs_, [&](const Argument& other) { return other.name == tensor.name; });
      add_output(tensor, view, argument);
    }
  }
  for (const dsl::Tensor& tensor : problem.op.tensors) {
    if (tensor.is_typed) tolerance_ = std::max(tolerance_, tolerance_of(tensor.type));
  }
  if (compiler::allows_tf32(problem.op)) {
    tolerance_ = std::max(tolerance_, tf32_tolerance);
  }
}

void Workload::add_output(const dsl::Tensor& tensor, TensorView view, const Argument* given) {
  Output& output = results_.emplace_back(
      Output{&tensor, runtime_.allocate(view.shape.element_count() * size_of(view.type))});
  view.data = output.buffer.data();
  outputs_.emplace_back(tensor.name, view);
  // One output may be computed from another.
  tolerance_ = std::max(tolerance_, tolerance_of(view.type));
  if (tensor.role != Role::inout || output.buffer.size() == 0) return;
  if (given == nullptr) {
    output.first_values = random_values({view.type, view.shape}, 10);
    return;
  }
  const auto* first = std::get_if<TensorView>(&given->value);
  if (first == nullptr || first->data == nullptr || first->type != view.type ||
      first->shape != view.shape || !has_same_strides(view, *first)) {
    reject(
        "'{}' is copied before each run, so it must be a packed tensor of {} in the plan's layout",
        tensor.name, name_of(view.type));
  }
  output.first_values = first->data;
}

// Positive, so that roots, logarithms and path lengths are defined. To save time they repeat, with
// a prime period that no row's length is likely to share.
void* Workload::random_values(const Layout& layout, std::int64_t integers_below) {
  constexpr std::size_t period = 65521;
  const std::size_t size = size_of(layout.type);
  std::vector<std::byte> bytes(layout.shape.element_count() * size);
  std::minstd_rand random(1 + random_.size());
  std::uniform_real_distribution<double> uniform(
      0.01, is_integer(layout.type) ? std::max<double>(integers_below, 1) : 1);
  const std::size_t drawn = std::min(bytes.size(), period * size);
  for (std::size_t at = 0; at < drawn; at += size) {
    store_scalar(layout.type, &bytes[at], {uniform(random), uniform(random)});
  }
  for (std::size_t at = drawn; at < bytes.size(); at += drawn) {
    std::memcpy(&bytes[at], bytes.data(), std::min(drawn, bytes.size() - at));
  }
  const Buffer& buffer = random_.emplace_back(runtime_.allocate(bytes.size()));
  buffer.upload(bytes.data());
  return buffer.data();
}

std::vector<Argument> Workload::inputs(const std::vector<std::string>& names) const {
  std::vector<Argument> named = inputs_;
  std::erase_if(named, [&](const Argument& input) { return !contains(names, input.name); });
  return named;
}

std::vector<Argument> Workload::arguments(const std::vector<std::string>& bound) const {
  std::vector<Argument> all = outputs_;
  std::ranges::copy_if(inputs_, std::back_inserter(all),
                       [&](const Argument& input) { return !contains(bound, input.name); });
  return all;
}

const Argument& Workload::operator[](dsl::TensorId id) const {
  const dsl::Tensor& tensor = problem_.op.tensors[id];
  return *std::ranges::find_if(
      tensor.role == Role::input ? inputs_ : outputs_,
      [&](const Argument& argument) { return has_values_of(argument, tensor); });
}

const Buffer& Workload::output(const std::string& name) const {
  for (const Output& output : results_) {
    if (output.tensor->name == name) return output.buffer;
  }
  reject("'{}' has no output '{}'", problem_.op.name, name);
}

std::int64_t Workload::least_bytes() const {
  const Overloaded bytes_in{
      [](const TensorView& view) { return view.shape.element_count() * size_of(view.type); },
      [](const PatternView& view) { return view.offsets.size() + view.column_indices.size(); },
      [](std::complex<double>) { return std::size_t{0}; }};
  std::size_t bytes = 0;
  for (const Argument& input : inputs_) bytes += std::visit(bytes_in, input.value);
  for (const Output& output : results_)
    bytes += (output.first_values ? 2 : 1) * output.buffer.size();
  for (const auto& [id, csr] : problem_.patterns) {
    bytes += (csr->offsets.size() + csr->columns.size()) * sizeof(std::int32_t);
  }
  return static_cast<std::int64_t>(bytes);
}

// Not NaN, which would survive in a library that multiplies the old output by 0.
void Workload::poison() const {
  constexpr unsigned char huge = 0x7b;
  for (const Output& output : results_) {
    backend_.set_bytes(output.buffer.data(), huge, output.buffer.size());
  }
}

std::function<void()> Workload::restorer() const {
  if (std::ranges::none_of(results_, &Output::first_values)) return nullptr;
  return [this] {
    for (const auto& [tensor, buffer, first_values] : results_) {
      if (first_values) backend_.copy(buffer.data(), first_values, buffer.size());
    }
  };
}

Workload::Results Workload::results() const {
  Results results;
  results.reserve(results_.size());
  for (const Output& output : results_) {
    results.emplace_back(output.tensor->type, downloaded(output.buffer));
  }
  return results;
}

std::string Workload::difference(const Results& results, std::string_view whose,
                                 double tolerance) const {
  for (std::size_t at = 0; at < results_.size(); ++at) {
    const std::string how = results[at].difference(downloaded(results_[at].buffer), tolerance);
    if (!how.empty())
      return fmt::format("'{}' differs from {} {}", results_[at].tensor->name, whose, how);
  }
  return "";
}

}  // namespace spartile::runtime
