#include "compiler/lower/lower.hpp"
#include "dsl/substitution.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

void shift(Instance& instance, Expr& expr) {
  for (Expr& operand : expr.operands) shift(instance, operand);
  const auto* reduction = expr.as<Reduction>();
  if (!reduction || !reduction->domain.as<Domain::Range>() || gives_index(reduction->reducer))
    return;
  const IndexId index = reduction->domain.index;
  const Index whole = instance.op.indices[index];
  Substitution shifted{{{index, {}}}};
  if (!is_fixed(instance, expr.operands[2]) || !is_fixed(instance, expr.operands[3]) ||
      !reduction->domain.inputs().empty() || instance.varies(whole.range) ||
      !shifted.applies_to(expr.operands[0])) {
    return;
  }
  const auto clipped = [&](const Expr& bound) {
    return std::clamp<std::int64_t>(evaluate_static(bound, instance.extents, {}), 0,
                                    whole.range.evaluate(instance.extents));
  };
  const std::int64_t first = clipped(expr.operands[2]);
  const IndexId step = instance.op.add_index(
      {whole.name, Extent(std::max(clipped(expr.operands[3]), first) - first)});
  shifted.values[index] = integer_call(Function::add, of_index(step),
                                       {ExtentValue{Extent(first)}, {}, 0, Kind::integer});
  shifted.apply(instance.op, expr.operands[0]);
  expr.node = Reduction{reduction->reducer, {step}};
  expr.operands.resize(2);
}

}  // namespace

void shift_fixed_ranges(Instance& instance) {
  for (Statement& statement : instance.op.statements) shift(instance, statement.value);
}

}  // namespace spartile::compiler
