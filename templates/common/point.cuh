// Where in an op's index space a lane is working.
#pragma once

namespace spartile {

struct Point {
  int row;
  int column;
  int entry;     // The position of [row, column] among the caller's stored entries.
  int feature;   // The first of the lane's elements along the output's last axis, the width.
  int batch[8];  // The output's other indices.
};

// Splits a flat position into its indices, the fastest first.
struct Digits {
  unsigned rest;

  __device__ unsigned next(unsigned extent) {
    const unsigned index = rest % extent;
    rest /= extent;
    return index;
  }
};

// The extents of a Point's batch indices.
template <int Rank>
struct Batch {
  int extents[Rank];

  __device__ unsigned size() const {
    unsigned product = 1;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) product *= extents[axis];
    return product;
  }

  template <class Flat>
  __device__ Point locate(Flat flat) const {
    Point at{};
#pragma unroll
    for (int axis = Rank - 1; axis > 0; --axis) {
      at.batch[axis] = flat % unsigned(extents[axis]);
      flat /= unsigned(extents[axis]);
    }
    at.batch[0] = flat;
    return at;
  }
};

}  // namespace spartile
