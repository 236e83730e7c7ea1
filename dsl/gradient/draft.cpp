#include "dsl/gradient/draft.hpp"

#include "base/utility.hpp"
#include "dsl/limits.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::dsl::gradient {

Draft::Draft(Op forward) : op(std::move(forward)), kinds(op) { op.statements.clear(); }

TensorId Draft::declare(Tensor tensor) {
  const auto is_taken = [&](const std::string& name) {
    return name.size() > limits::name_length || contains(op.extents, name) ||
           std::ranges::count(op.types, name, &TypeParameter::name) > 0 ||
           std::ranges::count(op.tensors, name, &Tensor::name) > 0;
  };
  const std::string stem = tensor.name;
  for (int number = 2; is_taken(tensor.name); ++number) {
    tensor.name = fmt::format("{:.100}_{}", stem, number);
  }
  op.tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(op.tensors.size() - 1);
}

Expr Draft::assign(TensorId target, std::vector<IndexId> indices, Expr value) {
  const Statement& statement =
      op.statements.emplace_back(Statement{target, std::move(indices), std::move(value)});
  if (op.tensors[target].is_plain_let()) kinds.define(statement);
  return {Access{target, statement.indices}};
}

Expr Draft::let(std::string name, const Storage& storage, Expr value) {
  Tensor tensor{.name = std::move(name), .role = Tensor::Role::let, .pattern = storage.pattern};
  if (is_guarded_) guard_reads(value);
  if (tensor.on_pattern()) tensor.form = Tensor::Form::entries;
  for (const IndexId index : storage.indices) tensor.shape.push_back(op.indices[index].range);
  return assign(declare(std::move(tensor)), storage.indices, std::move(value));
}

void Draft::guard_reads(Expr& expr) const {
  for (Expr& operand : expr.operands) guard_reads(operand);
  if (!expr.as<Gather>()) return;
  const Expr read = expr;
  for (std::size_t axis = 0; axis < read.operands.size(); ++axis) {
    if (read.operands[axis].as<IndexValue>()) continue;
    expr = Guard{
        lies_below(read.operands[axis], op.tensors[read.as<Gather>()->tensor].shape[axis])}(expr);
  }
}

Expr Draft::try_let(std::string name, const Expr& value, const Loops& loops) {
  const std::optional<Storage> storage = storage_for(free_indices(value), loops);
  return storage ? let(std::move(name), *storage, value) : value;
}

std::vector<IndexId> Draft::add_indices(const std::vector<Extent>& shape) {
  std::vector<IndexId> indices;
  indices.reserve(shape.size());
  char name = 'a';
  for (const Extent& extent : shape) indices.push_back(op.add_index({{name++}, extent}));
  return indices;
}

std::vector<IndexId> Draft::copy_indices(const std::vector<IndexId>& indices) {
  std::vector<IndexId> copies;
  copies.reserve(indices.size());
  for (const IndexId index : indices) copies.push_back(op.add_index(op.indices[index]));
  return copies;
}

Expr Draft::with_fresh_indices(Expr reduction) {
  const std::vector<IndexId> bound = reduction.as<Reduction>()->domain.bound();
  rename_indices(reduction, bound, copy_indices(bound));
  return reduction;
}

}  // namespace spartile::dsl::gradient
