#include "dsl/subscripts.hpp"

#include <cmath>

#include "base/utility.hpp"

namespace spartile::dsl {
namespace {

using Place = Gather::Place;
__extension__ using Exact = __int128;

constexpr std::array<std::pair<char, Function>, 4> extent_operators{
    {{'+', Function::add},
     {'-', Function::subtract},
     {'*', Function::multiply},
     {'/', Function::floor_divide}}};

// Nothing for a function that is not one of integers.
std::optional<Exact> apply_exactly(Function function, Exact a, Exact b) {
  using enum Function;
  const auto quotient = [&] { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)); };
  switch (function) {
    case add:
      return a + b;
    case subtract:
      return a - b;
    case multiply:
      return a * b;
    case floor_divide:
      return quotient();
    case remainder:
      return b == 0 ? 0 : a - b * quotient();
    case negate:
      return -a;
    case less:
      return a < b;
    case less_equal:
      return a <= b;
    case greater:
      return a > b;
    case greater_equal:
      return a >= b;
    case equal:
      return a == b;
    case not_equal:
      return a != b;
    case both:
      return a != 0 && b != 0;
    case either:
      return a != 0 || b != 0;
    case invert:
      return a == 0;
    case min:
      return std::min(a, b);
    case max:
      return std::max(a, b);
    case relu:
      return std::max<Exact>(a, 0);
    case abs:
      return std::max(a, -a);
    case freq:
      return a < b - b / 2 ? a : a - b;
    default:
      return std::nullopt;
  }
}

}  // namespace

Expr of_index(IndexId index) { return {IndexValue{index}, {}, 0, Kind::integer}; }

Expr of_integer(std::int64_t number) {
  const Expr size{Number{static_cast<double>(std::abs(number)), true}, {}, 0, Kind::integer};
  return number < 0 ? Expr{Function::negate, {size}, 0, Kind::integer} : size;
}

Expr of_extent(const Extent& extent) {
  if (!extent.name().empty()) return {ExtentValue{extent}, {}, 0, Kind::integer};
  if (extent.symbol() == 0) return of_integer(extent.number());
  return integer_call(
      std::ranges::find(extent_operators, extent.symbol(), &std::pair<char, Function>::first)
          ->second,
      of_extent(extent.operands()[0]), of_extent(extent.operands()[1]));
}

Expr integer_call(Function function, Expr left, Expr right) {
  const bool adds = function == Function::add || function == Function::subtract;
  if (adds && right.as<Number>() && right.as<Number>()->value == 0) return left;
  const Signature signature = info_of(function).signature;
  const bool is_condition = signature == Signature::ordering || signature == Signature::equality ||
                            signature == Signature::logic;
  const Location where = left.where;
  return {function,
          {std::move(left), std::move(right)},
          where,
          is_condition ? Kind::boolean : Kind::integer};
}

Expr lies_below(const Expr& value, const Extent& end) {
  Expr is_below = integer_call(
      Function::less, value,
      converted(of_extent(end), value.kind == Kind::wide ? Kind::wide : Kind::integer));
  if (value.as<IndexValue>()) return is_below;
  Expr zero = of_integer(0);
  zero.kind = value.kind == Kind::wide ? Kind::wide : Kind::integer;
  return integer_call(Function::both, integer_call(Function::greater_equal, value, zero), is_below);
}

Expr converted(Expr value, Kind kind) {
  if (value.kind == kind) return value;
  const Location where = value.where;
  return {Function::convert, {std::move(value)}, where, kind};
}

const Expr& without_conversions(const Expr& expr) {
  const Expr* bare = &expr;
  while (bare->is(Function::convert)) bare = bare->operands.data();
  return *bare;
}

std::optional<Extent> as_extent(const Expr& converted) {
  const Expr& expr = without_conversions(converted);
  if (const auto* value = expr.as<ExtentValue>()) return value->extent;
  if (const auto* number = expr.as<Number>();
      number && number->is_integer && number->value <= INT32_MAX)
    return Extent(static_cast<std::int64_t>(number->value));
  for (const auto& [symbol, function] : extent_operators) {
    if (!expr.is(function)) continue;
    const auto left = as_extent(expr.operands[0]), right = as_extent(expr.operands[1]);
    if (left && right) return Extent(symbol, *left, *right);
  }
  return std::nullopt;
}

bool is_static(const Expr& expr) {
  if (const auto* number = expr.as<Number>()) return number->is_integer;
  if (!expr.as<Function>()) return expr.as<IndexValue>() || expr.as<ExtentValue>();
  return (expr.is(Function::where) || (expr.is(Function::convert) && expr.kind < Kind::real) ||
          apply_exactly(*expr.as<Function>(), 0, 0)) &&
         std::ranges::all_of(expr.operands, is_static);
}

bool is_fixed(const Instance& instance, const Expr& expr) {
  bool varies = false;
  walk(expr, [&](const Expr& part) {
    varies |= part.as<ExtentValue>() && instance.varies(part.as<ExtentValue>()->extent);
  });
  return is_static(expr) && !varies;
}

std::int64_t evaluate_static(const Expr& expr, const ExtentValues& extents,
                             const std::vector<std::int64_t>& positions) {
  if (const auto* index = expr.as<IndexValue>()) return positions[index->index];
  if (const auto* value = expr.as<ExtentValue>()) return value->extent.evaluate(extents);
  if (const auto* number = expr.as<Number>())
    return std::isinf(number->value) ? INT32_MAX : static_cast<std::int64_t>(number->value);
  const auto operand = [&](std::size_t at) {
    return evaluate_static(expr.operands[at], extents, positions);
  };
  const std::int64_t first = operand(0);
  if (expr.is(Function::where)) return operand(first != 0 ? 1 : 2);
  if (expr.is(Function::convert)) return expr.kind == Kind::boolean ? first != 0 : first;
  const Exact exact =
      *apply_exactly(*expr.as<Function>(), first, expr.operands.size() > 1 ? operand(1) : 0);
  return static_cast<std::int64_t>(std::clamp<Exact>(exact, -INT64_MAX, INT64_MAX));
}

std::optional<Expr> offset_from(const Expr& subscript, IndexId index) {
  Expr sum = without_conversions(subscript);
  if (sum.as<IndexValue>())
    return depends_on(sum, index) ? std::optional(of_integer(0)) : std::nullopt;
  if (!is_static(subscript) || !(sum.is(Function::add) || sum.is(Function::subtract)))
    return std::nullopt;
  const bool is_last = sum.is(Function::add) && depends_on(sum.operands[1], index);
  const std::optional<Expr> inner = offset_from(sum.operands[is_last], index);
  if (!inner || !free_indices(sum.operands[!is_last]).empty()) return std::nullopt;
  sum.operands[is_last] = *inner;
  return sum;
}

void floor_divisions(Expr& subscript) {
  if (subscript.is(Function::divide)) subscript.node = Function::floor_divide;
  const auto* function = subscript.as<Function>();
  const bool is_choice = subscript.is(Function::where);
  if (!function || (!is_choice && !apply_exactly(*function, 0, 0))) return;
  const Signature signature = info_of(*function).signature;
  if (signature == Signature::ordering || signature == Signature::equality ||
      signature == Signature::logic)
    return;
  for (Expr& operand : std::span(subscript.operands).subspan(is_choice)) floor_divisions(operand);
}

Expr read_at(const Op& op, Gather gather, std::vector<Expr> subscripts, Location where, Kind kind) {
  const std::vector<Extent>& shape = op.tensors[gather.tensor].shape;
  Access access{gather.tensor};
  for (std::size_t axis = gather.place >= Place::numbered; axis < subscripts.size(); ++axis) {
    Expr& subscript = subscripts[axis];
    const auto* bare = subscript.as<IndexValue>();
    if (bare == nullptr) continue;
    if (op.indices[bare->index].range == shape[axis + (gather.place == Place::numbered)]) {
      access.indices.push_back(bare->index);
    } else {
      Expr zero = of_integer(0);
      zero.kind = subscript.kind;
      subscript = {Function::add, {subscript, zero}, subscript.where, subscript.kind};
    }
  }
  if (gather.place <= Place::visited && access.indices.size() == subscripts.size())
    return {access, {}, where, kind};
  return {gather, std::move(subscripts), where, kind};
}

Expr flat_position(const Op& op, const Storage& storage) {
  std::span<const IndexId> indices = storage.indices;
  const bool on_pattern = storage.pattern != no_id;
  Expr flat =
      on_pattern ? Expr{Position{{storage.pattern, {indices[0], indices[1]}}}, {}, 0, Kind::integer}
                 : of_index(indices[0]);
  for (const IndexId index : indices.subspan(1 + on_pattern)) {
    flat = integer_call(Function::add,
                        integer_call(Function::multiply, flat, of_extent(op.indices[index].range)),
                        of_index(index));
  }
  return flat;
}

}  // namespace spartile::dsl
