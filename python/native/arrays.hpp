// The caller's arrays, seen through DLPack.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string_view>

#include "spartile/runtime.hpp"

namespace spartile::python {

namespace nb = nanobind;

/// The ordinal of what lies in the host's memory. Others are CUDA's.
constexpr int on_host = -1;

/// A view, and the reference that keeps its memory alive.
struct Array {
  enum class Access { read, write };

  /// Takes a DLPack capsule, or anything that makes one. `name` is for messages.
  Array(nb::handle source, std::string_view name, Access access = Access::read);

  nb::ndarray<nb::ro> owner;
  TensorView view;
  int ordinal;
};

int ordinal_of(const nb::ndarray<nb::ro>& array);
ScalarType type_named(std::string_view name);
nb::dlpack::dtype dlpack_type_of(ScalarType type);

/// Exports `view`, and keeps `owner` alive for as long as the result is in use.
nb::ndarray<nb::array_api> to_dlpack(const TensorView& view, int ordinal, nb::handle owner);

void define_arrays(nb::module_& module);

}  // namespace spartile::python
