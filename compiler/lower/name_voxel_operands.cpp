#include "base/utility.hpp"
#include "compiler/clouds/contraction.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// The factors of the term of some nested sums.
void find_factors(Expr& expr, std::vector<Expr*>& factors) {
  const auto* reduction = expr.as<Reduction>();
  if (reduction && is_linear(reduction->reducer)) return find_factors(expr.operands[0], factors);
  if (!expr.is(Function::multiply)) return factors.push_back(&expr);
  for (Expr& operand : expr.operands) find_factors(operand, factors);
}

// The longest subscripts in `expr` that have a voxel and then its channels.
std::vector<IndexId> row_in(const Op& op, const Expr& expr) {
  std::vector<IndexId> row;
  walk(expr, [&](const Expr& part) {
    const auto* access = part.as<Access>();
    if (access && access->indices.size() > std::max<std::size_t>(row.size(), 1) &&
        op.is_voxel(access->indices.front())) {
      row = access->indices;
    }
  });
  return row;
}

// Gives a `let` to each row and the factors that go with its voxel, unless it is a bare tensor.
std::vector<Statement> name_rows(Op& op, Expr& sum) {
  std::vector<Expr*> factors;
  find_factors(sum, factors);
  std::vector<Statement> lets;
  for (Expr* first : factors) {
    const std::vector<IndexId> row = row_in(op, *first);
    const std::set<IndexId> indices(row.begin(), row.end());
    if (row.empty() || indices.size() != row.size() || free_indices(*first) != indices) continue;
    Expr product = *first;
    for (Expr* other : factors) {
      if (other == first || !depends_on(*other, row.front()) || other->kind > Kind::real ||
          !std::ranges::includes(indices, free_indices(*other))) {
        continue;
      }
      product = {
          Function::multiply, {product, std::exchange(*other, {Number{1, true}})}, first->where};
    }
    if (product.as<Access>()) continue;
    product.kind = Kind::real;
    lets.push_back(let_of(op, "operand", row, product));
    *first = target_of(lets.back());
  }
  return lets;
}

}  // namespace

void name_voxel_operands(Op& op) {
  const auto is_product = [&](const Statement& statement) {
    return VoxelSum(op, statement).why_not.empty();
  };
  std::vector<Statement> statements;
  for (const Statement& statement : op.statements) {
    Statement named = statement;
    const std::vector<Expr*> sums = outermost_reductions(named.value);
    if (statement.as<Statement::Assign>() && !sums.empty() && sums.front()->kind == Kind::real &&
        is_on_voxels(op, statement) && !is_product(statement)) {
      const std::size_t declared = op.tensors.size();
      std::vector<Statement> lets = name_rows(op, *sums.front());
      const bool is_pointwise = std::ranges::all_of(
          lets, [](Statement& let) { return outermost_reductions(let.value).empty(); });
      if (is_pointwise && is_product(named)) {
        statements.insert(statements.end(), lets.begin(), lets.end());
        statements.push_back(std::move(named));
        continue;
      }
      op.tensors.resize(declared);
    }
    statements.push_back(statement);
  }
  op.statements = std::move(statements);
}

}  // namespace spartile::compiler
