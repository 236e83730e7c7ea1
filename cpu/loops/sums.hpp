// Reductions and products, which keep their totals in registers and read tensors in place.
#pragma once

#include "cpu/loops/loops.hpp"
#include "cpu/loops/maps.hpp"
#include "cpu/loops/vectors.hpp"

namespace spartile::cpu::SPARTILE_VECTORS {

enum class Combiner { sum, weighted_sum, min, max };

template <class Stored>
SPARTILE_INLINE const Stored* row_of(Rows rows, int item, int width) {
  return static_cast<const Stored*>(rows.base) +
         (rows.offsets != nullptr ? rows.offsets[item] : int64_t{item} * width);
}

// Covers `width` lanes with calls of `block<Vectors>(first lane, lanes in its last vector)`.
template <class T, int Vectors, class Block>
SPARTILE_INLINE void in_blocks(int first, int width, const Block& block) {
  for (; width - first > (Vectors - 1) * lanes<T>; first += Vectors * lanes<T>) {
    const int last = least(lanes<T>, width - first - (Vectors - 1) * lanes<T>);
    block.template operator()<Vectors>(first, last);
  }
  if constexpr (Vectors > 1) in_blocks<T, (Vectors > 4 ? 4 : Vectors - 1)>(first, width, block);
}

template <Combiner How, class V>
SPARTILE_INLINE V combine(V total, V term) {
  if constexpr (How == Combiner::min) return minimum(total, term);
  if constexpr (How == Combiner::max) return maximum(total, term);
  return total + term;
}

template <Combiner How, class T>
SPARTILE_INLINE T identity(bool is_empty) {
  if (is_empty || How == Combiner::sum || How == Combiner::weighted_sum) return 0;
  if constexpr (std::is_same_v<T, int64_t>) {
    return How == Combiner::min ? INT64_MAX : -INT64_MAX;
  } else if constexpr (std::is_integral_v<T>) {
    return How == Combiner::min ? INT32_MAX : INT32_MIN;
  } else {
    return How == Combiner::min ? __builtin_inff() : -__builtin_inff();
  }
}

template <Combiner How, class Stored, class T, int Vectors>
[[gnu::noinline]] void reduce_block(Segments segments, int width, const T* weights, Rows rows,
                                    T* out, int last) {
  for (int segment = 0; segment < segments.count; ++segment, out += width) {
    const int start = segments.starts[segment];
    const int end = segments.starts[segment + 1];
    Vector<T> totals[Vectors];
    SPARTILE_UNROLL
    for (Vector<T>& total : totals) total = splat(identity<How, T>(start == end));
    for (int item = start; item < end; ++item) {
      const Stored* row = row_of<Stored>(rows, item, width);
      SPARTILE_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Vector<T> term = load<T>(row + v * lanes<T>, v + 1 < Vectors ? lanes<T> : last);
        if constexpr (How == Combiner::weighted_sum) {
          totals[v] = multiply_add(splat(weights[item]), term, totals[v]);
        } else {
          totals[v] = combine<How>(totals[v], term);
        }
      }
    }
    SPARTILE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      store<T>(out + v * lanes<T>, totals[v], v + 1 < Vectors ? lanes<T> : last);
    }
  }
}

template <Combiner How, class Stored, class T>
void reduce(Segments segments, int width, const void* weights, Rows rows, void* out) {
  const auto* factors = static_cast<const T*>(weights);
  auto* totals = static_cast<T*>(out);
  if (width == 1) {
    for (int segment = 0; segment < segments.count; ++segment) {
      const int end = segments.starts[segment + 1];
      T total = identity<How, T>(segments.starts[segment] == end);
      for (int item = segments.starts[segment]; item < end; ++item) {
        const T term = widen<T>(*row_of<Stored>(rows, item, 1));
        total = combine<How>(total, How == Combiner::weighted_sum ? factors[item] * term : term);
      }
      totals[segment] = total;
    }
    return;
  }
  constexpr int widest = std::is_integral_v<T> ? 1 : How == Combiner::weighted_sum ? 8 : 4;
  in_blocks<T, widest>(0, width, [&]<int Vectors>(int first, int last) {
    const Rows block{static_cast<const Stored*>(rows.base) + first, rows.offsets};
    reduce_block<How, Stored, T, Vectors>(segments, width, factors, block, totals + first, last);
  });
}

// For the rarer reductions. `Fold` takes the number of terms, and a function that gives each.
template <class Stored, class T, class Fold>
Loops::Reduce by_lanes(Fold /*fold*/) {
  return [](Segments segments, int width, const void* /*weights*/, Rows rows, void* out) {
    for (int segment = 0; segment < segments.count; ++segment) {
      const int start = segments.starts[segment], count = segments.starts[segment + 1] - start;
      for (int lane = 0; lane < width; ++lane) {
        const auto term = [&](int nth) {
          return widen<T>(row_of<Stored>(rows, start + nth, width)[lane]);
        };
        static_cast<T*>(out)[segment * width + lane] =
            count == 0 ? 0 : static_cast<T>(Fold{}(count, term));
      }
    }
  };
}

inline Loops::Reduce int64_sum() {
  return by_lanes<int64_t, int64_t>([](int count, const auto& term) {
    Int128 total = 0;
    for (int nth = 0; nth < count; ++nth) total += term(nth);
    return saturated(total);
  });
}

template <class Stored, class T>
Loops::Reduce product_of() {
  return by_lanes<Stored, T>([](int count, const auto& term) {
    std::conditional_t<std::is_integral_v<T>, Int128, double> total = 1;
    for (int nth = 0; nth < count; ++nth) {
      total *= term(nth);
      if constexpr (std::is_integral_v<T>) total = saturated(total);
    }
    return total;
  });
}

template <class Stored, class T>
Loops::Reduce log_sum_exp() {
  return by_lanes<Stored, T>([](int count, const auto& term) {
    T peak = term(0), total = 0;
    for (int nth = 1; nth < count; ++nth) peak = maximum(peak, term(nth));
    if (__builtin_isinf(peak)) return peak;
    for (int nth = 0; nth < count; ++nth) total += exponential(term(nth) - peak);
    return peak + SPARTILE_LIBM(log, total);
  });
}

template <class Stored, class T, bool HasFactor>
SPARTILE_INLINE void dot_rows(int count, int width, Rows a, Rows b, T* out) {
  const int whole = (width - 1) / lanes<T> * lanes<T>;
  for (int first = 0; first < count; first += lanes<T>) {
    Vector<T> totals[lanes<T>];
    for (int number = count - first; number < lanes<T>; ++number) totals[number] = Vector<T>{};
    for (int item = first; item < least(first + lanes<T>, count); ++item) {
      const Stored* left = row_of<Stored>(a, item, width);
      const Stored* right = HasFactor ? row_of<Stored>(b, item, width) : nullptr;
      const auto add = [&](Vector<T> total, int at, int size) __attribute__((always_inline)) {
        if (!HasFactor) return total + load<T>(left + at, size);
        return multiply_add(load<T>(left + at, size), load<T>(right + at, size), total);
      };
      Vector<T> total{};
      for (int at = 0; at < whole; at += lanes<T>) total = add(total, at, lanes<T>);
      totals[item - first] = add(total, whole, width - whole);
    }
    store<T>(out + first, sum_each<T>(totals));
  }
}

template <class Stored, class T>
void dot(int count, int width, Rows a, Rows b, void* out) {
  if (b.base == nullptr)
    return dot_rows<Stored, T, false>(count, width, a, b, static_cast<T*>(out));
  dot_rows<Stored, T, true>(count, width, a, b, static_cast<T*>(out));
}

// The terms are computed in one flat loop, many rows at a time, and each row's are then summed as
// vectors. So short rows cost no branch that depends on their lengths. A row's rounding is the same
// whatever its neighbours are.
template <class T, class Term>
class RowSums {
 public:
  RowSums(const SparseRows& rows, const Term& term) : rows_(rows), term_(term) {}

  void run() {
    for (int top = 0; top < rows_.count; top += lanes<T>) {
      const int height = least(lanes<T>, rows_.count - top);
      const int32_t* const firsts = rows_.firsts + top;
      const int32_t* const counts = rows_.counts + top;
      int32_t gaps = 0;
      int64_t size = 0;
      for (int row = 1; row < height; ++row)
        gaps |= firsts[row] ^ (firsts[row - 1] + counts[row - 1]);
      for (int row = 0; row < height; ++row)
        size += counts[row] <= most_serial_terms ? counts[row] : capacity + 1;

      Vector<T> totals[lanes<T>];
      if (height == lanes<T> && gaps == 0 && size <= capacity) {
        compute(firsts[0], size);
        _Pragma("GCC unroll 16") for (int row = 0; row < lanes<T>; ++row) totals[row] =
            sum(firsts[row] - firsts[0], counts[row]);
      } else {
        for (int row = 0; row < lanes<T>; ++row)
          totals[row] = row < height ? alone(firsts[row], counts[row]) : Vector<T>{};
      }
      store<T>(static_cast<T*>(rows_.out) + top, sum_each<T>(totals), height);
    }
  }

 private:
  static constexpr int capacity = 2048;

  SPARTILE_INLINE void compute(int64_t first, int64_t count) {
    for (int64_t at = 0; at < count; ++at) terms_[at] = term_(first + at);
  }

  SPARTILE_INLINE Vector<T> sum(int first, int count) const {
    const T* own = terms_ + first;
    Vector<T> total{};
    for (; count > lanes<T>; count -= lanes<T>, own += lanes<T>) total += load<T>(own);
    return total + load_padded(own, count);
  }

  [[gnu::noinline]] Vector<T> alone(int64_t first, int count) {
    double total = 0;
    for (int64_t done = 0; done == 0 || done < count; done += most_serial_terms) {
      const int size = least<int64_t>(most_serial_terms, count - done);
      compute(first + done, size);
      const Vector<T> piece = sum(0, size);
      if (size == count) return piece;
      for (int lane = 0; lane < lanes<T>; ++lane) total += piece[lane];
    }
    return Vector<T>{static_cast<T>(total)};
  }

  const SparseRows& rows_;
  const Term term_;
  T terms_[capacity + lanes<T>];
};

template <class T, class Term>
[[gnu::noinline]] void sum_rows(const SparseRows& rows, const Term& term) {
  RowSums<T, Term>(rows, term).run();
}

template <class T>
void gather_dots(const SparseRows& rows) {
  const auto* weights = static_cast<const T*>(rows.weights);
  const auto* vector = static_cast<const T*>(rows.vector);
  const auto element = [=](int64_t at) { return vector[rows.indices[at] * rows.stride]; };
  if (weights == nullptr) return sum_rows<T>(rows, element);
  if (rows.entries != nullptr) {
    return sum_rows<T>(rows, [=](int64_t at) { return weights[rows.entries[at]] * element(at); });
  }
  if (rows.stride != 1)
    return sum_rows<T>(rows, [=](int64_t at) { return weights[at] * element(at); });
  sum_rows<T>(rows, [=](int64_t at) { return weights[at] * vector[rows.indices[at]]; });
}

template <class T, int Vectors>
[[gnu::noinline]] void multiply_block(const Product& product, int first, int last) {
  constexpr int height = 4;
  const T* b = static_cast<const T*>(product.b) + first;
  for (int top = 0; top < product.rows; top += height) {
    // Past the end, the last row is computed again and not stored.
    const T* a[height];
    SPARTILE_UNROLL
    for (int r = 0; r < height; ++r) {
      a[r] = static_cast<const T*>(product.a) + product.a_rows[least(top + r, product.rows - 1)];
    }
    Vector<T> totals[height][Vectors] = {};
    for (int term = 0; term < product.terms; ++term) {
      const int64_t along = product.a_terms[term];
      const T* row = b + product.b_terms[term];
      SPARTILE_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Vector<T> part = load<T>(row + v * lanes<T>, v + 1 < Vectors ? lanes<T> : last);
        SPARTILE_UNROLL
        for (int r = 0; r < height; ++r) {
          totals[r][v] = multiply_add(splat(a[r][along]), part, totals[r][v]);
        }
      }
    }
    SPARTILE_UNROLL
    for (int r = 0; r < height; ++r) {
      if (top + r >= product.rows) break;
      T* out = static_cast<T*>(product.out) + product.out_rows[top + r] + first;
      SPARTILE_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const int size = v + 1 < Vectors ? lanes<T> : last;
        if (product.accumulates) totals[r][v] += load<T>(out + v * lanes<T>, size);
        store<T>(out + v * lanes<T>, totals[r][v], size);
      }
    }
  }
}

template <class T>
void multiply(const Product& product) {
  // The totals must fit in the vector registers: 32 with AVX-512, and otherwise 16.
  constexpr int widest = vector_bytes == 64 ? 4 : 2;
  in_blocks<T, widest>(0, product.width, [&]<int Vectors>(int first, int last) {
    multiply_block<T, Vectors>(product, first, last);
  });
}

}  // namespace spartile::cpu::SPARTILE_VECTORS
