#include "base/utility.hpp"
#include "compiler/lower/factors.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// `first <= n && n < end`, with bounds from data, as the gradient of a range has it.
bool is_interval(const Factor& factor) {
  const Expr& mask = factor.value;
  return factor.role == Factor::Role::keeps && mask.is(Function::both) && !is_static(mask) &&
         mask.operands[0].is(Function::less_equal) && mask.operands[1].is(Function::less) &&
         !has_reduction(mask);
}

void narrow(Op& op, Expr& expr, const Statement& statement, std::vector<Statement>& earlier) {
  for (Expr& operand : expr.operands) narrow(op, operand, statement, earlier);
  if (!is_plain_sum(expr)) return;
  auto& [reducer, domain] = std::get<Reduction>(expr.node);
  const std::vector<Factor> factors = factors_of(expr.operands[0], /*opens_masks=*/true);
  const auto mask = std::ranges::find_if(factors, is_interval);
  if (reducer != Reducer::sum || !domain.is_dense() || mask == factors.end()) return;
  std::set<IndexId> others = free_indices(mask->value);
  if (others.erase(domain.index) == 0 || others.size() != 1 || free_indices(expr).size() < 2 ||
      !contains(statement.indices, *others.begin())) {
    return;
  }

  const auto bound = [&](const char* name, Reducer extreme, const Expr& value, std::int64_t none) {
    Expr search{
        Reduction{extreme, domain},
        {{Function::where, {mask->value, value, of_integer(none)}, expr.where, Kind::integer},
         of_integer(none)},
        expr.where,
        Kind::integer};
    rename_indices(search, {domain.index}, {op.add_index(op.indices[domain.index])});
    return target_of(earlier.emplace_back(let_of(op, name, {*others.begin()}, search)));
  };
  const Expr index = of_index(domain.index);
  const Expr first = bound("first", Reducer::min, index, INT32_MAX);
  const Expr end = bound("end", Reducer::max, integer_call(Function::add, index, of_integer(1)), 0);
  domain.form = range_between(first, end);
  expr.operands.insert(expr.operands.end(), {first, end});
}

}  // namespace

void narrow_sums(Op& op) {
  rewrite_statements(op, [&](Statement& statement, std::vector<Statement>& earlier) {
    if (statement.as<Statement::Assign>() && !is_on_voxels(op, statement))
      narrow(op, statement.value, statement, earlier);
  });
}

}  // namespace spartile::compiler
