// The storage types, and their conversions to and from the types that arithmetic uses.
#pragma once

namespace spartile {

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <bool First, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using Type = B;
};
template <bool First, class A, class B>
using Choose = typename Choice<First, A, B>::Type;

struct Half {
  unsigned short bits;
};

struct BFloat {
  unsigned short bits;
};

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};

template <class T>
__device__ inline T widen(T value) {
  return value;
}

__device__ inline float widen(Half value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}

__device__ inline float widen(BFloat value) { return __uint_as_float(unsigned{value.bits} << 16); }

// Rounds to nearest even, and integers saturate. A double reaches the 16-bit types by way of float.
template <class To, class From>
__device__ inline To convert(From value) {
  if constexpr (is_same<To, Half>) {
    Half narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(float(value)));
    return narrow;
  } else if constexpr (is_same<To, BFloat>) {
    BFloat narrow;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(float(value)));
    return narrow;
  } else if constexpr (is_same<To, int> && is_same<From, long long>) {
    return max(-0x80000000ll, min(value, 0x7fffffffll));
  } else if constexpr (is_same<To, long long> && (is_same<From, float> || is_same<From, double>)) {
    // NaN gives the least, which is out of any range.
    return value > -0x1p63f ? (long long)value : -0x7fffffffffffffffll;
  } else if constexpr (requires { To::re; }) {
    return {decltype(To::re)(value), 0};
  } else {
    return To(value);
  }
}

template <class To, class Real>
__device__ inline To convert(Complex<Real> value) {
  if constexpr (is_same<To, bool>) {
    return value.re != 0 || value.im != 0;
  } else {
    return {decltype(To::re)(value.re), decltype(To::re)(value.im)};
  }
}

// Two 16-bit values in one register, the first in the low half.
template <class To>
__device__ inline unsigned convert_pair(float first, float second) {
  unsigned pair;
  if constexpr (is_same<To, Half>) {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  }
  return pair;
}

template <class T>
__device__ inline float widen_from_pair(unsigned pair, int which) {
  if constexpr (is_same<T, BFloat>) {
    return __uint_as_float(which == 0 ? pair << 16 : pair & 0xffff0000u);
  } else {
    Half first, second;
    asm("mov.b32 {%0, %1}, %2;" : "=h"(first.bits), "=h"(second.bits) : "r"(pair));
    return widen(which == 0 ? first : second);
  }
}

__device__ inline void widen_pair(unsigned halves, float& first, float& second) {
  Half low, high;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low.bits), "=h"(high.bits) : "r"(halves));
  first = widen(low);
  second = widen(high);
}

// A scalar input, which is passed by value or else lies in memory.
template <class Stored, class T>
struct ScalarInput {
  T value;
  alignas(16) const Stored* place;

  __device__ operator T() const { return place ? convert<T>(widen(*place)) : value; }
};

}  // namespace spartile
