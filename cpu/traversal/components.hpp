// Connected components, by a union-find.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "cpu/memory/run_context.hpp"

namespace spartile::cpu {

/// For each vertex, the least of its component.
inline std::vector<std::int32_t> roots_of(const Adjacency& edges) {
  std::vector<std::int32_t> links(edges.list_count);
  std::iota(links.begin(), links.end(), 0);
  // Rem's algorithm: both ends climb, and the greater is spliced under the lesser as it goes.
  for (std::int32_t vertex = 0; vertex < edges.list_count; ++vertex) {
    for (std::int32_t edge = edges.offsets[vertex]; edge < edges.offsets[vertex + 1]; ++edge) {
      for (std::int32_t high = vertex, low = edges.indices[edge]; links[high] != links[low];) {
        if (links[high] < links[low]) std::swap(high, low);
        high = std::exchange(links[high], links[low]);
      }
    }
  }
  for (std::int32_t& link : links) link = links[link];
  return links;
}

/// Gives each vertex the best key of its component, unless that sends nothing.
template <class Keys>
void share_best(std::span<const std::int32_t> roots, std::span<typename Keys::Key> keys) {
  for (std::size_t vertex = 0; vertex < keys.size(); ++vertex) {
    if (keys[vertex] < std::min(keys[roots[vertex]], Keys::idle()))
      keys[roots[vertex]] = keys[vertex];
  }
  for (std::size_t vertex = 0; vertex < keys.size(); ++vertex) {
    if (keys[roots[vertex]] < Keys::idle()) keys[vertex] = keys[roots[vertex]];
  }
}

}  // namespace spartile::cpu
