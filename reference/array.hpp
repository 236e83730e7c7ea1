#pragma once

#include <vector>

#include "reference/functions.hpp"
#include "reference/wide.hpp"
#include "spartile/tensor.hpp"

namespace spartile::reference {

/// A tensor in f64, packed and row-major. Complex numbers and 64-bit integers have two parts.
class Array {
 public:
  Array(const Shape& shape, bool has_two_parts)
      : shape_(shape),
        strides_(shape.row_major_strides()),
        real_(shape.element_count()),
        imaginary_(has_two_parts ? real_.size() : 0) {}

  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  std::int64_t size() const { return std::ssize(real_); }

  Value get(std::int64_t at) const { return {real_[at], imaginary_.empty() ? 0 : imaginary_[at]}; }
  void set(std::int64_t at, Value value) {
    real_[at] = value.real();
    if (!imaginary_.empty()) imaginary_[at] = value.imag();
  }

  void load(const TensorView& view) {
    for_each_element(view, [&](std::int64_t at, void* address) {
      set(at, view.type == ScalarType::i64 ? from_int64(*static_cast<std::int64_t*>(address))
                                           : load_scalar(view.type, address));
    });
  }
  void store(const TensorView& view) const {
    for_each_element(view, [&](std::int64_t at, void* address) {
      if (view.type != ScalarType::i64) return store_scalar(view.type, address, get(at));
      *static_cast<std::int64_t*>(address) = to_int64(get(at));
    });
  }

  void round_to(ScalarType type) {
    for (std::int64_t at = 0; at < std::ssize(real_); ++at) set(at, rounded(type, get(at)));
  }

 private:
  template <class Visit>
  void for_each_element(const TensorView& view, const Visit& visit) const {
    const auto size = static_cast<std::int64_t>(size_of(view.type));
    std::array<std::int64_t, Shape::max_rank> position{};
    std::int64_t offset = 0;
    for (std::int64_t at = 0; at < std::ssize(real_); ++at) {
      visit(at, static_cast<char*>(view.data) + offset * size);
      for (std::size_t axis = shape_.size(); axis-- > 0;) {
        offset += view.strides[axis];
        if (++position[axis] < shape_[axis]) break;
        offset -= position[axis] * view.strides[axis];
        position[axis] = 0;
      }
    }
  }

  Shape shape_;
  Shape strides_;
  std::vector<double> real_;
  std::vector<double> imaginary_;
};

}  // namespace spartile::reference
