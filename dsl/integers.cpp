#include "dsl/integers.hpp"

#include <cmath>

namespace spartile::dsl {
namespace {

struct Range {
  double least;
  double most;

  bool lies_within(double low, double high) const { return low <= least && most <= high; }
};

Range hull(std::initializer_list<double> values) { return {std::min(values), std::max(values)}; }

Range range_of(const Expr& expr);

Range range_of_call(const Expr& call) {
  const Range a = range_of(call.operands[call.is(Function::where)]);
  const Range b = call.operands.size() > 1 ? range_of(call.operands.back()) : a;
  switch (*call.as<Function>()) {
    case Function::add:
      return {a.least + b.least, a.most + b.most};
    case Function::subtract:
      return {a.least - b.most, a.most - b.least};
    case Function::multiply:
      return hull({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
    case Function::negate:
      return {-a.most, -a.least};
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

Range range_of(const Expr& expr) {
  if (expr.kind == Kind::boolean) return {0, 1};
  if (const auto* number = expr.as<Number>()) {
    return hull({std::isinf(number->value) ? INT32_MAX : number->value});
  }
  if (expr.as<Access>()) return {INT32_MIN, INT32_MAX};
  if (expr.as<ExtentValue>()) return {0, INT32_MAX};
  if (expr.operands.empty()) return {0, INT32_MAX - 1};
  Range range{};
  if (const auto* reduction = expr.as<Reduction>()) {
    const Range term = range_of(expr.operands[0]);
    const Range empty = range_of(expr.operands[1]);
    const double count = reduction->reducer == Reducer::sum ? INT32_MAX : 1;
    range = hull(
        {term.least, term.most, term.least * count, term.most * count, empty.least, empty.most});
  } else {
    range = range_of_call(expr);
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
  // A hash takes the low bits of each argument.
  if (expr.is(Function::convert) || expr.is(Function::random)) return;
  if (const auto* access = expr.as<Access>()) expr.kind = kind_of(op.tensors[access->tensor].type);
  const bool is_wide =
      std::ranges::count(expr.operands, Kind::wide, &Expr::kind) > 0 ||
      (expr.kind == Kind::integer && !range_of(expr).lies_within(INT32_MIN, INT32_MAX));
  if (!is_wide) return;
  if (expr.kind == Kind::integer) expr.kind = Kind::wide;
  for (Expr& operand : expr.operands) convert(operand, Kind::integer, Kind::wide);
}

}  // namespace

bool is_exact_as_real(const Expr& expr) { return range_of(expr).lies_within(-0x1p24, 0x1p24); }

void widen_integers(Op& op) {
  std::set<TensorId> relaxed;
  for (const Statement& statement : op.statements) {
    if (statement.is_relax()) relaxed.insert(statement.target);
  }
  for (Statement& statement : op.statements) {
    Tensor& target = op.tensors[statement.target];
    // `relax` stores each of its messages.
    for (Expr& stored : statement.is_relax() ? std::span(statement.value.operands)
                                             : std::span(&statement.value, 1)) {
      widen(op, stored);
      if (!target.is_plain_let() || relaxed.contains(statement.target)) {
        convert(stored, Kind::wide, Kind::integer);
      } else if (stored.kind == Kind::wide) {
        target.type = ScalarType::i64;
      }
    }
  }
}

}  // namespace spartile::dsl
