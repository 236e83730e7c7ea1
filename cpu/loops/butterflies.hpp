// The stages of a Fourier transform. Vectors lie along a stage's stride, which holds all the lines
// that are transformed together, so no lane ever meets another.
#pragma once

#include "cpu/loops/loops.hpp"
#include "cpu/loops/vectors.hpp"

namespace spartile::cpu::SPARTILE_VECTORS {

// Of numbers or of vectors.
template <class V>
struct Complex {
  V re, im;

  SPARTILE_INLINE Complex operator+(const Complex& other) const {
    return {re + other.re, im + other.im};
  }
  SPARTILE_INLINE Complex operator-(const Complex& other) const {
    return {re - other.re, im - other.im};
  }
  template <class T>
  SPARTILE_INLINE Complex times(T factor) const {
    return {re * factor, im * factor};
  }
  template <class T>
  SPARTILE_INLINE Complex times(const Complex<T>& factor) const {
    return {re * factor.re - im * factor.im, re * factor.im + im * factor.re};
  }
  SPARTILE_INLINE Complex times_i() const { return {-im, re}; }
};

// Calls `put(k, result)` for each output of the transform of the points `get(j)`. `Radix` is 0 for
// an odd one that is known only now.
template <int Radix, class T, class Get, class Put>
SPARTILE_INLINE void butterfly(int radix, const Complex<T>* roots, const Get& get, const Put& put) {
  using Point = decltype(get(0));
  const Point first = get(0);
  if constexpr (Radix == 2) {
    put(0, first + get(1));
    put(1, first - get(1));
  } else if constexpr (Radix == 4) {
    const Point even[] = {first + get(2), first - get(2)};
    const Point odd[] = {get(1) + get(3), (get(1) - get(3)).times_i()};
    put(0, even[0] + odd[0]);
    put(1, even[1] - odd[1]);
    put(2, even[0] - odd[0]);
    put(3, even[1] + odd[1]);
  } else {
    // Points j and radix − j share their cosines and sines, as do the outputs.
    constexpr int most_pairs = (Radix > 0 ? Radix : largest_radix) / 2;
    const int size = Radix > 0 ? Radix : radix;
    Point sums[most_pairs], differences[most_pairs];
    Point total = first;
    for (int j = 1; 2 * j < size; ++j) {
      sums[j - 1] = get(j) + get(size - j);
      differences[j - 1] = get(j) - get(size - j);
      total = total + sums[j - 1];
    }
    put(0, total);
    for (int k = 1; 2 * k < size; ++k) {
      Point cosines = first, sines{};
      for (int j = 1, power = k; 2 * j < size; ++j, power += power + k < size ? k : k - size) {
        cosines = cosines + sums[j - 1].times(roots[power].re);
        sines = sines + differences[j - 1].times(roots[power].im);
      }
      put(k, cosines + sines.times_i());
      put(size - k, cosines - sines.times_i());
    }
  }
}

template <class T, int Radix>
[[gnu::noinline]] void stage_of(const Butterflies stage) {
  const auto* const roots = static_cast<const Complex<T>*>(stage.roots);
  const int64_t apart = stage.stride * stage.groups;
  for (int64_t p = 0; p < stage.groups; ++p) {
    const Complex<T>* const twiddles =
        static_cast<const Complex<T>*>(stage.twiddles) + p * (stage.radix - 1);
    const T* __restrict const from = static_cast<const T*>(stage.from) + p * stage.stride;
    T* __restrict const to = static_cast<T*>(stage.to) + p * stage.radix * stage.stride;
    const auto transform = [&](int64_t q, const auto& read, const auto& write)
        __attribute__((always_inline)) {
      using Point = Complex<decltype(read(from))>;
      butterfly<Radix>(
          stage.radix, roots,
          [&](int j) __attribute__((always_inline)) {
            return Point{read(from + q + j * apart), read(from + q + j * apart + stage.imaginary)};
          },
          [&](int k, Point point) __attribute__((always_inline)) {
            if (k > 0) point = point.times(twiddles[k - 1]);
            write(to + q + k * stage.stride, point.re);
            write(to + q + k * stage.stride + stage.imaginary, point.im);
          });
    };
    int64_t q = 0;
    for (; q + lanes<T> <= stage.stride; q += lanes<T>) {
      transform(
          q, [](const T* at) { return load<T>(at); },
          [](T* at, Vector<T> value) { store<T>(at, value); });
    }
    constexpr int few = 16 / sizeof(T);
    using Few = Vector<T, few>;
    for (; few < lanes<T> && q + few <= stage.stride; q += few) {
      transform(
          q,
          [](const T* at) {
            Few value;
            __builtin_memcpy(&value, at, sizeof value);
            return value;
          },
          [](T* at, Few value) { __builtin_memcpy(at, &value, sizeof value); });
    }
    for (; q < stage.stride; ++q) {
      transform(
          q, [](const T* at) { return *at; }, [](T* at, T value) { *at = value; });
    }
  }
}

template <class T>
void stage(const Butterflies& stage) {
  if (stage.radix == 2) return stage_of<T, 2>(stage);
  if (stage.radix == 3) return stage_of<T, 3>(stage);
  if (stage.radix == 4) return stage_of<T, 4>(stage);
  if (stage.radix == 5) return stage_of<T, 5>(stage);
  stage_of<T, 0>(stage);
}

}  // namespace spartile::cpu::SPARTILE_VECTORS
