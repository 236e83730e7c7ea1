// Moves lines between a tensor and a transform's batch.
#pragma once

#include "cpu/loops/loops.hpp"
#include "cpu/loops/vectors.hpp"

namespace spartile::cpu::SPARTILE_VECTORS {

// The lanes of one half of `a` and of `b`, in turn.
template <int Half, class V, int... Lane>
SPARTILE_INLINE V interleave(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int size = sizeof...(Lane);
  return __builtin_shufflevector(a, b, (Half * size / 2 + Lane / 2 + Lane % 2 * size)...);
}

template <class T>
SPARTILE_INLINE void transpose(Vector<T> (&rows)[lanes<T>]) {
  constexpr std::make_integer_sequence<int, lanes<T>> all;
  SPARTILE_UNROLL
  for (int done = 1; done < lanes<T>; done *= 2) {
    Vector<T> next[lanes<T>];
    SPARTILE_UNROLL
    for (int row = 0; row < lanes<T> / 2; ++row) {
      next[2 * row] = interleave<0>(rows[row], rows[row + lanes<T> / 2], all);
      next[2 * row + 1] = interleave<1>(rows[row], rows[row + lanes<T> / 2], all);
    }
    __builtin_memcpy(rows, next, sizeof next);
  }
}

template <class T, bool ToBatch, int Parts>
struct LineCopier {
  const LineCopy copy;
  const T scales[2] = {static_cast<T>(copy.scales[0]), static_cast<T>(copy.scales[1])};

  T* line(int64_t number) const { return static_cast<T*>(copy.starts[number]); }
  T* in_batch(int64_t point, int part) const {
    return static_cast<T*>(copy.batch) + point * copy.count + part * copy.imaginary;
  }

  // Both sides advance by a constant, so the compiler vectorises this.
  SPARTILE_INLINE void run(T* __restrict tensor, T* __restrict re, T* __restrict im,
                           int64_t size) const {
    for (int64_t at = 0; at < size; ++at) {
      if constexpr (ToBatch) {
        re[at] = tensor[Parts * at] * scales[0];
        if (Parts == 2) im[at] = tensor[Parts * at + 1] * scales[1];
      } else {
        tensor[Parts * at] = re[at] * scales[0];
        if (Parts == 2) tensor[Parts * at + 1] = im[at] * scales[1];
      }
    }
  }

  // A vector's worth of lines, and of their parts from `first` on.
  SPARTILE_INLINE void square(int64_t first_line, int64_t first, int size) const {
    Vector<T> rows[lanes<T>];
    const auto batch_row = [&](int row) {
      return in_batch((first + row) / Parts, row % Parts) + first_line;
    };
    for (int row = 0; row < lanes<T>; ++row) {
      if (ToBatch) rows[row] = load<T>(line(first_line + row) + first, size);
      if (!ToBatch)
        rows[row] = row < size ? load<T>(batch_row(row)) * scales[row % Parts] : Vector<T>{};
    }
    transpose<T>(rows);
    for (int row = 0; row < lanes<T>; ++row) {
      if (!ToBatch) store<T>(line(first_line + row) + first, rows[row], size);
      if (ToBatch && row < size) store<T>(batch_row(row), rows[row] * scales[row % Parts]);
    }
  }

  void all() const {
    const bool is_along = copy.stride == Parts;
    if (is_along && copy.count == 1)
      return run(line(0), in_batch(0, 0), in_batch(0, 1), copy.points);
    int64_t first = 0;
    for (const int64_t parts = Parts * copy.points; is_along && first + lanes<T> <= copy.count;
         first += lanes<T>) {
      int64_t at = 0;
      for (; at + lanes<T> <= parts; at += lanes<T>) square(first, at, lanes<T>);
      if (at < parts) square(first, at, parts - at);
    }
    for (int64_t end = first + 1; first < copy.count; first = end++) {
      while (end < copy.count && line(end) == line(end - 1) + Parts) ++end;
      for (int64_t point = 0; point < copy.points; ++point) {
        constexpr int ahead = 8;
        T* const tensor = line(first) + point * copy.stride;
        __builtin_prefetch(tensor + ahead * copy.stride, !ToBatch);
        __builtin_prefetch(tensor + ahead * copy.stride + Parts * (end - first) - 1, !ToBatch);
        run(tensor, in_batch(point, 0) + first, in_batch(point, 1) + first, end - first);
      }
    }
  }
};

template <class T, bool ToBatch>
void copy_lines(const LineCopy& copy) {
  if (copy.parts == 1) return LineCopier<T, ToBatch, 1>{copy}.all();
  LineCopier<T, ToBatch, 2>{copy}.all();
}

}  // namespace spartile::cpu::SPARTILE_VECTORS
