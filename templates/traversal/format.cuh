// What the host must know of `relax`. It includes this file too.
#pragma once

namespace spartile {

// The counters are triple-buffered: a round reads one set, adds to the next, and clears the third.
constexpr int round_tallies = 3;
constexpr int round_tally_bytes = 64;
constexpr int progress_bytes = 128;

// Going alone and coming back take a grid barrier each, so a block leaves at half of what brings it
// back.
constexpr unsigned most_edges_alone(int threads, bool is_alone) {
  return (is_alone ? 4 : 2) * threads;
}

// A pull looks at every node, and at worst at every edge that is still unexplored.
template <class Real>
constexpr bool is_worth_pulling(Real frontier_edges, Real unexplored, Real nodes) {
  constexpr Real expected_saving = 4;
  constexpr Real nodes_for_an_edge = 8;
  return frontier_edges * expected_saving > unexplored &&
         frontier_edges * nodes_for_an_edge > nodes;
}

}  // namespace spartile
