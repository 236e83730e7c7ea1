#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/check/check.hpp"

namespace spartile::dsl {
namespace {

using Form = syntax::Expr::Form;

Expr check_number(const Scope& scope, const Token& token) {
  const bool is_imaginary = token.text.ends_with('j');
  const std::string_view text = token.text.substr(0, token.text.size() - is_imaginary);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end()) scope.fail(token, "'{}' is not a number", token.text);
  if (error != std::errc{}) scope.fail(token, "{} is outside the range of f64", text);
  const Expr number{
      Number{value, text.find_first_of(".eE") == std::string_view::npos && value < 0x1p53},
      {},
      token.where};
  return is_imaginary ? Expr{Function::complex, {{Number{0, true}}, number}, token.where} : number;
}

Expr check_name(Scope& scope, const syntax::Expr& written) {
  const auto& [kind, text, where] = written.head;
  if (text == "inf") return {Number{HUGE_VAL, true}, {}, where};
  if (text == "pi") return {Number{std::numbers::pi, false}, {}, where};
  if (const auto index = scope.find_index(text)) return {IndexValue{*index}, {}, where};
  if (scope.find_tensor(text)) return check_read(scope, written);
  // A misspelt index must not become an extent.
  const bool is_new_extent = scope.declares_extents && std::isupper(text.front());
  if (!is_new_extent && !contains(scope.op.extents, text)) scope.misused(written.head, "a value");
  return {ExtentValue{scope.extent(written, is_new_extent)}, {}, where};
}

// How many of the first binders make one domain.
std::size_t domain_size(std::span<const syntax::Binder> binders) {
  const auto calls = [](const syntax::Binder& binder) {
    return binder.domain && !binder.end && binder.domain->form == Form::call;
  };
  if (calls(binders.back()) && binders.back().domain->head.text == "inverse_cell") {
    return binders.size();
  }
  const auto first = std::ranges::find_if(
      binders, [](const syntax::Binder& binder) { return binder.domain.has_value(); });
  if (first != binders.end() && calls(*first) && first->domain->head.text == "inverse")
    return first - binders.begin() + 1;
  return binders.size() > 1 && !binders[0].bound && !binders[0].domain && calls(binders[1]) ? 2 : 1;
}

// `sum(a, b: x)` is `sum(a: sum(b: x))`.
Expr nest_reductions(Scope& scope, const syntax::Expr& written, Reducer reducer,
                     std::span<const syntax::Binder> binders, const Expr& empty) {
  if (binders.empty()) return check_expression(scope, written.operands[0]);
  const std::size_t taken = domain_size(binders);
  const CheckedDomain domain = check_domain(scope, binders.first(taken));
  if (!domain.is_dense() && reducer != Reducer::sum && taken < written.binders.size()) {
    scope.fail(written.head, "'{}' takes one sparse domain alone; nest the reductions",
               written.head.text);
  }
  if (gives_index(reducer) &&
      (taken < binders.size() || (taken > 1 && !domain.as<Domain::Window>())))
    scope.fail(written.head, "'{}' gives one index, so it takes one", written.head.text);
  Expr message = nest_reductions(scope, written, reducer, binders.subspan(taken), empty);
  scope.close(domain.index);
  Expr reduction{Reduction{reducer, domain}, {std::move(message), empty}, written.head.where};
  std::ranges::copy(domain.bounds, std::back_inserter(reduction.operands));
  return reduction;
}

Expr check_reduction(Scope& scope, const syntax::Expr& written) {
  const Token& name = written.head;
  const std::vector<std::string> names(reducer_names.begin(), reducer_names.end());
  const auto found = std::ranges::find(names, name.text);
  if (found == names.end()) {
    scope.fail(name, "'{}' is not a reduction ({}){}", name.text, join(names),
               did_you_mean(name.text, names));
  }
  if (written.binders.empty()) scope.fail(name, "a reduction needs an index before the ':'");
  const Arguments arguments(scope, written, 1, {"empty"},
                            fmt::format("{}(k in A[i]: value, empty = 0)", name.text));
  const auto reducer = static_cast<Reducer>(found - names.begin());
  Expr empty = default_empty(reducer, name.where);
  if (const syntax::Expr* given = arguments.option("empty")) {
    if (domain_size(written.binders) < written.binders.size()) {
      scope.fail(given->head, "'empty' goes with one domain; nest the reductions");
    }
    empty = check_expression(scope, *given);
  }

  return nest_reductions(scope, written, reducer, written.binders, empty);
}

}  // namespace

Expr check_expression(Scope& scope, const syntax::Expr& written) {
  const Token& head = written.head;
  switch (written.form) {
    case Form::number:
      return check_number(scope, head);
    case Form::name:
      return check_name(scope, written);
    case Form::subscript:
      return check_read(scope, written);
    case Form::call:
      return check_call(scope, written);
    case Form::reduction:
      return check_reduction(scope, written);
    default:
      scope.fail(head, "expected a value here; to compare, write '=='");
  }
}

Arguments::Arguments(const Scope& scope, const syntax::Expr& call, std::size_t count,
                     const std::vector<std::string>& options, std::string_view usage)
    : all_(call.operands) {
  if (all_.size() < count) scope.fail(call.head, "too few arguments; write {}", usage);
  for (std::size_t position = 0; position < all_.size(); ++position) {
    const syntax::Expr& argument = all_[position];
    const Token& head = argument.head;
    if ((argument.form == Form::option) != (position >= count)) {
      scope.fail(head, "unexpected argument; write {}", usage);
    }
    if (position < count) continue;
    if (!contains(options, head.text)) {
      scope.fail(head, "unknown option '{}'; write {}", head.text, usage);
    }
    if (option(head.text) != argument.operands.data()) {
      scope.fail(head, "'{}' is given twice", head.text);
    }
  }
}

const syntax::Expr* Arguments::option(std::string_view name) const {
  for (const syntax::Expr& argument : all_) {
    if (argument.form == Form::option && argument.head.text == name) {
      return argument.operands.data();
    }
  }
  return nullptr;
}

}  // namespace spartile::dsl
