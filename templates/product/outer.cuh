// A matrix product as a sum of outer products, one for each *term* of the depth. It suits a long
// depth along which neither operand is contiguous, as in a Gram matrix or the gradient of a weight.
// Where each line of a pattern has its own sum, the line is the tap.
#pragma once

#include "gemm/outer.cuh"
#include "product/space.cuh"

namespace spartile {

// A term that does not exist stands for the first, with -1 as its number.
template <class Config, class Op>
struct Terms {
  static constexpr bool are_listed = Config::listed_axis == depth_axis;
  using Held = ListedEntry;  // `extra` is the term's number.
  struct List {
    int ids[tile_columns];
    ListedEntry entries[tile_columns];
  };
  static_assert(sizeof(List) == term_list_bytes);

  const Op& op;
  const Space<Config>& space;

  __device__ Held look_up(unsigned term, bool exists) const {
    Held held{};
    if constexpr (are_listed) held = space.entry_at(exists ? term : 0);
    held.extra = exists ? term : -1;
    return held;
  }

  __device__ static void list(List& list, const Held& held) {
    if (lane_id() >= tile_columns) return;
    list.ids[lane_id()] = are_listed ? lane_id() : held.extra;
    if (are_listed) list.entries[lane_id()] = held;
  }

  template <int Side>
  __device__ static const int* ids(const List& list) {
    return list.ids;
  }

  template <int Side>
  __device__ static int row(const List& list, int id) {
    return are_listed ? list.entries[id].extra : id;
  }

  template <int Side>
  __device__ decltype(auto) vector(const List& list, int id, const Point& own) const {
    Point at = space.template with<batch_axis>({}, own.batch[0]);
    at = space.template with<depth_axis>(at, max(row<Side>(list, id), 0));
    if constexpr (are_listed) at = space.with_entry(at, list.entries[id]);
    if constexpr (Side == 0) {
      return op.left(space.template along<row_axis>(at, own.feature));
    } else {
      return op.right(space.template along<feature_axis>(at, own.feature));
    }
  }
};

template <class Config, class Op>
__device__ void outer_products(const Op& op, const Space<Config>& space, const OuterPlan& plan) {
  sum_outer_products<Config>(Terms<Config, Op>{op, space}, plan);
}

template <class Config, class Op>
struct OuterResults {
  const Op& op;
  const Space<Config>& space;

  __device__ Point result_at(const Point& own) const {
    const Point at =
        space.template with<batch_axis>(space.with_line({}, own.batch[1]), own.batch[0]);
    return space.template along<feature_axis>(space.template with<row_axis>(at, own.row),
                                              own.feature);
  }

  __device__ void finish(const Point& own, const Vector<float, Config::vector>& totals) const {
    const auto scaled = op.scaled(result_at(own), totals);
    if (!are_finite(scaled.items)) return redo_vector<Config>(*this, own);
    op.finish(result_at(own), scaled);
  }
  __device__ void redo(const Point& own) const { op.redo(result_at(own)); }
};

template <class Config, class Op>
__device__ void add_outer_products(const Op& op, const Space<Config>& space,
                                   const OuterPlan& plan) {
  add_outer_parts<Config>(OuterResults<Config, Op>{op, space}, plan, false);
}

}  // namespace spartile
