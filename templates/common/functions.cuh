// The functions of the spec language, under the same names, and complex arithmetic.
#pragma once

#include "common/scalar.cuh"

namespace spartile {

template <class R>
__device__ inline Complex<R> operator+(Complex<R> a, Complex<R> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class R>
__device__ inline Complex<R> operator-(Complex<R> a, Complex<R> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class R>
__device__ inline Complex<R> operator-(Complex<R> a) {
  return {-a.re, -a.im};
}
template <class R>
__device__ inline Complex<R> operator*(R a, Complex<R> b) {
  return {a * b.re, a * b.im};
}
template <class R>
__device__ inline Complex<R> operator*(Complex<R> a, R b) {
  return b * a;
}
template <class R>
__device__ inline Complex<R> operator*(Complex<R> a, Complex<R> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <class R>
__device__ inline Complex<R> operator/(Complex<R> a, R b) {
  return {a.re / b, a.im / b};
}

// Scaled first, so that squaring the divisor neither overflows nor underflows.
template <class R>
__device__ inline Complex<R> operator/(Complex<R> a, Complex<R> b) {
  const R scale = fmax(fabs(b.re), fabs(b.im));
  const Complex<R> unit{b.re / scale, -b.im / scale};
  return a * unit / (unit.re * unit.re + unit.im * unit.im) / scale;
}
template <class R>
__device__ inline Complex<R> operator/(R a, Complex<R> b) {
  return Complex<R>{a, 0} / b;
}
template <class R>
__device__ inline bool operator==(Complex<R> a, Complex<R> b) {
  return a.re == b.re && a.im == b.im;
}

namespace fn {

using ::acos, ::asin, ::atan2, ::ceil, ::cos, ::erf, ::erfc, ::exp, ::expm1, ::floor, ::log,
    ::log1p, ::pow, ::rsqrt, ::sin, ::sqrt, ::tanh;

template <class T>
__device__ inline T inf() {
  if constexpr (is_same<T, int>) {
    return 0x7fffffff;
  } else if constexpr (is_same<T, long long>) {
    return 0x7fffffffffffffff;
  } else {
    return __uint_as_float(0x7f800000);
  }
}

// Never fused with an add, so that an expression has the same value wherever it is computed.
__device__ inline float times(float a, float b) { return __fmul_rn(a, b); }
__device__ inline double times(double a, double b) { return __dmul_rn(a, b); }

// These stop at ±(2⁶³ - 1), so that every result can be negated.
__device__ inline long long saturating_plus(long long a, long long b) {
  const long long most = inf<long long>();
  return b > 0 ? ::min(a, most - b) + b : ::max(a, -most - b) + b;
}
__device__ inline long long saturating_times(long long a, long long b) {
  const unsigned long long left = llabs(a), right = llabs(b), most = inf<long long>();
  const long long size = __umul64hi(left, right) != 0 ? most : ::min(left * right, most);
  return (a ^ b) < 0 ? -size : size;
}

// Both round down, and give 0 for a divisor of 0.
template <class T>
__device__ inline T floor_divide(T a, T b) {
  if (b == 0) return 0;
  const T quotient = a / b;
  return quotient - (quotient * b != a && (a ^ b) < 0);
}

template <class T>
__device__ inline T remainder(T a, T b) {
  T rest;
  if constexpr (is_same<T, float> || is_same<T, double>) {
    rest = fmod(a, b);
  } else {
    // A subscript that wraps is seldom a whole period away, and division is slow.
    if (b > 0 && a >= -b && (a < b || a - b < b)) return a < 0 ? a + b : a < b ? a : a - b;
    rest = b == 0 || b == -1 ? 0 : a % b;
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class R>
__device__ inline R round(R x) {
  return rint(x);
}

template <class T>
__device__ inline T sign(T x) {
  return x > 0 ? T(1) : x < 0 ? T(-1) : x;
}

// Unlike fmin and fmax, these pass NaN on.
template <class T>
__device__ inline T min(T a, T b) {
  return a < b || a != a ? a : b;
}
template <class T>
__device__ inline T max(T a, T b) {
  return a > b || a != a ? a : b;
}

__device__ inline float min(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
__device__ inline float max(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

template <class T>
__device__ inline T relu(T x) {
  return fn::max(x, T(0));
}
template <class R>
__device__ inline R leaky_relu(R x, R slope) {
  return x < 0 ? x * slope : x;
}
template <class R>
__device__ inline R sigmoid(R x) {
  return 1 / (1 + exp(-x));
}

template <class R>
__device__ inline R silu(R x) {
  return x / (1 + exp(-x));
}

template <class R>
__device__ inline R gelu(R x) {
  return times(x, erfc(x * R(-0.70710678118654752)) / 2);
}

template <class R>
__device__ inline R elu(R x) {
  return x > 0 ? x : expm1(x);
}

template <class R>
__device__ inline R softplus(R x) {
  return fn::max(x, R(0)) + log1p(exp(-fabs(x)));
}

template <class T>
__device__ inline T abs(T x) {
  return ::abs(x);
}
template <class R>
__device__ inline R abs(Complex<R> z) {
  return hypot(z.re, z.im);
}

template <class R>
__device__ inline Complex<R> complex(R re, R im) {
  return {re, im};
}
template <class R>
__device__ inline R real(Complex<R> z) {
  return z.re;
}
template <class R>
__device__ inline R imag(Complex<R> z) {
  return z.im;
}
template <class T>
__device__ inline T conj(T x) {
  return x;
}
template <class R>
__device__ inline Complex<R> conj(Complex<R> z) {
  return {z.re, -z.im};
}
template <class R>
__device__ inline Complex<R> exp(Complex<R> z) {
  return exp(z.re) * complex(cos(z.im), sin(z.im));
}

template <class R>
__device__ inline Complex<R> log(Complex<R> z) {
  return {log(fn::abs(z)), atan2(z.im, z.re)};
}

// The larger part comes first, since the other would cancel.
template <class R>
__device__ inline Complex<R> sqrt(Complex<R> z) {
  const R larger = sqrt(fn::abs(z) / 2 + fabs(z.re) / 2);
  const R other = larger == 0 ? z.im : z.im / (2 * larger);
  return z.re >= 0 ? complex(larger, other) : complex(fabs(other), copysign(larger, z.im));
}

__device__ inline int freq(int bin, int length) {
  return bin < length - length / 2 ? bin : bin - length;
}
__device__ inline long long freq(long long bin, long long length) {
  return bin < length - length / 2 ? bin : saturating_plus(bin, -length);
}

// The hash that docs/language.md defines: MurmurHash3's finaliser, once per argument.
template <class R, class... Ints>
__device__ inline R random(Ints... arguments) {
  unsigned state = 0;
  const auto absorb = [&](unsigned argument) {
    state = (state ^ argument) + 0x9e3779b9u;
    state = (state ^ state >> 16) * 0x85ebca6bu;
    state = (state ^ state >> 13) * 0xc2b2ae35u;
    state ^= state >> 16;
  };
  (absorb(arguments), ...);
  return R(state >> 8) * R(0x1p-24);
}

}  // namespace fn
}  // namespace spartile
