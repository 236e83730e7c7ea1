#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

void separate(Op& op, Expr& expr, const Loops& loops, const Statement& statement,
              std::vector<Statement>& earlier) {
  for (Expr& operand : expr.operands)
    separate(op, operand, loops_of(expr, operand, loops), statement, earlier);
  const auto* reduction = expr.as<Reduction>();
  if (!reduction || !reduction->domain.as<Domain::Intersection>() ||
      &expr == intersection_in(statement))
    return;
  const std::optional<Storage> storage = storage_for(free_indices(expr), loops);
  if (!storage || (statement.iterates() && tensors_read(expr).contains(statement.target))) return;
  expr = target_of(
      earlier.emplace_back(let_of(op, "shared", storage->indices, expr, storage->pattern)));
}

void find_outermost(const Expr& expr, std::vector<const Expr*>& found) {
  const bool reduces = expr.as<Reduction>() != nullptr;
  if (reduces) found.push_back(&expr);
  for (const Expr& operand : std::span(expr.operands).subspan(reduces))
    find_outermost(operand, found);
}

}  // namespace

const Expr* intersection_in(const Statement& statement) {
  std::vector<const Expr*> found;
  find_outermost(statement.value, found);
  const bool is_alone = found.size() == 1 && statement.as<Statement::Assign>() &&
                        !softmax_in(statement.value) &&
                        found[0]->as<Reduction>()->domain.as<Domain::Intersection>();
  return is_alone && free_indices(*found[0]).size() == statement.indices.size() ? found[0]
                                                                                : nullptr;
}

void separate_intersections(Op& op) {
  rewrite_statements(op, [&](Statement& statement, std::vector<Statement>& earlier) {
    separate(op, statement.value, op.loops_of(statement), statement, earlier);
  });
}

}  // namespace spartile::compiler
