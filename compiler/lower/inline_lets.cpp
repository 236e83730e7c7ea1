#include <algorithm>

#include "compiler/lower/lower.hpp"
#include "dsl/limits.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

struct Use {
  Expr* access;
  const Statement* statement;
  bool reads_each_once;  // No index around the access is missing from its subscripts.
};

void find_uses(Expr& expr, TensorId let, const Statement& statement, std::size_t depth,
               std::vector<Use>& uses) {
  if (const auto* access = expr.as<Access>(); access && access->tensor == let) {
    uses.push_back({&expr, &statement, free_indices(expr).size() == depth});
  }
  for (Expr& operand : expr.operands) {
    const bool is_message = expr.as<Reduction>() && &operand == expr.operands.data();
    find_uses(operand, let, statement, depth + is_message, uses);
  }
}

bool is_relaxed(const Op& op, TensorId tensor) {
  return std::ranges::any_of(op.statements, [&](const Statement& statement) {
    return statement.is_relax() && statement.target == tensor;
  });
}

bool should_inline(const Op& op, Statement& let, const std::vector<Use>& uses) {
  const bool may_move = !reads_updated(op, let.value);
  const bool reduces = !outermost_reductions(let.value).empty();
  // Kernels evaluate what depends on the entry alone once per entry, whatever the width.
  const bool is_cheap = op.tensors[let.target].on_pattern() || (let.indices.empty() && !reduces);
  const std::size_t growth = term_count(let.value) * uses.size();
  return std::ranges::all_of(uses, [&](const Use& use) {
    return may_move && (use.reads_each_once || is_cheap) &&
           (!reduces || use.statement == uses.front().statement) &&
           term_count(use.statement->value) + growth <= limits::statement_terms;
  });
}

}  // namespace

bool reads_updated(const Op& op, const Expr& expr) {
  return std::ranges::any_of(tensors_read(expr), [&](TensorId id) {
    return op.tensors[id].role == Tensor::Role::inout || is_relaxed(op, id);
  });
}

bool inline_let(Op& op, std::size_t position) {
  const auto let = op.statements.begin() + static_cast<std::ptrdiff_t>(position);
  const bool has_riders = let + 1 != op.statements.end() && let[1].is_rider();
  if (is_relaxed(op, let->target) || let->is_rider() || has_riders) return false;
  std::vector<Use> uses;
  for (auto later = let + 1; later != op.statements.end(); ++later) {
    find_uses(later->value, let->target, *later, later->indices.size(), uses);
    // What a transform takes and gives is left to `fuse_transforms`.
    if (transform_in(later->value) && tensors_read(later->value).contains(let->target)) {
      return false;
    }
  }
  if ((transform_in(let->value) || op.tensors[let->target].is_typed) && !uses.empty()) return false;
  if (op.tensors[let->target].role != Tensor::Role::let || !should_inline(op, *let, uses)) {
    return false;
  }
  for (const Use& use : uses) {
    Expr value = let->value;
    rename_indices(value, let->indices, use.access->as<Access>()->indices);
    *use.access = std::move(value);
  }
  op.statements.erase(let);
  return true;
}

void inline_lets(Op& op) {
  for (std::size_t position = 0; position < op.statements.size();) {
    if (op.statements[position].value.is(Function::softmax) || !inline_let(op, position)) {
      ++position;
    }
  }
}

}  // namespace spartile::compiler
