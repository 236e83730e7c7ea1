// Discrete Fourier transforms of a few points in one thread's registers. Every loop unrolls, so the
// roots of unity become immediates.
#pragma once

#include "common/functions.cuh"
#include "fft/format.cuh"

namespace spartile::fft {

// exp(-2πi k ÷ n). The angle is reduced exactly to at most π/4, where the series converge at once.
constexpr Complex<double> root(int k, int n) {
  const int quarters = (8 * k + n) / (2 * n);
  const double angle = 1.57079632679489661923 * (4 * k - quarters * n) / n;
  double cos = 1;
  double sin = 1;
  for (int term = 20; term > 0; term -= 2) {
    cos = 1 - cos * angle * angle / (term * (term - 1));
    sin = 1 - sin * angle * angle / (term * (term + 1));
  }
  Complex<double> value{cos, -sin * angle};
  for (int turn = 0; turn < quarters; ++turn) value = {value.im, -value.re};
  return value;
}

template <class Real, int N>
struct Roots {
  Real re[N];
  Real im[N];

  constexpr Roots() : re(), im() {
    for (int k = 0; k < N; ++k) {
      const Complex<double> value = root(k, N);
      re[k] = value.re;
      im[k] = value.im;
    }
  }
};

template <class Real>
__device__ inline Complex<Real> times_minus_i(Complex<Real> z) {
  return {z.im, -z.re};
}

template <class Real, int N>
__device__ __forceinline__ void transform(Complex<Real> (&v)[N]);

// Opposite points share their cosines and their sines, which leaves a quarter of the products.
template <class Real, int N>
__device__ __forceinline__ void transform_odd_prime(Complex<Real> (&v)[N]) {
  constexpr Roots<Real, N> roots;
  const Complex<Real> first = v[0];
  Complex<Real> sums[N / 2 + 1];
  Complex<Real> differences[N / 2 + 1];
#pragma unroll
  for (int n = 1; n <= N / 2; ++n) {
    sums[n] = v[n] + v[N - n];
    differences[n] = v[n] - v[N - n];
    v[0] = v[0] + sums[n];
  }
#pragma unroll
  for (int k = 1; k <= N / 2; ++k) {
    Complex<Real> even = first;
    Complex<Real> odd = roots.im[k] * differences[1];
#pragma unroll
    for (int n = 1; n <= N / 2; ++n) {
      const Real cos = roots.re[n * k % N];
      const Real sin = roots.im[n * k % N];
      even = {fma(cos, sums[n].re, even.re), fma(cos, sums[n].im, even.im)};
      if (n > 1) odd = {fma(sin, differences[n].re, odd.re), fma(sin, differences[n].im, odd.im)};
    }
    v[k] = even - times_minus_i(odd);
    v[N - k] = even + times_minus_i(odd);
  }
}

// Cooley and Tukey's step, or for coprime factors Good and Thomas's, which needs no twiddles.
template <int A, class Real, int N>
__device__ __forceinline__ void transform_composite(Complex<Real> (&v)[N]) {
  constexpr int B = N / A;
  constexpr bool coprime = B % least_prime_of(A) != 0;
  constexpr Roots<Real, N> roots;
  Complex<Real> rows[A][B];
#pragma unroll
  for (int b = 0; b < B; ++b) {
    Complex<Real> column[A];
#pragma unroll
    for (int a = 0; a < A; ++a) column[a] = v[(a * B + b * (coprime ? A : 1)) % N];
    transform(column);
#pragma unroll
    for (int a = 0; a < A; ++a) {
      const int k = coprime ? 0 : a * b;
      const Complex<Real> z = column[a];
      // On a diagonal, the one product that is left fuses with the next sum.
      rows[a][b] = k == 0           ? z
                   : 4 * k == N     ? times_minus_i(z)
                   : 8 * k == N     ? roots.re[k] * (z + times_minus_i(z))
                   : 8 * k == 3 * N ? roots.re[k] * (z - times_minus_i(z))
                                    : z * Complex<Real>{roots.re[k], roots.im[k]};
    }
  }
#pragma unroll
  for (int a = 0; a < A; ++a) transform(rows[a]);
#pragma unroll
  for (int k = 0; k < N; ++k) v[k] = rows[k % A][coprime ? k % B : k / A];
}

// Forward, and in natural order.
template <class Real, int N>
__device__ __forceinline__ void transform(Complex<Real> (&v)[N]) {
  if constexpr (N == 2) {
    const Complex<Real> difference = v[0] - v[1];
    v[0] = v[0] + v[1];
    v[1] = difference;
  } else if constexpr (N > 2) {
    if constexpr (first_factor_of(N) == N) {
      transform_odd_prime(v);
    } else {
      transform_composite<first_factor_of(N)>(v);
    }
  }
}

}  // namespace spartile::fft
