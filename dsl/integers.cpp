#include "dsl/integers.hpp"

#include <cmath>

#include "dsl/instance.hpp"

namespace spartile::dsl {
namespace {

struct Range {
  double least;
  double most;

  bool lies_within(double low, double high) const { return low <= least && most <= high; }
};

Range hull(std::initializer_list<double> values) { return {std::min(values), std::max(values)}; }

// With an instance, indices and extents have their own ranges, and otherwise any that they could.
Range range_of(const Expr& expr, const Instance* instance = nullptr);

Range range_of_call(const Expr& call, const Instance* instance) {
  if (call.operands.back().kind >= Kind::real) return {-0x1p63, 0x1p63};
  const Range a = range_of(call.operands[call.is(Function::where)], instance);
  const Range b = call.operands.size() > 1 ? range_of(call.operands.back(), instance) : a;
  switch (*call.as<Function>()) {
    case Function::add:
      return {a.least + b.least, a.most + b.most};
    case Function::subtract:
      return {a.least - b.most, a.most - b.least};
    case Function::multiply:
      return hull({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
    case Function::floor_divide:
      if (b.least < 1)
        return b.least == 0 ? hull({0, a.least, a.most})
                            : hull({a.least, a.most, -a.least, -a.most});
      return hull({std::floor(a.least / b.least), std::floor(a.least / b.most),
                   std::floor(a.most / b.least), std::floor(a.most / b.most)});
    case Function::remainder:
      return hull({0, std::min(b.least + 1, 0.0), std::max(b.most - 1, 0.0)});
    case Function::negate:
      return {-a.most, -a.least};
    case Function::sign:
      return {-1, 1};
    case Function::abs:
      return {0, std::max(-a.least, a.most)};
    case Function::relu:
      return {0, std::max(a.most, 0.0)};
    case Function::min:
      return {std::min(a.least, b.least), std::min(a.most, b.most)};
    case Function::max:
      return {std::max(a.least, b.least), std::max(a.most, b.most)};
    case Function::freq:
      return hull({a.least, a.most, a.least - b.most, a.most - b.least});
    default:
      return hull({a.least, a.most, b.least, b.most});
  }
}

Range range_of(const Expr& expr, const Instance* instance) {
  const auto most_of = [&](const Extent& extent) -> double {
    return instance && !instance->varies(extent) ? extent.evaluate(instance->extents) : INT32_MAX;
  };
  if (expr.kind == Kind::boolean) return {0, 1};
  if (const auto* number = expr.as<Number>()) {
    return hull({std::isinf(number->value) ? INT32_MAX : number->value});
  }
  if (expr.as<Access>() || expr.as<Gather>())
    return expr.kind == Kind::wide ? Range{-0x1p63, 0x1p63} : Range{INT32_MIN, INT32_MAX};
  if (const auto* value = expr.as<ExtentValue>()) {
    const double most = most_of(value->extent);
    return {most < INT32_MAX ? most : 0, most};
  }
  if (const auto* index = expr.as<IndexValue>(); index && instance)
    return {0, most_of(instance->op.indices[index->index].range) - 1};
  if (expr.operands.empty()) return {0, INT32_MAX - 1};

  Range range{-0x1p63, 0x1p63};
  if (const auto* reduction = expr.as<Reduction>(); reduction == nullptr) {
    range = range_of_call(expr, instance);
  } else if (reduction->reducer != Reducer::prod) {
    const Range term = gives_index(reduction->reducer) ? Range{0, INT32_MAX - 1}
                                                       : range_of(expr.operands[0], instance);
    const Range empty = range_of(expr.operands[1], instance);
    const double count = reduction->reducer == Reducer::sum ? INT32_MAX : 1;
    range = hull(
        {term.least, term.most, term.least * count, term.most * count, empty.least, empty.most});
  }
  return {std::max(range.least, -0x1p63), std::min(range.most, 0x1p63)};
}

void convert(Expr& expr, Kind from, Kind to) {
  if (expr.kind != from) return;
  if (auto* number = std::get_if<Number>(&expr.node); number && to == Kind::wide) {
    number->value = range_of(expr).most;
    expr.kind = to;
    return;
  }
  Expr converted{Function::convert, {}, expr.where, to};
  converted.operands.push_back(std::move(expr));
  expr = std::move(converted);
}

void widen(const Op& op, Expr& expr) {
  for (Expr& operand : expr.operands) widen(op, operand);
  if (expr.is(Function::convert) && expr.kind == Kind::integer &&
      expr.operands[0].kind == Kind::real)
    expr.kind = Kind::wide;
  // A hash takes the low bits of each argument.
  if (expr.is(Function::convert) || expr.is(Function::random)) return;

  // What stands for an index saturates at 32 bits, which is out of range all the same.
  const auto* reduction = expr.as<Reduction>();
  const bool is_index = reduction && gives_index(reduction->reducer);
  const std::size_t values = expr.as<Gather>() ? 0
                             : is_index        ? 1
                             : reduction       ? 2
                                               : expr.operands.size();
  for (Expr& place : std::span(expr.operands).subspan(values))
    convert(place, Kind::wide, Kind::integer);
  if (is_index) return;

  if (expr.as<Access>() || expr.as<Gather>()) {
    for_each_tensor(expr, [&](TensorId id) { expr.kind = kind_of(op.tensors[id].type); });
    return;
  }
  const std::span operands = std::span(expr.operands).first(values);
  const bool is_wide =
      std::ranges::count(operands, Kind::wide, &Expr::kind) > 0 ||
      (expr.kind == Kind::integer && !range_of(expr).lies_within(INT32_MIN, INT32_MAX));
  if (!is_wide) return;
  if (expr.kind == Kind::integer) expr.kind = Kind::wide;
  for (Expr& operand : operands) convert(operand, Kind::integer, Kind::wide);
}

}  // namespace

bool is_exact_as_real(const Expr& expr) { return range_of(expr).lies_within(-0x1p24, 0x1p24); }

bool can_saturate(const Expr& expr) {
  const Range range = range_of(expr);
  return range.least <= -0x1p63 || range.most >= 0x1p63;
}

std::pair<double, double> interval_of(const Instance& instance, const Expr& expr) {
  const Range range = range_of(expr, &instance);
  return {range.least, range.most};
}

void widen_integers(Op& op) {
  std::set<TensorId> relaxed;
  for (const Statement& statement : op.statements) {
    if (statement.iterates()) relaxed.insert(statement.target);
  }
  for (Statement& statement : op.statements) {
    Tensor& target = op.tensors[statement.target];
    // `relax` stores each of its messages.
    for (Expr& stored : statement.is_relax() ? std::span(statement.value.operands)
                                             : std::span(&statement.value, 1)) {
      widen(op, stored);
      if (target.type == ScalarType::i64) {
        convert(stored, Kind::integer, Kind::wide);
      } else if (!target.is_plain_let() || relaxed.contains(statement.target)) {
        convert(stored, Kind::wide, Kind::integer);
      } else if (stored.kind == Kind::wide) {
        target.type = ScalarType::i64;
      }
    }
  }
}

}  // namespace spartile::dsl
