// Warp collectives. All 32 lanes take part in each.
#pragma once

#include "common/scalar.cuh"

namespace spartile {

constexpr int warp_size = 32;

__device__ inline int lane_id() { return threadIdx.x % warp_size; }

// Also orders the lanes' memory accesses.
__device__ inline void sync_warp() { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

__device__ inline bool any_lane(bool condition) {
  int result;
  asm volatile(
      "{ .reg .pred p; setp.ne.s32 p, %1, 0;"
      "  vote.sync.any.pred p, p, 0xffffffff; selp.s32 %0, 1, 0, p; }"
      : "=r"(result)
      : "r"(int{condition}));
  return result != 0;
}

// A bit for each lane.
__device__ inline unsigned ballot(bool condition) {
  unsigned lanes;
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
               : "=r"(lanes)
               : "r"(int{condition}));
  return lanes;
}

// How many of these lanes come before this one.
__device__ inline int rank_among(unsigned lanes) { return __popc(lanes & ((1u << lane_id()) - 1)); }

// The lanes that hold the same number of `Bits` bits, as `match.any` would find them.
template <int Bits>
__device__ inline unsigned lanes_with(unsigned number) {
  unsigned same = ~0u;
#pragma unroll
  for (int bit = 0; bit < Bits; ++bit) {
    const bool is_set = (number >> bit & 1) != 0;
    const unsigned set = ballot(is_set);
    same &= is_set ? set : ~set;
  }
  return same;
}

__device__ inline int sum_of_lanes(int value) {
  asm volatile("redux.sync.add.s32 %0, %0, 0xffffffff;" : "+r"(value));
  return value;
}

// Whether any group of `Lanes` lanes meets a condition that its own lanes agree on.
template <int Lanes>
__device__ inline bool any_group(bool condition) {
  return Lanes == warp_size ? condition : any_lane(condition);
}

// The greatest of a number that the lanes of each group of `Lanes` agree on.
template <int Lanes>
__device__ inline int max_of_groups(int value) {
  if constexpr (Lanes < warp_size) {
    asm volatile("redux.sync.max.s32 %0, %0, 0xffffffff;" : "+r"(value));
  }
  return value;
}

// Shuffles a struct word by word. Structs hold mostly floats, so the words are typed as floats.
template <class T, class Exchange>
__device__ inline T exchange_words(const T& value, Exchange exchange) {
  struct Words {
    float items[(sizeof(T) + 3) / 4];
  } words{};
  T result = value;
  if constexpr (!__is_empty(T)) {
    memcpy(&words, &value, sizeof(T));
#pragma unroll
    for (float& word : words.items) exchange(word);
    // Copied, a double would go through local memory.
    if constexpr (sizeof(T) == sizeof(Words)) return __builtin_bit_cast(T, words);
    memcpy(&result, &words, sizeof(T));
  }
  return result;
}

// The value of lane `source` in this lane's group of `Lanes`.
template <int Lanes, class T>
__device__ inline T shuffle(T value, int source) {
#define SPARTILE_SHUFFLE(word, kind)                           \
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, %3, 0xffffffff;" \
               : "=" kind(word)                                \
               : kind(word), "r"(source), "n"((warp_size - Lanes) << 8 | 31))
  if constexpr (Lanes > 1 && is_same<T, int>) {
    SPARTILE_SHUFFLE(value, "r");
  } else if constexpr (Lanes > 1) {
    value = exchange_words(value, [&](float& word) { SPARTILE_SHUFFLE(word, "f"); });
  }
#undef SPARTILE_SHUFFLE
  return value;
}

template <class T>
__device__ inline T shuffle_xor(const T& value, int mask) {
  return exchange_words(value, [&](float& word) {
    asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;"
                 : "=f"(word)
                 : "f"(word), "r"(mask));
  });
}

// These give every lane the result for its group of `Lanes`, or for every `Step`th lane of it.
template <int Lanes, int Step = 1, class T>
__device__ inline T group_sum(T value) {
#pragma unroll
  for (int distance = Step; distance < Lanes; distance *= 2) value += shuffle_xor(value, distance);
  return value;
}

// Ignores NaN.
template <int Lanes, int Step = 1, class Real>
__device__ inline Real group_max(Real value) {
#pragma unroll
  for (int distance = Step; distance < Lanes; distance *= 2) {
    value = fmax(value, shuffle_xor(value, distance));
  }
  return value;
}

template <class T>
__device__ inline T least_of_lanes(T value) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2)
    value = min(value, shuffle_xor(value, distance));
  return value;
}

// Gives every lane the merged totals of its team.
template <class Totals>
__device__ inline Totals merge_lanes(Totals totals, int team = warp_size) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    if (distance < team) totals.merge(shuffle_xor(totals, distance));
  }
  return totals;
}

// The shuffle shows ptxas that the value is warp-uniform, so that it need not guard against
// divergence.
__device__ inline int warp_id() { return shuffle<warp_size, int>(threadIdx.x / warp_size, 0); }

}  // namespace spartile
