#include "dsl/instance.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace spartile::dsl {

bool Instance::varies(const Extent& extent) const {
  std::vector<std::string> names;
  extent.collect_names(names);
  return std::ranges::any_of(names,
                             [&](const std::string& name) { return varying.contains(name); });
}

Extent Instance::entry_count(TensorId pattern) const {
  if (op.tensors[pattern].keys != no_id) return op.tensors[pattern].shape[0];
  if (single_use.contains(pattern)) return Extent(op.tensors[pattern].name + "'s entries");
  return Extent(patterns.at(pattern)->entry_count());
}

Window Instance::window(int number) const {
  const WindowShape& shape = op.windows[number];
  const auto values = [&](const WindowShape::Axes& axes) {
    Axes numbers{};
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (varies(axes[axis])) reject("{} cannot vary, since it shapes a window", axes[axis].text());
      numbers[axis] = static_cast<std::int32_t>(axes[axis].evaluate(extents));
    }
    return numbers;
  };
  Window window{values(shape.size), values(shape.stride), values(shape.padding),
                values(shape.dilation), shape.is_transposed};
  check_window(window);
  for (int axis = 0; axis < 3 && shape.inputs == shape.outputs; ++axis) {
    if (window.size[axis] % 2 == 0) {
      reject("a window within '{}' is centred, so its size is odd and not {}; see 'strided'",
             op.tensors[shape.inputs].name, window.size[axis]);
    }
    window.padding[axis] = window.size[axis] / 2 * window.dilation[axis];
  }
  return window;
}

std::vector<Extent> Instance::stored_shape(TensorId id) const {
  const Tensor& tensor = op.tensors[id];
  std::vector<Extent> shape = tensor.shape;
  if (tensor.on_pattern()) {
    shape.erase(shape.begin());
    shape.front() = entry_count(tensor.pattern);
  }
  return shape;
}

std::vector<std::int64_t> Instance::planned_shape(TensorId id) const {
  std::vector<std::int64_t> shape;
  for (const Extent& extent : stored_shape(id)) shape.push_back(extent.evaluate(extents));
  return shape;
}

std::int64_t Instance::element_count(TensorId id) const {
  const std::vector<std::int64_t> shape = planned_shape(id);
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count) || count > INT64_MAX / 16) {
      reject("'{}' would be {}, which no memory can hold", op.tensors[id].words(),
             shape_text(shape));
    }
  }
  return count;
}

std::vector<std::int64_t> Instance::lengths_of(const Transform& transform) const {
  std::vector<std::int64_t> lengths;
  for (const Extent& extent : std::span(transform.shape).last(transform.axes)) {
    if (varies(extent)) reject("{} cannot vary, since it is a transform's length", extent.text());
    lengths.push_back(extent.evaluate(extents));
    if (lengths.back() == 0) reject("{} is 0, and a transform needs a point", extent.text());
  }
  return lengths;
}

std::string divergence_message(const std::string& tensor) {
  return fmt::format(
      "'{}' did not converge: its values keep improving round a cycle of negative length, or "
      "one that rounding makes so, or past what their type holds",
      tensor);
}

}  // namespace spartile::dsl
