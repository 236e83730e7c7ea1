#include "runtime/tuning/workload.hpp"

#include <cstring>
#include <random>

#include "base/tolerance.hpp"
#include "runtime/internals.hpp"
#include "runtime/runtime_state.hpp"

namespace spartile::runtime {
namespace {

using Role = dsl::Tensor::Role;

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

std::vector<std::byte> downloaded(const Buffer& buffer) {
  std::vector<std::byte> bytes(buffer.size());
  buffer.download(bytes.data());
  return bytes;
}

bool has_same_strides(const TensorView& first, const TensorView& second) {
  for (std::size_t axis = 0; axis < first.shape.size(); ++axis) {
    if (first.shape[axis] > 1 && first.strides[axis] != second.strides[axis]) return false;
  }
  return true;
}

}  // namespace

Workload::Workload(const Runtime& runtime, const compiler::Problem& problem,
                   const std::map<std::string, Layout>& layouts, std::span<const Argument> given)
    : runtime_(runtime), context_(*Internals::of(runtime).context) {
  inputs_.assign(given.begin(), given.end());
  const auto tensors = problem.op.parameters();
  for (dsl::TensorId id = 0; id < std::ssize(tensors); ++id) {
    const dsl::Tensor& tensor = tensors[id];
    if (!tensor.has_values) continue;
    const auto found = std::ranges::find_if(given, [&](const Argument& argument) {
      return argument.name == tensor.name && !std::holds_alternative<PatternView>(argument.value);
    });
    const Argument* argument = found == given.end() ? nullptr : &*found;
    if (argument && tensor.role == Role::input) continue;
    if (tensor.is_scalar_input()) {
      inputs_.emplace_back(tensor.name, tensor.form == dsl::Tensor::Form::index ? 0 : 1);
      continue;
    }

    const auto* passed = argument ? std::get_if<TensorView>(&argument->value) : nullptr;
    const Layout& layout = layouts.at(tensor.name);
    const bool has_rank = passed && passed->shape.size() == layout.shape.size();
    TensorView view(nullptr, tensor.type, has_rank ? passed->shape : layout.shape);
    if (problem.column_major.contains(id)) view.strides = {1, view.shape[0]};
    if (tensor.role == Role::input) {
      view.data = random_values(layout);
      inputs_.emplace_back(tensor.name, view);
    } else {
      std::erase_if(inputs_, [&](const Argument& other) { return other.name == tensor.name; });
      add_output(tensor, view, argument);
    }
  }
  if (problem.op.schedule.word("precision") == "tf32") {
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
    output.first_values = random_values({view.type, view.shape});
    return;
  }
  const auto* first = std::get_if<TensorView>(&given->value);
  if (first == nullptr || first->data == nullptr || first->type != view.type ||
      first->shape != view.shape || !has_same_strides(view, *first)) {
    reject("the tuner copies '{}', so it must be a packed tensor of {} in the plan's layout",
           tensor.name, name_of(view.type));
  }
  output.first_values = first->data;
}

// Positive, so that roots, logarithms and path lengths are sound. The period is a prime.
void* Workload::random_values(const Layout& layout) {
  constexpr std::size_t period = 65521;
  const std::size_t size = size_of(layout.type);
  std::vector<std::byte> bytes(layout.shape.element_count() * size);
  std::minstd_rand random(1 + random_.size());
  std::uniform_real_distribution<double> uniform(0.01, layout.type == ScalarType::i32 ? 10 : 1);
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

void Workload::poison() const {
  const Context::Entered entered(context_);
  for (const Output& output : results_) {
    if (output.buffer.size() == 0) continue;
    context_.driver.check(
        context_.driver.cuMemsetD8(address_of(output.buffer.data()), 0xff, output.buffer.size()),
        "clear an output");
  }
}

bool Workload::has_inouts() const {
  return std::ranges::any_of(results_, [](const Output& output) { return output.first_values; });
}

void Workload::restore() const {
  const Context::Entered entered(context_);
  for (const Output& output : results_) {
    if (output.first_values == nullptr) continue;
    context_.driver.check(
        cuMemcpyDtoDAsync(address_of(output.buffer.data()), address_of(output.first_values),
                          output.buffer.size(), nullptr),
        "copy an inout tensor");
  }
}

void Workload::expect() {
  for (Output& output : results_)
    output.expected.emplace(output.tensor->type, downloaded(output.buffer));
}

std::string Workload::difference() const {
  for (const Output& output : results_) {
    const std::string how = output.expected->difference(downloaded(output.buffer), tolerance_);
    if (!how.empty())
      return fmt::format("'{}' differs from the default's {}", output.tensor->name, how);
  }
  return "";
}

}  // namespace spartile::runtime
