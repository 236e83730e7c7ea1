// What several passes use.
#include <fmt/core.h>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/messages.hpp"

namespace spartile::compiler {

using namespace dsl;

void rewrite_statements(Op& op,
                        const std::function<void(Statement&, std::vector<Statement>&)>& rewrite) {
  std::vector<Statement> done;
  for (std::span<const Statement> rest = op.statements; !rest.empty();) {
    // The two statements of one `relax` stay together.
    const std::span<const Statement> ways = ways_of(rest);
    std::vector own(ways.begin(), ways.end());
    for (Statement& statement : own) rewrite(statement, done);
    std::ranges::move(own, std::back_inserter(done));
    rest = rest.subspan(ways.size());
  }
  op.statements = std::move(done);
}

bool is_substitutable(const Op& op, TensorId tensor) {
  return op.inverse_of(tensor) == no_id &&
         std::ranges::all_of(op.statements, [&](const Statement& statement) {
           return only_accesses(statement.value, tensor);
         });
}

bool has_gathers(const Op& op) {
  bool found = false;
  for (const Statement& statement : op.statements)
    walk(statement.value, [&](const Expr& part) { found |= part.as<Gather>() != nullptr; });
  return found;
}

TensorId add_intermediate(Op& op, std::string_view stem, const std::vector<IndexId>& indices,
                          const Expr& value, TensorId pattern) {
  const auto is_namesake = [&](const Tensor& other) { return other.name.starts_with(stem); };
  Tensor tensor{fmt::format("{}{}", stem, 1 + std::ranges::count_if(op.tensors, is_namesake)),
                value.where, Tensor::Role::let,
                pattern == no_id ? Tensor::Form::dense : Tensor::Form::entries};
  tensor.pattern = pattern;
  tensor.is_added = true;
  tensor.origin = op.source->quote_call(value.where);
  tensor.type = op.working_type(value.kind);
  for (const IndexId index : indices) tensor.shape.push_back(op.indices[index].range);
  op.tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(op.tensors.size() - 1);
}

Statement let_of(Op& op, std::string_view stem, const std::vector<IndexId>& indices, Expr value,
                 TensorId pattern) {
  const Location where = value.where;
  return {add_intermediate(op, stem, indices, value, pattern), indices, std::move(value), where};
}

void substitute(Expr& expr, const Statement& let) {
  const auto* access = expr.as<Access>();
  if (access && access->tensor == let.target) {
    Expr value = let.value;
    rename_indices(value, let.indices, access->indices);
    expr = std::move(value);
    return;
  }
  for (Expr& operand : expr.operands) substitute(operand, let);
}

std::vector<Expr*> outermost_reductions(Expr& expr) {
  std::vector<Expr*> found;
  const bool reduces = expr.as<Reduction>() != nullptr;
  if (reduces) found.push_back(&expr);
  for (Expr& operand : std::span(expr.operands).subspan(reduces)) {
    for (Expr* reduction : outermost_reductions(operand)) found.push_back(reduction);
  }
  return found;
}

Chain::Chain(Expr& outermost) : term(&outermost) {
  const Reducer reducer = outermost.as<Reduction>()->reducer;
  for (; term->as<Reduction>() && term->as<Reduction>()->reducer == reducer &&
         term->as<Reduction>()->domain.is_dense();
       term = term->operands.data()) {
    indices.push_back(term->as<Reduction>()->domain.index);
  }
}

bool reads_only_in_place(const Statement& statement, TensorId tensor) {
  bool in_place = only_accesses(statement.value, tensor);
  walk(statement.value, [&](const Expr& part) {
    const auto* access = part.as<Access>();
    in_place &= !access || access->tensor != tensor || access->indices == statement.indices;
  });
  return in_place;
}

bool same_entries(const Op& op, const Domain& first, const Domain& second) {
  return first.form == second.form &&
         op.indices[first.index].range == op.indices[second.index].range;
}

bool gathers_along(const Expr& reduction, IndexId index) {
  const IndexId reduced = reduction.as<Reduction>()->domain.index;
  bool found = false;
  walk(reduction, [&](const Expr& part) {
    const auto* access = part.as<Access>();
    found |= access && contains(access->indices, reduced) && access->indices.back() == index;
    found |= part.as<Gather>() && tensor_of(part) != no_id && depends_on(part, reduced) &&
             is_static(part.operands.back()) && depends_on(part.operands.back(), index);
  });
  return found;
}

}  // namespace spartile::compiler
