#include <algorithm>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/limits.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

void isolate(Op& op, const Statement& around, Expr& expr, std::vector<Statement>& statements) {
  for (Expr& operand : expr.operands) isolate(op, around, operand, statements);
  if (!expr.is(Function::softmax)) return;
  std::vector<IndexId> indices = around.indices;
  const std::set<IndexId> used = free_indices(expr);
  indices.erase(std::remove_if(indices.begin() + 2, indices.end(),
                               [&](IndexId index) { return !used.contains(index); }),
                indices.end());
  statements.push_back(let_of(op, "softmax", indices, expr, op.tensors[around.target].pattern));
  expr = target_of(statements.back());
}

// Whether all of the statement's reductions are sums over the softmax's rows, weighted by it, with
// one weight for the whole width.
bool can_absorb(const Op& op, Statement& user, const Statement& softmax) {
  const std::vector<Expr*> reductions = outermost_reductions(user.value);
  if (op.tensors[user.target].on_pattern() || reductions.empty() || user.is_product() ||
      user.iterates() || is_on_voxels(op, user) || is_on_voxels(op, softmax) ||
      softmax_in(user.value) ||
      term_count(user.value) + reductions.size() * term_count(softmax.value) >
          limits::statement_terms) {
    return false;
  }
  std::set<std::vector<IndexId>> heads;
  for (const Expr* sum : reductions) {
    const auto& [reducer, domain] = *sum->as<Reduction>();
    std::optional<Access> weight;
    walk(sum->operands[0], [&](const Expr& part) {
      const auto* access = part.as<Access>();
      if (access && access->tensor == softmax.target) weight = *access;
    });
    if (!weight || reducer > Reducer::mean || !domain.is_row() ||
        weight->indices[0] != domain.anchor() || weight->indices[1] != domain.index ||
        !is_proportional(sum->operands[0], *weight)) {
      return false;
    }
    heads.emplace(weight->indices.begin() + 2, weight->indices.end());
  }
  return heads.size() == 1 && std::ranges::all_of(*heads.begin(), [&](IndexId head) {
           return contains(user.indices, head) && head != user.indices.back();
         });
}

// Turns a division by what is the same for a whole row, such as sqrt(D), into a product with its
// reciprocal, which is then computed once and not for each entry.
void invert_divisors(Expr& score, IndexId column) {
  if (score.is(Function::divide) && !depends_on(score.operands[1], column) &&
      score.operands[1].kind == Kind::real) {
    score.node = Function::multiply;
    score.operands[1] = {Function::divide, {{Number{1, true}}, score.operands[1]}};
    return invert_divisors(score.operands[0], column);
  }
  if (!score.as<Function>() || score.kind != Kind::real) return;
  for (Expr& operand : score.operands) invert_divisors(operand, column);
}

// exp(logit - peak) / total, with the statements that it reads.
std::vector<Statement> expand(Op& op, const Statement& softmax) {
  SoftmaxParts parts(op, softmax);
  Expr& logit = parts.logit;
  std::vector<Statement> statements;
  const auto add = [&](Statement let) {
    return target_of(statements.emplace_back(std::move(let)));
  };
  if (!outermost_reductions(logit).empty() || 3 * term_count(logit) > limits::statement_terms) {
    logit = add(let_of(op, "score", softmax.indices, logit, op.tensors[softmax.target].pattern));
  }
  const Expr peak = add(let_of(op, "peak", parts.per_row, parts.statistic(Reducer::peak)));
  const Expr total = add(let_of(op, "total", parts.per_row, parts.statistic(Reducer::exp_sum)));
  statements.push_back(softmax);
  statements.back().value = {Function::divide,
                             {{Function::exp, {{Function::subtract, {logit, peak}}}}, total}};
  return statements;
}

}  // namespace

SoftmaxParts::SoftmaxParts(const Op& op, const Statement& softmax)
    : logit(softmax.value.operands[0]), row(op.loops_of(softmax)[1]), per_row(softmax.indices) {
  invert_divisors(logit, row.index);
  logit.where = softmax.where;
  std::erase(per_row, row.index);
}

Expr SoftmaxParts::statistic(Reducer reducer) const {
  return {Reduction{reducer, row}, {logit, {Number{1, true}}}, logit.where};
}

bool is_proportional(const Expr& expr, const Access& weight) {
  if (const auto* number = expr.as<Number>()) return number->value == 0;
  if (const auto* access = expr.as<Access>()) return *access == weight;
  const auto scales = [&](int operand) { return is_proportional(expr.operands[operand], weight); };
  const auto is_fixed = [&](int operand) {
    return !tensors_read(expr.operands[operand]).contains(weight.tensor);
  };
  if (expr.is(Function::negate)) return scales(0);
  if (expr.is(Function::convert)) return expr.kind >= Kind::real && scales(0);
  if (expr.is(Function::add) || expr.is(Function::subtract)) return scales(0) && scales(1);
  if (expr.is(Function::divide)) return scales(0) && is_fixed(1);
  if (expr.is(Function::softmax_from)) return scales(2);
  if (expr.is(Function::where)) return is_fixed(0) && scales(1) && scales(2);
  return expr.is(Function::multiply) && ((scales(0) && is_fixed(1)) || (is_fixed(0) && scales(1)));
}

void isolate_softmaxes(Op& op) {
  std::vector<Statement> statements;
  for (Statement& statement : op.statements) {
    isolate(op, statement, statement.value, statements);
    statements.push_back(std::move(statement));
  }
  op.statements = std::move(statements);
}

void lower_softmaxes(Op& op) {
  std::vector<Statement>& statements = op.statements;
  // From the last, so that a softmax of a softmax finds its user already lowered.
  for (auto at = std::ssize(statements) - 1; at >= 0; --at) {
    if (!statements[at].value.is(Function::softmax)) continue;
    invert_divisors(statements[at].value, statements[at].indices[1]);
    const Statement softmax = statements[at];
    const auto reads_it = [&](const Statement& statement) {
      return tensors_read(statement.value).contains(softmax.target);
    };
    const auto user = std::ranges::find_if(statements, reads_it);
    if (std::ranges::count_if(statements, reads_it) == 1 && can_absorb(op, *user, softmax) &&
        inline_let(op, at)) {
      continue;
    }
    const std::vector<Statement> expanded = expand(op, softmax);
    statements.insert(statements.erase(statements.begin() + at), expanded.begin(), expanded.end());
    inline_let(op, at + expanded.size() - 1);
  }
}

}  // namespace spartile::compiler
