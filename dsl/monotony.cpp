#include "dsl/monotony.hpp"

#include <cmath>
#include <utility>

namespace spartile::dsl {
namespace {

Expr condition(Function function, std::vector<Expr> operands) {
  return {function, std::move(operands), 0, Kind::boolean};
}

Expr zero(Kind kind) { return {Number{0, true}, {}, 0, kind}; }

std::optional<double> literal_in(const Expr& expr) {
  if (const auto* number = expr.as<Number>()) return number->value;
  const auto inner = expr.is(Function::negate) || expr.is(Function::convert)
                         ? literal_in(expr.operands[0])
                         : std::nullopt;
  return inner && expr.is(Function::negate) ? -*inner : inner;
}

bool is_condition(const Expr& expr) {
  if (!expr.as<Function>() || expr.is(Function::convert)) return false;
  const Signature signature = info_of(*expr.as<Function>()).signature;
  return signature == Signature::ordering || signature == Signature::equality ||
         signature == Signature::logic;
}

// Proves that an expression rises with the sender's value, for a `slope` of 1, or falls, for -1.
// `reversal` collects the run-time conditions under which the proof fails.
class MonotonicityProver {
  using enum Function;

 public:
  explicit MonotonicityProver(TensorId sender) : sender_(sender) {}

  bool follows(const Expr& expr, int slope) {
    if (is_invariant(expr)) return true;
    if (!failed_.contains({&expr, slope}) && expr.kind != Kind::complex) {
      const std::optional<Expr> before = reversal;
      if (expr.as<Access>()      ? slope > 0
          : expr.as<Reduction>() ? loop_follows(expr, slope)
                                 : call_follows(expr, slope)) {
        return true;
      }
      reversal = before;
    }
    failed_.insert({&expr, slope});
    return false;
  }

  std::optional<Expr> reversal;

 private:
  bool is_invariant(const Expr& expr) const { return !tensors_read(expr).contains(sender_); }

  void fails_if(Expr fault) {
    reversal = reversal ? condition(either, {std::move(*reversal), std::move(fault)}) : fault;
  }

  void fails_if_negative(const Expr& expr) { fails_if(condition(less, {expr, zero(expr.kind)})); }

  // As `follows`, with `wrap` applied to the conditions that the proof of `expr` adds.
  template <class Wrap>
  bool follows_within(const Expr& expr, int slope, const Wrap& wrap) {
    std::optional<Expr> outer = std::exchange(reversal, std::nullopt);
    const bool holds = follows(expr, slope);
    if (const auto inner = std::exchange(reversal, std::move(outer))) fails_if(wrap(*inner));
    return holds;
  }

  bool loop_follows(const Expr& loop, int slope) {
    const Reducer reducer = loop.as<Reduction>()->reducer;
    if (reducer == Reducer::prod || gives_index(reducer) ||
        loop.as<Reduction>()->domain.as<Domain::Range>())
      return false;
    const auto in_any_term = [&](const Expr& fault) {
      const Expr any{Reduction{Reducer::max, loop.as<Reduction>()->domain},
                     {{convert, {fault}, 0, Kind::integer}, zero(Kind::integer)},
                     0,
                     Kind::integer};
      return condition(convert, {any});
    };
    return follows_within(loop.operands[0], slope, in_any_term) && follows(loop.operands[1], slope);
  }

  bool condition_follows(const Expr& expr, int slope) {
    return (is_invariant(expr) || is_condition(expr)) && follows(expr, slope);
  }

  // A literal's sign. Any other factor is assumed not to be negative, and checked at run time.
  int sign_of(const Expr& factor) {
    if (const std::optional<double> value = literal_in(factor)) return *value < 0 ? -1 : 1;
    fails_if_negative(factor);
    return 1;
  }

  bool product_follows(const Expr& a, const Expr& b, int slope, int power_of_b) {
    if (power_of_b < 0 && !is_invariant(b)) fails_if_negative(b);
    return (is_invariant(a) || follows(a, slope * sign_of(b))) &&
           (is_invariant(b) || follows(b, slope * sign_of(a) * power_of_b));
  }

  bool choice_follows(const Expr& choice, int slope) {
    const Expr& test = choice.operands[0];
    const std::array tests{test, condition(invert, {test})};
    if (is_invariant(test)) {
      return std::ranges::all_of(std::array{0, 1}, [&](int branch) {
        return follows_within(choice.operands[1 + branch], slope, [&](const Expr& fault) {
          return condition(both, {tests[branch], fault});
        });
      });
    }
    // A threshold, across which the value must not step the wrong way.
    const bool is_first_low = condition_follows(test, -1);
    if (!is_first_low && !condition_follows(test, 1)) return false;
    const Expr& low = choice.operands[is_first_low ? 1 : 2];
    const Expr& high = choice.operands[is_first_low ? 2 : 1];
    if (const auto end = literal_in(high); !end || *end != slope * HUGE_VAL) {
      fails_if(condition(
          both, {tests[!is_first_low], condition(slope > 0 ? less : greater, {high, low})}));
    }
    return follows(low, slope) && follows(high, slope);
  }

  // `x == c` is monotonic in x only if c is at an end of the range, as `inf` is.
  bool equality_follows(const Expr& a, const Expr& b, int slope) {
    const std::optional<double> end = literal_in(is_invariant(a) ? a : b);
    if (!end || std::abs(*end) < INT32_MAX) return false;
    return follows(is_invariant(a) ? b : a, *end > 0 ? slope : -slope);
  }

  bool call_follows(const Expr& call, int slope) {
    const Expr& a = call.operands.front();
    const Expr& b = call.operands.back();
    switch (*call.as<Function>()) {
      case convert:
      case relu:
      case sqrt:
      case exp:
      case log:
      case tanh:
      case sigmoid:
      case floor:
      case ceil:
      case round:
      case Function::sign:
      case erf:
      case log1p:
      case expm1:
      case asin:
      case elu:
      case softplus:
        return follows(a, slope);
      case erfc:
      case acos:
      case rsqrt:
      case negate:
        return follows(a, -slope);
      case add:
      case min:
      case max:
        return follows(a, slope) && follows(b, slope);
      case subtract:
      case greater:
      case greater_equal:
        return follows(a, slope) && follows(b, -slope);
      case less:
      case less_equal:
        return follows(a, -slope) && follows(b, slope);
      case equal:
        return equality_follows(a, b, slope);
      case not_equal:
        return equality_follows(a, b, -slope);
      case invert:
        return condition_follows(a, -slope);
      case both:
      case either:
        return condition_follows(a, slope) && condition_follows(b, slope);
      case where:
        return choice_follows(call, slope);
      case multiply:
        return product_follows(a, b, slope, 1);
      case divide:
        return product_follows(a, b, slope, -1);
      case abs:
        fails_if_negative(a);
        return follows(a, slope);
      case leaky_relu:
        return is_invariant(b) && sign_of(b) > 0 && follows(a, slope);
      case pow:
        fails_if_negative(a);
        return is_invariant(b) && follows(a, slope * sign_of(b));
      default:
        return false;
    }
  }

  TensorId sender_;
  std::set<std::pair<const Expr*, int>> failed_;
};

}  // namespace

std::optional<Expr> reversal_in(const Op& op, const Statement& relax) {
  const Expr& message = relax.value.operands[0];
  MonotonicityProver prover(relax.target);
  if (!prover.follows(message, 1)) {
    op.source->fail(message.where,
                    "the result would depend on the order of the run, unless this message never "
                    "falls as '{0}' rises; write it so that each use of '{0}' shows that",
                    op.tensors[relax.target].name);
  }
  return prover.reversal;
}

std::string reversal_message(const std::string& tensor) {
  return fmt::format(
      "'{0}' would depend on the order of the run: some message falls as '{0}' rises, as it does "
      "with a negative factor",
      tensor);
}

}  // namespace spartile::dsl
