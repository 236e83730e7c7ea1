// A grouped layer runs as one plain layer for each *pack* of `Config::packed` neighbouring groups,
// whose weights are block-diagonal. So narrow groups still fill a tensor core's operands.
#pragma once

#include "common/point.cuh"

namespace spartile {

// Where `at.feature`, which counts through a whole pack, lies in a tensor whose groups have `width`
// channels each. The group becomes a batch index. A depthwise layer's groups are its channels.
template <class Config>
__device__ Point in_group(Point at, int pack, int width) {
  if constexpr (Config::is_depthwise) {
    at.feature += pack * Config::packed;
  } else if constexpr (Config::packed == 1) {
    at.batch[0] = pack;
  } else {
    at.batch[0] = pack * Config::packed + unsigned(at.feature) / width;
    at.feature = unsigned(at.feature) % width;
  }
  return at;
}

// One pack of a convolution's `Op`, as a plain layer's.
template <class Config, class Op>
struct PackOp {
  const Op& op;
  int pack;
  int channels;  // Of one group, as are the features.
  int features;

  __device__ const auto& input(const Point& at) const {
    return op.input(in_group<Config>(at, pack, channels));
  }
  template <class Totals>
  __device__ void finish(const Point& at, const Totals& totals) const {
    op.finish(in_group<Config>(at, pack, features), totals);
  }
  __device__ void redo(const Point& at) const { op.redo(in_group<Config>(at, pack, features)); }
};

}  // namespace spartile
