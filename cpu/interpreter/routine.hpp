// The cpu device's intermediate representation: a statement as a routine of vector instructions.
//
// A routine is a tree of loop levels: one for the statement, and one for each reduction in it.
// A level's iterations are its items, such as rows or entries. It may also be vectorised along a
// dense index, whose values are its lanes. Each instruction runs on a batch of items and a strip of
// lanes at once, which spreads the cost of interpreting it. So a register holds a number for each
// item of the batch, or a tile with one for each item and lane.
//
// In `C[i, n] = sum(k in A[i]: A[i, k] * B[k, n])`, the items of level 0 are rows, those of level 1
// are their entries, and both have lanes along n.
#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "cpu/loops/loops.hpp"
#include "cpu/memory/run_context.hpp"

namespace spartile::cpu {

using RegisterId = int;
using LevelId = int;
using dsl::no_id;

constexpr int widest_strip = 256;
/// A contraction sorts its items by an index of up to this range, which covers any window's taps.
constexpr int most_keys = 343;

struct Register {
  LevelId level;
  ScalarType type;  ///< A register of 64-bit offsets is declared as f64, which has their size.
  bool has_lanes;
  std::size_t offset = 0;  ///< In bytes, within the routine's register memory.
};

/// A row of lanes for each item. With a `tensor`, the register `source` has the rows' offsets in
/// it. Without one, the register has the rows themselves.
struct RowSource {
  RegisterId source = no_id;
  dsl::TensorId tensor = no_id;
  bool operator==(const RowSource&) const = default;
};

/// A tensor's elements for a batch: each item's offset, and a bit for each axis that lanes step on.
struct Elements {
  dsl::TensorId tensor;
  RegisterId offsets;
  unsigned lane_axes;
  bool is_imaginary;
  bool operator==(const Elements&) const = default;
};

struct Constant {
  Loops::Fill fill;
  double value;
  dsl::IndexId range_of = no_id;  ///< If set, the value is this index's range.
  bool operator==(const Constant&) const = default;
};

/// The value of the level's lane index, in each lane.
struct LanePosition {
  bool operator==(const LanePosition&) const = default;
};

/// A function of up to three registers, element by element.
struct Apply {
  Loops::Map map;
  std::array<RegisterId, 3> operands;
  bool operator==(const Apply&) const = default;
};

/// Gives each lane its item's value.
struct Broadcast {
  Loops::Broadcast broadcast;
  RegisterId values;
  bool operator==(const Broadcast&) const = default;
};

/// Gives each item the value of the outer level's item that it came from.
struct Inherit {
  Loops::Take take;
  RegisterId values;
  bool operator==(const Inherit&) const = default;
};

/// Reads an array of a relation's `Adjacency` at each item's term id, plus `shift`.
struct LookUp {
  Loops::Take take;
  int relation;
  RegisterId term_ids;
  const std::int32_t* Adjacency::*table;
  int shift = 0;
  bool operator==(const LookUp&) const = default;
};

/// The same for a level whose items are the terms of an intersection.
struct LookUpMatch {
  enum class Part { index, first_entry, second_entry };

  Loops::Take take;
  Part part;
  bool operator==(const LookUpMatch&) const = default;
};

/// Each item's offset in a tensor, from its position on some of the axes.
struct Linearize {
  dsl::TensorId tensor;
  std::vector<std::pair<int, RegisterId>> positions;
  bool operator==(const Linearize&) const = default;
};

struct Load {
  Loops::Gather gather;
  Elements elements;
  bool operator==(const Load&) const = default;
};

/// Counts each item's terms in an inner level's domain, and sets that level's `firsts`.
struct CountTerms {
  LevelId inner;
  std::vector<RegisterId>
      keys;  ///< What selects the terms: a row, a voxel and tap, a cell, or two bounds.
  bool operator==(const CountTerms&) const = default;
};

/// Reduces the terms of each item, which are the items of an inner level.
struct ReduceTerms {
  struct Part {
    Loops::Reduce reduce;
    RegisterId weights;
    RowSource rows;
    RegisterId out;
    bool operator==(const Part&) const = default;
  };

  LevelId inner;
  dsl::Reducer reducer;
  std::vector<Part> parts;  ///< Two for a complex sum.
  bool operator==(const ReduceTerms&) const = default;
};

/// A sparse matrix times a vector, straight from both, with no pass over the terms but its own.
struct GatherDots {
  Loops::GatherDots dots;
  LevelId inner;
  dsl::TensorId weights;  ///< Or `no_id`, for ones.
  dsl::TensorId vector;
  int axis;
  bool operator==(const GatherDots&) const = default;
};

/// Reduces the lanes of an inner level that has the same items.
struct ReduceLanes {
  struct Part {
    Loops::Dot dot;
    Loops::Reduce reduce;  ///< Used if `dot` is null.
    RowSource a, b;
    RegisterId out, totals;  ///< `totals` accumulates over strips, in double precision.
    bool operator==(const Part&) const = default;
  };

  LevelId inner;
  dsl::Reducer reducer;
  RegisterId starts;
  std::vector<Part> parts;
  bool operator==(const ReduceLanes&) const = default;
};

/// Multiplies each item's vector, which is the lanes of an inner level, by a matrix.
struct Contract {
  LevelId inner;
  RowSource vectors;
  dsl::TensorId matrix;
  RegisterId offsets;
  int depth_axis;
  /// Items are taken in the order of this index, so that neighbours share their matrix.
  dsl::IndexId key_index;
  RegisterId keys, vector_offsets, out_offsets, matrix_offsets;  ///< The last three are scratch.
  bool operator==(const Contract&) const = default;
};

/// Sums outer products over nested domains, straight into the last two axes of a tensor.
struct OuterProducts {
  std::vector<LevelId> levels;
  LevelId left_level, right_level;
  RowSource left, right;
  dsl::TensorId target;
  RegisterId offsets;
  bool operator==(const OuterProducts&) const = default;
};

/// If the batch's part of the target is contiguous, has the register `values` computed straight
/// into it. The `Store` of that register is then skipped.
struct WriteInPlace {
  Elements elements;
  RegisterId values;
  bool operator==(const WriteInPlace&) const = default;
};

struct Store {
  Loops::Scatter scatter;
  Elements elements;
  RegisterId values;
  bool operator==(const Store&) const = default;
};

using Operation = std::variant<Constant, LanePosition, Apply, Broadcast, Inherit, LookUp,
                               LookUpMatch, Linearize, Load, CountTerms, ReduceTerms, GatherDots,
                               ReduceLanes, Contract, OuterProducts, WriteInPlace, Store>;

struct Instruction {
  Operation operation;
  RegisterId out;
};

struct Level {
  LevelId outer = no_id;
  dsl::IndexId lane = no_id;
  bool shares_items = false;  ///< It has the outer level's items, and only lanes of its own.

  // For a level whose items are the terms of a domain, or at the top the entries of a pattern.
  dsl::Domain domain;
  int relation = no_id;
  int second_relation = no_id;  ///< Of an intersection.
  int listed_relation = no_id;  ///< Its matches, if the output's entry names both lines.
  RegisterId term_ids = no_id;  ///< Each item's position among all of the domain's terms.
  RegisterId parents = no_id;   ///< The outer item that it came from, if an `Inherit` needs it.
  /// For each outer item: its first term id, its number of terms, and their start in the batch.
  RegisterId firsts = no_id, counts = no_id, starts = no_id;

  int capacity = 1;  ///< Items in a batch.
  std::vector<Instruction> instructions;
};

struct Routine {
  /// The first level's items are every combination of these, the last changing fastest.
  struct Axis {
    dsl::IndexId index;  ///< Or `no_id` for the entries of the level's pattern.
    RegisterId positions;
  };

  const Loops* loops;
  std::vector<Axis> axes;
  std::vector<Level> levels;
  std::vector<Register> registers;
  std::size_t bytes = 0;  ///< For all of the registers.
  int least_items = 1;    ///< A thread's task gets at least this many.
};

/// What a batch of edges offers in a `relax`. The caller fills the registers before `offers`.
struct MessageRoutine {
  Routine routine;
  RegisterId senders, receivers, entries, sent;
  std::vector<RegisterId> batch;  ///< For each of the target's other indices.
  RegisterId offers;
  RegisterId reversals = no_id;  ///< Whether a better sender might have offered worse.
};

}  // namespace spartile::cpu
