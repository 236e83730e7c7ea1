// The checks that one argument must pass on its own. arguments.cpp has those between arguments.
#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "runtime/arguments/arguments.hpp"

namespace spartile::runtime {

using dsl::Tensor;
using dsl::TensorId;

TensorId Arguments::check(const Argument& argument) const {
  const auto tensors = instance_.op.parameters();
  const auto found = std::ranges::find(tensors, argument.name, &Tensor::name);
  if (found == tensors.end()) {
    std::vector<std::string> known;
    for (const Tensor& tensor : tensors) known.push_back(tensor.name);
    reject("'{}' has no parameter '{}' ({}){}", instance_.op.name, argument.name, join(known),
           did_you_mean(argument.name, known));
  }
  const auto id = static_cast<TensorId>(found - tensors.begin());
  if (const auto* pattern = std::get_if<PatternView>(&argument.value)) {
    check_pattern(id, *pattern);
    return id;
  }
  const auto* view = std::get_if<TensorView>(&argument.value);
  if (!found->has_values) {
    reject("'{}' is {}, so a run takes nothing for it", found->name,
           found->on_pattern() ? "a pattern with no values" : "voxels, which 'update' changes");
  }
  if (view ? found->is_scalar_input() && found->bound : !found->is_scalar_input()) {
    reject("'{}' is passed as {}", found->name, view ? "a number" : "a TensorView");
  }
  if (view) {
    check_view(id, *view);
  } else {
    check_scalar(*found, std::get<std::complex<double>>(argument.value));
  }
  return id;
}

void Arguments::check_scalar(const Tensor& tensor, std::complex<double> value) const {
  const double real = value.real();
  if (value.imag() != 0 && !is_complex(tensor.type)) {
    reject("'{}' is {}, but its value is complex", tensor.name, name_of(tensor.type));
  }
  const ScalarType working = instance_.op.working_type(dsl::kind_of(tensor.type));
  if (std::isfinite(std::abs(value)) && std::isinf(std::abs(rounded(working, value)))) {
    reject("'{}' is too large for {}, in which this op computes", tensor.name, name_of(working));
  }
  if (is_integer(tensor.type) && rounded(tensor.type, real) != real) {
    reject("'{}' is {}, which cannot hold {}", tensor.name, name_of(tensor.type), real);
  }
  if (tensor.type == ScalarType::i64 && std::abs(real) >= 0x1p53) {
    reject("'{}' is passed by value, which is exact only below 2^53; declare it as i64[1]",
           tensor.name);
  }
}

void Arguments::check_view(TensorId id, const TensorView& view) const {
  const Tensor& tensor = instance_.op.tensors[id];
  const Shape& planned = slots_[id].planned_shape;
  const ScalarType wide = is_complex(tensor.type) ? ScalarType::c128 : ScalarType::f64;
  const ScalarType type = tensor.is_scalar_input() ? tensor.declared_type : tensor.type;
  if (view.type != type &&
      !(wide_outputs_ && tensor.role != Tensor::Role::input && view.type == wide)) {
    reject("'{}' is {}, but the plan is for {}", tensor.name, name_of(view.type), name_of(type));
  }
  if (view.shape.size() != planned.size() || (instance_.varying.empty() && view.shape != planned)) {
    reject("'{}' has the shape {}, but the plan is for {}", tensor.name, shape_text(view.shape),
           shape_text(planned));
  }
  if (view.strides.size() != view.shape.size()) {
    reject("'{}' has {} axes, but {} strides", tensor.name, view.shape.size(), view.strides.size());
  }
  if (view.shape.element_count() == 0) return;
  if (view.data == nullptr) reject("'{}' is a null pointer", tensor.name);
  if (reinterpret_cast<std::uintptr_t>(view.data) % size_of(view.type) != 0) {
    reject("'{}' is not aligned to its {}-byte elements", tensor.name, size_of(view.type));
  }
}

void Arguments::check_pattern(TensorId id, const PatternView& view) const {
  const std::string& name = instance_.op.tensors[id].name;
  if (!patterns_.contains(id)) {
    reject("'{}' takes no pattern, as it was not planned as SingleUse", name);
  }
  const std::int64_t offsets = std::ssize(view.offsets) / view.index_bytes;
  if (view.rows < 0 || view.columns < 0 || offsets - 1 != view.rows) {
    reject("the pattern of '{}' is {} by {} and has {} offsets, where it needs one more than rows",
           name, view.rows, view.columns, offsets);
  }
  if (view.entries() > 0 && (view.rows == 0 || view.columns == 0)) {
    reject("the pattern of '{}' is {} by {}, so it can have no entries", name, view.rows,
           view.columns);
  }
  for (const std::span<const std::byte> array : {view.offsets, view.column_indices}) {
    const auto address = reinterpret_cast<std::uintptr_t>(array.data());
    if (!array.empty() && (address == 0 || address % view.index_bytes != 0)) {
      reject("the pattern of '{}' has an array that is null, or not aligned to its indices", name);
    }
  }
}

}  // namespace spartile::runtime
