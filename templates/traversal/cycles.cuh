// Proves early that values keep improving round a cycle. Counting rounds alone would take as many
// as there are vertices, with all of the graph at work in each.
#pragma once

#include "traversal/graph.cuh"

namespace spartile {

// The edge that improved a node. Two that do so in one round may leave either here.
struct Parent {
  static constexpr unsigned long long none = ~0ull;

  unsigned node;
  int edge;

  __device__ void store(unsigned long long* place) const {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(place)),
                 "l"((unsigned long long)edge << 32 | node)
                 : "memory");
  }
};

// Follows parents back from a node, by Brent's method, while no key changes. Parents are only
// hints, so every edge is tried again: if none on a cycle would make its receiver worse, and one
// would make it better, then a lap gains.
template <class Graph>
__device__ bool is_fed_by_gaining_cycle(const Graph& graph, const typename Graph::Key* keys,
                                        const unsigned long long* parents, unsigned node,
                                        unsigned most_steps) {
  unsigned mark = node;
  bool gains = false;  // Since the mark.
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
