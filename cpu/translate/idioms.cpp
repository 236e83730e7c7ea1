#include "cpu/translate/idioms.hpp"

#include "base/utility.hpp"

namespace spartile::cpu {
namespace {

using namespace dsl;

// A matrix product never totals in double precision, so a longer sum would lose accuracy.
constexpr std::int64_t deepest_contraction = 1 << 14;

// 1 if an access is contiguous along `index`, -1 if it is strided, and 0 if it does not use it.
double packing(const std::vector<IndexId>& subscripts, IndexId index) {
  const auto count = std::ranges::count(subscripts, index);
  return count == 0 ? 0 : count == 1 && subscripts.back() == index ? 1 : -1;
}

// The sum of `packing` over all accesses. Those inside a reduction run more often, and count more.
double contiguity(const Expr& expr, IndexId index) {
  if (const auto* access = expr.as<Access>()) return packing(access->indices, index);
  double total = tensor_of(expr) == no_id     ? 0
                 : is_read_along(expr, index) ? 1
                                              : -depends_on(expr, index);
  for (const Expr& operand : expr.operands) {
    const bool is_message = expr.as<Reduction>() && &operand == expr.operands.data();
    total += contiguity(operand, index) * (is_message ? 8 : 1);
  }
  return total;
}

bool is_strided_along(const Expr& expr, IndexId index) {
  if (tensor_of(expr) != no_id) return depends_on(expr, index) && !is_read_along(expr, index);
  return std::ranges::any_of(expr.operands,
                             [&](const Expr& operand) { return is_strided_along(operand, index); });
}

bool is_real_sum(const Expr& expr) {
  return expr.as<Reduction>() && expr.as<Reduction>()->reducer == Reducer::sum &&
         expr.kind == Kind::real;
}

}  // namespace

bool is_zero(const Expr& expr) {
  if (expr.is(Function::convert)) return is_zero(expr.operands[0]);
  return expr.as<Number>() && expr.as<Number>()->value == 0;
}

std::int64_t planned_range(const Instance& instance, IndexId index) {
  return instance.op.indices[index].range.evaluate(instance.extents);
}

bool can_vectorize(const Expr& expr, IndexId index) {
  bool picks = false;
  walk(expr, [&](const Expr& part) {
    if (const auto* reduction = part.as<Reduction>()) {
      picks |= contains(reduction->domain.inputs(), index);
    }
    for (const Expr& subscript :
         part.as<Gather>() ? std::span(part.operands) : std::span<const Expr>())
      picks |=
          depends_on(subscript, index) && (!subscript.as<IndexValue>() || tensor_of(part) == no_id);
  });
  return !picks;
}

IndexId choose_lane_index(const Instance& instance, const Statement& statement) {
  const bool on_pattern = instance.op.tensors[statement.target].on_pattern();
  IndexId best = no_id;
  double most = 0;
  for (const IndexId index : std::span(statement.indices).subspan(on_pattern ? 2 : 0)) {
    if (planned_range(instance, index) < 2 || !can_vectorize(statement.value, index)) continue;
    // Where nothing at all is strided, it is of no account how many reads another index would suit.
    constexpr int fills_a_vector = 8;
    if (index == statement.indices.back() && planned_range(instance, index) >= fills_a_vector &&
        !is_strided_along(statement.value, index))
      return index;
    // Strided stores cost more than strided loads.
    const double score =
        contiguity(statement.value, index) + 1.5 * packing(statement.indices, index);
    if (score > most) {
      most = score;
      best = index;
    }
  }
  return best;
}

bool reduces_along_lanes(const Instance& instance, const Expr& reduction) {
  const Domain& domain = reduction.as<Reduction>()->domain;
  const Expr& message = reduction.operands[0];
  return domain.is_dense() && planned_range(instance, domain.index) > 1 &&
         can_vectorize(message, domain.index) && contiguity(message, domain.index) > 0;
}

std::optional<int> matrix_operand(const Instance& instance, const Expr& expr, IndexId lane) {
  if (lane == no_id || !is_real_sum(expr)) return std::nullopt;
  const Domain& domain = expr.as<Reduction>()->domain;
  const Expr& message = expr.operands[0];
  if (!domain.is_dense() || !message.is(Function::multiply) ||
      planned_range(instance, domain.index) > deepest_contraction ||
      !can_vectorize(message, domain.index)) {
    return std::nullopt;
  }
  for (const int side : {1, 0}) {
    const auto* matrix = message.operands[side].as<Access>();
    const Expr& vector = message.operands[1 - side];
    if (matrix == nullptr || instance.op.tensors[matrix->tensor].on_pattern() ||
        std::ranges::count(matrix->indices, lane) != 1 ||
        std::ranges::count(matrix->indices, domain.index) != 1 || depends_on(vector, lane) ||
        contiguity(vector, domain.index) <= 0) {
      continue;
    }
    // The product loop only pays off if several vectors share each matrix.
    const auto is_new = [&](IndexId index) { return !contains(matrix->indices, index); };
    if (std::ranges::any_of(free_indices(vector), is_new)) return side;
  }
  return std::nullopt;
}

std::optional<OuterProductSum> as_outer_products(const Expr& expr, IndexId left, IndexId right) {
  if (!can_vectorize(expr, left) || !can_vectorize(expr, right)) return std::nullopt;
  OuterProductSum form{};
  const Expr* message = &expr;
  for (; is_real_sum(*message) && message->operands.size() == 2 && is_zero(message->operands[1]);
       message = &message->operands[0]) {
    form.domains.push_back(message->as<Reduction>()->domain);
  }
  if (form.domains.empty() || !message->is(Function::multiply)) return std::nullopt;
  const bool is_swapped = depends_on(message->operands[0], right);
  form.left = &message->operands[is_swapped];
  form.right = &message->operands[!is_swapped];
  if (depends_on(*form.left, right) || depends_on(*form.right, left) ||
      contiguity(*form.left, left) <= 0 || contiguity(*form.right, right) <= 0) {
    return std::nullopt;
  }
  return form;
}

}  // namespace spartile::cpu
