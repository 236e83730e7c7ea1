#include "compiler/families/matrix/message.hpp"

#include <algorithm>

#include "base/utility.hpp"
#include "compiler/codegen/expression_work.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

// Follows the C layout rules, for members that are aligned to their size up to 16 bytes.
int struct_bytes(const std::vector<int>& members) {
  int alignment = 1;
  std::int64_t end = 0;
  for (const int size : members) {
    const int own = std::min(size, 16);
    end = ceil_div(end, own) * own + size;
    alignment = std::max(alignment, own);
  }
  return static_cast<int>(ceil_div(end, alignment) * alignment);
}

// ptxas takes plain arithmetic out of the loop over a row's entries, but no function that branches.
bool is_worth_hoisting(const Op& op, const Expr& expr) {
  constexpr double plain_instructions = 3;
  bool is_costly = false;
  walk(expr, [&](const Expr& part) {
    is_costly |= part.as<Function>() && instructions_of(op, part) > plain_instructions;
  });
  return is_costly && expr.as<Function>() && expr.kind == Kind::real && !has_reduction(expr) &&
         !softmax_in(expr);
}

void split(const Op& op, const LoopNest& nest, const Expr& expr, MessageParts& parts) {
  const TensorId tensor = tensor_of(expr);
  const bool by_column = depends_on(expr, nest.column);
  const bool is_closed = nest.is_closed(expr);
  if (nest.is_source(op, expr)) {
    intern(parts.source, expr);
  } else if (expr.is(Function::softmax) || contains(nest.scores, expr) ||
             (is_closed && by_column && !nest.is_wide(op, expr))) {
    intern(parts.entry, expr);
  } else if (tensor != no_id && !by_column && is_closed &&
             (nest.is_vector(expr) || !nest.is_wide(op, expr))) {
    if (!op.tensors[tensor].is_scalar_input()) intern(parts.row, expr);
  } else if (!by_column && is_closed && is_worth_hoisting(op, expr)) {
    intern(parts.row, expr);
  } else {
    const auto* loop = expr.as<Reduction>();
    const bool is_listed = expr.as<Access>() || expr.as<Position>() ||
                           (tensor != no_id && op.tensors[tensor].on_pattern());
    parts.carries_place |=
        (loop && contains(loop->domain.inputs(), nest.column)) || (is_listed && by_column);
    for (const Expr& operand : expr.operands) split(op, nest, operand, parts);
  }
}

// Sorts a product's factors into the one source, the weight and the scale.
class Factoring {
 public:
  Factoring(const Op& op, const LoopNest& nest) : op_(op), nest_(nest) {}

  // False if `expr` has a factor that is none of the three.
  bool add(const Expr& expr, Function how = Function::multiply) {
    if (nest_.is_source(op_, expr)) {
      return !std::exchange(dense, expr) && how == Function::multiply;
    }
    const bool is_wide =
        !expr.is(Function::softmax) && !contains(nest_.scores, expr) && nest_.is_wide(op_, expr);
    if (!is_wide || !depends_on(expr, nest_.column)) {
      Expr& product = is_wide ? scale : weight;
      product = is_one(product) && how == Function::multiply ? expr : Expr{how, {product, expr}};
      return true;
    }
    if (expr.is(Function::negate)) return add({Number{-1, true}}) && add(expr.operands[0], how);
    if (expr.is(Function::multiply)) {
      return add(expr.operands[0], how) && add(expr.operands[1], how);
    }
    return expr.is(Function::divide) && how == Function::multiply && add(expr.operands[0]) &&
           add(expr.operands[1], Function::divide);
  }

  static bool is_one(const Expr& expr) { return expr == Expr{Number{1, true}}; }

  std::optional<Expr> dense;
  Expr weight{Number{1, true}};
  Expr scale{Number{1, true}};

 private:
  const Op& op_;
  const LoopNest& nest_;
};

// Moves the factors that all of a row's entries share from the weight to the scale, which is
// applied once for the row. What is left may then be a stored 16-bit value, or a bare softmax.
void move_row_factors(const LoopNest& nest, Expr& weight, Expr& scale) {
  const bool divides = weight.is(Function::divide);
  if (!(divides || weight.is(Function::multiply)) || weight.kind != Kind::real) return;
  const auto is_shared = [&](const Expr& factor) {
    return !depends_on(factor, nest.column) && !softmax_in(factor);
  };
  for (std::size_t side = divides; side < 2; ++side) {
    if (!is_shared(weight.operands[side])) continue;
    scale = {weight.node, {scale, weight.operands[side]}};
    weight = Expr(weight.operands[1 - side]);
    return move_row_factors(nest, weight, scale);
  }
  move_row_factors(nest, weight.operands[0], scale);
  if (!divides) move_row_factors(nest, weight.operands[1], scale);
}

}  // namespace

ScalarType held_type(const Op& op, const Expr& part) {
  return tensor_of(part) != no_id ? op.tensors[tensor_of(part)].type : op.working_type(part.kind);
}

int MessageParts::entry_bytes(const Op& op) const {
  std::vector<int> members;
  members.reserve(entry.size() + 2);
  for (const Expr& part : entry) members.push_back(size_of(held_type(op, part)));
  if (carries_place) members.insert(members.end(), 2, sizeof(std::int32_t));
  return struct_bytes(members);
}

int MessageParts::source_bytes(const Op& op, int vector) const {
  std::vector<int> members;
  members.reserve(source.size());
  for (const Expr& part : source) members.push_back(vector * size_of(held_type(op, part)));
  return struct_bytes(members);
}

MessageParts split_messages(const Op& op, const LoopNest& nest) {
  MessageParts parts;
  for (const Expr& reduction : nest.reductions) split(op, nest, reduction.operands[0], parts);
  return parts;
}

bool reads_entries(const Op& op, const std::vector<Expr>& exprs) {
  return std::ranges::any_of(exprs, [&](const Expr& expr) {
    return std::ranges::any_of(tensors_read(expr),
                               [&](TensorId id) { return op.tensors[id].on_pattern(); });
  });
}

int total_bytes(const Op& op, const LoopNest& nest) {
  // With totals of several sizes, each is padded to at most the largest.
  int count = 0;
  int largest = 0;
  for (const Expr& reduction : nest.reductions) {
    const Reducer reducer = reduction.as<Reduction>()->reducer;
    const bool has_carries = reducer == Reducer::sum && reduction.kind == Kind::wide;
    count += reducer == Reducer::exp_sum || reducer == Reducer::logsumexp || has_carries ? 2 : 1;
    largest = std::max<int>(largest, size_of(op.working_type(reduction.kind)));
  }
  return count * largest;
}

std::optional<Factors> factorise(const Op& op, const LoopNest& nest, const Expr& reduction,
                                 std::string_view what, std::string& why_not) {
  const Reducer reducer = reduction.as<Reduction>()->reducer;
  Factoring factors(op, nest);
  if (reducer != Reducer::sum && reducer != Reducer::mean) {
    why_not = is_extreme(reducer) ? "tensor cores only add, and this is a min or max"
                                  : "tensor cores only add";
  } else if (op.working_type(reduction.kind) != ScalarType::f32) {
    why_not = fmt::format(
        "tensor cores take f16, bf16 and f32, and this is {}",
        reduction.kind == Kind::wide ? "i32" : name_of(op.working_type(reduction.kind)));
  } else if (!factors.add(reduction.operands[0]) || !factors.dense) {
    why_not = fmt::format("the {} is not a product with one gathered row as a factor", what);
  }
  if (!why_not.empty()) return std::nullopt;
  return Factors{*factors.dense, factors.weight, factors.scale};
}

std::vector<LinearMessage> as_products(const Op& op, const LoopNest& nest, std::size_t most,
                                       std::string& why_not) {
  if (nest.reductions.size() > most) {
    why_not = most == 1 ? "tensor cores take one reduction at a time"
                        : fmt::format("at most {} sums share their scores on tensor cores", most);
    return {};
  }
  std::vector<LinearMessage> products;
  for (const Expr& reduction : nest.reductions) {
    std::optional<Factors> factors = factorise(op, nest, reduction, "message", why_not);
    if (!factors) return {};
    move_row_factors(nest, factors->by_entry, factors->by_feature);
    products.push_back({factors->by_entry, factors->gathered, factors->by_feature,
                        operand_type(op, factors->by_entry, factors->gathered)});
  }
  return products;
}

std::optional<LinearMessage> as_linear(const Op& op, const LoopNest& nest, std::string& why_not) {
  std::vector<LinearMessage> products = as_products(op, nest, 1, why_not);
  return products.empty() ? std::nullopt : std::optional(std::move(products.front()));
}

}  // namespace spartile::compiler
