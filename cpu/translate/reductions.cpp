#include "base/utility.hpp"
#include "cpu/translate/idioms.hpp"
#include "cpu/translate/translator.hpp"

namespace spartile::cpu {
namespace {

using namespace dsl;

Reducer combiner_of(const Expr& expr) {
  const Reducer reducer = expr.as<Reduction>()->reducer;
  return reducer == Reducer::mean ? Reducer::sum : reducer;
}

bool sums_products(const Expr& expr) {
  return combiner_of(expr) == Reducer::sum && expr.kind == Kind::real &&
         expr.operands[0].is(Function::multiply);
}

}  // namespace

// The inner loops give 0 for an empty reduction, which a mean or an `empty` value must replace.
Translator::Value Translator::reduce(LevelId level, const Expr& expr) {
  const Reduction& reduction = *expr.as<Reduction>();
  const bool has_lanes = depends_on(expr.operands[0], builder_.level(level).lane);
  std::optional<Value> total = contract(level, expr);
  if (!total && !has_lanes && reduces_along_lanes(instance_, expr)) {
    total = reduce_lanes(level, expr);
  }
  RegisterId terms = no_id;
  if (!total) {
    const LevelId owner = has_lanes ? level : builder_.item_owner(level);
    std::vector<RegisterId> bounds;
    for (const Expr& bound : std::span(expr.operands).subspan(2))
      bounds.push_back(value_of(owner, bound).real);
    const LevelId inner = builder_.open_terms(owner, reduction.domain, has_lanes, bounds);
    if (!has_lanes) total = gather_dots(owner, inner, expr);
    if (!total) total = reduce_terms(owner, inner, expr);
    terms = builder_.level(inner).counts;
  }
  if (reduction.reducer != Reducer::mean && is_zero(expr.operands[1])) return *total;

  if (terms == no_id) terms = builder_.constant(level, ScalarType::i32, 0, reduction.domain.index);
  const auto finish = [&](RegisterId part, RegisterId empty) {
    if (reduction.reducer == Reducer::mean) {
      part = apply(level, Function::divide, {part, convert(level, {terms}, Kind::real).real});
    }
    return apply(level, Function::where, {terms, part, empty});
  };
  const Value empty = value_of(level, expr.operands[1]);
  return {finish(total->real, empty.real),
          total->is_complex() ? finish(total->imaginary, empty.imaginary) : no_id};
}

Translator::Value Translator::reduce_terms(LevelId level, LevelId inner, const Expr& expr) {
  const IndexId lane = builder_.level(inner).lane;
  const ScalarType tile_type = type_of(expr.kind);
  ReduceTerms operation{inner, combiner_of(expr)};
  const auto add_part = [&](RegisterId weights, RowSource rows, ScalarType stored) {
    operation.parts.push_back({loops_.reduce(operation.reducer, weights != no_id, stored), weights,
                               rows, builder_.add_register(level, tile_type, lane != no_id)});
    return operation.parts.back().out;
  };

  Value total{};
  const Expr* message = expr.operands.data();
  if (expr.kind == Kind::complex) {
    const Value term = value_of(inner, *message);
    total = {add_part(no_id, {builder_.with_lanes(inner, term.real)}, tile_type),
             add_part(no_id, {builder_.with_lanes(inner, term.imaginary)}, tile_type)};
  } else {
    RegisterId weights = no_id;
    for (int side = 0; side < 2 && weights == no_id && sums_products(expr); ++side) {
      if (depends_on(message->operands[side], lane)) continue;
      weights = value_of(inner, message->operands[side]).real;
      message = &message->operands[1 - side];
    }
    const ScalarType stored = row_type(inner, *message);
    total = {add_part(weights, rows_of(inner, *message, stored), stored)};
  }
  builder_.append(level, std::move(operation));
  return total;
}

std::optional<Translator::Value> Translator::gather_dots(LevelId level, LevelId inner,
                                                         const Expr& expr) {
  const Domain& domain = expr.as<Reduction>()->domain;
  if (!domain.is_sparse() || combiner_of(expr) != Reducer::sum || expr.kind != Kind::real)
    return std::nullopt;
  const ScalarType type = type_of(Kind::real);
  const std::vector ends = domain.is_row() ? std::vector{domain.anchor(), domain.index}
                                           : std::vector{domain.index, domain.anchor()};
  const auto is_fixed = [&](IndexId index) {
    return index != domain.index && planned_range(instance_, index) == 1;
  };
  GatherDots dots{loops_.gather_dots(type), inner, no_id, no_id};
  const Expr& message = expr.operands[0];
  for (const Expr& factor :
       sums_products(expr) ? std::span(message.operands) : std::span(&message, 1)) {
    const auto* access = factor.as<Access>();
    if (access == nullptr || access->tensor == relaxed_ || op_.tensors[access->tensor].type != type)
      return std::nullopt;
    const TensorId pattern = op_.tensors[access->tensor].pattern;
    const std::optional<std::size_t> axis = position_in(access->indices, domain.index);
    if (pattern == domain.as<Domain::Sparse>()->pattern && access->indices == ends &&
        dots.weights == no_id) {
      dots.weights = access->tensor;
    } else if (pattern == no_id && axis && dots.vector == no_id &&
               std::ranges::count_if(access->indices, is_fixed) + 1 ==
                   std::ssize(access->indices)) {
      dots.vector = access->tensor;
      dots.axis = static_cast<int>(*axis);
    } else {
      return std::nullopt;
    }
  }
  if (dots.vector == no_id) return std::nullopt;
  return Value{builder_.emit(level, dots, type, false)};
}

Translator::Value Translator::reduce_lanes(LevelId level, const Expr& expr) {
  level = builder_.item_owner(level);
  const LevelId inner = builder_.open_lanes(level, expr.as<Reduction>()->domain.index);
  const Expr& message = expr.operands[0];
  const ScalarType tile_type = type_of(expr.kind);
  ReduceLanes operation{inner, combiner_of(expr),
                        builder_.add_register(level, ScalarType::i32, false)};
  const bool is_dot = operation.reducer == Reducer::sum && expr.kind >= Kind::real;
  const auto add_part = [&](RowSource a, RowSource b, ScalarType stored) {
    operation.parts.push_back({is_dot ? loops_.dot(stored) : nullptr,
                               loops_.reduce(operation.reducer, false, tile_type), a, b,
                               builder_.add_register(level, tile_type, false),
                               builder_.add_register(level, ScalarType::f64, false)});
    return operation.parts.back().out;
  };

  Value total{};
  if (sums_products(expr)) {
    const Expr& a = message.operands[0];
    const Expr& b = message.operands[1];
    const ScalarType stored =
        row_type(inner, a) == row_type(inner, b) ? row_type(inner, a) : tile_type;
    total = {add_part(rows_of(inner, a, stored), rows_of(inner, b, stored), stored)};
  } else if (is_dot && expr.kind == Kind::real) {
    const ScalarType stored = row_type(inner, message);
    total = {add_part(rows_of(inner, message, stored), {}, stored)};
  } else {
    const Value term = value_of(inner, message);
    total = {add_part({builder_.with_lanes(inner, term.real)}, {}, tile_type),
             term.is_complex()
                 ? add_part({builder_.with_lanes(inner, term.imaginary)}, {}, tile_type)
                 : no_id};
  }
  builder_.append(level, std::move(operation));
  return total;
}

std::optional<Translator::Value> Translator::contract(LevelId level, const Expr& expr) {
  const IndexId lane = builder_.level(level).lane;
  const std::optional<int> side = matrix_operand(instance_, expr, lane);
  if (!side) return std::nullopt;
  const std::vector<Expr>& factors = expr.operands[0].operands;
  const Access& matrix = *factors[*side].as<Access>();
  const ScalarType tile_type = type_of(Kind::real);
  if (matrix.indices.back() != lane || op_.tensors[matrix.tensor].type != tile_type) {
    return std::nullopt;
  }

  const IndexId depth = expr.as<Reduction>()->domain.index;
  const auto scratch = [&] { return builder_.add_register(level, ScalarType::f64, false); };
  Contract product{.inner = builder_.open_lanes(level, depth),
                   .matrix = matrix.tensor,
                   .offsets = builder_.elements_of(level, matrix, {lane, depth}).offsets,
                   .depth_axis = static_cast<int>(*position_in(matrix.indices, depth)),
                   .key_index = no_id,
                   .keys = no_id,
                   .vector_offsets = scratch(),
                   .out_offsets = scratch(),
                   .matrix_offsets = scratch()};
  product.vectors = rows_of(product.inner, factors[1 - *side], tile_type);
  for (const IndexId index : matrix.indices) {
    if (index == lane || index == depth || planned_range(instance_, index) > most_keys) continue;
    product.key_index = index;
    product.keys = builder_.position(level, index);
  }
  const RegisterId out = builder_.add_register(level, tile_type, true);
  builder_.append(level, product, out);
  return Value{out};
}

}  // namespace spartile::cpu
