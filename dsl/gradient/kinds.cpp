#include "dsl/gradient/kinds.hpp"

#include "dsl/gradient/algebra.hpp"

namespace spartile::dsl::gradient {
namespace {

const std::string always;

bool takes_only_reals(const Expr& expr) {
  if (const auto* reduction = expr.as<Reduction>())
    return !is_linear(reduction->reducer) && reduction->reducer != Reducer::prod;
  if (!expr.as<Function>()) return false;
  const Signature signature = info_of(*expr.as<Function>()).signature;
  return signature == Signature::ordered || signature == Signature::real ||
         signature == Signature::rounding || signature == Signature::ordering ||
         signature == Signature::composition;
}

}  // namespace

Kinds::Kinds(const Op& op) : op_(op) {
  for (std::size_t known = -1; known != real_.size() + complex_.size();) {
    known = real_.size() + complex_.size();
    for (const Statement& statement : op.statements) constrain(statement);
  }
}

void Kinds::define(const Statement& statement) {
  lets_[statement.target] = causes(statement.value);
}

void Kinds::constrain(const Statement& statement) {
  walk(statement.value, [&](const Expr& part) {
    const auto* transform = part.as<Transform>();
    if (transform && transform->real && !transform->inverse) real_.merge(causes(transform->input));
    if (!takes_only_reals(part)) return;
    for (const Expr& operand : part.operands) real_.merge(causes(operand));
  });
  const Tensor& target = op_.tensors[statement.target];
  if (target.is_plain_let()) {
    define(statement);
  } else if (causes(statement.target).empty()) {
    real_.merge(causes(statement.value));
  } else if (causes(statement.value).contains(always)) {
    complex_.insert(target.type_parameter);
  }
}

Kinds::Causes Kinds::causes(TensorId id) const {
  if (const auto let = lets_.find(id); let != lets_.end()) return let->second;
  const Tensor& tensor = op_.tensors[id];
  const std::string& type = tensor.type_parameter;
  if (type.empty() ? !is_complex(tensor.type) : real_.contains(type)) return {};
  return {complex_.contains(type) ? always : type};
}

Kinds::Causes Kinds::causes(const Expr& expr) const {
  if (const auto* access = expr.as<Access>()) return causes(access->tensor);
  if (const auto* gather = expr.as<Gather>()) return causes(gather->tensor);
  if (const auto* transform = expr.as<Transform>()) {
    return transform->real && transform->inverse ? Causes{} : Causes{always};
  }
  std::span<const Expr> operands = expr.operands;
  if (const auto* function = expr.as<Function>()) {
    const Signature signature = info_of(*function).signature;
    if (signature == Signature::composition) return {always};
    if (signature == Signature::projection) {
      const Causes model = causes(operands[1]);
      return model.contains(always) ? causes(operands[0]) : model;
    }
    if (signature == Signature::choice) {
      operands = operands.subspan(1);
    } else if (signature != Signature::arithmetic && signature != Signature::field) {
      return {};
    }
  }
  Causes found;
  for (const Expr& operand : operands) found.merge(causes(operand));
  return found;
}

Expr Kinds::conjugate(const Expr& value) const {
  if (is_real(value)) return value;
  return value.is(Function::conj) ? value.operands[0] : call(Function::conj, value);
}

Expr Kinds::project(const Expr& value, const Expr& model) const {
  const Causes allowed = causes(model);
  if (allowed.contains(always) || std::ranges::includes(allowed, causes(value))) return value;
  return allowed.empty() ? call(Function::real, value) : call(Function::project, value, model);
}

}  // namespace spartile::dsl::gradient
