// The vectorised inner loops, which do all of the arithmetic. They work on tiles: `count` rows, or
// items, of `width` lanes each, with no gaps. A tile is followed by `tile_slack` bytes that a loop
// may overwrite.
#pragma once

#include <cstdint>

#include "dsl/expr.hpp"
#include "spartile/scalar.hpp"

namespace spartile::cpu {

constexpr int tile_slack = 64;
constexpr int largest_batch = 1024;
/// No more terms than this are added one after another before a sum moves to double precision.
constexpr int most_serial_terms = 256;
constexpr int largest_radix = 31;

/// A row for each item, at its offset in elements from `base`. Without offsets, `base` is a tile.
struct Rows {
  const void* base = nullptr;
  const std::int64_t* offsets = nullptr;
};

/// Segment `s` is the items from `starts[s]` to below `starts[s + 1]`.
struct Segments {
  int count;
  const std::int32_t* starts;
};

/// out[out_rows[r] + l] = Σ a[a_rows[r] + a_terms[t]] × b[b_terms[t] + l], over the terms t.
struct Product {
  int rows;
  int terms;
  int width;
  const void* a;
  const std::int64_t* a_rows;
  const std::int64_t* a_terms;
  const void* b;
  const std::int64_t* b_terms;
  void* out;
  const std::int64_t* out_rows;
  bool accumulates;
};

/// out[r] = Σ weights[entry] × vector[indices[t] × stride], over `counts[r]` terms t from
/// `firsts[r]`.
struct SparseRows {
  int count;
  const std::int32_t* firsts;
  const std::int32_t* counts;
  const std::int32_t* indices;
  const std::int32_t* entries;  ///< Of each term, or null if that is t.
  const void* weights;          ///< Null for ones.
  const void* vector;
  std::int64_t stride;
  void* out;
};

/// One stage of a Stockham transform. With p < `groups` and q < `stride`, it takes the points
/// q + stride × (p + j × groups) to q + stride × (p × radix + k). Real and imaginary parts lie
/// `imaginary` apart.
struct Butterflies {
  int radix;
  std::int64_t groups;
  std::int64_t stride;
  std::int64_t imaginary;
  const void* roots;     ///< Complex: the `radix` roots of unity.
  const void* twiddles;  ///< Complex: [p][k − 1].
  const void* from;
  void* to;
};

/// Lines of a tensor, and the batch in which a transform has them side by side: point n of line l
/// is at n × `count` + l. Each part is multiplied by its `scales` as it moves.
struct LineCopy {
  void* const* starts;
  std::int64_t count;
  std::int64_t points;
  std::int64_t stride;  ///< Between a line's points, in parts.
  int parts;            ///< Of a point: 1 if it is real, or 2.
  void* batch;
  std::int64_t imaginary;
  double scales[2];
};

/// One instruction set's loops. `tile_type` is i32, which booleans share, i64, f32 or f64.
/// `stored` is a tensor's type, or that of a complex tensor's parts.
struct Loops {
  using Map = void (*)(int size, void* out, const void* a, const void* b, const void* c);
  using Fill = void (*)(int size, double value, void* out);
  using Broadcast = void (*)(int count, int width, const void* values, void* out);
  // These two return where the values are: at `out`, or in the source if they are contiguous there.
  using Take = const void* (*)(int count, const void* table, const std::int32_t* indices,
                               void* out);
  using Gather = const void* (*)(int count, int width, Rows from, std::int64_t step, void* out);
  using Scatter = void (*)(int count, int width, const void* values, void* base,
                           const std::int64_t* offsets, std::int64_t step);
  /// Reduces each segment's rows to one, or to zeros if it has none. A sum may have weights.
  using Reduce = void (*)(Segments segments, int width, const void* weights, Rows rows, void* out);
  /// Sums the lanes of each row of `a`, times those of `b` if it has a base.
  using Dot = void (*)(int count, int width, Rows a, Rows b, void* out);
  using Multiply = void (*)(const Product& product);
  using GatherDots = void (*)(const SparseRows& rows);
  using CopyLines = void (*)(const LineCopy& copy);
  using Stage = void (*)(const Butterflies& stage);

  const char* name;

  /// `tile_type` is that of the last operand. `random` is three steps of a hash: on i64 it takes
  /// the low word, on i32 it mixes `b` into the state `a`, and on reals it gives the result.
  Map (*map)(dsl::Function function, ScalarType tile_type);
  Map (*convert)(ScalarType from, ScalarType to);  ///< From integers, or from whole reals to i64.
  Map (*hypot)(ScalarType tile_type);
  Fill (*fill)(ScalarType tile_type);
  Broadcast (*broadcast)(ScalarType tile_type);
  Take (*take)(ScalarType tile_type);
  Gather (*gather)(ScalarType stored, ScalarType tile_type);
  Scatter (*scatter)(ScalarType stored, ScalarType tile_type);
  // These two compute in the `stored` type, or in f32 if that has 16 bits.
  Reduce (*reduce)(dsl::Reducer reducer, bool is_weighted, ScalarType stored);
  Dot (*dot)(ScalarType stored);
  Multiply (*multiply)(ScalarType tile_type);
  GatherDots (*gather_dots)(ScalarType tile_type);
  Stage (*stage)(ScalarType tile_type);
  CopyLines (*copy_lines)(ScalarType tile_type, bool to_batch);

  /// Sets each offset to its position times `stride`, or if `adds` adds that.
  void (*linearize)(int count, const std::int32_t* positions, std::int64_t stride, bool adds,
                    std::int64_t* offsets);
  /// Whether rows of `width` at these offsets lie one after another.
  bool (*is_contiguous)(int count, const std::int64_t* offsets, int width);
  /// Writes (first + item) ÷ repeats, modulo `length`, for up to `largest_batch` items.
  void (*delinearize)(int count, std::int64_t first, std::int64_t repeats, std::int32_t length,
                      std::int32_t* out);
  /// Numbers the items of each segment `s`, from `firsts[s]` up.
  void (*iota)(Segments segments, const std::int32_t* firsts, std::int32_t* out);
  /// Gives each item the number of its segment, counted from `first`.
  void (*segment_ids)(Segments segments, std::int32_t first, std::int32_t* out);
};

/// The loops with the widest vectors that this processor and SPARTILE_CPU_VECTORS allow.
const Loops& best_loops();

}  // namespace spartile::cpu
