// Accesses to data that is used once. Its lines are the first to leave the caches.
#pragma once

#include "common/scalar.cuh"

namespace spartile {

// The widest words that the alignment of `T` allows.
template <class T>
struct Words {
  using Word = Choose<alignof(T) >= 16, uint4,
                      Choose<alignof(T) == 8, uint2,
                             Choose<alignof(T) == 4, unsigned,
                                    Choose<alignof(T) == 2, unsigned short, unsigned char>>>>;
  static constexpr int count = sizeof(T) / sizeof(Word);

  Word items[count];
};

template <class T>
__device__ inline T load_once(const T& from) {
  Words<T> words;
#pragma unroll
  for (int w = 0; w < words.count; ++w) {
    words.items[w] = __ldcs(reinterpret_cast<const Words<T>&>(from).items + w);
  }
  return __builtin_bit_cast(T, words);
}

template <class T>
__device__ inline void store_once(T& to, const T& value) {
  const auto words = __builtin_bit_cast(Words<T>, value);
#pragma unroll
  for (int w = 0; w < words.count; ++w)
    __stcs(reinterpret_cast<Words<T>&>(to).items + w, words.items[w]);
}

__device__ inline void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

}  // namespace spartile
