#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// The indices that a statement's kernel takes from the entries of a pattern.
std::set<IndexId> ends_of_entries(const Op& op, Statement& statement) {
  if (op.tensors[statement.target].on_pattern())
    return {statement.indices[0], statement.indices[1]};
  std::set<IndexId> ends;
  for (const Expr* reduction : outermost_reductions(statement.value)) {
    const Domain& domain = reduction->as<Reduction>()->domain;
    if (domain.is_sparse()) ends.insert({domain.anchor(), domain.index});
  }
  return ends;
}

// The tensors of which entries pick along the last axis and no other, as with `X[b, i]` in `i in
// W[o]`.
std::set<TensorId> picked_by_column(Op& op) {
  std::set<TensorId> picked, kept;
  for (Statement& statement : op.statements) {
    const std::set<IndexId> ends = ends_of_entries(op, statement);
    const bool is_fixed = !statement.as<Statement::Assign>() || transform_in(statement.value) ||
                          is_on_voxels(op, statement);
    const auto is_end = [&](IndexId index) { return ends.contains(index); };
    const auto note = [&](const Expr& part) {
      if (!part.as<Access>()) for_each_tensor(part, [&](TensorId id) { kept.insert(id); });
      const auto* access = part.as<Access>();
      if (!access || access->indices.size() < 2) return;
      if (is_fixed || op.tensors[access->tensor].form != Tensor::Form::dense ||
          std::ranges::any_of(std::span(access->indices).first(access->indices.size() - 1),
                              is_end)) {
        kept.insert(access->tensor);
      } else if (is_end(access->indices.back())) {
        picked.insert(access->tensor);
      }
    };
    walk(std::as_const(statement.value), note);
    note(target_of(statement));
    if (statement.indices.empty()) kept.insert(statement.target);  // As a transform's is.
    if (statement.is_relax()) kept.insert(statement.as<Statement::Relax>()->parents);
  }
  std::erase_if(picked, [&](TensorId id) { return kept.contains(id); });
  return picked;
}

void replace(Op& op, TensorId original, TensorId copy, bool is_transposed) {
  const auto redirect = [&](TensorId& tensor, std::vector<IndexId>& indices) {
    if (tensor != original) return;
    tensor = copy;
    if (is_transposed) std::ranges::rotate(indices, indices.end() - 1);
  };
  std::vector<Extent>& shape = op.tensors[copy].shape;
  if (is_transposed) std::ranges::rotate(shape, shape.end() - 1);
  for (Statement& statement : op.statements) {
    redirect(statement.target, statement.indices);
    auto* relax = std::get_if<Statement::Relax>(&statement.form);
    if (relax && relax->parents == original) relax->parents = copy;
    walk(statement.value, [&](Expr& part) {
      if (auto* access = std::get_if<Access>(&part.node)) redirect(access->tensor, access->indices);
      for_each_tensor(part, [&](TensorId& id) { id = id == original ? copy : id; });
    });
  }
}

}  // namespace

std::vector<Staged> stage_matrices(Op& op, const std::set<TensorId>& column_major) {
  const std::set<TensorId> transposed = picked_by_column(op);
  std::set<TensorId> originals = column_major;
  originals.insert(transposed.begin(), transposed.end());
  std::vector<Staged> staged;
  for (const TensorId original : originals) {
    Tensor tensor = op.tensors[original];
    if (tensor.role == Tensor::Role::let) {
      replace(op, original, original, true);
      continue;
    }
    staged.push_back({original, static_cast<TensorId>(op.tensors.size()),
                      tensor.role != Tensor::Role::output, tensor.role != Tensor::Role::input,
                      transposed.contains(original)});
    tensor.name += staged.back().is_transposed ? "_transposed" : "_by_rows";
    tensor.role = Tensor::Role::let;
    tensor.is_copy = true;
    op.tensors.push_back(tensor);
    replace(op, original, staged.back().copy, staged.back().is_transposed);
  }
  return staged;
}

}  // namespace spartile::compiler
