#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <optional>
#include <string_view>

#include "spartile/error.hpp"

namespace spartile {

/// A `boolean` is one byte, which is 0 or 1. Specs call it `bool`.
enum class ScalarType { f16, bf16, f32, f64, i32, c64, c128, i64, boolean };

SPARTILE_API std::string_view name_of(ScalarType type);
SPARTILE_API std::optional<ScalarType> scalar_type_named(std::string_view name);
SPARTILE_API std::size_t size_of(ScalarType type);

constexpr bool is_complex(ScalarType type) {
  return type == ScalarType::c64 || type == ScalarType::c128;
}

/// Booleans count too.
constexpr bool is_integer(ScalarType type) {
  return type == ScalarType::i32 || type >= ScalarType::i64;
}

/// Reads one element from host memory. Only an `i64` past 2⁵³ is rounded.
SPARTILE_API std::complex<double> load_scalar(ScalarType type, const void* address);

/// Writes one element to host memory. Floating-point types round to nearest even, integers truncate
/// and saturate, and real types drop the imaginary part.
SPARTILE_API void store_scalar(ScalarType type, void* address, std::complex<double> value);

/// `value` as `type` would hold it.
inline std::complex<double> rounded(ScalarType type, std::complex<double> value) {
  std::array<std::byte, sizeof value> bytes{};
  store_scalar(type, bytes.data(), value);
  return load_scalar(type, bytes.data());
}

}  // namespace spartile
