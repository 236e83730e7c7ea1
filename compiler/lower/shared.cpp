// What several passes use.
#include <fmt/core.h>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {

using namespace dsl;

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
  });
  return found;
}

}  // namespace spartile::compiler
