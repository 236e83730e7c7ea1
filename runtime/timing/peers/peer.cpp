#include "runtime/timing/peers/peer.hpp"

#include "base/fail.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::runtime {
namespace {

constexpr const char* scaling_ops = R"(
op scale<T>(by: f64) -> (inout values: T[N]) { values[n] = values[n] * by }
op multiply<T, F>(by: f64, factors: F[N]) -> (inout values: T[N]) {
  values[n] = values[n] * (factors[n] * by)
})";

// As one axis, a tensor of any shape is read and written in vectors of 16 bytes.
TensorView flat(const TensorView& view) {
  return {view.data, view.type, {view.shape.element_count()}};
}

}  // namespace

Peer find_peer(const Runtime& runtime, const dsl::Instance& instance, const Workload& workload) {
  dsl::Instance inlined = instance;
  compiler::inline_lets(inlined.op);
  if (const auto product = as_sparse_product(inlined, workload)) {
    return cusparse_peer(runtime, *product);
  }
  if (const auto product = as_two_sparse(inlined, workload))
    return cusparse_peer(runtime, *product);
  if (const auto solve = as_triangular_solve(inlined, workload))
    return cusparse_peer(runtime, *solve);
  if (const auto transforms = as_transforms(inlined, workload)) {
    return cufft_peer(runtime, *transforms);
  }
  reject("neither cuSPARSE nor cuFFT has this op");
}

std::function<void()> scaler(const Runtime& runtime, const TensorView& values, double scale,
                             const std::optional<TensorView>& factors) {
  Bindings bindings{{"values", flat(values)}};
  std::vector<Argument> arguments{{"by", scale}, {"values", flat(values)}};
  if (factors) {
    bindings.emplace("factors", flat(*factors));
    arguments.emplace_back("factors", flat(*factors));
  }
  const auto plan = std::make_shared<Plan>(
      runtime.plan(parse(scaling_ops).op(factors ? "multiply" : "scale"), bindings));
  plan->bind(arguments);
  return [plan] { plan->run(); };
}

void require_packed(const TensorView& view, std::string_view library) {
  const Shape packed = view.shape.row_major_strides();
  for (std::size_t axis = 0; axis < packed.size(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != packed[axis]) {
      reject("{} is timed only on packed tensors", library);
    }
  }
}

}  // namespace spartile::runtime
