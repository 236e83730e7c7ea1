// The parents of a `relax`, by a second traversal. An edge is *tight* if it offers just its
// receiver's final value, and a *root* has kept its starting value. Each node takes the fewest
// tight edges from a root, and of those the least sender. So the links form a tree, even with edges
// of length 0.
//
// `Op` also has `store_parent(at, vertex)`. The first traversal has left only its keys.
#pragma once

#include "traversal/relax.cuh"

namespace spartile {

template <class Config>
struct LinkConfig : Config {
  using Value = Link;
  static constexpr bool is_min = true;
  static constexpr bool stores = true;
  static constexpr bool has_buckets = false;
  static constexpr bool has_levels = false;
  static constexpr bool may_pull = false;
  static constexpr bool may_gain = false;
};

template <class Config, class Op>
struct LinkOp {
  using Keys = Keys<typename Config::Value, Config::is_min>;
  static constexpr unsigned none = ~0u;

  const Op& op;
  const typename Keys::Key* keys;
  unsigned batch_size;
  unsigned* error_flag;

  __device__ auto key_of(int vertex, const Point& at) const {
    return keys[vertex * batch_size + at.feature];
  }

  __device__ Link load(const Point& at) const {
    const auto key = key_of(at.row, at);
    return {none, key < Keys::idle() && key == Keys::of(op.load(at)) ? 0 : none};
  }

  template <class Way>
  __device__ Offer<Link> message(Way way, const Point& at, Link sent) const {
    const auto key = Keys::of(op.message(way, at, Keys::value(key_of(at.column, at))).value);
    if (key != key_of(at.row, at) || key >= Keys::idle()) return {{none, none}};
    return {{unsigned(at.column), sent.hops + 1}};
  }

  __device__ void store(const Point& at, Link link) const {
    const auto key = key_of(at.row, at);
    const auto value = Keys::value(key);
    // Only a cycle that gained leaves a value with no path from a root. A NaN is no such gain.
    if (link.hops == none && key < Keys::idle() && value == value) atomicOr(error_flag, 1);
    op.store(at, value);
    op.store_parent(at, link.sender);
  }
};

template <class Config, class Op, int Rank>
__device__ void links(const Op& op, const Batch<Rank>& batch,
                      const EdgeLists<Config::ways>& by_sender, const void* keys,
                      const RelaxPlan& plan) {
  using Linking = LinkOp<Config, Op>;
  const Linking linking{op, static_cast<const typename Linking::Keys::Key*>(keys), batch.size(),
                        plan.error_flag};
  relax<LinkConfig<Config>>(linking, batch, by_sender, {}, plan);
}

}  // namespace spartile
