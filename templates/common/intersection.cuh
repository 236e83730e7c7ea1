// Reductions over the entries that two rows or columns share.
#pragma once

#include "common/reducers.cuh"
#include "common/search.cuh"

namespace spartile {

// A reducer that knows how many terms it has had.
template <class Reducer>
struct Counted {
  Reducer total;
  int count = 0;

  __device__ void merge(const Counted& other) {
    total.merge(other.total);
    count += other.count;
  }
};

// The pairs of entries that two sorted lines have at the same index. It walks the shorter line, and
// steps through the longer one, or searches that if it is much longer.
class Intersection {
 public:
  __device__ Intersection(const Lines& first, int first_line, const Lines& second,
                          int second_line) {
    const Side a(first, first_line), b(second, second_line);
    is_swapped_ = b.length() < a.length();
    shorter_ = is_swapped_ ? b : a;
    longer_ = is_swapped_ ? a : b;
  }

  __device__ bool searches() const { return longer_.length() / skew > shorter_.length(); }

  // About what it costs, up to a bound that keeps sums of these in range.
  __device__ int steps() const {
    const int walked = min(shorter_.length(), 1 << 20);
    return walked + min(longer_.length(), skew * walked);
  }

  // One of so many equal parts of the shorter line, and what it may match.
  __device__ Intersection part(int which, int parts) const {
    Intersection own = *this;
    const int size = (shorter_.length() - 1) / parts + 1;
    own.shorter_.at += min(which * size, shorter_.length());
    own.shorter_.end = own.shorter_.at + min(size, own.shorter_.length());
    if (own.shorter_.length() == 0) return own;
    own.longer_.at = longer_.seek(shorter_.indices[own.shorter_.at]);
    own.longer_.end = own.longer_.seek(shorter_.indices[own.shorter_.end - 1] + 1);
    return own;
  }

  // `term` takes the index, and the entry's place in each line's pattern.
  template <class Reducer, class Term>
  __device__ Counted<Reducer> reduce(Term term) const {
    Counted<Reducer> result;
    Side a = shorter_, b = longer_;
    const auto add = [&](int index, int match) {
      const int own = a.original(a.at), theirs = b.original(match);
      result.total.add(term(index, is_swapped_ ? theirs : own, is_swapped_ ? own : theirs));
      ++result.count;
    };
    int counted = 0;  // Of the search's first matches.
    if (!searches()) {
      // The merge moves both lines past a match. Should that repeat, the search goes on from there.
      int matched = -1;
      while ((a.at < a.end) & (b.at < b.end)) {
        const int x = a.indices[a.at], y = b.indices[b.at];
        if (min(x, y) == matched) break;
        if (x == y) add(matched = x, b.at);
        a.at += x <= y, b.at += y <= x;
      }
      counted = a.is_at(matched) || b.is_at(matched);
      a.at -= counted, b.at -= counted;
    }
    for (; a.at < a.end && b.at < b.end; ++a.at, counted = 0) {
      const int index = a.indices[a.at];
      b.at = b.seek(index);
      for (int match = b.at + counted; match < b.end && b.indices[match] == index; ++match)
        add(index, match);
    }
    return result;
  }

 private:
  static constexpr int skew = 8;

  struct Side {
    const int* indices;
    const int* originals;
    int at, end;

    Side() = default;
    __device__ Side(const Lines& lines, int line)
        : indices(lines.indices),
          originals(lines.originals),
          at(lines.offsets[line]),
          end(lines.offsets[line + 1]) {}
    __device__ int length() const { return end - at; }
    __device__ bool is_at(int index) const { return at < end && indices[at] == index; }
    __device__ int original(int position) const {
      return originals ? originals[position] : position;
    }
    __device__ int seek(int index) const {
      return search_by_thread(at, end, [&](int position) { return indices[position] < index; });
    }
  };

  Side shorter_, longer_;
  bool is_swapped_;
};

template <class Reducer, class Empty, class Term>
__device__ inline Empty reduce_serially(const Intersection& lines, Empty empty, Term term) {
  const Counted<Reducer> result = lines.reduce<Reducer>(term);
  return result.count > 0 ? result.total.result(result.count) : empty;
}

}  // namespace spartile
