// The indices of a matrix product. Each of its four axes is some of a `Point`'s batch indices,
// counted through as one number. A pattern's entries may be the slowest part of the rows or depth.
//
// `Op` has `left(at)`, `right(at)`, `scaled(at, totals)`, which applies the factors that the depth
// has no part in, `finish(at, totals)` and `redo(at)`.
#pragma once

#include "gemm/parts.cuh"
#include "product/format.cuh"

namespace spartile {

enum Axis { batch_axis, row_axis, feature_axis, depth_axis };

template <class Config>
struct Space {
  int extents[8];
  // The entries are listed by rows, or else by columns through `originals`.
  const int* rows;
  const int* columns;
  const int* originals;
  const int* starts;  // Of each line in that list.
  int lines;

  static constexpr int first(int axis) {
    constexpr int firsts[] = {0, Config::first_row, Config::first_feature, Config::first_depth,
                              Config::rank};
    return firsts[axis];
  }

  template <Axis A>
  __device__ unsigned dense_size() const {
    unsigned size = 1;
#pragma unroll
    for (int index = first(A); index < first(A + 1); ++index) size *= extents[index];
    return size;
  }

  template <Axis A>
  __device__ Point with(Point at, unsigned flat) const {
    Digits digits{flat};
#pragma unroll
    for (int index = first(A + 1) - 1; index >= first(A); --index) {
      const bool is_slowest = index == first(A) && A != Config::listed_axis;
      at.batch[index] = is_slowest ? digits.rest : digits.next(extents[index]);
    }
    return at;
  }

  // The same, for a vector along that axis.
  template <Axis A>
  __device__ Point along(Point at, unsigned flat) const {
    at = with<A>(at, flat);
    if constexpr (first(A + 1) > first(A)) at.feature = at.batch[first(A + 1) - 1];
    return at;
  }

  __device__ static Point with_line(Point at, int line) {
    (Config::by_column ? at.column : at.row) = line;
    return at;
  }

  __device__ static Point with_entry(Point at, const ListedEntry& listed) {
    at.row = listed.row, at.column = listed.column, at.entry = listed.entry;
    return at;
  }

  // The one that a place on the listed axis lies in.
  __device__ ListedEntry entry_at(unsigned flat) const {
    const unsigned position = flat / dense_size<Axis(Config::listed_axis)>();
    const int entry = Config::by_column ? originals[position] : position;
    return {rows[entry], columns[entry], entry};
  }
};

}  // namespace spartile
