#pragma once

#include <complex>

#include "spartile/scalar.hpp"

namespace spartile {

inline bool is_finite(std::complex<double> value) {
  return std::isfinite(value.real()) && std::isfinite(value.imag());
}

/// The relative error that rounding may leave in an output of this type.
constexpr double tolerance_of(ScalarType type) {
  switch (type) {
    case ScalarType::f16:
      return 7e-4;
    case ScalarType::bf16:
      return 5e-3;
    case ScalarType::f32:
    case ScalarType::c64:
      return 1e-5;
    case ScalarType::i32:
    case ScalarType::i64:
    case ScalarType::boolean:
      return 0;
    default:
      return 1e-13;
  }
}

/// The same under `precision = tf32`.
constexpr double tf32_tolerance = 2e-3;

}  // namespace spartile
