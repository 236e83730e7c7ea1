// Running totals. Each starts at its identity, and is plain data that can be shuffled or stored.
#pragma once

#include "common/functions.cuh"

namespace spartile {

template <class T>
struct Sum {
  T value{};
  __device__ void add(T term) { value = value + term; }
  __device__ void merge(const Sum& other) { add(other.value); }
  __device__ T result(int) const { return value; }
};

// In 128 bits, so that no order of the terms can overflow it.
template <>
struct Sum<long long> {
  unsigned long long low = 0;
  long long high = 0;

  __device__ void add(long long term) { merge({(unsigned long long)term, term >> 63}); }
  __device__ void merge(const Sum& other) {
    low += other.low;
    high += other.high + (low < other.low);
  }
  __device__ long long result(int) const {
    const long long most = fn::inf<long long>(), value = low;
    return high == value >> 63 ? max(value, -most) : high < 0 ? -most : most;
  }
};

template <class T>
struct Mean : Sum<T> {
  __device__ T result(int count) const {
    if constexpr (requires { T::re; }) {
      return this->value / decltype(T::re)(count);
    } else {
      return this->value / T(count);
    }
  }
};

template <class T>
struct Prod {
  T value{1};

  __device__ void add(T term) {
    if constexpr (is_same<T, long long>) {
      value = fn::saturating_times(value, term);
    } else {
      value = value * term;
    }
  }
  __device__ void merge(const Prod& other) { add(other.value); }
  __device__ T result(int) const { return value; }
};

template <class T>
struct Min {
  T value = fn::inf<T>();
  __device__ void add(T term) { value = fn::min(value, term); }
  __device__ void merge(const Min& other) { add(other.value); }
  __device__ T result(int) const { return value; }
};

template <class T>
struct Max {
  T value = -fn::inf<T>() - is_same<T, int>;  // The least i32 is one below the negated greatest.
  __device__ void add(T term) { value = fn::max(value, term); }
  __device__ void merge(const Max& other) { add(other.value); }
  __device__ T result(int) const { return value; }
};

// exp(x) for x up to 0. The approximation's relative error grows with |x|, but such terms are
// negligible in a sum that includes exp(0).
__device__ inline float fast_exp(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504f));
  return x;
}
__device__ inline double fast_exp(double x) { return exp(x); }

// A softmax's greatest term. It starts finite, so that a term of -inf, which masks an entry, weighs
// 0 even if all are masked. It passes over NaN, which the softmax's sum keeps.
template <class T>
struct Peak {
  T value = is_same<T, float> ? T(-0x1.fffffep127f) : T(-0x1.fffffffffffffp1023);
  __device__ void add(T term) { value = fmax(value, term); }
  __device__ void merge(const Peak& other) { add(other.value); }
  __device__ T result(int) const { return value; }
};

namespace fn {

// A softmax's value, from its row's peak and the reciprocal of its sum. The peak's own logit,
// summed again in another order, may be off by a few units in the last place, and must still give
// exp(0).
template <class T>
__device__ inline T softmax_from(T logit, T peak, T reciprocal) {
  const T below = logit - peak;
  return fn::times(fast_exp(below > T(-0x1p-20f) * fabs(peak) ? T(0) : below), reciprocal);
}

}  // namespace fn

// The denominator of an online softmax: Σ exp(term - peak), with the peak of the terms so far.
template <class T>
struct ExpSum {
  T value = 0;
  T peak = Peak<T>().value;

  // Raises the peak to at least `least`. Returns the factor that rescales whatever was weighted
  // against the old peak.
  __device__ T raise_peak(T least) {
    const T before = peak;
    peak = fmax(peak, least);
    const T factor = fast_exp(before - peak);
    value *= factor;
    return factor;
  }
  __device__ T weight(T term) const { return fast_exp(term - peak); }

  __device__ void add(T term) { merge({1, term}); }
  __device__ void merge(const ExpSum& other) {
    raise_peak(other.peak);
    value += other.value * weight(other.peak);
  }
  // The sum includes exp(0), so it is below 1 only if every entry is masked. The softmax is then 0
  // ÷ 1.
  __device__ T result(int) const { return fn::max(value, T(1)); }
};

template <class T>
struct LogSumExp : ExpSum<T> {
  // The peak stays finite, so that a term of inf gives inf and not NaN.
  __device__ void add(T term) {
    this->raise_peak(fmin(term, -Peak<T>().value));
    this->value += this->weight(term);
  }
  __device__ T result(int) const { return this->peak + log(this->value); }
};

// With zeros up to a multiple of `Bytes`. Totals pass through memory, and gaps in them would be
// read there without having been written.
template <class T, int Bytes, bool = sizeof(T) % Bytes == 0>
struct Filled : T {};

template <class T, int Bytes>
struct Filled<T, Bytes, false> : T {
  int zeros[(Bytes - sizeof(T) % Bytes) / sizeof(int)] = {};
};

// Several totals over the same entries.
template <class First, class... Rest>
struct Reductions {
  static constexpr int size = 1 + sizeof...(Rest);

  Filled<First, alignof(Reductions<Rest...>)> first;
  Filled<Reductions<Rest...>, alignof(First)> rest;

  template <class Term, class... Terms>
  __device__ void add(Term term, Terms... terms) {
    first.add(term);
    rest.add(terms...);
  }
  __device__ void merge(const Reductions& other) {
    first.merge(other.first);
    rest.merge(other.rest);
  }
  template <class Real>
  __device__ void scale(Real factor) {
    first.value = first.value * factor;
    rest.scale(factor);
  }
  // Where all are of one type, and `which` is a constant.
  __device__ auto& value(int which) { return which == 0 ? first.value : rest.value(which - 1); }
  template <int Which>
  __device__ auto result(int count) const {
    if constexpr (Which == 0) {
      return first.result(count);
    } else {
      return rest.template result<Which - 1>(count);
    }
  }
};

template <class Only>
struct Reductions<Only> {
  static constexpr int size = 1;

  Only first;

  template <class Term>
  __device__ void add(Term term) {
    first.add(term);
  }
  __device__ void merge(const Reductions& other) { first.merge(other.first); }
  template <class Real>
  __device__ void scale(Real factor) {
    first.value = first.value * factor;
  }
  __device__ auto& value(int) { return first.value; }
  template <int>
  __device__ auto result(int count) const {
    return first.result(count);
  }
};

// A reduction that one thread does alone, inside a larger expression.
template <class Reducer, class Empty, class Term>
__device__ inline Empty reduce_serially(int count, Empty empty, Term term) {
  Reducer total;
  for (int index = 0; index < count; ++index) total.add(term(index));
  return count > 0 ? total.result(count) : empty;
}

// The indices from `first` to below `end`, as far as they lie below `extent`.
struct Interval {
  int first, count;

  __device__ Interval(int from, int end, int extent)
      : first(max(from, 0)), count(max(min(end, extent), first) - first) {}
};

template <class Reducer, class Empty, class Term>
__device__ inline Empty reduce_serially(Interval interval, Empty empty, Term term) {
  return reduce_serially<Reducer>(interval.count, empty,
                                  [&](int nth) { return term(interval.first + nth); });
}

// A pattern's rows, or its columns with each entry's place among the caller's values.
struct Lines {
  const int* offsets;
  const int* indices;
  const int* originals;  // Null for rows.
};

// The same over one line's entries. `term` takes the entry's other index and its place.
template <class Reducer, class Empty, class Term>
__device__ inline Empty reduce_serially(const Lines& lines, int line, Empty empty, Term term) {
  const int first = lines.offsets[line];
  return reduce_serially<Reducer>(lines.offsets[line + 1] - first, empty, [&](int nth) {
    const int position = first + nth;
    return term(lines.indices[position], lines.originals ? lines.originals[position] : position);
  });
}

// Where a voxel lies in a dense grid with the extents `ends`. A grid of three axes is batch 0.
template <int Rank>
struct Cell {
  int batch, x, y, z;
  bool is_inside;

  template <class Voxel, class... Ends>
  __device__ Cell(const Voxel& voxel, Ends... ends)
      : batch(voxel.batch), x(voxel.at[0]), y(voxel.at[1]), z(voxel.at[2]) {
    const int place[] = {batch, x, y, z};
    int axis = 4 - Rank;
    is_inside = (Rank == 4 || batch == 0) && ((unsigned(place[axis++]) < unsigned(ends)) && ...);
  }
};

template <class Reducer, int Rank, class Empty, class Term>
__device__ inline Empty reduce_serially(const Cell<Rank>& cell, Empty empty, Term term) {
  if constexpr (Rank == 4) {
    return cell.is_inside ? term(cell.batch, cell.x, cell.y, cell.z) : empty;
  } else {
    return cell.is_inside ? term(cell.x, cell.y, cell.z) : empty;
  }
}

}  // namespace spartile
