// A small sum of outer products for each line of a pattern, as in the normal equations of
// alternating least squares. A warp owns one line, 16 of its rows and a slice of its features. It
// takes 8 terms at a time, straight from global memory to the mma's fragments.
//
// The order of rows and of features is free. So lane 4g + t takes rows 2g and 2g + 1, and the gth
// run of neighbouring features, of terms t and t + 4.
#pragma once

#include "product/outer.cuh"

namespace spartile {

template <class Config, class Op>
class LineProduct {
  static constexpr int run = Config::slice / 8;
  using Left = SplitFragment<LeftFragment<Tf32>, Config::exact>;
  using Right = SplitFragment<RightFragment<Tf32>, Config::exact>;

 public:
  __device__ LineProduct(const Op& op, const Space<Config>& space, const Point& corner)
      : op_(op), space_(space), corner_(corner) {}

  __device__ void add(unsigned first, unsigned end) {
    float lefts[2][2], rights[2][run];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const unsigned term = first + lane_id() % 4 + 4 * half, held = min(term, end - 1);
      const Point at =
          space_.with_entry(space_.template with<depth_axis>(
                                space_.template with<batch_axis>({}, corner_.batch[0]), held),
                            space_.entry_at(held));
      read<row_axis, Config::left_vector>(lefts[half], at, corner_.row,
                                          [&](auto p) { return op_.left(p); });
      read<feature_axis, Config::right_vector>(rights[half], at, corner_.feature,
                                               [&](auto p) { return op_.right(p); });
      if (term >= end) lefts[half][0] = lefts[half][1] = 0;
    }
    Left left;
#pragma unroll
    for (int word = 0; word < 4; ++word) left.round(word, lefts[word / 2][word % 2]);
#pragma unroll
    for (int e = 0; e < run; ++e) {
      Right right;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        if (Config::is_right_short) right.high.words[half] = __float_as_uint(rights[half][e]);
        if (!Config::is_right_short) right.truncate(half, rights[half][e]);
      }
      accumulate<true>(totals_[e], [&](Accumulator& terms) {
        if (Config::exact && !Config::is_right_short) mma(terms, left.high, right.low);
        if (Config::exact && !Config::is_left_short) mma(terms, left.low, right.high);
        mma(terms, left.high, right.high);
      });
    }
  }

  // A lane ends with its two rows, and the runs 2t and 2t + 1.
  __device__ void store() {
    const OuterResults<Config, Op> results{op_, space_};
    bool is_finite = true;
    for_each_result<true>([&](const Point& own, auto total) {
      const auto scaled =
          op_.scaled(results.result_at(own), Vector<float, Config::vector>::from(total));
      is_finite &= are_finite(scaled.items);
#pragma unroll
      for (int e = 0; e < Config::vector; ++e) total(e) = scaled[e];
    });
    if (!is_finite)
      return for_each_result<false>(
          [&](const Point& own, auto) { redo_vector<Config>(results, own); });
    for_each_result<true>([&](const Point& own, auto total) {
      op_.finish(results.result_at(own), Vector<float, Config::vector>::from(total));
    });
  }

 private:
  // Past the axis's end it reads the last vector again, and what comes of that is never stored.
  template <Axis A, int Width, int Count, class Source>
  __device__ void read(float (&to)[Count], const Point& at, int first, Source source) const {
#pragma unroll
    for (int e = 0; e < Count; e += Width) {
      const int place =
          min(first + lane_id() / 4 * Count + e, int(space_.template dense_size<A>()) - Width);
      const auto values = source(space_.template along<A>(at, place));
#pragma unroll
      for (int v = 0; v < Width; ++v) to[e + v] = values[v];
    }
  }

  template <bool Unrolls, class Visit>
  __device__ void for_each_result(Visit visit) {
#pragma unroll(Unrolls ? 4 * run : 1)
    for (int n = 0; n < 4 * run; n += Config::vector) {
      Point own = corner_;
      own.row += lane_id() / 4 * 2 + n / (2 * run);
      own.feature += lane_id() % 4 * 2 * run + n % (2 * run);
      if (own.row >= space_.template dense_size<row_axis>() ||
          own.feature >= space_.template dense_size<feature_axis>()) {
        continue;
      }
      visit(own, [&](int e) -> float& { return totals_[(n + e) % run].values[(n + e) / run]; });
    }
  }

  const Op& op_;
  const Space<Config>& space_;
  const Point corner_;  // As `OuterResults` takes it.
  Accumulator totals_[run];
};

template <class Config, class Op>
__device__ void line_products(const Op& op, const Space<Config>& space) {
  Digits digits{blockIdx.x * (Config::threads / warp_size) + warp_id()};
  Point corner{};
  corner.feature =
      digits.next((space.template dense_size<feature_axis>() - 1) / Config::slice + 1) *
      Config::slice;
  corner.row = digits.next((space.template dense_size<row_axis>() - 1) / 16 + 1) * 16;
  corner.batch[0] = digits.next(space.template dense_size<batch_axis>());
  const unsigned line = corner.batch[1] = digits.rest;
  if (line >= space.lines) return;

  LineProduct<Config, Op> product(op, space, corner);
  const unsigned repeats = space.template dense_size<depth_axis>();
  const unsigned end = space.starts[line + 1] * repeats;
#pragma unroll 2
  for (unsigned first = space.starts[line] * repeats; first < end; first += 8)
    product.add(first, end);
  product.store();
}

}  // namespace spartile
