#include "dsl/positions.hpp"

#include "dsl/limits.hpp"
#include "dsl/print/print.hpp"
#include "dsl/spec.hpp"

namespace spartile::dsl {
namespace {

std::set<TensorId> ordered_patterns(const Op& op) {
  const bool has_gradient = std::ranges::none_of(op.statements, &Statement::is_relax);
  std::set<TensorId> patterns;
  for (const Statement& statement : op.statements) {
    walk(statement.value, [&](const Expr& part) {
      if (const auto* position = part.as<Position>()) patterns.insert(position->entry.tensor);
      // A tie, and its gradient, go to the first entry.
      const auto* loop = part.as<Reduction>();
      if (!loop || !(gives_index(loop->reducer) || (has_gradient && is_extreme(loop->reducer))))
        return;
      for (const Domain& line : loop->domain.lines()) {
        if (line.is_column()) patterns.insert(line.as<Domain::Sparse>()->pattern);
      }
    });
  }
  for (const Tensor& tensor : op.tensors) {
    if (tensor.holds_positions || tensor.band) patterns.erase(tensor.pattern);
  }
  return patterns;
}

}  // namespace

std::optional<Op> with_positions(const Op& op) {
  const std::set<TensorId> patterns = ordered_patterns(op);
  if (patterns.empty()) return std::nullopt;
  Op draft = op;
  for (const TensorId pattern : patterns) {
    std::string name =
        fmt::format("{:.{}}_position", op.tensors[pattern].name, limits::name_length / 2);
    while (op.source->text.find(name) != std::string::npos) name += "_";
    draft.tensors.push_back({.name = name,
                             .form = Tensor::Form::entries,
                             .shape = op.tensors[pattern].shape,
                             .pattern = pattern,
                             .holds_positions = true});
  }
  Op ordered = read_spec(op.source->name + " with positions", print_spec(draft)).front();
  for (Tensor& tensor : ordered.tensors) {
    if (tensor.role == Tensor::Role::let) break;
    tensor.gradient_of = std::ranges::find(draft.tensors, tensor.name, &Tensor::name)->gradient_of;
  }
  return ordered;
}

}  // namespace spartile::dsl
