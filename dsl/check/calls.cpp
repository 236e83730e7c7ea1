#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/check/check.hpp"
#include "dsl/limits.hpp"

namespace spartile::dsl {
namespace {

// Functions of NumPy and PyTorch whose names lie near ours, and are no slips of the hand.
constexpr std::array foreign_functions{
    "tan",   "sinh",   "cosh",  "atan",     "asinh",   "acosh",  "atanh", "sinc",  "log2",
    "log10", "logit",  "exp2",  "expit",    "erfinv",  "erfcx",  "relu6", "rrelu", "selu",
    "celu",  "glu",    "prelu", "softsign", "softmin", "fmin",   "fmax",  "mod",   "fmod",
    "cbrt",  "median", "norm",  "sort",     "randn",   "cumsum", "mish"};

[[noreturn]] void no_such_call(const Scope& scope, const syntax::Expr& call) {
  const std::string_view name = call.head.text;
  std::vector<std::string> known(reducer_names.begin(), reducer_names.end());
  for (const FunctionInfo& info : all_functions()) {
    if (info.spelling == name && info.arity == FunctionInfo::variadic)
      scope.fail(call.head, "'{}' takes at least one argument", name);
    if (info.spelling == name) {
      scope.fail(call.head, "'{}' takes {} argument{}, but has {}", name, info.arity,
                 info.arity == 1 ? "" : "s", call.operands.size());
    }
    known.emplace_back(info.spelling);
  }
  for (const UserFunction& function : scope.functions) known.emplace_back(function.name);
  if (contains(reducer_names, name))
    scope.fail(call.head, "a reduction names its index, as in '{}(k in A[i]: ...)'", name);
  if (contains(std::array{"fft", "ifft", "rfft", "irfft"}, name))
    scope.fail(call.head, "a transform is a statement of its own, as in 'let y = {}(x)'", name);
  if (scope.find_tensor(name)) scope.fail(call.head, "subscripts go in brackets: '{}[...]'", name);
  if (name == scope.op.name && scope.op.tensors.empty())
    scope.fail(call.head, "a function cannot call itself");

  // A short name with another first letter is another word.
  std::erase_if(known, [&](const std::string& other) {
    return contains(foreign_functions, name) ||
           (name.size() < 6 && std::tolower(name[0]) != other[0] && name[0] != other[0]);
  });
  const std::string suggestion = did_you_mean(name, known);
  scope.fail(call.head, "unknown function '{}'{}", name,
             suggestion.empty() ? fmt::format("; define it first, as in 'fn {}(x) = ...'", name)
                                : suggestion);
}

void pass_arguments(Expr& body, const std::vector<Expr>& arguments) {
  if (const auto* parameter = body.as<IndexValue>()) {
    body = arguments[parameter->index];
    return;
  }
  for (Expr& operand : body.operands) pass_arguments(operand, arguments);
}

int height_of(const Expr& expr) {
  int below = 0;
  for (const Expr& operand : expr.operands) below = std::max(below, height_of(operand));
  return below + 1;
}

}  // namespace

void check_size(const Scope& scope, const Expr& value, const Token& at) {
  // The checked form has a term for each `empty` and each `+ 0` that the text leaves out.
  if (term_count(value) <= 4UL * limits::statement_terms && height_of(value) <= 2 * limits::nesting)
    return;
  scope.fail(at,
             "with its functions written out, this has over {} terms or nests over {} deep; split "
             "it with 'let'",
             limits::statement_terms, limits::nesting);
}

Expr check_call(Scope& scope, const syntax::Expr& call) {
  const auto arguments = [&] {
    std::vector<Expr> checked;
    checked.reserve(call.operands.size());
    for (const auto& operand : call.operands) checked.push_back(check_expression(scope, operand));
    return checked;
  };
  const auto count = std::ssize(call.operands);
  if (const auto own = std::ranges::find(scope.functions, call.head.text, &UserFunction::name);
      own != scope.functions.end()) {
    if (own->arity != call.operands.size()) {
      scope.fail(call.head, "'{}' takes {} argument{}, but has {}", own->name, own->arity,
                 own->arity == 1 ? "" : "s", count);
    }
    Expr value = own->body;
    pass_arguments(value, arguments());
    check_size(scope, value, call.head);
    return value;
  }
  if (call.head.text == "position") return check_position(scope, call);
  for (const FunctionInfo& info : all_functions()) {
    const bool fits = info.arity == count || (info.arity == FunctionInfo::variadic && count > 0);
    if (info.spelling == call.head.text && fits)
      return {info.function, arguments(), call.head.where};
  }
  no_such_call(scope, call);
}

UserFunction check_function(const std::shared_ptr<const Source>& source,
                            const syntax::Function& written,
                            std::span<const UserFunction> earlier) {
  Op frame{.source = source, .name = std::string(written.name.text)};
  Scope scope(frame, earlier);
  if (earlier.size() == limits::statements)
    scope.fail(written.name, "a spec has at most {} functions", limits::statements);
  if (std::ranges::count(earlier, written.name.text, &UserFunction::name) > 0)
    scope.fail(written.name, "there is already a function named '{}'", written.name.text);
  for (const Token& parameter : written.parameters) scope.open(parameter);
  const Expr body = check_expression(scope, written.body);
  check_size(scope, body, written.name);
  walk(body, [&](const Expr& part) {
    if (part.as<Reduction>())
      source->fail(part.where, "a function works on single values, and has no reduction");
  });
  return {written.name.text, written.parameters.size(), body};
}

}  // namespace spartile::dsl
