#include "python/native/patterns.hpp"

#include "base/fail.hpp"

namespace spartile::python {
namespace {

bool is_packed_vector(const nb::ndarray<nb::ro>& array) {
  return array.ndim() == 1 && (array.size() < 2 || array.stride(0) == 1);
}

template <class Index>
std::span<const Index> span_of(const nb::ndarray<nb::ro>& array) {
  return {static_cast<const Index*>(array.data()), array.size()};
}

}  // namespace

CsrArrays::CsrArrays(std::int64_t rows, std::int64_t columns, nb::ndarray<nb::ro> offsets,
                     nb::ndarray<nb::ro> indices)
    : rows_(rows), columns_(columns), offsets_(std::move(offsets)), indices_(std::move(indices)) {
  const nb::dlpack::dtype type = offsets_.dtype();
  if (!is_packed_vector(offsets_) || !is_packed_vector(indices_) || type != indices_.dtype() ||
      (type != nb::dtype<std::int32_t>() && type != nb::dtype<std::int64_t>())) {
    reject("a pattern's offsets and indices are packed vectors, both of int32 or both of int64");
  }
  if (ordinal_of(indices_) != ordinal()) {
    reject("a pattern's offsets and indices are on different devices");
  }
}

template <class Action>
auto CsrArrays::with_spans(const Action& action) const {
  return offsets_.itemsize() == sizeof(std::int32_t)
             ? action(span_of<std::int32_t>(offsets_), span_of<std::int32_t>(indices_))
             : action(span_of<std::int64_t>(offsets_), span_of<std::int64_t>(indices_));
}

Pattern CsrArrays::planned(const Runtime& runtime, Stream stream) {
  const std::scoped_lock lock(mutex_);
  if (planned_) return *planned_;
  return planned_.emplace(with_spans([&](auto offsets, auto indices) {
    return ordinal() == on_host ? Pattern(rows_, columns_, offsets, indices)
                                : runtime.device_pattern(rows_, columns_, offsets, indices, stream);
  }));
}

PatternView CsrArrays::view(Staging& staging) const {
  const auto staged = [&]<class Index>(std::span<const Index> array) {
    const void* data = staging.input(array.data(), array.size_bytes(), ordinal());
    return std::span(static_cast<const Index*>(data), array.size());
  };
  return with_spans([&](auto offsets, auto indices) {
    return PatternView(rows_, columns_, staged(offsets), staged(indices));
  });
}

void define_patterns(nb::module_& module) {
  nb::class_<CsrArrays>(module, "CsrArrays")
      .def(nb::init<std::int64_t, std::int64_t, nb::ndarray<nb::ro>, nb::ndarray<nb::ro>>())
      .def_prop_ro("ordinal", &CsrArrays::ordinal);
}

}  // namespace spartile::python
