#include "dsl/substitution.hpp"

#include "base/utility.hpp"

namespace spartile::dsl {

using Place = Gather::Place;

bool Substitution::applies_to(const Expr& expr) const {
  bool applies = true;
  walk(expr, [&](const Expr& part) {
    const auto* reduction = part.as<Reduction>();
    if (!reduction || reduction->domain.as<Domain::Range>()) return;
    for (const IndexId input : reduction->domain.inputs()) applies &= !values.contains(input);
  });
  return applies;
}

void Substitution::apply(const Op& op, Expr& expr) const {
  const auto is_own_entry = [&](TensorId tensor, IndexId row, IndexId column) {
    return entry.pattern != no_id && op.tensors[tensor].pattern == entry.pattern &&
           row == entry.indices[0] && column == entry.indices[1];
  };
  if (const auto* index = expr.as<IndexValue>()) {
    if (values.contains(index->index)) expr = values.at(index->index);
    return;
  }
  if (const auto* at = expr.as<Position>()) {
    if (is_own_entry(at->entry.tensor, at->entry.indices[0], at->entry.indices[1])) expr = position;
    return;
  }
  if (const auto* access = expr.as<Access>()) {
    if (std::ranges::none_of(access->indices, [&](IndexId id) { return values.contains(id); }))
      return;
    std::ranges::transform(access->indices, std::back_inserter(expr.operands), of_index);
    expr.node = Gather{access->tensor,
                       op.tensors[access->tensor].on_pattern() ? Place::visited : Place::dense};
  }

  std::optional<Gather> gather =
      expr.as<Gather>() ? std::optional(*expr.as<Gather>()) : std::nullopt;
  std::vector<Expr>& operands = expr.operands;
  const bool is_numbered = gather && gather->place == Place::visited &&
                           is_own_entry(gather->tensor, operands[0].as<IndexValue>()->index,
                                        operands[1].as<IndexValue>()->index);
  for (Expr& operand : operands) apply(op, operand);
  if (is_numbered) {
    gather->place = Place::numbered;
    *operands.erase(operands.begin()) = position;
  }
  if (gather) expr = read_at(op, *gather, std::move(operands), expr.where, expr.kind);

  auto* reduction = std::get_if<Reduction>(&expr.node);
  if (auto* range = reduction ? std::get_if<Domain::Range>(&reduction->domain.form) : nullptr)
    *range = range_between(expr.operands[2], expr.operands[3]);
}

void expand_searches(Op& op, Expr& expr) {
  for (Expr& operand : expr.operands) expand_searches(op, operand);
  if (!expr.as<Gather>() || expr.as<Gather>()->place != Place::searched) return;
  const TensorId tensor = expr.as<Gather>()->tensor;
  const std::vector<Extent> shape = op.tensors[tensor].shape;
  const Kind kind = std::max(expr.kind, Kind::integer);
  const Expr zero = converted({Number{0, true}, {}, 0, std::min(kind, Kind::real)}, kind);
  const auto sum = [&](Domain domain, Expr term) {
    return Expr{
        Reduction{Reducer::sum, std::move(domain)}, {std::move(term), zero}, expr.where, kind};
  };

  std::vector<Expr> subscripts = expr.operands;
  const Expr wanted_row = subscripts[0];
  const bool is_bare = wanted_row.as<IndexValue>() != nullptr;
  const IndexId row =
      is_bare ? wanted_row.as<IndexValue>()->index : op.add_index({"row", shape[0]});
  const IndexId column = op.add_index({"column", shape[1]});
  subscripts[0] = of_index(row);
  const Expr is_wanted = integer_call(Function::equal, of_index(column),
                                      std::exchange(subscripts[1], of_index(column)));
  const Expr value =
      converted(read_at(op, {tensor, Place::visited}, subscripts, expr.where, expr.kind), kind);
  Expr total = sum(Domain::over_row(op.tensors[tensor].pattern, row, column),
                   {Function::where, {is_wanted, value, zero}, expr.where, kind});
  if (!is_bare) {
    const Expr first = integer_call(Function::min, wanted_row, of_integer(INT32_MAX - 1));
    total = sum({row, range_between(first, first)}, total);
    total.operands.insert(total.operands.end(),
                          {first, integer_call(Function::add, first, of_integer(1))});
  }
  expr = converted(std::move(total), expr.kind);
}

}  // namespace spartile::dsl
