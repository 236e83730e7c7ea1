#include "compiler/lower/lower.hpp"

namespace spartile::compiler {

using namespace dsl;

std::vector<Staged> stage_column_major(Op& op, const std::set<TensorId>& column_major) {
  std::vector<Staged> staged;
  for (const TensorId original : column_major) {
    const auto copy = static_cast<TensorId>(op.tensors.size());
    Tensor tensor = op.tensors[original];
    staged.push_back(
        {original, copy, tensor.role != Tensor::Role::output, tensor.role != Tensor::Role::input});
    tensor.name += "_by_rows";
    tensor.role = Tensor::Role::let;
    tensor.is_copy = true;
    op.tensors.push_back(tensor);

    for (Statement& statement : op.statements) {
      if (statement.target == original) statement.target = copy;
      auto* relax = std::get_if<Statement::Relax>(&statement.form);
      if (relax && relax->parents == original) relax->parents = copy;
      walk(statement.value, [&](Expr& part) {
        auto* access = std::get_if<Access>(&part.node);
        if (access && access->tensor == original) access->tensor = copy;
        auto* transform = std::get_if<Transform>(&part.node);
        if (transform && transform->input == original) transform->input = copy;
      });
    }
  }
  return staged;
}

}  // namespace spartile::compiler
