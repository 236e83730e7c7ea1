#pragma once

#include "cpu/interpreter/routine.hpp"
#include "dsl/instance.hpp"

namespace spartile::cpu {

/// Builds a routine: its levels, its registers, and the instructions that compute indices and
/// offsets. routine.hpp defines levels, items and lanes.
class RoutineBuilder {
 public:
  /// New relations join `relations`.
  RoutineBuilder(const dsl::Instance& instance, const Loops& loops,
                 std::vector<Relation>& relations);

  /// The first level, 0, whose items are all of the statement's indices but `lanes`.
  void open(const dsl::Statement& statement, const std::vector<dsl::IndexId>& lanes,
            dsl::IndexId lane);
  /// The first level of a message, whose items are edges of `domain`. Returns their entries'
  /// register.
  RegisterId open_edges(const dsl::Statement& relax, const dsl::Domain& domain);
  /// A level for the terms of a domain, with the lanes of `outer` or none. A range has `bounds`.
  LevelId open_terms(LevelId outer, const dsl::Domain& domain, bool has_lanes,
                     const std::vector<RegisterId>& bounds = {});
  /// A level with the items of `outer`, and `lane` along its lanes.
  LevelId open_lanes(LevelId outer, dsl::IndexId lane);

  const Level& level(LevelId id) const { return routine_.levels[id]; }
  const Register& operator[](RegisterId id) const { return routine_.registers[id]; }
  /// `id`, or the outer level whose items it shares. Values without lanes are computed there.
  LevelId item_owner(LevelId id) const;

  RegisterId add_register(LevelId level, ScalarType type, bool has_lanes);
  /// Adds an instruction and its register, unless the level already has an equal one.
  RegisterId emit(LevelId level, Operation operation, ScalarType type, bool has_lanes);
  /// Adds an instruction whose registers exist, with no search for an equal one.
  void append(LevelId level, Operation operation, RegisterId out = no_id);

  RegisterId constant(LevelId level, ScalarType type, double value, dsl::IndexId range_of = no_id);
  /// Operands without lanes are broadcast if any other has them.
  RegisterId apply(LevelId level, Loops::Map map, ScalarType type,
                   std::vector<RegisterId> operands);
  RegisterId with_lanes(LevelId level, RegisterId values);
  /// Brings values without lanes from the level outside `level`.
  RegisterId inherit(LevelId level, RegisterId values);

  /// Each item's value of `index`.
  RegisterId position(LevelId level, dsl::IndexId index);
  /// Each item's entry number in the pattern of the accessed tensor.
  RegisterId entry(LevelId level, const dsl::Access& access);
  /// The row or the column of each item's entry.
  RegisterId end_of_entry(LevelId level, const dsl::Gather& end, RegisterId entries);
  /// The accessed elements. Their offsets are for 0 on each index in `lanes`.
  Elements elements_of(LevelId level, const dsl::Access& access,
                       const std::vector<dsl::IndexId>& lanes);

  /// Has `values` computed straight into the target, if its loop never writes past a tile's end.
  void write_in_place(const Elements& target, RegisterId values);

  /// Sizes the batches, and lays the registers out in memory.
  Routine finish() &&;

 private:
  RegisterId look_up(LevelId level, const std::int32_t* Adjacency::*table, int shift = 0);
  RegisterId look_up_match(LevelId level, LookUpMatch::Part part);
  RegisterId own_position(LevelId id, dsl::IndexId index);
  std::size_t bytes_for_item(const Register& reg) const;

  const dsl::Instance& instance_;
  const Loops& loops_;
  std::vector<Relation>& relations_;
  Routine routine_;
};

}  // namespace spartile::cpu
