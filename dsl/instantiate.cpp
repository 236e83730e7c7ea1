#include "dsl/instantiate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/utility.hpp"
#include "dsl/integers.hpp"

namespace spartile::dsl {
namespace {

std::string_view name_of(Kind kind) {
  return std::array{"boolean", "an integer", "an integer", "real",
                    "complex"}[static_cast<int>(kind)];
}

Kind widest(std::span<const Expr> operands) {
  Kind kind = Kind::integer;
  for (const Expr& operand : operands) kind = std::max(kind, operand.kind);
  return kind;
}

// A reduction types as the function that it folds with.
Signature signature_of(const Expr& expr) {
  const auto* reduction = expr.as<Reduction>();
  if (reduction == nullptr) return info_of(*expr.as<Function>()).signature;
  if (reduction->reducer == Reducer::sum || reduction->reducer == Reducer::prod)
    return Signature::arithmetic;
  if (reduction->reducer == Reducer::logsumexp) return Signature::real;
  return reduction->reducer == Reducer::mean ? Signature::field : Signature::ordered;
}

void require_integers(const Op& op, std::span<const Expr> places, std::string_view what) {
  for (const Expr& place : places) {
    if (place.kind < Kind::real) continue;
    op.source->fail(
        place.where,
        "type mismatch: {} is an integer, but this is {}; see 'floor' and 'floor_divide'", what,
        name_of(place.kind));
  }
}

// Until `widen_integers`, every integer has one kind.
Kind kind_in(const Tensor& tensor) {
  return tensor.type == ScalarType::i64 ? Kind::integer : kind_of(tensor.type);
}

bool is_rounding(const Expr& expr) {
  return expr.as<Function>() && signature_of(expr) == Signature::rounding;
}

// Whether an integer expression has a rounded real in its arithmetic.
bool holds_rounding(const Expr& expr) {
  return expr.kind == Kind::integer && !expr.as<Gather>() &&
         (is_rounding(expr) || std::ranges::any_of(expr.operands, holds_rounding));
}

Kind result_kind(const Op& op, const Expr& expr) {
  const Kind given = widest(expr.operands);
  const auto up_to = [&](Kind most, Kind result) {
    if (given <= most) return result;
    const std::string what = expr.as<Reduction>()
                                 ? "this reduction"
                                 : fmt::format("'{}'", info_of(*expr.as<Function>()).spelling);
    op.source->fail(expr.where, "type mismatch: {} takes {}, but this argument is {}", what,
                    most == Kind::real ? "real numbers" : "integers", name_of(given));
  };
  if (const auto* reduction = expr.as<Reduction>()) {
    require_integers(op, std::span(expr.operands).subspan(2), "a range's bound");
    const auto* inverse = reduction->domain.as<Domain::Inverse>();
    if (inverse && kind_in(op.tensors[inverse->keys]) != Kind::integer) {
      op.source->fail(expr.where, "type mismatch: 'inverse' takes integers, but '{}' is {}",
                      op.tensors[inverse->keys].name, name_of(op.tensors[inverse->keys].type));
    }
    if (gives_index(reduction->reducer)) {
      require_integers(op, {&expr.operands[1], 1}, "an index");
      return up_to(Kind::real, Kind::integer);
    }
  }
  switch (signature_of(expr)) {
    case Signature::arithmetic:
      return given;
    case Signature::rounding:
      return up_to(Kind::real, Kind::integer);
    case Signature::ordered:
      return up_to(Kind::real, given);
    case Signature::field:
      return std::max(given, Kind::real);
    case Signature::real:
      return up_to(Kind::real, Kind::real);
    case Signature::magnitude:
      return std::min(given, Kind::real);
    case Signature::ordering:
      return up_to(Kind::real, Kind::boolean);
    case Signature::equality:
    case Signature::logic:
      return Kind::boolean;
    case Signature::choice:
      return widest(std::span(expr.operands).subspan(1));
    case Signature::composition:
      return up_to(Kind::real, Kind::complex);
    case Signature::part:
      return Kind::real;
    case Signature::projection:
      return expr.operands[0].kind;
    case Signature::integer:
      return up_to(Kind::integer, Kind::integer);
    case Signature::integer_hash:
      return up_to(Kind::integer, Kind::real);
  }
  return given;
}

Kind transformed_kind(const Op& op, const Transform& transform, Location where) {
  const Tensor& input = op.tensors[transform.input];
  if (transform.real && !transform.inverse && is_complex(input.type)) {
    op.source->fail(where, "type mismatch: rfft takes real numbers, but '{}' is {}", input.name,
                    name_of(input.type));
  }
  return transform.real && transform.inverse ? Kind::real : Kind::complex;
}

// A spec that is generic in its types may have `conj`, `real` and `project`. This drops them where
// the operand is real, so that later passes still recognise a plain product.
void specialise(Expr& expr) {
  if (expr.is(Function::project) && expr.operands[0].kind == Kind::complex &&
      expr.operands[1].kind != Kind::complex) {
    expr.node = Function::real;
    expr.operands.pop_back();
  } else if (expr.is(Function::project) ||
             ((expr.is(Function::conj) || expr.is(Function::real)) &&
              expr.operands[0].kind == Kind::real) ||
             (is_rounding(expr) && expr.operands[0].kind == Kind::integer)) {
    expr = Expr(std::move(expr.operands[0]));
  }
}

// Bottom-up: the narrowest kind that each node could have.
void infer(const Op& op, Expr& expr) {
  for (Expr& operand : expr.operands) infer(op, operand);
  specialise(expr);
  expr.kind = std::visit(
      Overloaded{
          [](const Number& number) { return number.is_integer ? Kind::integer : Kind::real; },
          [](const ExtentValue&) { return Kind::integer; },
          [](const IndexValue&) { return Kind::integer; },
          [](const Position&) { return Kind::integer; },
          [&](const Access& access) { return kind_in(op.tensors[access.tensor]); },
          [&](const Gather& gather) {
            require_integers(op, expr.operands, "a subscript");
            return kind_in(op.tensors[gather.tensor]);
          },
          [&](const Transform& transform) { return transformed_kind(op, transform, expr.where); },
          [&](const auto&) { return result_kind(op, expr); }},
      expr.node);
}

Kind operand_kind(const Expr& expr, std::size_t position, Kind given) {
  const Kind own = expr.operands[position].kind;
  const auto* reduction = expr.as<Reduction>();
  if (expr.as<Gather>() || (reduction && position >= 2)) return Kind::integer;
  // A real may be NaN or huge, so it stays one where it is only compared.
  const bool compares_reals = std::ranges::any_of(expr.operands, holds_rounding);
  if (reduction && gives_index(reduction->reducer))
    return position == 1    ? Kind::integer
           : compares_reals ? Kind::real
                            : std::max(own, Kind::integer);
  if (expr.kind == Kind::complex && (expr.is(Function::multiply) || expr.is(Function::divide))) {
    return std::max(own, Kind::real);
  }
  switch (signature_of(expr)) {
    case Signature::magnitude:
      return std::max(own, expr.kind);
    case Signature::ordering:
    case Signature::equality:
      return compares_reals ? std::max(given, Kind::real) : given;
    case Signature::choice:
      return position == 0 ? Kind::boolean : expr.kind;
    case Signature::composition:
      return Kind::real;
    case Signature::part:
      return Kind::complex;
    case Signature::integer_hash:
      return Kind::integer;
    default:
      return expr.kind;
  }
}

// Whether `inf`, or a rounded real, can reach the value of an integer expression. `lets` are those
// that it reaches.
bool holds_inf(const Expr& expr, const std::set<TensorId>& lets) {
  if (expr.kind != Kind::integer) return false;
  if (const auto* number = expr.as<Number>()) return std::isinf(number->value);
  if (is_rounding(expr)) return true;
  if (const auto* gather = expr.as<Gather>()) return lets.contains(gather->tensor);
  if (const auto* access = expr.as<Access>()) return lets.contains(access->tensor);
  return std::ranges::any_of(std::span(expr.operands).subspan(expr.is(Function::where)),
                             [&](const Expr& operand) { return holds_inf(operand, lets); });
}

std::set<TensorId> lets_with_inf(const Op& op) {
  std::set<TensorId> lets;
  for (const Statement& statement : op.statements) {
    const bool is_let = op.tensors[statement.target].is_plain_let();
    if (is_let && holds_inf(statement.value, lets)) lets.insert(statement.target);
  }
  return lets;
}

// Whether an integer expression that is used as a real should be computed in reals, so that `inf`
// stays infinite. That is so if it only selects among its operands, if `inf` can reach it, or if
// f32 holds all its values exactly.
bool is_computed_as_real(const Expr& expr, const std::set<TensorId>& with_inf) {
  if (expr.operands.empty() || expr.as<Gather>()) return expr.as<Number>() != nullptr;
  if (signature_of(expr) == Signature::integer ||
      (expr.as<Reduction>() && gives_index(expr.as<Reduction>()->reducer)))
    return false;
  if (expr.is(Function::remainder)) return holds_inf(expr, with_inf);
  return signature_of(expr) != Signature::arithmetic || expr.operands.size() == 1 ||
         holds_inf(expr, with_inf) || is_exact_as_real(expr);
}

// Top-down: inserts a conversion wherever the kind of a node is not the one that is wanted of it.
void coerce(Expr& expr, Kind wanted, const std::set<TensorId>& with_inf) {
  if (is_rounding(expr) ||
      (expr.kind == Kind::integer && wanted >= Kind::real && is_computed_as_real(expr, with_inf))) {
    expr.kind = Kind::real;
  }
  const Kind given = widest(expr.operands);
  std::vector<Kind> kinds(expr.operands.size());
  for (std::size_t position = 0; position < kinds.size(); ++position)
    kinds[position] = operand_kind(expr, position, given);
  for (std::size_t position = 0; position < kinds.size(); ++position)
    coerce(expr.operands[position], kinds[position], with_inf);
  if (expr.kind != wanted) {
    Expr converted{Function::convert, {}, expr.where, wanted};
    converted.operands.push_back(std::move(expr));
    expr = std::move(converted);
  }
}

// Infers the kinds of all statements, in order. A `let` is at least real unless it is one of
// `integers`.
void infer_statements(Op& op, std::set<TensorId> integers) {
  for (Statement& statement : op.statements) {
    infer(op, statement.value);
    Tensor& target = op.tensors[statement.target];
    if (target.is_plain_let() && !statement.iterates()) {
      const Kind least = integers.contains(statement.target) ? Kind::integer : Kind::real;
      target.type = op.working_type(std::max(statement.value.kind, least));
    }
    if (statement.is_relax() && target.type > ScalarType::c128)
      op.source->fail(statement.where, "'relax' takes reals or i32, and '{}' is {}", target.name,
                      name_of(target.type));
    if (statement.value.kind > std::max(kind_in(target), Kind::integer)) {
      // A `let` that starts with whole numbers may be relaxed with real ones.
      if (target.is_plain_let() && integers.erase(statement.target) > 0) {
        return infer_statements(op, integers);
      }
      op.source->fail(statement.where, "type mismatch: '{}' is {}, but the value is {}",
                      target.name, name_of(target.type), name_of(statement.value.kind));
    }
  }
}

void note_integer_uses(const Expr& expr, std::set<TensorId>& used) {
  if (expr.kind == Kind::integer || expr.as<Reduction>())
    for_each_tensor(expr, [&](TensorId id) { used.insert(id); });
  if (expr.is(Function::convert) &&
      (expr.operands[0].as<Access>() || expr.operands[0].as<Gather>())) {
    for (const Expr& subscript : expr.operands[0].operands) note_integer_uses(subscript, used);
    return;
  }
  for (const Expr& operand : expr.operands) note_integer_uses(operand, used);
}

// The tensors that some later statement wants as integers, found by letting every `let` be one.
std::set<TensorId> wanted_as_integers(Op op) {
  std::set<TensorId> all;
  for (const Statement& statement : op.statements) all.insert(statement.target);
  infer_statements(op, all);

  const std::set<TensorId> with_inf = lets_with_inf(op);
  std::set<TensorId> wanted;
  for (auto statement = op.statements.rbegin(); statement != op.statements.rend(); ++statement) {
    const Tensor& target = op.tensors[statement->target];
    const bool stays = !target.is_plain_let() || wanted.contains(statement->target);
    coerce(statement->value, std::max(kind_in(target), stays ? Kind::integer : Kind::real),
           with_inf);
    note_integer_uses(statement->value, wanted);
  }
  return wanted;
}

}  // namespace

Op instantiate(Op op, const TypeValues& types) {
  for (Tensor& tensor : op.tensors) {
    if (!tensor.type_parameter.empty()) tensor.type = types.at(tensor.type_parameter);
    if (tensor.bound && kind_in(tensor) != Kind::integer)
      op.source->fail(tensor.where, "'{}' holds indices, so it is i32 or i64, and not {}",
                      tensor.name, name_of(tensor.type));
    const bool is_double = tensor.type == ScalarType::f64 || tensor.type == ScalarType::c128;
    op.double_precision |= is_double && !tensor.is_scalar_input();
  }
  for (Tensor& tensor : op.tensors) {
    tensor.declared_type = tensor.type;
    // A scalar is passed by value, so no storage rounds it.
    const ScalarType working = op.working_type(kind_of(tensor.type));
    if (tensor.is_scalar_input() && !is_integer(tensor.type) &&
        size_of(working) > size_of(tensor.type))
      tensor.type = working;
  }
  infer_statements(op, wanted_as_integers(op));
  const std::set<TensorId> with_inf = lets_with_inf(op);
  for (Statement& statement : op.statements) {
    coerce(statement.value, kind_in(op.tensors[statement.target]), with_inf);
  }
  widen_integers(op);
  return op;
}

}  // namespace spartile::dsl
