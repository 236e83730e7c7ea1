#include "runtime/arguments/arguments.hpp"

#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "runtime/api/internals.hpp"
#include "runtime/arguments/overlap.hpp"

namespace spartile::runtime {

using dsl::Tensor;
using dsl::TensorId;

Pattern pattern_of(const PatternView& view) {
  const auto read = [&view]<class Index>(Index) {
    const auto typed = [](std::span<const std::byte> bytes) {
      return std::span(reinterpret_cast<const Index*>(bytes.data()), bytes.size() / sizeof(Index));
    };
    return Pattern(view.rows, view.columns, typed(view.offsets), typed(view.column_indices));
  };
  return view.index_bytes == sizeof(std::int32_t) ? read(std::int32_t{}) : read(std::int64_t{});
}

Arguments::Arguments(dsl::Instance instance, bool wide_outputs)
    : instance_(std::move(instance)),
      max_extents_(instance_.extents),
      wide_outputs_(wide_outputs),
      slots_(instance_.op.parameters().size()),
      views_(slots_.size()) {
  std::set<std::string> uninferable = instance_.varying;
  for (TensorId id = 0; id < std::ssize(slots_); ++id) {
    slots_[id].shape = instance_.stored_shape(id);
    slots_[id].planned_shape = instance_.planned_shape(id);
    for (const dsl::Extent& extent : slots_[id].shape) uninferable.erase(extent.name());
    if (!instance_.op.tensors[id].has_values) slots_[id].state = Slot::State::bound;
  }
  for (const TensorId id : instance_.single_use) {
    std::vector<dsl::Extent>& shape = patterns_[id].shape = instance_.op.tensors[id].shape;
    shape.push_back(instance_.entry_count(id));
    for (const dsl::Extent& extent : shape) uninferable.erase(extent.name());
  }
  if (!uninferable.empty()) {
    reject("{} cannot vary, since it is no tensor's axis and a run could not tell it",
           *uninferable.begin());
  }
}

void Arguments::bind(std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) check(argument);
  for (const Argument& argument : arguments) store(check(argument), argument, Slot::State::bound);
}

void Arguments::pass(std::span<const Argument> arguments) {
  for (Slot& slot : slots_) {
    if (slot.state == Slot::State::passed) slot.state = Slot::State::missing;
  }
  for (auto& [id, slot] : patterns_) {
    if (slot.state == Slot::State::passed) slot.state = Slot::State::missing;
  }
  for (const Argument& argument : arguments) {
    const TensorId id = check(argument);
    const Slot::State state = state_of(id, argument);
    if (state == Slot::State::bound) {
      reject("'{}' is bound; to change it, bind it again", argument.name);
    }
    if (state == Slot::State::passed) reject("'{}' is passed twice", argument.name);
    store(id, argument, Slot::State::passed);
  }
  for (TensorId id = 0; id < std::ssize(slots_); ++id) {
    if (slots_[id].state == Slot::State::missing) {
      reject("'{}' needs '{}', which was neither passed nor bound", instance_.op.name,
             instance_.op.tensors[id].name);
    }
  }
  for (const auto& [id, slot] : patterns_) {
    if (slot.state != Slot::State::missing) continue;
    reject("'{}' is single-use, so each run needs its PatternView", instance_.op.tensors[id].name);
  }
  if (!instance_.varying.empty()) infer_varying_extents();
  check_indices();
  check_overlaps();
}

void Arguments::read_patterns() {
  for (const auto& [id, slot] : patterns_) {
    instance_.patterns[id] = Internals::of(pattern_of(*slot.view));
  }
}

Arguments::Slot::State& Arguments::state_of(TensorId id, const Argument& argument) {
  return std::holds_alternative<PatternView>(argument.value) ? patterns_.at(id).state
                                                             : slots_[id].state;
}

bool Arguments::is_constant(TensorId id) const {
  return id < std::ssize(slots_) && slots_[id].state == Slot::State::bound &&
         instance_.op.tensors[id].role == Tensor::Role::input;
}

void Arguments::check_indices() const {
  for (TensorId id = 0; id < std::ssize(slots_); ++id) {
    const Tensor& tensor = instance_.op.tensors[id];
    if (!tensor.bound || !tensor.is_scalar_input()) continue;
    const double value = load_scalar(tensor.type, views_[id].data).real();
    const std::int64_t bound = tensor.bound->evaluate(instance_.extents);
    if (bound == 0) reject("'{}' must lie below {}, which is 0", tensor.name, tensor.bound->text());
    if (value < 0 || value >= bound) {
      reject("'{}' is {}, but must lie from 0 to {}", tensor.name, value, bound - 1);
    }
  }
}

void Arguments::store(TensorId id, const Argument& argument, Slot::State state) {
  state_of(id, argument) = state;
  if (const auto* pattern = std::get_if<PatternView>(&argument.value)) {
    patterns_.at(id).view = *pattern;
    return;
  }
  const Tensor& tensor = instance_.op.tensors[id];
  const auto* view = std::get_if<TensorView>(&argument.value);
  views_[id] = tensor.is_scalar_input() ? TensorView(&slots_[id].scalar, tensor.type, {}) : *view;
  if (!tensor.is_scalar_input()) return;
  slots_[id].place = view ? view->data : nullptr;
  if (!view)
    store_scalar(tensor.type, views_[id].data, std::get<std::complex<double>>(argument.value));
}

void Arguments::read_scalars() {
  for (TensorId id = 0; id < std::ssize(slots_); ++id) {
    const Tensor& tensor = instance_.op.tensors[id];
    if (place_of(id) == nullptr) continue;
    if (tensor.type == tensor.declared_type) {
      std::memcpy(views_[id].data, place_of(id), size_of(tensor.type));
    } else {
      store_scalar(tensor.type, views_[id].data, load_scalar(tensor.declared_type, place_of(id)));
    }
  }
}

void Arguments::infer_varying_extents() {
  // Patterns come last, so that their extents win and the error names a tensor that disagrees.
  const auto for_each_axis = [&](const auto& visit) {
    for (TensorId id = 0; id < std::ssize(slots_); ++id) {
      for (std::size_t axis = 0; axis < views_[id].shape.size(); ++axis) {
        visit(id, views_[id].shape, axis, slots_[id].shape[axis]);
      }
    }
    for (const auto& [id, slot] : patterns_) {
      const Shape shape{slot.view->rows, slot.view->columns, slot.view->entries()};
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        visit(id, shape, axis, slot.shape[axis]);
      }
    }
  };
  for_each_axis([&](TensorId id, const Shape& shape, std::size_t axis, const dsl::Extent& extent) {
    if (!instance_.varying.contains(extent.name())) return;
    if (shape[axis] > max_extents_.at(extent.name())) {
      reject("'{}' makes {} {}, but the plan is for at most {}", instance_.op.tensors[id].name,
             extent.name(), shape[axis], max_extents_.at(extent.name()));
    }
    instance_.extents.at(extent.name()) = shape[axis];
  });
  for_each_axis([&](TensorId id, const Shape& shape, std::size_t axis, const dsl::Extent& extent) {
    const std::int64_t wanted = extent.evaluate(instance_.extents);
    if (shape[axis] != wanted) {
      reject("'{}' has the shape {}, but its axis {} must be {} in this run",
             instance_.op.tensors[id].name, shape_text(shape), axis, wanted);
    }
  });
  // Workspaces were sized at the largest extents, but a range such as `64 - N` grows as N shrinks.
  for (const dsl::Index& index : instance_.op.indices) {
    if (index.range.evaluate(instance_.extents) > index.range.evaluate(max_extents_)) {
      reject("{} is larger in this run than the plan is for", index.range.text());
    }
  }
}

void Arguments::check_overlaps() const {
  const auto tensors = instance_.op.parameters();
  for (std::size_t output = 0; output < tensors.size(); ++output) {
    if (tensors[output].role == Tensor::Role::input) continue;
    if (overlaps_itself(views_[output])) {
      reject("the output '{}' has strides {} that make its elements overlap", tensors[output].name,
             shape_text(views_[output].strides));
    }
    for (std::size_t other = 0; other < output; ++other) {
      const void* const scalar = slots_[other].place;
      if (scalar ? may_overlap(views_[output], {scalar, tensors[other].declared_type, {}})
                 : tensors[other].has_values && !tensors[other].is_scalar_input() &&
                       may_overlap(views_[output], views_[other])) {
        reject("the output '{}' overlaps '{}'; to update a tensor in place, declare it 'inout'",
               tensors[output].name, tensors[other].name);
      }
    }
  }
}

}  // namespace spartile::runtime
