#include "dsl/gradient/draft.hpp"

#include "base/utility.hpp"
#include "dsl/limits.hpp"

namespace spartile::dsl::gradient {

Loops nested(Loops loops, const Domain& domain) {
  loops.push_back(domain);
  return loops;
}

std::vector<IndexId> indices_of(const Loops& loops) {
  std::vector<IndexId> indices;
  for (const Domain& loop : loops) std::ranges::copy(loop.bound(), std::back_inserter(indices));
  return indices;
}

std::vector<IndexId> ends_of(const Domain& domain) {
  if (domain.is_row()) return {domain.anchor(), domain.index};
  return {domain.index, domain.anchor()};
}

std::optional<Storage> storage_for(const std::set<IndexId>& indices, const Loops& loops) {
  if (indices.size() > limits::rank) return std::nullopt;
  // The indices that a domain ties to others come first, since kernels take them as rows.
  Storage storage;
  for (const Domain& loop : loops) {
    if (loop.is_dense()) continue;
    std::vector<IndexId> tied = loop.inputs();
    std::ranges::copy(loop.bound(), std::back_inserter(tied));
    for (const IndexId index : tied) {
      if (indices.contains(index)) intern(storage.indices, index);
    }
  }
  if (storage.indices.size() > 1) {
    const auto walks = std::ranges::find_if(loops, [&](const Domain& loop) {
      return loop.is_sparse() && std::ranges::is_permutation(ends_of(loop), storage.indices);
    });
    if (walks == loops.end()) return std::nullopt;
    storage = {ends_of(*walks), walks->as<Domain::Sparse>()->pattern};
  }
  for (const IndexId index : indices_of(loops)) {
    if (indices.contains(index)) intern(storage.indices, index);
  }
  return storage;
}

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
  if (tensor.on_pattern()) tensor.form = Tensor::Form::entries;
  for (const IndexId index : storage.indices) tensor.shape.push_back(op.indices[index].range);
  return assign(declare(std::move(tensor)), storage.indices, std::move(value));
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
