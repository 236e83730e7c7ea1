// What a stage does to the points of a butterfly, which are `v`, and start at `first`.
#pragma once

#include "fft/butterfly.cuh"
#include "fft/place.cuh"

namespace spartile::fft {

// Sixteen bytes of a table of factors. They are loaded with `evict_last`, to stay in L1 while the
// points stream past.
template <class Real>
struct Factors {
  static constexpr int count = 8 / sizeof(Real);
  Complex<Real> items[count];

  __device__ static Factors load(const void* table, unsigned base, unsigned step) {
    const auto address = __cvta_generic_to_global(table) + 16ull * base + 16ull * step;
    Factors factors;
    Complex<Real>* z = factors.items;
    if constexpr (count == 2) {
      asm("ld.global.nc.L1::evict_last.v4.f32 {%0, %1, %2, %3}, [%4];"
          : "=f"(z[0].re), "=f"(z[0].im), "=f"(z[1].re), "=f"(z[1].im)
          : "l"(address));
    } else {
      asm("ld.global.nc.L1::evict_last.v2.f64 {%0, %1}, [%2];"
          : "=d"(z[0].re), "=d"(z[0].im)
          : "l"(address));
    }
    return factors;
  }
};

template <bool Inverse>
struct Butterfly {
  template <class Points, class Real, int N>
  __device__ __forceinline__ static void apply(Complex<Real> (&v)[N], const Place&, const auto&) {
    transform(v);
    if constexpr (Inverse) {
#pragma unroll
      for (int k = 1; 2 * k < N; ++k) {
        const Complex<Real> opposite = v[N - k];
        v[N - k] = v[k];
        v[k] = opposite;
      }
    }
  }
};

// Multiplies points `Begin` to `End` by a column of a table: twiddles, a chirp or its spectrum.
// Neighbouring columns lie side by side, so that the lanes' loads coalesce.
template <bool Conjugate, unsigned Offset, int Begin, int End, class Order, unsigned Divisor,
          unsigned Columns>
struct Multiply {
  template <class Points, class Real, int N>
  __device__ __forceinline__ static void apply(Complex<Real> (&v)[N], const Place& first,
                                               const auto& block) {
    constexpr int count = Factors<Real>::count;
    const unsigned column = Order::coordinate(first, Points::axis) / Divisor % Columns;
#pragma unroll
    for (int j = Begin; j < End; j += count) {
      const auto factors =
          Factors<Real>::load(block.tables, column, Offset + (j - Begin) / count * Columns);
#pragma unroll
      for (int e = 0; e < count && j + e < End; ++e) {
        v[j + e] = v[j + e] * (Conjugate ? fn::conj(factors.items[e]) : factors.items[e]);
      }
    }
  }
};

// The post-processing of a real FFT of even length, which runs as a complex FFT of half that
// length. It separates the spectra of the even and the odd samples, and combines them into the real
// spectrum. The inverse leaves a factor of 2.
template <bool Inverse, unsigned Offset>
struct Untangle {
  template <class Points, class Real>
  __device__ __forceinline__ static void apply(Complex<Real> (&v)[2], const Place& first,
                                               const auto& block) {
    const unsigned k = Points::bin(first);
    if (k == 0 && Inverse) v[0].im = v[1].im = 0;
    if (k == 0 && !Inverse) v[1] = v[0];
    const Real scale = Inverse ? 1 : 0.5;
    const Complex<Real> twiddle =
        scale * times_minus_i(Factors<Real>::load(block.tables, k, Offset).items[0]);
    const Complex<Real> even = scale * (v[0] + fn::conj(v[1]));
    const Complex<Real> odd = (v[0] - fn::conj(v[1])) * (Inverse ? fn::conj(twiddle) : twiddle);
    v[0] = even + odd;
    v[1] = fn::conj(even - odd);
  }
};

// The other way to invert a real FFT: as the real part of a complex transform of half the spectrum.
// Each bin is doubled to stand for its conjugate too, unless it is its own conjugate.
template <unsigned Length, class Order>
struct Unfold {
  template <class Points, class Real, int N>
  __device__ __forceinline__ static void apply(Complex<Real> (&v)[N], const Place& first,
                                               const auto&) {
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const Element at = Points::element(first, j);
      const unsigned k =
          Order::coordinate(at.base, last_axis) + Order::coordinate(at.step, last_axis);
      const bool stands_alone = k == 0 || (Length % 2 == 0 && k == Length / 2);
      v[j] = stands_alone ? Complex<Real>{v[j].re, 0} : v[j] + v[j];
    }
  }
};

template <long long Divisor>
struct Normalise {
  template <class Points, class Real, int N>
  __device__ __forceinline__ static void apply(Complex<Real> (&v)[N], const Place&, const auto&) {
#pragma unroll
    for (Complex<Real>& point : v) point = Real(1.0 / Divisor) * point;
  }
};

// The statements between two transforms. Points beyond the spectrum's end become zeros.
template <class Spectrum>
struct Between {
  template <class Points, class Real, int N, class Block>
  __device__ __forceinline__ static void apply(Complex<Real> (&v)[N], const Place& first,
                                               const Block& block) {
    block.for_member([&](auto member) {
#pragma unroll
      for (int j = 0; j < N; ++j) {
        const Element element = Points::element(first, j);
        const auto at = block.template subscripts<Spectrum>(element);
        const bool exists = Spectrum::holds(element, Points::axis);
        if constexpr (Block::has_totals) {
          if (exists && !Points::is_repeat(first, j)) block.op.add_between(at, v + j, block.totals);
        }
        v[j] = exists ? block.op.between(member, at, v + j) : Complex<Real>{};
      }
    });
  }
};

}  // namespace spartile::fft
