#include "compiler/families/matrix/tiles/slot_writer.hpp"

#include "base/utility.hpp"
#include "compiler/codegen/loader.hpp"

namespace spartile::compiler {

using namespace dsl;

SlotWriter::SlotWriter(const MatrixProblem& matrix) : matrix_(matrix) {
  for (const Expr& reduction : matrix.nest.reductions) find_scalars(reduction.operands[0]);
}

void SlotWriter::find_scalars(const Expr& expr) {
  constexpr std::size_t most_scalars = 4;
  const LoopNest& nest = matrix_.nest;
  if (expr.as<Reduction>()) return;
  for (const Expr& operand : expr.operands) find_scalars(operand);
  if (expr.is(Function::softmax_from) && !nest.softmax()) softmax_ = expr;
  const auto* access = expr.as<Access>();
  if (access == nullptr || depends_on(expr, nest.feature)) return;
  const Tensor& tensor = matrix_.problem.op.tensors[access->tensor];
  if (tensor.is_scalar_input()) return;
  if (!depends_on(expr, nest.column)) {
    if (rows_.size() < most_scalars) intern(rows_, expr);
  } else if (!depends_on(expr, nest.row) && tensor.type == ScalarType::f32) {
    if (columns_.size() < most_scalars) intern(columns_, expr);
  }
}

void SlotWriter::write_shared_parts(KernelWriter& kernel) const {
  Loader row(kernel, matrix_.nest, 1);
  for (const Expr& scalar : rows_) {
    row.add(cuda_type(matrix_.problem.op, scalar.kind), row.function.value(scalar));
  }
  row.define("RowScalars", "RowScalars load_row_scalars(const Point& at)");

  kernel.constant("column_scalars", columns_.size());
  if (!columns_.empty()) {
    FunctionWriter column(kernel, matrix_.nest, 1);
    column.return_nth(columns_, [&](const Expr& scalar) { return column.element(scalar); });
    column.define("const float& column_scalar(const Point& at, int n)");
  }
  FunctionWriter softmax = function(kernel, /*has_softmax=*/false);
  if (const Expr* online = matrix_.nest.softmax()) {
    softmax.add(fmt::format("return {};", softmax.value(online->operands[0])));
    softmax.define("float slot_logit(const auto& slot)");
  } else {
    softmax.add(fmt::format("return {};", softmax_ ? softmax.value(*softmax_) : "0"));
    softmax.define("float slot_softmax(const auto& slot)");
  }
}

FunctionWriter SlotWriter::function(KernelWriter& kernel, bool has_softmax) const {
  const auto resolve = [=, this, scores = resolve_scores(kernel, matrix_.nest)](const Expr& expr) {
    if (has_softmax && softmax_ == expr) return std::optional<std::string>("softmax");
    if (const auto x = position_in(rows_, expr))
      return std::optional(fmt::format("slot.row.x{}", *x));
    const auto n = position_in(columns_, expr);
    return n ? fmt::format("slot.column[{}]", *n) : scores(expr);
  };
  FunctionWriter writer(kernel, matrix_.nest, 1, resolve);
  writer.begin_with("const Point& at = slot.at;");
  writer.begin_with("const Scores& scores = slot.scores;");
  return writer;
}

}  // namespace spartile::compiler
