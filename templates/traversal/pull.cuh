// A level whose frontier is wide, turned round as by Beamer, Asanović and Patterson: each node that
// could improve looks for a sender in the frontier, and stops at the first, since all offer the
// same.
#pragma once

#include "traversal/round.cuh"

namespace spartile {

template <class Graph>
struct Pull {
  using Key = typename Graph::Key;

  const Round<Graph>& round;
  const Key offered;

  // A node that finds none among its first edges, and has many more, is *deferred* to the
  // frontier's own queue, for which a pull has no other use. A second call, with the counts of
  // those, takes them.
  __device__ void search(Counts deferred) const {
    const Graph& graph = round.graph;
    SpawnedBlocks spawned(queue(), deferred, round.worker);
    unsigned first = deferred.low > 0 ? round.nodes : round.worker.number * warp_size;
    typename Graph::Edges::Ends left{};
    unsigned node = 0;
#pragma unroll 1
    for (int take = 0;; take *= growth) {
      Span span;
      if (!spawned.is_empty()) {
        const SpawnedBlocks::Block block = spawned.take();
        span = part_of(block.span, block.nth);
        if (!any_lane(is_open(span.owner))) continue;
      } else {
        if (left.begin < left.end && !is_open(node)) left = {};
        for (; !any_lane(left.begin < left.end); first += round.worker.count * warp_size) {
          if (first >= round.nodes) return;
          node = first + lane_id(), take = first_take;
          if (node < round.nodes && is_open(node))
            left = graph.by_receiver.ends_of(graph.vertex_of(node));
        }
        span = graph.span_of(min(node, round.nodes - 1), left);
        if (take < Graph::Config::warp_edges) {
          span.length = min(span.length, take);
        } else if (queue().spawn(&round.next().deferred, span)) {
          span.length = left.end = 0;
        }
        left.begin += span.length;
      }
      const Sharing sharing = deferred.low > 0         ? Sharing::one
                              : take <= items_per_lane ? Sharing::none
                                                       : Sharing::all;
      distribute(sharing, span, unsigned(span.owner),
                 [&](const WorkItems<unsigned>& work) { ask(work); });
      sync_warp();
    }
  }

 private:
  // Most nodes find a sender at once, so each looks at few edges first, and then at ever more.
  static constexpr int first_take = 2;
  static constexpr int growth = 4;

  __device__ SpawnQueue queue() const { return round.queue(round.now.round); }
  __device__ bool is_open(unsigned node) const {
    return load_relaxed(round.keys() + node) > offered;
  }

  __device__ void ask(const WorkItems<unsigned>& work) const {
    typename Graph::Message senders[items_per_lane];
    Key keys[items_per_lane];
#pragma unroll
    for (int h = 0; h < items_per_lane; ++h) {
      senders[h] = round.graph.ask(work.contexts[h], round.now.level, work.items[h]);
      round.edges_seen += work.items[h] >= 0;
    }
#pragma unroll
    for (int h = 0; h < items_per_lane; ++h)
      keys[h] = load_relaxed(round.keys() + senders[h].receiver);
#pragma unroll
    for (int h = 0; h < items_per_lane; ++h) {
      const bool finds = keys[h] == round.now.level && senders[h].key == offered;
      keys[h] = improve(round.keys() + work.contexts[h], offered, finds ? ~Key(0) : 0);
    }
    typename Round<Graph>::Update updates[items_per_lane];
    bool improves_any = false;
#pragma unroll
    for (int h = 0; h < items_per_lane; ++h) {
      updates[h] = {work.contexts[h], keys[h] > offered};
      improves_any |= updates[h].sends;
    }
    if (any_lane(improves_any)) round.enqueue(updates, false);
  }
};

}  // namespace spartile
