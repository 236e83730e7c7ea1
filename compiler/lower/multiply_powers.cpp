#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// The base is repeated, so nested powers would otherwise grow without bound.
constexpr std::size_t most_base_terms = 32;

void multiply(Expr& expr) {
  for (Expr& operand : expr.operands) multiply(operand);
  const auto* exponent =
      expr.is(Function::pow) ? without_conversions(expr.operands[1]).as<Number>() : nullptr;
  if (!exponent || !contains(std::array{1.0, 2.0, 3.0, 4.0}, exponent->value)) return;
  const Expr base = expr.operands[0];
  if (term_count(base) > most_base_terms || has_reduction(base) || softmax_in(base)) return;
  Expr product = base;
  for (auto left = static_cast<int>(exponent->value); left > 1; --left)
    product = {Function::multiply, {product, base}, expr.where, expr.kind};
  expr = std::move(product);
}

}  // namespace

void multiply_powers(Op& op) {
  for (Statement& statement : op.statements) multiply(statement.value);
}

}  // namespace spartile::compiler
