// The graph that `relax` walks. A *node* is a vertex at one batch index.
//
// The generated `Op` has, with the receiver at `at.row` and the sender at `at.column`:
//   Value load(at)            a node's starting value
//   Value message(at, sent)   what an edge makes of its sender's value
//   store(at, value)
#pragma once

#include "common/point.cuh"
#include "common/reducers.cuh"
#include "common/tensor.cuh"
#include "scheduler/format.cuh"
#include "traversal/keys.cuh"

namespace spartile {

// A message's whole numbers stop at the ends of their range. Wrapped, the worst would look best.
__device__ inline int saturated(long long value) {
  return max(-0x80000000ll, min(value, 0x7fffffffll));
}

template <class Config, class Op, int Rank>
struct Graph {
  using Keys = Keys<typename Config::Value, Config::is_min>;
  using Key = typename Keys::Key;

  const Op& op;
  const Batch<Rank>& batch;
  const Lines& edges;  // By sender.

  __device__ Point locate(unsigned node) const {
    Point at = batch.locate(node % batch.size());
    at.row = node / batch.size();
    return at;
  }

  struct Ends {
    int begin;
    int end;
  };

  __device__ Ends ends_of(unsigned node) const {
    const unsigned vertex = node / batch.size();
    return {edges.offsets[vertex], edges.offsets[vertex + 1]};
  }

  // Asks for blocks if the edges are more than a warp should take on among other nodes'.
  __device__ static Span span_of(unsigned node, Ends ends) {
    const int length = max(ends.end - ends.begin, 0);
    const int blocks = length > Config::warp_edges ? (length - 1) / Config::block_edges + 1 : 0;
    return {int(node), ends.begin, length, blocks};
  }

  struct Message {
    unsigned receiver;
    Key key;
  };

  __device__ Message send(unsigned node, Key key, int edge) const {
    Point at = locate(node);
    at.column = at.row;
    at.row = edges.indices[edge];
    at.entry = Config::is_permuted ? edges.originals[edge] : edge;
    return {at.row * batch.size() + node % batch.size(),
            Keys::of(op.message(at, Keys::value(key)))};
  }
};

}  // namespace spartile
