// Early detection of negative cycles, round which values improve for ever. Counting rounds, as
// Bellman-Ford does, would take as many as there are vertices, each over the whole graph.
#pragma once

#include "traversal/graph.cuh"

namespace spartile {

// The edge that last improved a node. If two do so in one round, either may be stored.
struct Parent {
  static constexpr unsigned long long none = ~0ull;

  unsigned node;
  int edge;

  __device__ void store(unsigned long long* place) const {
    store_relaxed(place, (unsigned long long)edge << 32 | node);
  }
};

// Follows parents back from a node with Brent's cycle detection, while no key changes. Parents may
// be stale, so every edge is evaluated again: the cycle is negative if none of its edges would make
// its receiver worse, and one would make it better.
template <class Graph>
__device__ bool reaches_negative_cycle(const Graph& graph, const typename Graph::Key* keys,
                                       const unsigned long long* parents, unsigned node,
                                       unsigned most_steps) {
  unsigned mark = node;
  bool gains = false;  // Some edge since the mark improves its receiver.
  for (unsigned step = 1; step < most_steps && parents[node] != Parent::none; ++step) {
    const Parent parent{unsigned(parents[node]), int(parents[node] >> 32)};
    const auto offered = graph.send(parent.node, keys[parent.node], parent.edge).key;
    if (offered > keys[node]) return false;
    gains |= offered < keys[node];
    node = parent.node;
    if (node == mark) return gains;
    if ((step & (step - 1)) == 0) mark = node, gains = false;
  }
  return false;
}

}  // namespace spartile
