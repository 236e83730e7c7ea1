// The graph that `relax` walks. A *node* is a vertex at one batch index.
//
// The generated `Op` has, with the receiver at `at.row` and the sender at `at.column`:
//   Value load(at)                 a node's starting value
//   Offer message(way, at, sent)   what an edge makes of its sender's value
//   Value step(sent)               the same for any edge that is not masked, if
//   `Config::has_levels` store(at, value)
#pragma once

#include "common/functions.cuh"
#include "common/point.cuh"
#include "common/reducers.cuh"
#include "common/tensor.cuh"
#include "scheduler/format.cuh"
#include "traversal/keys.cuh"

namespace spartile {

// An atomic `min`, unless `key` does not beat `before`, which was read there earlier. Returns what
// was there. Behind branches, each of a lane's atomics would wait for the one before.
template <class Key>
__device__ inline Key improve(Key* place, Key key, Key before = ~Key(0)) {
  const bool wanted = key < before;
#define SPARTILE_ATOMIC_MIN(type, kind)                                                     \
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %3, 0; @p atom.relaxed.gpu.global.min." type \
               " %0, [%1], %2; }"                                                           \
               : "+" kind(before)                                                           \
               : "l"(__cvta_generic_to_global(place)), kind(key), "r"(int{wanted})          \
               : "memory")
  if constexpr (sizeof(Key) == 4) {
    SPARTILE_ATOMIC_MIN("u32", "r");
  } else {
    SPARTILE_ATOMIC_MIN("u64", "l");
  }
#undef SPARTILE_ATOMIC_MIN
  return before;
}

// Tags one of the statement's reductions. There are two if edges are followed in both directions.
template <int Number>
struct Way {};

template <class Value>
struct Offer {
  Value value;
  bool is_nonmonotonic;  // Not monotonic here: a better sender might have offered worse.
};

// Each vertex's edges. With two ways, those of the first come first, and then those of the second.
template <int Ways>
struct EdgeLists {
  Lines ways[Ways];

  struct Ends {
    int begin;
    int end;
  };

  __device__ Ends ends_of(unsigned vertex) const {
    Ends ends{};
#pragma unroll
    for (const Lines& way : ways) {
      ends = {ends.begin + way.offsets[vertex], ends.end + way.offsets[vertex + 1]};
    }
    return ends;
  }

  // Returns `visit(way, other end, entry)`.
  template <class Visit>
  __device__ auto follow(unsigned vertex, int edge, Visit visit) const {
    const auto by = [&]<int Number>(Way<Number> way, int place) {
      const Lines& lines = ways[Number];
      return visit(way, lines.indices[place], lines.originals ? lines.originals[place] : place);
    };
    if constexpr (Ways == 2) {
      const int first_end = ways[0].offsets[vertex + 1];
      edge -= ways[1].offsets[vertex];
      if (edge >= first_end) return by(Way<1>{}, edge + ways[1].offsets[vertex] - first_end);
    }
    return by(Way<0>{}, edge);
  }
};

template <class Settings, class Op, int Rank>
struct Graph {
  using Config = Settings;
  using Keys = Keys<typename Config::Value, Config::is_min>;
  using Key = typename Keys::Key;
  using Edges = EdgeLists<Config::ways>;

  const Op& op;
  const Batch<Rank>& batch;
  const Edges& by_sender;
  const Edges& by_receiver;  // Only if `Config::may_pull`.
  unsigned* reversal_error_flag;

  __device__ unsigned vertex_of(unsigned node) const { return node / batch.size(); }

  // `feature` has the batch indices as one number.
  __device__ Point locate(unsigned node) const {
    Point at = batch.locate(node % batch.size());
    at.row = at.column = vertex_of(node);
    at.feature = node % batch.size();
    return at;
  }
  __device__ unsigned node_at(int vertex, const Point& at) const {
    return vertex * batch.size() + at.feature;
  }

  // Some of a node's edges. It asks for spawned blocks if they are too many for a warp that has
  // other nodes.
  __device__ static Span span_of(unsigned node, typename Edges::Ends ends) {
    const int length = max(ends.end - ends.begin, 0);
    const int blocks = length > Config::warp_edges ? (length - 1) / Config::block_edges + 1 : 0;
    return {int(node), ends.begin, length, blocks};
  }

  struct Message {
    unsigned receiver;
    Key key;
  };

  // These two give the worst key if `edge` is negative.

  __device__ Message send(unsigned node, Key key, int edge) const {
    return cross(by_sender, &Point::row, node, key, edge);
  }

  // What one of a node's incoming edges would offer if its sender had this key. In the result, the
  // sender takes the receiver's place.
  __device__ Message ask(unsigned node, Key key, int edge) const {
    return cross(by_receiver, &Point::column, node, key, edge);
  }

 private:
  // With one way, the first edge stands in for a missing one. Behind branches, each of a lane's
  // edges would wait for the one before.
  __device__ Message cross(const Edges& edges, int Point::*far_end, unsigned node, Key key,
                           int edge) const {
    if (Config::ways == 2 && edge < 0) return {0, ~Key(0)};
    Point at = locate(node);
    return edges.follow(at.row, max(edge, 0), [&](auto way, int other, int entry) {
      at.*far_end = other, at.entry = entry;
      const auto [value, is_nonmonotonic] = op.message(way, at, Keys::value(key));
      if (is_nonmonotonic && edge >= 0) atomicOr(reversal_error_flag, 1);
      return Message{node_at(other, at), edge >= 0 ? Keys::of(value) : ~Key(0)};
    });
  }
};

}  // namespace spartile
