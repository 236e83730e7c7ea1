// The caller's arrays, seen through DLPack.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "spartile/runtime.hpp"

namespace spartile::python {

namespace nb = nanobind;

/// The ordinal of what lies in the host's memory. Others are CUDA's.
constexpr int on_host = -1;

/// A view, and the reference that keeps its memory alive.
struct Array {
  enum class Access { read, write };

  /// Takes a DLPack capsule, or anything that makes one. `name` is for messages.
  Array(nb::handle source, nb::handle name, Access access = Access::read);

  nb::ndarray<nb::ro> owner;
  TensorView view;
  int ordinal;
};

/// The values of one call: arrays that lie on one device, and numbers.
class Arrays {
 public:
  using Value = std::variant<Array, std::complex<double>>;

  Arrays(const nb::list& values, const nb::tuple& names);

  const std::vector<Value>& values() const { return values_; }
  std::optional<int> ordinal() const { return ordinal_; }

  /// Equal for calls that one plan serves.
  nb::bytes key() const;

 private:
  std::vector<Value> values_;
  std::optional<int> ordinal_;
};

int ordinal_of(const nb::ndarray<nb::ro>& array);
bool is_column_major(const TensorView& view);
ScalarType type_named(std::string_view name);

/// Lends `view` through DLPack, and keeps `owner` for as long as it is in use.
nb::ndarray<nb::array_api> lend(const TensorView& view, int ordinal, nb::handle owner);

void define_arrays(nb::module_& module);

}  // namespace spartile::python
