#include "python/native/arrays.hpp"

#include "base/fail.hpp"

namespace spartile::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr nb::dlpack::dtype dlpack_type(Code code, std::uint8_t bits) {
  return {static_cast<std::uint8_t>(code), bits, 1};
}

// In the order of ScalarType.
constexpr std::array dlpack_types{
    dlpack_type(Code::Float, 16),    dlpack_type(Code::Bfloat, 16), dlpack_type(Code::Float, 32),
    dlpack_type(Code::Float, 64),    dlpack_type(Code::Int, 32),    dlpack_type(Code::Complex, 64),
    dlpack_type(Code::Complex, 128), dlpack_type(Code::Int, 64),    dlpack_type(Code::Bool, 8)};

template <class... Constraints>
nb::ndarray<nb::ro> borrow_array(nb::handle source, std::string_view name,
                                 std::string_view wanted) {
  nb::ndarray<Constraints...> array;
  if (!nb::try_cast(source, array, /*convert=*/false) || !array.is_valid()) {
    reject("'{}' is not {} that DLPack can describe", name, wanted);
  }
  return nb::ndarray<nb::ro>(array);
}

TensorView view_of(const nb::ndarray<nb::ro>& array, std::string_view name) {
  const auto* type = std::ranges::find(dlpack_types, array.dtype());
  if (type == dlpack_types.end()) {
    reject(
        "'{}' must be of float16, bfloat16, float32, float64, int32, int64, bool, complex64 or "
        "complex128",
        name);
  }
  return {array.data(), static_cast<ScalarType>(type - dlpack_types.begin()),
          Shape(std::span(array.shape_ptr(), array.ndim())),
          Shape(std::span(array.stride_ptr(), array.ndim()))};
}

}  // namespace

Array::Array(nb::handle source, std::string_view name, Access access)
    : owner(access == Access::read ? borrow_array<nb::ro>(source, name, "an array")
                                   : borrow_array<>(source, name, "a writable array")),
      view(view_of(owner, name)),
      ordinal(ordinal_of(owner)) {}

int ordinal_of(const nb::ndarray<nb::ro>& array) {
  if (array.data() == nullptr && array.size() > 0) reject("an array has elements, but no memory");
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return on_host;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return array.device_id();
    default:
      reject("an array is on a device of DLPack's type {}, and not on the host or a CUDA GPU",
             array.device_type());
  }
}

ScalarType type_named(std::string_view name) {
  const std::optional<ScalarType> type = scalar_type_named(name);
  if (!type)
    reject("'{}' is no type; choose from f16, bf16, f32, f64, i32, i64, bool, c64 and c128", name);
  return *type;
}

nb::dlpack::dtype dlpack_type_of(ScalarType type) {
  return dlpack_types.at(static_cast<std::size_t>(type));
}

nb::ndarray<nb::array_api> to_dlpack(const TensorView& view, int ordinal, nb::handle owner) {
  const std::vector<std::size_t> shape(view.shape.begin(), view.shape.end());
  return {view.data,
          shape.size(),
          shape.data(),
          owner,
          view.strides.begin(),
          dlpack_type_of(view.type),
          ordinal == on_host ? nb::device::cpu::value : nb::device::cuda::value,
          std::max(ordinal, 0)};
}

void define_arrays(nb::module_& module) {
  module.def("locate", [](const nb::ndarray<nb::ro>& array) {
    return nb::make_tuple(ordinal_of(array), reinterpret_cast<std::uintptr_t>(array.data()),
                          array.nbytes());
  });
}

}  // namespace spartile::python
