#include "cpu/translate/translate.hpp"

#include "base/utility.hpp"
#include "cpu/translate/idioms.hpp"
#include "cpu/translate/translator.hpp"
#include "dsl/monotony.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::cpu {

using namespace dsl;

Routine translate(Instance& instance, const Statement& statement, bool is_outer_products,
                  const Loops& loops, std::vector<Relation>& relations) {
  Translator translator(instance, loops, relations);
  return is_outer_products ? std::move(translator).outer_products(statement)
                           : std::move(translator).assignment(statement);
}

Routine Translator::assignment(const Statement& statement) && {
  const IndexId lane = choose_lane_index(instance_, statement);
  builder_.open(statement, {lane}, lane);
  Elements elements = builder_.elements_of(0, {statement.target, statement.indices}, {lane});
  std::vector<RegisterId> parts = value_of(0, statement.value).parts();
  // Broadcast before any store, since a register may point into the target.
  for (RegisterId& part : parts) part = builder_.with_lanes(0, part);

  const ScalarType stored = part_type(op_.tensors[statement.target].type);
  if (builder_[parts[0]].type == op_.tensors[statement.target].type &&
      !tensors_read(statement.value).contains(statement.target)) {
    builder_.write_in_place(elements, parts[0]);
  }
  for (const RegisterId part : parts) {
    builder_.append(0, Store{loops_.scatter(stored, builder_[part].type), elements, part});
    elements.is_imaginary = true;
  }
  return std::move(builder_).finish();
}

Routine Translator::outer_products(const Statement& statement) && {
  const std::vector<IndexId> lanes(statement.indices.end() - 2, statement.indices.end());
  const OuterProductSum form = *as_outer_products(statement.value, lanes[0], lanes[1]);
  builder_.open(statement, lanes, no_id);
  OuterProducts products{.target = statement.target};
  LevelId level = 0;
  for (const Domain& domain : form.domains) {
    level = products.levels.emplace_back(builder_.open_terms(level, domain, false));
  }
  products.left_level = builder_.open_lanes(level, lanes[0]);
  products.left = rows_of(products.left_level, *form.left, type_of(Kind::real));
  products.right_level = builder_.open_lanes(level, lanes[1]);
  products.right = rows_of(products.right_level, *form.right, type_of(Kind::real));
  products.offsets = builder_.elements_of(0, {statement.target, statement.indices}, lanes).offsets;
  builder_.append(0, std::move(products));
  return std::move(builder_).finish();
}

MessageRoutine Translator::message(const Statement& relax) && {
  const Domain& domain = relax.value.as<Reduction>()->domain;
  MessageRoutine message{.entries = builder_.open_edges(relax, domain)};
  message.senders = builder_.position(0, domain.index);
  message.receivers = builder_.position(0, domain.anchor());
  for (const IndexId index : relax.indices) {
    if (index != domain.anchor()) message.batch.push_back(builder_.position(0, index));
  }
  relaxed_ = relax.target;
  message.sent = sent_ = builder_.add_register(0, type_of(relax.value.kind), false);
  message.offers = value_of(0, relax.value.operands[0]).real;
  const std::optional<Expr> reversal = reversal_in(op_, relax);
  if (reversal) message.reversals = value_of(0, *reversal).real;
  message.routine = std::move(builder_).finish();
  return message;
}

// Whether `expr` is the same for all iterations of a level, and so can be hoisted to the outer one.
bool Translator::is_invariant(LevelId id, const Expr& expr) const {
  const Level& level = builder_.level(id);
  if (id == 0 || expr.as<Number>() || expr.as<ExtentValue>()) return false;
  const Domain& domain = level.domain;
  return std::ranges::none_of(free_indices(expr), [&](IndexId index) {
    return index == level.lane || contains(domain.bound(), index) ||
           (index != domain.anchor() && contains(domain.inputs(), index));
  });
}

Translator::Value Translator::value_of(LevelId level, const Expr& expr) {
  if (is_invariant(level, expr)) {
    const Value outside = value_of(builder_.level(level).outer, expr);
    return {builder_.inherit(level, outside.real),
            outside.is_complex() ? builder_.inherit(level, outside.imaginary) : no_id};
  }
  const ScalarType type = type_of(expr.kind);
  if (const auto* number = expr.as<Number>()) {
    return {builder_.constant(level, type, number->value),
            expr.kind == Kind::complex ? builder_.constant(level, type, 0) : no_id};
  }
  if (const auto* extent = expr.as<ExtentValue>()) {
    return {builder_.constant(level, type, 0, op_.add_index({"extent", extent->extent}))};
  }
  if (const auto* value = expr.as<IndexValue>()) {
    return {value->index == builder_.level(level).lane
                ? builder_.emit(level, LanePosition{}, type, true)
                : builder_.position(level, value->index)};
  }
  if (tensor_of(expr) != no_id) return load(level, expr);
  if (const auto* end = expr.as<Gather>())
    return {builder_.end_of_entry(level, *end, value_of(level, expr.operands[0]).real)};
  if (const auto* position = expr.as<Position>()) return {builder_.entry(level, position->entry)};
  if (!expr.as<Reduction>()) return call(level, expr);

  for (const Reduced& known : reduced_) {
    if (known.level == level && *known.expr == expr) return known.value;
  }
  const Value value = reduce(level, expr);
  reduced_.push_back({level, &expr, value});
  return value;
}

Elements Translator::elements_of(LevelId level, const Expr& read) {
  const IndexId lane = builder_.level(level).lane;
  if (const auto* access = read.as<Access>()) return builder_.elements_of(level, *access, {lane});
  const auto [tensor, place] = *read.as<Gather>();
  const std::vector<Expr>& subscripts = read.operands;
  const bool is_visited = place == Gather::Place::visited,
             is_numbered = place == Gather::Place::numbered;
  Linearize offsets{tensor};
  unsigned lane_axes = 0;
  if (is_visited) {
    offsets.positions.emplace_back(
        0, builder_.entry(level, {tensor,
                                  {subscripts[0].as<IndexValue>()->index,
                                   subscripts[1].as<IndexValue>()->index}}));
  }
  for (int at = is_visited ? 2 : 0; at < std::ssize(subscripts); ++at) {
    if (subscripts[at] == of_index(lane)) {
      lane_axes |= 1U << (at - is_visited);
      continue;
    }
    RegisterId position = value_of(level, subscripts[at]).real;
    if (!subscripts[at].as<IndexValue>() && (at > 0 || !is_numbered)) {
      const Expr last = integer_call(
          Function::subtract,
          {ExtentValue{op_.tensors[tensor].shape[at + is_numbered]}, {}, 0, Kind::integer},
          of_integer(1));
      position = apply(level, Function::relu,
                       {apply(level, Function::min, {position, value_of(level, last).real})});
    }
    offsets.positions.emplace_back(at - is_visited, position);
  }
  return {tensor, builder_.emit(level, std::move(offsets), ScalarType::f64, false), lane_axes,
          false};
}

Translator::Value Translator::load(LevelId level, const Expr& read) {
  if (tensor_of(read) == relaxed_) return {sent_};
  const Kind kind = read.kind;
  const ScalarType tile_type = type_of(kind);
  Load part{loops_.gather(part_type(op_.tensors[tensor_of(read)].type), tile_type),
            elements_of(level, read)};
  const bool has_lanes = part.elements.lane_axes != 0;
  const RegisterId real = builder_.emit(level, part, tile_type, has_lanes);
  part.elements.is_imaginary = true;
  return {real, kind == Kind::complex ? builder_.emit(level, part, tile_type, has_lanes) : no_id};
}

ScalarType Translator::row_type(LevelId level, const Expr& expr) const {
  const bool is_narrow = is_read_along(expr, builder_.level(level).lane) && !op_.double_precision &&
                         size_of(op_.tensors[tensor_of(expr)].type) == 2;
  return is_narrow ? op_.tensors[tensor_of(expr)].type : type_of(expr.kind);
}

RowSource Translator::rows_of(LevelId level, const Expr& expr, ScalarType type) {
  const TensorId tensor = tensor_of(expr);
  const IndexId lane = builder_.level(level).lane;
  if (tensor != no_id && tensor != relaxed_ && op_.tensors[tensor].type == type &&
      (lane == no_id ? !is_invariant(level, expr) : is_read_along(expr, lane))) {
    return {elements_of(level, expr).offsets, tensor};
  }
  return {builder_.with_lanes(level, value_of(level, expr).real)};
}

}  // namespace spartile::cpu
