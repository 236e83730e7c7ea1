#include "dsl/messages.hpp"

#include <cmath>

#include "dsl/subscripts.hpp"

namespace spartile::dsl {
namespace {

bool is_never_negative(const Expr& converted) {
  const Expr& expr = without_conversions(converted);
  if (const auto* number = expr.as<Number>()) return number->value >= 0;
  return expr.is(Function::abs) || expr.is(Function::relu) || expr.is(Function::exp);
}

class Way {
 public:
  explicit Way(const Statement& relax)
      : target_(relax.target), is_min_(relax.value.as<Reduction>()->reducer == Reducer::min) {}

  Expr unmasked(Expr expr) const {
    if (expr.is(Function::convert)) expr.operands[0] = unmasked(expr.operands[0]);
    if (!expr.is(Function::where) || tensors_read(expr.operands[0]).contains(target_)) return expr;
    if (is_idle(expr.operands[2])) return unmasked(expr.operands[1]);
    return is_idle(expr.operands[1]) ? unmasked(expr.operands[2]) : expr;
  }

  // The same expression, with no indices on its sender's value.
  Expr anonymous(Expr expr) const {
    walk(expr, [&](Expr& part) {
      if (part.as<Access>() && is_sent(part)) part.node = Access{target_};
    });
    return expr;
  }

  bool is_sent(const Expr& expr) const {
    return without_conversions(expr).as<Access>() &&
           without_conversions(expr).as<Access>()->tensor == target_;
  }

  bool never_gains(const Expr& converted) const {
    const Expr& expr = without_conversions(converted);
    const std::vector<Expr>& sides = expr.operands;
    if (is_sent(expr) || is_idle(expr)) return true;
    if (expr.is(Function::where)) return never_gains(sides[1]) && never_gains(sides[2]);
    if (expr.is(is_min_ ? Function::max : Function::min)) {
      return never_gains(sides[0]) || never_gains(sides[1]);
    }
    if (!expr.is(is_min_ ? Function::add : Function::subtract)) return false;
    return (never_gains(sides[0]) && is_never_negative(sides[1])) ||
           (is_min_ && never_gains(sides[1]) && is_never_negative(sides[0]));
  }

 private:
  bool is_idle(const Expr& converted) const {
    const Expr& expr = without_conversions(converted);
    if (expr.is(Function::negate) == is_min_) return false;
    const auto* number = (is_min_ ? expr : without_conversions(expr.operands[0])).as<Number>();
    return number && number->value == HUGE_VAL;
  }

  TensorId target_;
  bool is_min_;
};

bool masks_by_batch(const Statement& relax, const Expr& message) {
  return std::ranges::any_of(relax.indices, [&](IndexId index) {
    return index != line_of(relax).anchor && depends_on(message, index);
  });
}

}  // namespace

Messages::Messages(std::span<const Statement> ways) {
  const Way way(ways.front());
  std::vector<Expr> steps;
  bool has_same_edges = true;
  for (const Statement& each : ways) {
    const Expr message = way.anonymous(each.value.operands[0]);
    steps.push_back(way.unmasked(message));
    is_masked |= steps.back() != message;
    may_gain |= !way.never_gains(message);
    has_same_edges &= !masks_by_batch(each, message);
  }
  if (!free_indices(steps.front()).empty() || steps.front() != steps.back()) return;
  step = steps.front();
  const Expr& core = without_conversions(*step);
  counts_hops = (core.is(Function::add) || core.is(Function::subtract)) &&
                std::ranges::count_if(core.operands,
                                      [&](const Expr& side) { return way.is_sent(side); }) == 1;

  const Domain::Sparse& first = line_of(ways.front());
  const Domain::Sparse& last = line_of(ways.back());
  const bool is_mirrored = first.pattern == last.pattern && first.by_column != last.by_column;
  joins_components = step->as<Access>() && way.is_sent(*step) && has_same_edges &&
                     (ways.size() == 1 || is_mirrored) && parents_of(ways.front()) == no_id;
  is_undirected = joins_components && is_mirrored && !is_masked;
}

std::span<const Statement> ways_of(std::span<const Statement> statements) {
  const auto* next = statements.size() > 1 ? statements[1].as<Statement::Relax>() : nullptr;
  return statements.first(next && next->joins_previous ? 2 : 1);
}

}  // namespace spartile::dsl
