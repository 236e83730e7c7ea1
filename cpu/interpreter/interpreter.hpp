#pragma once

#include <map>

#include "cpu/interpreter/routine.hpp"

namespace spartile::cpu {

/// Interprets a routine on the calling thread, in memory that the thread keeps.
/// interpreter.cpp has the instructions that stay within a level, and reductions.cpp those that run
/// an inner one.
class Interpreter {
 public:
  Interpreter(const Routine& routine, const RunContext& context);

  /// Runs the statement for these items of its first level, and the strip that starts at `lane`.
  /// The first axis goes through `order`, if there is one.
  void run(std::int64_t first_item, std::int64_t end_item, std::int64_t lane,
           const std::int32_t* order = nullptr);

  /// Runs one batch of a routine whose inputs the caller has written.
  void run(int count) {
    batches_[0] = {count, 1, 0};
    run_level(0);
  }

  /// Where to write a register's values. From now on `read` finds them there.
  template <class T = void>
  T* write(RegisterId id) {
    std::byte* own = id == in_place_ ? in_place_memory_ : memory_ + routine_.registers[id].offset;
    values_[id] = own;
    return reinterpret_cast<T*>(own);
  }
  template <class T = std::int32_t>
  const T* read(RegisterId id) const {
    return static_cast<const T*>(values_[id]);
  }

 private:
  struct Batch {
    int count;
    int width;
    std::int64_t first_lane;
  };
  /// The level that an instruction is in, and the register that it writes.
  struct Destination {
    LevelId level;
    RegisterId out;
  };
  /// One batch of an inner level. It has all the terms of some outer items, from item `first` on,
  /// or else a piece of the terms of one item that has too many for a batch.
  struct Chunk {
    int first;
    Segments segments;
    bool is_piece, is_first_piece, is_last_piece;
  };

  /// The terms that an intersection has for the present batch.
  struct Matches {
    std::vector<std::int32_t> indices, first_entries, second_entries;
    const Adjacency* listed = nullptr;  // In place of those.
  };

  void list_matches(const CountTerms& counting, int count, std::int32_t* firsts,
                    std::int32_t* counts);
  void execute(const LookUpMatch& look_up, Destination dest);
  void run_level(LevelId id);
  void execute(const Constant& constant, Destination dest);
  void execute(const LanePosition& position, Destination dest);
  void execute(const Apply& apply, Destination dest);
  void execute(const Broadcast& broadcast, Destination dest);
  void execute(const Inherit& inherit, Destination dest);
  void execute(const LookUp& look_up, Destination dest);
  void execute(const Linearize& linearize, Destination dest);
  void execute(const Load& load, Destination dest);
  void execute(const WriteInPlace& in_place, Destination dest);
  void execute(const Store& store, Destination dest);
  void execute(const CountTerms& counting, Destination dest);
  void execute(const ReduceTerms& reduction, Destination dest);
  void execute(const GatherDots& dots, Destination dest);
  void execute(const ReduceLanes& reduction, Destination dest);
  void execute(const Contract& contract, Destination dest);
  void execute(const OuterProducts& products, Destination dest);

  /// Runs a level whose items are the terms of the outer level's items, a batch at a time.
  template <class Visit>
  void for_each_chunk(LevelId id, const Visit& visit);
  /// Runs a level that has the outer level's items, a strip of lanes at a time.
  template <class Visit>
  void for_each_strip(LevelId id, const Visit& visit);
  void add_outer_products(const OuterProducts& products, std::size_t depth, std::byte* target);

  int width_at(Destination dest) const {
    return routine_.registers[dest.out].has_lanes ? batches_[dest.level].width : 1;
  }
  Rows rows_of(RowSource source, LevelId level) const;
  /// The address that the items' offsets count from in this strip, and the stride between lanes.
  std::pair<std::byte*, std::int64_t> lanes_of(const Elements& elements, LevelId level) const;

  const Routine& routine_;
  const RunContext& context_;
  const Loops& loops_;
  std::byte* memory_;
  const void** values_;          ///< Where each register's values are, which may be in a tensor.
  Batch* batches_;               ///< By level.
  RegisterId in_place_ = no_id;  ///< The register that `WriteInPlace` has put in the target.
  std::byte* in_place_memory_ = nullptr;
  std::map<LevelId, Matches> matches_;
};

/// How many values an axis of a routine has.
inline std::int64_t length_of(const Routine::Axis& axis, const Routine& routine,
                              const RunContext& context) {
  if (axis.index != no_id) return context.ranges[axis.index];
  const Adjacency& rows = context.adjacencies[routine.levels[0].relation];
  return rows.offsets[rows.list_count];
}

}  // namespace spartile::cpu
