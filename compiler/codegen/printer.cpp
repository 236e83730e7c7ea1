#include "compiler/codegen/printer.hpp"

#include <array>
#include <cmath>

#include "base/text.hpp"
#include "dsl/integers.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

std::string print_number(const Op& op, double value, Kind kind) {
  if (kind == Kind::wide) return fmt::format("{}ll", static_cast<std::int64_t>(value));
  const bool is_single = kind == Kind::real && !op.double_precision;
  if (is_single) value = static_cast<float>(value);
  if (std::isinf(value)) return fmt::format("fn::inf<{}>()", cuda_type(op, kind));
  if (kind == Kind::integer) return std::to_string(static_cast<int>(value));
  std::string text =
      is_single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return is_single ? text + "f" : text;
}

std::string print_call(const Op& op, const Expr& call, const std::vector<std::string>& operands) {
  const std::string type = cuda_type(op, call.kind);
  if (call.is(Function::convert)) return fmt::format("convert<{}>({})", type, operands[0]);
  if (call.is(Function::random)) return fmt::format("fn::random<{}>({})", type, join(operands));
  if (call.is(Function::softmax_from)) return fmt::format("fn::softmax_from({})", join(operands));
  if (call.is(Function::where)) {
    return fmt::format("({} ? {} : {})", operands[0], operands[1], operands[2]);
  }
  if (call.is(Function::multiply) && call.kind == Kind::real) {
    return fmt::format("fn::times({})", join(operands));
  }
  if (call.is(Function::remainder)) return fmt::format("fn::remainder({})", join(operands));
  const FunctionInfo& info = info_of(*call.as<Function>());
  if (!info.is_operator()) return fmt::format("fn::{}({})", info.spelling, join(operands));
  if (call.kind == Kind::wide && operands.size() == 2 && can_saturate(call)) {
    return fmt::format("fn::saturating_{}({}, {}{})",
                       call.is(Function::multiply) ? "times" : "plus", operands[0],
                       call.is(Function::subtract) ? "-" : "", operands[1]);
  }
  if (operands.size() == 1) return fmt::format("({}{})", info.spelling, operands[0]);
  return fmt::format("({} {} {})", operands[0], info.spelling, operands[1]);
}

}  // namespace

std::string cuda_type(ScalarType type) {
  constexpr std::array names{"Half",           "BFloat",          "float",     "double", "int",
                             "Complex<float>", "Complex<double>", "long long", "bool"};
  return names[static_cast<int>(type)];
}

std::string cuda_type(const Op& op, Kind kind) {
  return kind == Kind::boolean ? "bool" : cuda_type(op.working_type(kind));
}

std::string reducer_type(const Op& op, const Expr& reduction) {
  constexpr std::array names{"Sum",       "Mean", "Min", "Max",  "Prod",
                             "LogSumExp", "",     "",    "Peak", "ExpSum"};
  return fmt::format("{}<{}>", names[static_cast<int>(reduction.as<Reduction>()->reducer)],
                     cuda_type(op, reduction.kind));
}

std::string reductions_type(const Op& op, const std::vector<Expr>& reductions) {
  std::vector<std::string> reducers;
  reducers.reserve(reductions.size());
  for (const Expr& reduction : reductions) reducers.push_back(reducer_type(op, reduction));
  return fmt::format("Reductions<{}>", join(reducers));
}

bool is_zero_when_empty(const Expr& reduction) {
  const auto* empty = reduction.operands[1].as<Number>();
  return reduction.as<Reduction>()->reducer == Reducer::sum && empty && empty->value == 0;
}

std::string working_value(const Op& op, std::string widened, TensorId tensor) {
  const ScalarType stored = op.tensors[tensor].type;
  const ScalarType working = op.working_type(kind_of(stored));
  if (!op.double_precision || stored == working || is_integer(stored)) return widened;
  return fmt::format("convert<{}>({})", cuda_type(working), widened);
}

std::string loop_variable(const Op& op, IndexId index) {
  return fmt::format("i{}_{}", index, op.indices[index].name);
}

std::string entry_variable(IndexId index, bool is_second) {
  return fmt::format("{}{}", is_second ? "other" : "entry", index);
}

std::string loop_parameters(const Op& op, const Domain& domain) {
  std::vector<std::string> variables;
  for (const IndexId index : domain.bound()) variables.push_back("int " + loop_variable(op, index));
  for (std::size_t line = 0; line < domain.lines().size(); ++line)
    variables.push_back("int " + entry_variable(domain.index, line > 0));
  if (const auto* window = domain.as<Domain::Window>(); window && window->tap == no_id)
    variables.emplace_back("int");
  return join(variables);
}

std::string print(const Op& op, const Expr& expr, const Resolver& resolve,
                  const std::function<std::string(const Domain&)>& range) {
  if (auto text = resolve(expr)) return std::move(*text);
  if (const auto* number = expr.as<Number>()) return print_number(op, number->value, expr.kind);

  std::vector<std::string> operands;
  operands.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) operands.push_back(print(op, operand, resolve, range));
  const auto* reduction = expr.as<Reduction>();
  if (reduction == nullptr) return print_call(op, expr, operands);

  const Domain& domain = reduction->domain;
  const std::string terms =
      domain.as<Domain::Range>()
          ? fmt::format("Interval({}, {}, {})", operands[2], operands[3], range(domain))
          : range(domain);
  return fmt::format("reduce_serially<{}>({}, {}, [&]({}) {{ return {}; }})",
                     reducer_type(op, expr), terms, operands[1], loop_parameters(op, domain),
                     operands[0]);
}

}  // namespace spartile::compiler
