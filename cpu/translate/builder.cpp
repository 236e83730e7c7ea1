#include "cpu/translate/builder.hpp"

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "cpu/translate/idioms.hpp"
#include "dsl/loops.hpp"

namespace spartile::cpu {
namespace {

using namespace dsl;
using Form = Relation::Form;

// A level's tiles should stay in the L1 cache. A contraction gains more from a large batch, in
// which many items share each matrix.
constexpr std::size_t level_bytes = 24 << 10;
constexpr std::size_t contracting_level_bytes = 192 << 10;

template <class Wanted>
bool has(const Routine& routine) {
  return std::ranges::any_of(routine.levels, [](const Level& level) {
    return std::ranges::any_of(level.instructions, [](const Instruction& instruction) {
      return std::holds_alternative<Wanted>(instruction.operation);
    });
  });
}

std::optional<Relation> relation_of(const Domain& domain) {
  using Found = std::optional<Relation>;
  return std::visit(
      Overloaded{[](const Domain::Sparse& line) {
                   return Found({line.by_column ? Form::column : Form::row, line.pattern});
                 },
                 [](const Domain::Window& window) {
                   return Found({Form::window, window.cloud, window.window, window.is_inverse});
                 },
                 [](const Domain::Cell& cell) {
                   return Found({Form::cell, cell.cloud});
                 },
                 [](const Domain::InverseCell& cell) {
                   return Found({Form::cell, cell.cloud});
                 },
                 [](const auto&) { return Found(); }},
      domain.form);
}

}  // namespace

RoutineBuilder::RoutineBuilder(const Instance& instance, const Loops& loops,
                               std::vector<Relation>& relations)
    : instance_(instance), loops_(loops), relations_(relations), routine_{&loops} {}

void RoutineBuilder::open(const Statement& statement, const std::vector<IndexId>& lanes,
                          IndexId lane) {
  Level& top = routine_.levels.emplace_back(Level{.lane = lane});
  std::span<const IndexId> indices = statement.indices;
  if (const TensorId pattern = instance_.op.tensors[statement.target].pattern; pattern != no_id) {
    top.domain = Domain::over_row(pattern, indices[0], indices[1]);
    top.relation = intern(relations_, Relation{Form::entries, pattern});
    top.term_ids = add_register(0, ScalarType::i32, false);
    routine_.axes.push_back({no_id, top.term_ids});
    indices = indices.subspan(2);
  }
  for (const IndexId index : indices) {
    if (contains(lanes, index)) continue;
    routine_.axes.push_back({index, add_register(0, ScalarType::i32, false)});
  }
}

RegisterId RoutineBuilder::open_edges(const Statement& relax, const Domain& domain) {
  open(relax, {}, no_id);
  routine_.axes.push_back({domain.index, add_register(0, ScalarType::i32, false)});
  const TensorId pattern = domain.as<Domain::Sparse>()->pattern;
  Level& top = routine_.levels[0];
  top.domain =
      domain.is_column() ? Domain::over_row(pattern, domain.index, domain.anchor()) : domain;
  return top.term_ids = add_register(0, ScalarType::i32, false);
}

LevelId RoutineBuilder::open_terms(LevelId outer, const Domain& domain, bool has_lanes,
                                   const std::vector<RegisterId>& bounds) {
  const auto id = static_cast<LevelId>(routine_.levels.size());
  routine_.levels.push_back({outer, has_lanes ? level(outer).lane : no_id, false, domain});
  CountTerms counting{id, bounds};
  for (const IndexId index : domain.inputs()) counting.keys.push_back(position(outer, index));
  Level& inner = routine_.levels[id];
  if (const auto relation = relation_of(domain)) inner.relation = intern(relations_, *relation);
  if (const auto* both = domain.as<Domain::Intersection>()) {
    const auto sorted = [&](const Domain::Sparse& line) {
      return intern(relations_,
                    Relation{line.by_column ? Form::column : Form::sorted_row, line.pattern});
    };
    inner.relation = sorted(both->first);
    inner.second_relation = sorted(both->second);
    const Domain& top = routine_.levels[0].domain;
    const auto is_end = [&](IndexId index) { return index == top.anchor() || index == top.index; };
    if (item_owner(outer) == 0 && top.is_row() && std::ranges::all_of(domain.inputs(), is_end)) {
      const auto line = [&](const Domain::Sparse& own) {
        return Relation::Line{own.pattern, own.by_column, own.anchor == top.anchor()};
      };
      inner.listed_relation =
          intern(relations_, Relation{.form = Form::matches,
                                      .pattern = top.as<Domain::Sparse>()->pattern,
                                      .lines = {line(both->first), line(both->second)}});
      counting.keys.push_back(routine_.levels[0].term_ids);
    }
  }
  inner.term_ids = add_register(id, ScalarType::i32, false);
  inner.firsts = add_register(outer, ScalarType::i32, false);
  inner.starts = add_register(outer, ScalarType::i32, false);
  inner.counts = emit(outer, std::move(counting), ScalarType::i32, false);
  return id;
}

LevelId RoutineBuilder::open_lanes(LevelId outer, IndexId lane) {
  routine_.levels.push_back({outer, lane, true});
  return static_cast<LevelId>(routine_.levels.size() - 1);
}

LevelId RoutineBuilder::item_owner(LevelId id) const {
  return level(id).shares_items ? item_owner(level(id).outer) : id;
}

RegisterId RoutineBuilder::add_register(LevelId level, ScalarType type, bool has_lanes) {
  routine_.registers.push_back({has_lanes ? level : item_owner(level), type, has_lanes});
  return static_cast<RegisterId>(routine_.registers.size() - 1);
}

RegisterId RoutineBuilder::emit(LevelId id, Operation operation, ScalarType type, bool has_lanes) {
  if (!has_lanes) id = item_owner(id);
  for (const Instruction& known : level(id).instructions) {
    if (known.operation == operation && (*this)[known.out].has_lanes == has_lanes) return known.out;
  }
  const RegisterId out = add_register(id, type, has_lanes);
  append(id, std::move(operation), out);
  return out;
}

void RoutineBuilder::append(LevelId level, Operation operation, RegisterId out) {
  routine_.levels[level].instructions.push_back({std::move(operation), out});
}

RegisterId RoutineBuilder::constant(LevelId level, ScalarType type, double value,
                                    IndexId range_of) {
  return emit(level, Constant{loops_.fill(type), value, range_of}, type, false);
}

RegisterId RoutineBuilder::apply(LevelId level, Loops::Map map, ScalarType type,
                                 std::vector<RegisterId> operands) {
  if (map == nullptr) fail(Error::Kind::internal, "the cpu device has no loop for a function");
  const bool has_lanes =
      std::ranges::any_of(operands, [&](RegisterId operand) { return (*this)[operand].has_lanes; });
  for (RegisterId& operand : operands) operand = has_lanes ? with_lanes(level, operand) : operand;
  operands.resize(3, RegisterId{operands[0]});
  return emit(level, Apply{map, {operands[0], operands[1], operands[2]}}, type, has_lanes);
}

RegisterId RoutineBuilder::with_lanes(LevelId id, RegisterId values) {
  const Register reg = (*this)[values];
  if (reg.has_lanes || level(id).lane == no_id) return values;
  for (const Instruction& known : level(reg.level).instructions) {
    if (known.out == values && std::holds_alternative<Constant>(known.operation)) {
      return emit(id, known.operation, reg.type, true);
    }
  }
  return emit(id, Broadcast{loops_.broadcast(reg.type), values}, reg.type, true);
}

RegisterId RoutineBuilder::inherit(LevelId id, RegisterId values) {
  if (level(id).shares_items) return values;
  if (level(id).parents == no_id) {
    routine_.levels[id].parents = add_register(id, ScalarType::i32, false);
  }
  const ScalarType type = (*this)[values].type;
  return emit(id, Inherit{loops_.take(type), values}, type, false);
}

RegisterId RoutineBuilder::look_up(LevelId id, const std::int32_t* Adjacency::*table, int shift) {
  return emit(
      id,
      LookUp{loops_.take(ScalarType::i32), level(id).relation, level(id).term_ids, table, shift},
      ScalarType::i32, false);
}

RegisterId RoutineBuilder::look_up_match(LevelId level, LookUpMatch::Part part) {
  return emit(level, LookUpMatch{loops_.take(ScalarType::i32), part}, ScalarType::i32, false);
}

RegisterId RoutineBuilder::end_of_entry(LevelId level, const Gather& end, RegisterId entries) {
  const int relation = intern(relations_, Relation{Form::entries, end.tensor});
  const auto table = end.place == Gather::Place::row ? &Adjacency::labels : &Adjacency::indices;
  return emit(level, LookUp{loops_.take(ScalarType::i32), relation, entries, table},
              ScalarType::i32, false);
}

RegisterId RoutineBuilder::own_position(LevelId id, IndexId index) {
  const Domain& domain = level(id).domain;
  if (id == 0) {
    const auto axis = std::ranges::find(routine_.axes, index, &Routine::Axis::index);
    if (axis != routine_.axes.end()) return axis->positions;
    if (index == domain.anchor()) return look_up(id, &Adjacency::labels);
  }
  if (const auto* cell = domain.as<Domain::InverseCell>()) {
    const std::optional<std::size_t> axis = position_in(cell->place, index);
    return axis ? look_up(id, &Adjacency::indices, 4 - cell->place.size() + *axis) : no_id;
  }
  if (domain.as<Domain::Intersection>() && index == domain.index)
    return look_up_match(id, LookUpMatch::Part::index);
  const auto* window = domain.as<Domain::Window>();
  const bool is_listed = domain.is_sparse() || (window && !window->tap_is_given);
  if (index == domain.index)
    return is_listed ? look_up(id, &Adjacency::indices) : level(id).term_ids;
  return is_listed && window && index == window->tap ? look_up(id, &Adjacency::labels) : no_id;
}

RegisterId RoutineBuilder::position(LevelId id, IndexId index) {
  id = item_owner(id);
  if (const RegisterId own = own_position(id, index); own != no_id) return own;
  if (id == 0) fail(Error::Kind::internal, "the cpu device met an index that is not in scope");
  return inherit(id, position(level(id).outer, index));
}

RegisterId RoutineBuilder::entry(LevelId id, const Access& access) {
  id = item_owner(id);
  const Domain& domain = level(id).domain;
  const std::vector<Domain> lines = domain.lines();
  for (const Domain& line : lines) {
    if (!visits(instance_.op, line, access)) continue;
    if (lines.size() > 1)
      return look_up_match(id, &line == lines.data() ? LookUpMatch::Part::first_entry
                                                     : LookUpMatch::Part::second_entry);
    return line.is_column() ? look_up(id, &Adjacency::labels) : level(id).term_ids;
  }
  if (id == 0) fail(Error::Kind::internal, "the cpu device met an entry that is not in scope");
  return inherit(id, entry(level(id).outer, access));
}

Elements RoutineBuilder::elements_of(LevelId level, const Access& access,
                                     const std::vector<IndexId>& lanes) {
  Linearize offsets{access.tensor};
  unsigned lane_axes = 0;
  int axis = 0;
  const bool on_pattern = instance_.op.tensors[access.tensor].on_pattern();
  if (on_pattern) offsets.positions.emplace_back(axis++, entry(level, access));
  for (const IndexId index : std::span(access.indices).subspan(on_pattern ? 2 : 0)) {
    if (contains(lanes, index)) {
      lane_axes |= 1U << axis;
    } else if (planned_range(instance_, index) > 1) {
      offsets.positions.emplace_back(axis, position(level, index));
    }
    ++axis;
  }
  return {access.tensor, emit(level, std::move(offsets), ScalarType::f64, false), lane_axes, false};
}

void RoutineBuilder::write_in_place(const Elements& target, RegisterId values) {
  std::vector<Instruction>& instructions = routine_.levels[0].instructions;
  const auto maker = std::ranges::find_if(instructions, [&](const Instruction& instruction) {
    const Operation& operation = instruction.operation;
    if (const auto* reduce = std::get_if<ReduceTerms>(&operation))
      return reduce->parts[0].out == values;
    return instruction.out == values && std::holds_alternative<Apply>(operation);
  });
  if (maker != instructions.end())
    instructions.insert(maker, {WriteInPlace{target, values}, no_id});
}

std::size_t RoutineBuilder::bytes_for_item(const Register& reg) const {
  if (!reg.has_lanes) return size_of(reg.type);
  const std::int64_t range = planned_range(instance_, level(reg.level).lane);
  return size_of(reg.type) * std::clamp<std::int64_t>(range, 1, widest_strip);
}

Routine RoutineBuilder::finish() && {
  const bool contracts = has<Contract>(routine_);
  std::vector<std::size_t> bytes(routine_.levels.size(), 1);
  for (const Register& reg : routine_.registers)
    bytes[item_owner(reg.level)] += bytes_for_item(reg);
  for (LevelId id = 0; id < std::ssize(bytes); ++id) {
    const std::size_t fit =
        (contracts ? contracting_level_bytes : level_bytes) / bytes[item_owner(id)];
    routine_.levels[id].capacity =
        static_cast<int>(std::clamp<std::size_t>(fit, 16, largest_batch));
  }
  if (has<OuterProducts>(routine_)) routine_.levels[0].capacity = 1;
  if (contracts) routine_.least_items = 64;
  for (Register& reg : routine_.registers) {
    reg.offset = routine_.bytes;
    const std::size_t size = bytes_for_item(reg) * level(reg.level).capacity;
    routine_.bytes += ceil_div(size + tile_slack, 64) * 64;
  }
  return std::move(routine_);
}

}  // namespace spartile::cpu
