#include "cpu/translate/translate.hpp"

#include "base/utility.hpp"
#include "cpu/translate/idioms.hpp"
#include "cpu/translate/translator.hpp"
#include "dsl/monotony.hpp"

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
  if (const auto* access = expr.as<Access>()) return load(level, *access, expr.kind);
  if (const auto* position = expr.as<Position>()) return {builder_.entry(level, position->entry)};
  if (!expr.as<Reduction>()) return call(level, expr);

  for (const Reduced& known : reduced_) {
    if (known.level == level && *known.expr == expr) return known.value;
  }
  const Value value = reduce(level, expr);
  reduced_.push_back({level, &expr, value});
  return value;
}

Translator::Value Translator::load(LevelId level, const Access& access, Kind kind) {
  if (access.tensor == relaxed_) return {sent_};
  const ScalarType tile_type = type_of(kind);
  Load part{loops_.gather(part_type(op_.tensors[access.tensor].type), tile_type),
            builder_.elements_of(level, access, {builder_.level(level).lane})};
  const bool has_lanes = part.elements.lane_axes != 0;
  const RegisterId real = builder_.emit(level, part, tile_type, has_lanes);
  part.elements.is_imaginary = true;
  return {real, kind == Kind::complex ? builder_.emit(level, part, tile_type, has_lanes) : no_id};
}

ScalarType Translator::row_type(LevelId level, const Expr& expr) const {
  const auto* access = expr.as<Access>();
  const IndexId lane = builder_.level(level).lane;
  const bool is_narrow = access != nullptr && size_of(op_.tensors[access->tensor].type) == 2 &&
                         !op_.double_precision && std::ranges::count(access->indices, lane) == 1 &&
                         access->indices.back() == lane;
  return is_narrow ? op_.tensors[access->tensor].type : type_of(expr.kind);
}

RowSource Translator::rows_of(LevelId level, const Expr& expr, ScalarType type) {
  const auto* access = expr.as<Access>();
  const IndexId lane = builder_.level(level).lane;
  if (access != nullptr && access->tensor != relaxed_ && op_.tensors[access->tensor].type == type &&
      std::ranges::count(access->indices, lane) == (lane != no_id) &&
      (lane == no_id ? !is_invariant(level, expr) : access->indices.back() == lane)) {
    return {builder_.elements_of(level, *access, {lane}).offsets, access->tensor};
  }
  return {builder_.with_lanes(level, value_of(level, expr).real)};
}

}  // namespace spartile::cpu
