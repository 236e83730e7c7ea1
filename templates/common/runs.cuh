// Tensor-core products that need no `ldmatrix`. The order of a product's depth (k) does not matter,
// so where the mma expects scattered pairs, a lane supplies a *run* of neighbouring elements: 16
// bytes of the right operand, from one vector load.
#pragma once

#include "common/mma.cuh"
#include "common/tensor.cuh"
#include "common/warp.cuh"

namespace spartile {

// If `Left` has 16 bits, `Right` must be the same type. Floats are split into a high and a low TF32
// part, and `Exact` multiplies the low parts too (3xTF32). For `Promotes`, see `accumulate`: float
// sums always do. With `LeftIsShort`, its floats were widened from 16 bits, and have no low part.
template <class Left, class Right, bool Exact, bool Promotes = false, bool LeftIsShort = false>
struct RunProduct {
  static constexpr int run = 16 / sizeof(Right);
  static constexpr bool is_16_bit = sizeof(Left) == 2;
  static constexpr int mmas = is_16_bit ? 2 : run / 2;  // For one run.

  using Run = Vector<Right, run>;
  using Packed = Vector<Left, 16 / sizeof(Left)>;
  using Fragment = Choose<is_16_bit, LeftFragment<Left>, SplitFragment<LeftFragment<Tf32>, Exact>>;

  // One mma's left operand, from `element(half, e)`: element e of the run in row g + 8 × half.
  template <class Element>
  __device__ static Packed pack(int mma, Element element) {
    constexpr int per_word = 4 / sizeof(Left);
    return Packed::from([&](int p) {
      const int word = p / per_word;
      return element(word % 2, (2 * mma + word / 2) * per_word + p % per_word);
    });
  }

  __device__ static Fragment unpack(Packed packed) {
    Fragment fragment;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      if constexpr (is_16_bit) {
        fragment.words[word] = packed.pairs[word];
      } else if constexpr (LeftIsShort) {
        fragment.high.words[word] = __float_as_uint(packed[word]);
      } else {
        fragment.round(word, packed[word]);
      }
    }
    return fragment;
  }

  __device__ static void add(Accumulator& total, const Fragment (&left)[mmas], const Run& run) {
    accumulate<Promotes || !is_16_bit>(total,
                                       [&](Accumulator& terms) { multiply(terms, left, run); });
  }

 private:
  // The small terms come first, so that less of them is cut off.
  __device__ static void multiply(Accumulator& terms, const Fragment (&left)[mmas],
                                  const Run& run) {
    if constexpr (is_16_bit) {
#pragma unroll
      for (int m = 0; m < mmas; ++m) mma(terms, left[m], {run.pairs[2 * m], run.pairs[2 * m + 1]});
    } else {
      SplitFragment<RightFragment<Tf32>, Exact> right[mmas];
#pragma unroll
      for (int m = 0; m < mmas; ++m) {
        if constexpr (sizeof(Right) == 4) {
          right[m].round(0, run[2 * m]);
          right[m].round(1, run[2 * m + 1]);
          if constexpr (Exact) mma(terms, left[m].high, right[m].low);
        } else {  // 16-bit values are exact in TF32.
          right[m].high = {__float_as_uint(run[2 * m]), __float_as_uint(run[2 * m + 1])};
        }
        if constexpr (Exact && !LeftIsShort) mma(terms, left[m].low, right[m].high);
      }
#pragma unroll
      for (int m = 0; m < mmas; ++m) mma(terms, left[m].high, right[m].high);
    }
  }
};

}  // namespace spartile
