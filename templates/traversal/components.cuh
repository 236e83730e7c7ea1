// Where the message is the sender's own value, vertices that reach each other end alike. This joins
// the ends of every edge that leads both ways, with a union-find as in Jaiganesh and Burtscher's
// ECL-CC, and gives each set its best value. If no edge leads one way only, nothing is left to
// relax.
//
// The launch is cooperative. A tree's links lead to lesser vertices, and change through atomics and
// relaxed accesses alone.
#pragma once

#include "common/search.cuh"
#include "scheduler/ordering.cuh"
#include "traversal/graph.cuh"

namespace spartile {

struct ComponentsPlan {
  int vertices;
  unsigned* links;
  void* keys;
  unsigned* barrier;
  unsigned* has_one_way_edge;
  unsigned long long* rounds_run;
  unsigned long long* edges_relaxed;
};

struct DisjointSets {
  unsigned* links;

  // It halves the path as it goes. Any ancestor will do as a link, so races lose only time.
  __device__ unsigned find(unsigned vertex) const {
    unsigned above = load_relaxed(links + vertex);
    while (above != vertex) {
      const unsigned higher = load_relaxed(links + above);
      if (higher != above) store_relaxed(links + vertex, higher);
      vertex = above, above = higher;
    }
    return vertex;
  }

  __device__ void join(unsigned first, unsigned second) const {
    while ((first = find(first)) != (second = find(second))) {
      const unsigned greater = max(first, second);
      if (atomicCAS(links + greater, greater, min(first, second)) == greater) return;
    }
  }
};

// The place of `other` in a line, or -1. It may miss one in a long line that is not sorted.
__device__ inline int place_in(const Lines& lines, int line, int other) {
  constexpr int longest_scan = 32;
  int place = lines.offsets[line];
  const int end = lines.offsets[line + 1];
  if (end - place > longest_scan) {
    place = search_by_thread(place, end, [&](int at) { return lines.indices[at] < other; });
  } else {
    while (place < end && lines.indices[place] != other) ++place;
  }
  return place < end && lines.indices[place] == other ? place : -1;
}

// `rows` are the stored pattern's. With two ways, one sends along them and the other against them.
template <class Config, class Op>
__device__ void join_entry(const Op& op, const Lines& rows, int row, int entry,
                           const ComponentsPlan& plan) {
  using Value = typename Config::Value;
  const auto passes = [&](auto way, int from, int to, int at) {
    return op.message(way, {.row = to, .column = from, .entry = at}, Value(0)).value == Value(0);
  };
  constexpr bool is_along = Config::first_way_sends_along_rows;
  const int column = rows.indices[entry];
  const int from = is_along ? row : column, to = is_along ? column : row;
  const bool goes = passes(Way<0>{}, from, to, entry);
  bool returns;
  if constexpr (Config::ways == 2) {
    returns = passes(Way<1>{}, to, from, entry);
  } else {
    const int mirror = goes ? place_in(rows, column, row) : -1;
    returns = mirror >= 0 && passes(Way<0>{}, to, from, mirror);
  }
  if (goes && returns) DisjointSets{plan.links}.join(row, column);
  if (goes != returns && load_relaxed(plan.has_one_way_edge) == 0)
    store_relaxed(plan.has_one_way_edge, 1);
}

template <class Config, class Op, int Rank>
__device__ void components(const Op& op, const Batch<Rank>& batch, const Lines& rows,
                           const ComponentsPlan& plan) {
  using Keys = Keys<typename Config::Value, Config::is_min>;
  using Key = typename Keys::Key;
  Key* const keys = static_cast<Key*>(plan.keys);
  const unsigned thread = blockIdx.x * Config::threads + threadIdx.x;
  const unsigned threads = gridDim.x * Config::threads;
  const unsigned nodes = plan.vertices * batch.size(), entries = rows.offsets[plan.vertices];
  const auto locate = [&](unsigned node) {
    Point at = batch.locate(node % batch.size());
    at.row = node / batch.size();
    return at;
  };
  const auto root_of = [&](unsigned node) {
    return DisjointSets{plan.links}.find(node / batch.size()) * batch.size() + node % batch.size();
  };

  for (unsigned vertex = thread; vertex < plan.vertices; vertex += threads)
    plan.links[vertex] = vertex;
  for (unsigned node = thread; node < nodes; node += threads)
    keys[node] = Keys::of(op.load(locate(node)));
  if (thread == 0) *plan.has_one_way_edge = 0, *plan.rounds_run = 1, *plan.edges_relaxed = entries;
  sync_grid(plan.barrier);

  // Threads take equal runs of the entries, whatever the rows' lengths.
  constexpr unsigned run = 4;
  for (unsigned first = thread * run; first < entries; first += threads * run) {
    int row = 0;
    for (unsigned entry = first; entry < min(first + run, entries); ++entry) {
      const auto ends_before = [&](int other) { return rows.offsets[other + 1] <= entry; };
      if (ends_before(row) && ends_before(++row))
        row = search_by_thread(row, plan.vertices - 1, ends_before);
      join_entry<Config>(op, rows, row, entry, plan);
    }
  }
  sync_grid(plan.barrier);

  // Most of a warp's nodes may be in one giant set, for which it takes a single atomic.
  for (unsigned first = thread - lane_id(); first < nodes; first += threads) {
    const unsigned node = min(first + lane_id(), nodes - 1), root = root_of(node);
    Key key = load_relaxed(keys + node);
    const bool is_with_first = root == shuffle<warp_size, int>(root, 0);
    const Key of_first = least_of_lanes(is_with_first ? key : ~Key(0));
    if (is_with_first) key = lane_id() == 0 ? of_first : ~Key(0);
    improve(keys + root, key, min(load_relaxed(keys + root), Keys::idle()));
  }
  sync_grid(plan.barrier);

  for (unsigned node = thread; node < nodes; node += threads) {
    const Key best = keys[root_of(node)];
    if (best < Keys::idle()) op.store(locate(node), Keys::value(best));
  }
}

}  // namespace spartile
