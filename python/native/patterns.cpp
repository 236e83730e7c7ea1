#include "python/native/patterns.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include "base/fail.hpp"
#include "python/native/module.hpp"

namespace spartile::python {
namespace {

bool is_packed_vector(const nb::ndarray<nb::ro>& array) {
  return array.ndim() == 1 && (array.size() < 2 || array.stride(0) == 1);
}

PatternView checked_view(std::int64_t rows, std::int64_t columns,
                         const nb::ndarray<nb::ro>& offsets, const nb::ndarray<nb::ro>& indices) {
  const nb::dlpack::dtype type = offsets.dtype();
  if (!is_packed_vector(offsets) || !is_packed_vector(indices) || type != indices.dtype() ||
      (type != nb::dtype<std::int32_t>() && type != nb::dtype<std::int64_t>())) {
    reject("a pattern's offsets and indices are packed vectors, both of int32 or both of int64");
  }
  if (ordinal_of(indices) != ordinal_of(offsets)) {
    reject("a pattern's offsets and indices are on different devices");
  }
  const auto view = [&]<class Index>(Index) {
    return PatternView(rows, columns, {static_cast<const Index*>(offsets.data()), offsets.size()},
                       std::span(static_cast<const Index*>(indices.data()), indices.size()));
  };
  return offsets.itemsize() == sizeof(std::int32_t) ? view(std::int32_t{}) : view(std::int64_t{});
}

using Indices = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using HostCsr = std::tuple<Indices, Indices, std::int64_t>;  // Offsets, indices and columns.

Pattern pattern_of(const HostCsr& csr) {
  const auto& [offsets, indices, columns] = csr;
  return {static_cast<std::int64_t>(offsets.size()) - 1, columns,
          std::span(offsets.data(), offsets.size()), std::span(indices.data(), indices.size())};
}

nb::tuple pattern_product(const HostCsr& left, const HostCsr& right) {
  const Pattern result = [&] {
    const GilRelease released;
    return product(pattern_of(left), pattern_of(right));
  }();
  const auto copy = [](std::span<const std::int32_t> list) {
    // NOLINTNEXTLINE(*-const-cast): only the copy can be written.
    return nb::ndarray<nb::numpy, std::int32_t>(const_cast<std::int32_t*>(list.data()),
                                                {list.size()})
        .cast(nb::rv_policy::copy);
  };
  return nb::make_tuple(copy(result.offsets()), copy(result.column_indices()));
}

Reuse reuse_of(std::optional<bool> reuse) {
  if (!reuse) return Reuse::automatic;
  return *reuse ? Reuse::always : Reuse::never;
}

}  // namespace

CsrArrays::CsrArrays(std::int64_t rows, std::int64_t columns, nb::ndarray<nb::ro> offsets,
                     nb::ndarray<nb::ro> indices, std::optional<bool> reuse)
    : owners{std::move(offsets), std::move(indices)},
      view(checked_view(rows, columns, owners[0], owners[1])),
      ordinal(ordinal_of(owners[0])),
      cached(view, reuse_of(reuse), ordinal == on_host) {}

PatternView CsrArrays::staged(Staging& staging) const {
  PatternView copy = view;
  for (std::span<const std::byte>* array : {&copy.offsets, &copy.column_indices}) {
    const void* data = staging.input(array->data(), array->size(), ordinal);
    *array = {static_cast<const std::byte*>(data), array->size()};
  }
  return copy;
}

void define_patterns(nb::module_& module) {
  module.def("pattern_product", pattern_product);
  nb::class_<CsrArrays>(module, "CsrArrays")
      .def(nb::init<std::int64_t, std::int64_t, nb::ndarray<nb::ro>, nb::ndarray<nb::ro>,
                    std::optional<bool>>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_prop_ro("plan_count", [](const CsrArrays& self) { return self.cached.size(); });
}

}  // namespace spartile::python
