#include "python/native/staging.hpp"

namespace spartile::python {

bool works_on_host(const Runtime& runtime) {
  const Device device = runtime.device().device;
  return device == Device::cpu || device == Device::reference;
}

TensorView Staging::input(const Array& array) { return stage(array, true, false); }

TensorView Staging::output(const Array& array, bool is_read) { return stage(array, is_read, true); }

const void* Staging::input(const void* data, std::size_t bytes, int ordinal) {
  return needs_copy(ordinal) ? stage(const_cast<void*>(data), bytes, true, false) : data;
}

void Staging::finish() const {
  if (copies_.empty()) return;
  runtime_.synchronize();
  for (const auto& [buffer, destination] : copies_) {
    if (destination != nullptr) buffer.download(destination);
  }
}

bool Staging::needs_copy(int ordinal) const {
  return ordinal == on_host && !works_on_host(runtime_);
}

void* Staging::stage(void* data, std::size_t bytes, bool is_read, bool is_written) {
  const Buffer buffer = runtime_.allocate(bytes);
  if (is_read) buffer.upload(data);
  copies_.push_back({buffer, is_written ? data : nullptr});
  return buffer.data();
}

// The copy keeps the strides, and so spans the bytes from the lowest element to the highest.
TensorView Staging::stage(const Array& array, bool is_read, bool is_written) {
  TensorView view = array.view;
  if (!needs_copy(array.ordinal) || view.shape.element_count() == 0) return view;
  const auto size = static_cast<std::int64_t>(size_of(view.type));
  std::int64_t below = 0;
  std::int64_t above = size;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const std::int64_t reach = (view.shape[axis] - 1) * view.strides[axis] * size;
    (reach < 0 ? below : above) += std::abs(reach);
  }
  void* lowest = static_cast<std::byte*>(view.data) - below;
  view.data = static_cast<std::byte*>(stage(lowest, below + above, is_read, is_written)) + below;
  return view;
}

}  // namespace spartile::python
