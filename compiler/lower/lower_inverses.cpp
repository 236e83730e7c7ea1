#include "compiler/lower/keyed_pattern.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

void lower(Instance& instance, Expr& expr, std::vector<Statement>& earlier) {
  for (Expr& operand : expr.operands) lower(instance, operand, earlier);
  const auto* reduction = expr.as<Reduction>();
  if (!reduction || !reduction->domain.as<Domain::Inverse>()) return;
  Op& op = instance.op;
  const Reducer reducer = reduction->reducer;
  const Domain::Inverse inverse = *reduction->domain.as<Domain::Inverse>();
  const Tensor& keys = op.tensors[inverse.keys];

  // A stray in an array of indices fails the run, so it may go anywhere.
  const KeyedPattern keyed(
      instance, {inverse.place, inverse.pattern},
      {Access{inverse.keys, inverse.place}, {}, expr.where, kind_of(keys.type)},
      Extent(op.indices[inverse.anchor].range), /*drops_strays=*/!keys.bound, earlier);
  expr.node = Reduction{reducer, {keyed.row, Domain::Sparse{keyed.pattern, inverse.anchor, true}}};
  expr.operands[0] = keyed.at_row(op, expr.operands[0]);
}

}  // namespace

void lower_inverses(Instance& instance) {
  rewrite_statements(instance.op, [&](Statement& statement, std::vector<Statement>& earlier) {
    lower(instance, statement.value, earlier);
  });
}

}  // namespace spartile::compiler
