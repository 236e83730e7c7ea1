// Deals out the items of spans that stay with the warp that holds them.
#pragma once

#include "common/scan.cuh"
#include "scheduler/format.cuh"

namespace spartile {

// A lane gets this many items at a time, so that their loads are in flight together.
constexpr int hand_size = 4;

// `Context` is whatever came with an item's span.
template <class Context>
struct Hand {
  Context contexts[hand_size];
  int items[hand_size];  // -1 for none.
};

// These call `play(hand)` with the whole warp, as often as it takes.

// Each lane keeps its own span, which is no longer than a hand.
template <class Context, class Play>
__device__ inline void deal_to_thread(const Span& span, const Context& context, Play play) {
  Hand<Context> hand;
#pragma unroll
  for (int h = 0; h < hand_size; ++h) {
    hand.contexts[h] = context;
    hand.items[h] = h < span.length ? span.begin + h : -1;
  }
  play(hand);
}

// The lanes' spans are laid end to end, so that no lane idles whatever their lengths.
template <class Context, class Play>
__device__ inline void deal_to_warp(Span span, const Context& context, Play play) {
  constexpr int most_at_once = 1 << 24;  // The sum of 32 fits an int.
  while (any_lane(span.length > 0)) {
    const int length = min(span.length, most_at_once);
    const Scanned place = scan_warp(length);
    for (int dealt = 0; dealt < place.total; dealt += hand_size * warp_size) {
      Hand<Context> hand;
#pragma unroll
      for (int h = 0; h < hand_size; ++h) {
        const int nth = dealt + h * warp_size + lane_id();
        int holder = 0;
#pragma unroll
        for (int step = warp_size / 2; step > 0; step /= 2) {
          if (shuffle<warp_size>(place.before, holder + step) <= nth) holder += step;
        }
        const int offset = shuffle<warp_size>(span.begin - place.before, holder);
        hand.contexts[h] = shuffle<warp_size>(context, holder);
        hand.items[h] = nth < place.total ? offset + nth : -1;
      }
      play(hand);
    }
    span.begin += length;
    span.length -= length;
  }
}

// Every lane has the same span, as in a spawned block.
template <class Context, class Play>
__device__ inline void deal_to_block(const Span& span, const Context& context, Play play) {
  for (unsigned dealt = 0; dealt < span.length; dealt += hand_size * warp_size) {
    Hand<Context> hand;
#pragma unroll
    for (int h = 0; h < hand_size; ++h) {
      const unsigned nth = dealt + h * warp_size + lane_id();
      hand.contexts[h] = context;
      hand.items[h] = nth < span.length ? span.begin + nth : -1;
    }
    play(hand);
  }
}

}  // namespace spartile
