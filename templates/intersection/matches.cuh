// An `Intersection` whose pairs of entries the planner has listed, so that a run searches nothing.
#pragma once

#include "common/intersection.cuh"

namespace spartile {

struct alignas(8) Match {
  int first, second;
};

// A pair's index is that of its second entry if `FromSecond`. Few terms need it.
template <bool FromSecond>
struct Matches {
  const Match* pairs;
  const int* index_of_entry;
  int begin, end, stride = 1;

  __device__ bool searches() const { return false; }
  __device__ int steps() const { return min(end - begin, 1 << 20); }

  __device__ Matches part(int which, int parts) const {
    return {pairs, index_of_entry, begin + which, end, parts};
  }

  template <class Reducer, class Term>
  __device__ Counted<Reducer> reduce(Term term) const {
    Counted<Reducer> result;
#pragma unroll 2
    for (int at = begin; at < end; at += stride, ++result.count) {
      const Match pair = pairs[at];
      result.total.add(
          term(index_of_entry[FromSecond ? pair.second : pair.first], pair.first, pair.second));
    }
    return result;
  }
};

}  // namespace spartile
