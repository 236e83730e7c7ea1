// The language's functions, element by element, in loops that the compiler vectorises.
#pragma once

#include "cpu/loops/loops.hpp"
#include "cpu/loops/vectors.hpp"

namespace spartile::cpu::SPARTILE_VECTORS {

// 2^n × exp(r), where |r| ≤ ln 2 ÷ 2 and seven terms of the series leave under 1e-8.
SPARTILE_INLINE float exponential(float x) {
  constexpr float rounder = 0x1.8p23F;
  x = maximum(minimum(x, 89.0F), -105.0F);
  const float shifted = x * 1.44269504F + rounder;
  const float n = shifted - rounder;
  const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
  const float tail =
      1 / 2.F + r * (1 / 6.F + r * (1 / 24.F + r * (1 / 120.F + r * (1 / 720.F + r / 5040))));
  // In two steps, so that subnormal results and overflow come out right.
  const int32_t power = bit_cast<int32_t>(shifted) - bit_cast<int32_t>(rounder);
  const auto two_to = [](int32_t exponent) { return bit_cast<float>((exponent + 127) << 23); };
  return (1 + (r + r * r * tail)) * two_to(power >> 1) * two_to(power - (power >> 1));
}
SPARTILE_INLINE double exponential(double x) { return __builtin_exp(x); }

// Near 0 the quotient would cancel, and the series takes over.
SPARTILE_INLINE float hyperbolic_tangent(float x) {
  const float s = x * x;
  const float tail =
      -1 / 3.F + s * (2 / 15.F + s * (-17 / 315.F + s * (62 / 2835.F + s * (-1382 / 155925.F))));
  const float size = __builtin_fabsf(x);
  const float far = 1 - 2 / (exponential(2 * size) + 1);
  return __builtin_copysignf(size < 0.35F ? size + size * s * tail : far, x);
}
SPARTILE_INLINE double hyperbolic_tangent(double x) { return __builtin_tanh(x); }

// The C library's function for `T`.
#define SPARTILE_LIBM(name, ...) \
  static_cast<T>(sizeof(T) == 4 ? __builtin_##name##f(__VA_ARGS__) : __builtin_##name(__VA_ARGS__))

template <class T, class Result = T, class Function>
Loops::Map unary(Function /*function*/) {
  return [](int size, void* out, const void* a, const void*, const void*) {
#pragma GCC ivdep
    for (int at = 0; at < size; ++at) {
      static_cast<Result*>(out)[at] = Function{}(static_cast<const T*>(a)[at]);
    }
  };
}

template <class T, class Result = T, class Function>
Loops::Map binary(Function /*function*/) {
  return [](int size, void* out, const void* a, const void* b, const void*) {
#pragma GCC ivdep
    for (int at = 0; at < size; ++at) {
      static_cast<Result*>(out)[at] =
          Function{}(static_cast<const T*>(a)[at], static_cast<const T*>(b)[at]);
    }
  };
}

template <class T>
void choose(int size, void* __restrict out, const void* condition, const void* a, const void* b) {
  for (int at = 0; at < size; ++at) {
    const T first = static_cast<const T*>(a)[at];
    const T second = static_cast<const T*>(b)[at];
    static_cast<T*>(out)[at] = static_cast<const int32_t*>(condition)[at] != 0 ? first : second;
  }
}

// These round down, and give 0 for a divisor of 0. `Exact` holds any quotient.
template <class T, class Exact>
Loops::Map division_map(dsl::Function function) {
  static constexpr auto quotient = [](Exact a, Exact b) {
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
  };
  if (function == dsl::Function::floor_divide)
    return binary<T>([](T a, T b) { return static_cast<T>(quotient(a, b)); });
  return binary<T>([](T a, T b) {
    return a >= 0 && a < b ? a : b == 0 ? 0 : static_cast<T>(a - b * quotient(a, b));
  });
}

inline Loops::Map integer_map(dsl::Function function) {
  using enum dsl::Function;
  using T = int32_t;
  switch (function) {
    case floor_divide:
    case remainder:
      return division_map<T, int64_t>(function);
    case both:
      return binary<T>([](T a, T b) { return a & b; });
    case either:
      return binary<T>([](T a, T b) { return a | b; });
    case invert:
      return unary<T>([](T a) { return a ^ 1; });
    case abs:
      return unary<T>([](T a) { return a < 0 ? -a : a; });
    case freq:
      return binary<T>([](T bin, T size) { return bin < size - size / 2 ? bin : bin - size; });
    case random:
      return binary<uint32_t>([](uint32_t state, uint32_t argument) {
        state = (state ^ argument) + 0x9e3779b9U;
        state = (state ^ state >> 16) * 0x85ebca6bU;
        state = (state ^ state >> 13) * 0xc2b2ae35U;
        return state ^ state >> 16;
      });
    default:
      return nullptr;
  }
}

inline Loops::Map int64_map(dsl::Function function) {
  using enum dsl::Function;
  using T = int64_t;
  switch (function) {
    case floor_divide:
    case remainder:
      return division_map<T, Int128>(function);
    case add:
      return binary<T>([](T a, T b) { return saturated(Int128{a} + b); });
    case subtract:
      return binary<T>([](T a, T b) { return saturated(Int128{a} - b); });
    case multiply:
      return binary<T>([](T a, T b) { return saturated(Int128{a} * b); });
    case abs:
      return unary<T>([](T a) { return a < 0 ? -a : a; });
    case freq:
      return binary<T>([](T bin, T size) {
        return bin < size - size / 2 ? bin : saturated(Int128{bin} - size);
      });
    case random:
      return unary<T, uint32_t>([](T a) { return static_cast<uint32_t>(a); });
    default:
      return nullptr;
  }
}

template <class From, class To>
Loops::Map conversion() {
  return unary<From, To>([](From a) -> To {
    // NaN gives the least, which is out of any range.
    if constexpr (!std::is_integral_v<From>)
      return a >= 0x1p63F ? INT64_MAX : a > -0x1p63F ? static_cast<To>(a) : -INT64_MAX;
    if constexpr (std::is_same_v<To, int32_t>)
      a = a < INT32_MIN ? INT32_MIN : least<From>(a, INT32_MAX);
    return static_cast<To>(a);
  });
}

template <class T>
Loops::Map real_map(dsl::Function function) {
  using Function = dsl::Function;
  switch (function) {
    case Function::divide:
      return binary<T>([](T a, T b) { return a / b; });
    case Function::abs:
      return unary<T>([](T a) { return SPARTILE_LIBM(fabs, a); });
    case Function::leaky_relu:
      return binary<T>([](T x, T slope) { return x < 0 ? x * slope : x; });
    case Function::sqrt:
      return unary<T>([](T a) { return SPARTILE_LIBM(sqrt, a); });
    case Function::exp:
      return unary<T>([](T a) { return exponential(a); });
    case Function::log:
      return unary<T>([](T a) { return SPARTILE_LIBM(log, a); });
    case Function::tanh:
      return unary<T>([](T a) { return hyperbolic_tangent(a); });
    case Function::sigmoid:
      return unary<T>([](T a) { return 1 / (1 + exponential(-a)); });
    case Function::pow:
      return binary<T>([](T a, T b) { return SPARTILE_LIBM(pow, a, b); });
    case Function::sin:
      return unary<T>([](T a) { return SPARTILE_LIBM(sin, a); });
    case Function::cos:
      return unary<T>([](T a) { return SPARTILE_LIBM(cos, a); });
    case Function::remainder:
      return binary<T>([](T a, T b) {
        const T rest = SPARTILE_LIBM(fmod, a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      });
    case Function::atan2:
      return binary<T>([](T a, T b) { return SPARTILE_LIBM(atan2, a, b); });
    case Function::floor:
      return unary<T>([](T a) { return SPARTILE_LIBM(floor, a); });
    case Function::ceil:
      return unary<T>([](T a) { return SPARTILE_LIBM(ceil, a); });
    case Function::erf:
      return unary<T>([](T a) { return SPARTILE_LIBM(erf, a); });
    case Function::erfc:
      return unary<T>([](T a) { return SPARTILE_LIBM(erfc, a); });
    case Function::log1p:
      return unary<T>([](T a) { return SPARTILE_LIBM(log1p, a); });
    case Function::expm1:
      return unary<T>([](T a) { return SPARTILE_LIBM(expm1, a); });
    case Function::asin:
      return unary<T>([](T a) { return SPARTILE_LIBM(asin, a); });
    case Function::acos:
      return unary<T>([](T a) { return SPARTILE_LIBM(acos, a); });
    case Function::round:
      return unary<T>([](T a) { return SPARTILE_LIBM(rint, a); });
    case Function::rsqrt:
      return unary<T>([](T a) { return 1 / SPARTILE_LIBM(sqrt, a); });
    case Function::silu:
      return unary<T>([](T a) { return a / (1 + exponential(-a)); });
    case Function::gelu:
      return unary<T>([](T a) { return a * SPARTILE_LIBM(erfc, a * T(-0.70710678118654752)) / 2; });
    case Function::elu:
      return unary<T>([](T a) { return a > 0 ? a : SPARTILE_LIBM(expm1, a); });
    case Function::softplus:
      return unary<T>(
          [](T a) { return maximum(a, T(0)) + SPARTILE_LIBM(log1p, exponential(a < 0 ? a : -a)); });
    case Function::random:
      return unary<uint32_t, T>(
          [](uint32_t state) { return static_cast<int32_t>(state >> 8) * T(0x1p-24); });
    default:
      return nullptr;
  }
}

template <class T>
Loops::Map map_of(dsl::Function function) {
  using enum dsl::Function;
  if (const Loops::Map own = std::is_same_v<T, int64_t> ? int64_map(function) : nullptr) return own;
  switch (function) {
    case add:
      return binary<T>([](T a, T b) { return a + b; });
    case subtract:
      return binary<T>([](T a, T b) { return a - b; });
    case multiply:
      return binary<T>([](T a, T b) { return a * b; });
    case negate:
      return unary<T>([](T a) { return -a; });
    case less:
      return binary<T, int32_t>([](T a, T b) { return a < b; });
    case less_equal:
      return binary<T, int32_t>([](T a, T b) { return a <= b; });
    case greater:
      return binary<T, int32_t>([](T a, T b) { return a > b; });
    case greater_equal:
      return binary<T, int32_t>([](T a, T b) { return a >= b; });
    case equal:
      return binary<T, int32_t>([](T a, T b) { return a == b; });
    case not_equal:
      return binary<T, int32_t>([](T a, T b) { return a != b; });
    case where:
      return choose<T>;
    case min:
      return binary<T>([](T a, T b) { return minimum(a, b); });
    case max:
      return binary<T>([](T a, T b) { return maximum(a, b); });
    case sign:
      return unary<T>([](T a) { return a > 0 ? T(1) : a < 0 ? T(-1) : a; });
    case relu:
      return unary<T>([](T a) { return maximum(a, T(0)); });
    default:
      if constexpr (std::is_integral_v<T>) {
        return integer_map(function);
      } else {
        return real_map<T>(function);
      }
  }
}

template <class T>
Loops::Map hypot_of() {
  return binary<T>([](T a, T b) { return SPARTILE_LIBM(hypot, a, b); });
}

}  // namespace spartile::cpu::SPARTILE_VECTORS
