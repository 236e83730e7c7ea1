// Brings an operand to shared memory, whether it lies in a tensor or is computed on the way.
#pragma once

#include "common/async_copy.cuh"

namespace spartile {

// `for_each(fill)` calls `fill(piece, source, row)` for `Count` pieces. Each gets `source()`, or
// zeros if `row` is negative. A computed source must be safe to call even then.
template <class Piece, int Count, bool IsComputed, class ForEach>
__device__ inline void fill_pieces(ForEach for_each) {
  if constexpr (IsComputed) {
    // All the loads come before the first store, so that they are in flight together.
    Piece values[Count];
    int loaded = 0, stored = 0;
    for_each([&](Piece&, auto source, int) { values[loaded++] = source(); });
    for_each([&](Piece& piece, auto, int row) {
      piece = row < 0 ? Piece{} : values[stored];
      ++stored;
    });
  } else {
    for_each([](Piece& piece, auto source, int row) { copy_async_or_zeros(piece, source(), row); });
  }
}

}  // namespace spartile
