#include <algorithm>
#include <ranges>

#include "compiler/lower/lower.hpp"
#include "dsl/limits.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// Past so many reads, an entry's value is cheaper to store than to compute in each of its uses.
constexpr int most_repeated_reads = 16;

struct Use {
  Expr* access;
  const Statement* statement;
  bool reads_each_once;  // No index around the access is missing from its subscripts.
  bool is_in_loop;       // One of them runs in a loop within a message.
};

// `around` has the indices of the reductions that `expr` is in, the outermost first.
void find_uses(Expr& expr, TensorId let, const Statement& statement, std::vector<IndexId> around,
               std::vector<Use>& uses) {
  if (const auto* access = expr.as<Access>(); access && access->tensor == let) {
    const std::set<IndexId> free = free_indices(expr);
    uses.push_back({&expr, &statement, free.size() == statement.indices.size() + around.size(),
                    std::ranges::any_of(around | std::views::drop(1),
                                        [&](IndexId index) { return free.contains(index); })});
  }
  for (Expr& operand : expr.operands) {
    const bool is_message = expr.as<Reduction>() && &operand == expr.operands.data();
    if (is_message) around.push_back(expr.as<Reduction>()->domain.index);
    find_uses(operand, let, statement, around, uses);
    if (is_message) around.pop_back();
  }
}

bool is_relaxed(const Op& op, TensorId tensor) {
  return std::ranges::any_of(op.statements, [&](const Statement& statement) {
    return statement.iterates() && statement.target == tensor;
  });
}

bool should_inline(const Op& op, Statement& let, const std::vector<Use>& uses) {
  const bool may_move = !reads_updated(op, let.value);
  const bool reduces = !outermost_reductions(let.value).empty();
  // Kernels evaluate what depends on the entry alone once per entry, whatever the width.
  const bool is_cheap = op.tensors[let.target].on_pattern() || (let.indices.empty() && !reduces);
  int reads = 0;
  walk(let.value, [&](const Expr& part) { reads += tensor_of(part) != no_id; });
  if (uses.size() > 1 && reads > most_repeated_reads) return false;
  const std::size_t growth = term_count(let.value) * uses.size();
  return std::ranges::all_of(uses, [&](const Use& use) {
    return may_move && (use.reads_each_once || (is_cheap && !(reduces && use.is_in_loop))) &&
           (!reduces || use.statement == uses.front().statement) &&
           term_count(use.statement->value) + growth <= limits::statement_terms;
  });
}

// Gives a `let` to each total of a row or a column in a `let` on entries, so that copies of that
// share them.
std::vector<Statement> store_totals(Op& op, Statement& let) {
  std::vector<Statement> totals;
  if (!op.tensors[let.target].on_pattern() || softmax_in(let.value)) return totals;
  for (Expr* reduction : outermost_reductions(let.value)) {
    const Domain& domain = reduction->as<Reduction>()->domain;
    std::vector<IndexId> indices = let.indices;
    std::erase_if(indices, [&](IndexId index) { return !depends_on(*reduction, index); });
    if (!domain.is_sparse() ||
        (depends_on(*reduction, let.indices[0]) && depends_on(*reduction, let.indices[1]))) {
      continue;
    }
    totals.push_back(let_of(op, "reduced", indices, *reduction));
    *reduction = target_of(totals.back());
    reduction->kind = totals.back().value.kind;
  }
  return totals;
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
  if (is_relaxed(op, let->target) || !let->as<Statement::Assign>() || has_riders ||
      !is_substitutable(op, let->target))
    return false;
  std::vector<Use> uses;
  for (auto later = let + 1; later != op.statements.end(); ++later) {
    find_uses(later->value, let->target, *later, {}, uses);
    // What a transform takes and gives is left to `fuse_transforms`.
    if (transform_in(later->value) && tensors_read(later->value).contains(let->target)) {
      return false;
    }
  }
  if ((transform_in(let->value) || op.tensors[let->target].is_typed) && !uses.empty()) return false;
  if (op.tensors[let->target].role != Tensor::Role::let || !should_inline(op, *let, uses)) {
    return false;
  }
  const std::vector totals = uses.size() > 1 ? store_totals(op, *let) : std::vector<Statement>{};
  for (const Use& use : uses) {
    Expr value = let->value;
    rename_indices(value, let->indices, use.access->as<Access>()->indices);
    *use.access = std::move(value);
  }
  op.statements.insert(op.statements.erase(let), totals.begin(), totals.end());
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
