#include "compiler/tensor_cores/precision.hpp"

#include "base/tolerance.hpp"
#include "templates/common/mma_format.cuh"

namespace spartile::compiler {

bool needs_promotion(const dsl::Op& op, const LoopNest& nest, std::int64_t terms,
                     std::optional<Precision> precision) {
  using Role = dsl::Tensor::Role;
  const auto stores = [&](const auto& is_wanted) {
    return std::ranges::any_of(nest.statements, [&](const dsl::Statement& statement) {
      return is_wanted(op.tensors[statement.target]);
    });
  };
  // Any output may be computed from an intermediate.
  const bool feeds_all = stores([](const dsl::Tensor& target) { return target.is_plain_let(); });
  double tolerance = HUGE_VAL;
  for (const dsl::Tensor& output : op.tensors) {
    if (output.role == Role::input || output.is_plain_let()) continue;
    if (feeds_all || stores([&](const dsl::Tensor& target) { return &target == &output; })) {
      tolerance = std::min(tolerance, tolerance_of(output.type));
    }
  }
  if (precision == Precision::tf32) tolerance = std::max(tolerance, tf32_tolerance);
  return terms > longest_chain * std::max(1.0, tolerance / tolerance_of(ScalarType::f32));
}

ScalarType operand_type(const dsl::Op& op, const dsl::Expr& operand, const dsl::Expr& gathered) {
  const ScalarType type = op.tensors[tensor_of(gathered)].type;
  const dsl::TensorId own = tensor_of(operand);
  const bool is_one = operand == dsl::Expr{dsl::Number{1, true}};
  return is_one || (own != dsl::no_id && op.tensors[own].type == type) ? type : ScalarType::f32;
}

void add_flops(model::Work& work, double flops, ScalarType left, ScalarType right, bool is_exact) {
  if (left == ScalarType::f32) {
    flops *= !is_exact ? 1 : right == ScalarType::f32 ? 3 : 2;
    work.tf32_flops += flops;
  }
  work.mma_flops += flops;
}

}  // namespace spartile::compiler
