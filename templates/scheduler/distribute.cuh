// Load balancing within a warp: maps the items of spans, such as the edges of vertices, to lanes.
#pragma once

#include "common/scan.cuh"
#include "scheduler/format.cuh"

namespace spartile {

// A lane gets this many items at a time, so that their loads are in flight together.
constexpr int items_per_lane = 4;

// `Context` is whatever came with an item's span.
template <class Context>
struct WorkItems {
  Context contexts[items_per_lane];
  int items[items_per_lane];  // -1 for none.
};

// Which lanes share a span's items.
enum class Sharing {
  none,  // Each lane keeps its own span, which is no longer than `items_per_lane`.
  all,   // The lanes' spans are laid end to end, so that no lane idles whatever their lengths.
  one,   // All lanes have the same span, as they do in a spawned block (see spawn.cuh).
};

// Calls `process(work)` with the whole warp, as often as it takes. It is inlined only once,
// whatever `sharing` is, which keeps a kernel within the instruction cache.
template <class Context, class Process>
__device__ inline void distribute(Sharing sharing, Span span, const Context& context,
                                  Process process) {
  constexpr int most_at_once = 1 << 24;  // The sum of 32 fits an int.
  do {
    const int length = min(span.length, most_at_once);
    const PrefixSum place = sharing == Sharing::all ? scan_warp(length) : PrefixSum{};
    const int total = sharing == Sharing::all   ? place.total
                      : sharing == Sharing::one ? shuffle<warp_size>(length, 0)
                                                : 1;
#pragma unroll 1
    for (int done = 0; done < total; done += items_per_lane * warp_size) {
      WorkItems<Context> work;
      if (sharing == Sharing::all) {
#pragma unroll
        for (int h = 0; h < items_per_lane; ++h) {
          const int nth = done + h * warp_size + lane_id();
          int holder = 0;
#pragma unroll
          for (int step = warp_size / 2; step > 0; step /= 2) {
            if (shuffle<warp_size>(place.before, holder + step) <= nth) holder += step;
          }
          const int offset = shuffle<warp_size>(span.begin - place.before, holder);
          work.contexts[h] = shuffle<warp_size>(context, holder);
          work.items[h] = nth < total ? offset + nth : -1;
        }
      } else {
#pragma unroll
        for (int h = 0; h < items_per_lane; ++h) {
          const int nth = sharing == Sharing::one ? done + h * warp_size + lane_id() : h;
          work.contexts[h] = context;
          work.items[h] = nth < length ? span.begin + nth : -1;
        }
      }
      process(work);
    }
    span.begin += length;
    span.length -= length;
  } while (sharing != Sharing::none && any_lane(span.length > 0));
}

}  // namespace spartile
