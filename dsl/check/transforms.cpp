#include <array>

#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/check/check.hpp"

namespace spartile::dsl {
namespace {

std::string extents_text(const std::vector<Extent>& shape) {
  std::vector<std::string> extents;
  extents.reserve(shape.size());
  for (const Extent& extent : shape) extents.push_back(extent.text());
  return "[" + join(extents) + "]";
}

Extent half_spectrum(const Extent& length) { return {'+', {'/', length, Extent(2)}, Extent(1)}; }

// A half spectrum fits both an even and an odd length. The length comes from the `length` option,
// from the target's shape, or from a named extent that fits, in that order.
Extent signal_length(Scope& scope, const Token& at, const Tensor& spectrum, const Tensor& target,
                     const syntax::Expr* given) {
  std::vector<Extent> candidates;
  if (!target.shape.empty()) candidates.push_back(target.shape.back());
  for (const std::string& name : scope.op.extents) candidates.emplace_back(name);
  if (given) candidates = {scope.extent(*given)};
  for (const Extent& length : candidates) {
    if (half_spectrum(length) == spectrum.shape.back()) return length;
  }
  scope.fail(at, "irfft needs a last axis of Z / 2 + 1, where Z is the result's, but '{}' is {}",
             spectrum.name, extents_text(spectrum.shape));
}

}  // namespace

void check_transform(Scope& scope, const syntax::Statement& written, Statement& statement,
                     Tensor& target) {
  const Token& function = written.value.head;
  std::vector<std::string> options{"axes"};
  if (function.text == "irfft") options.emplace_back("length");
  const Arguments arguments(scope, written.value, 1, options,
                            fmt::format("{}(x, axes = 3)", function.text));
  const Token& argument = arguments[0].head;
  if (arguments[0].form != syntax::Expr::Form::name) {
    scope.fail(argument, "a transform takes a tensor's name; name this value with 'let'");
  }
  Transform transform{.inverse = function.text.starts_with('i'),
                      .real = function.text.ends_with("rfft"),
                      .input = scope.tensor(argument),
                      .axes = 3};
  if (const syntax::Expr* axes = arguments.option("axes")) {
    if (!contains(std::array{"1", "2", "3"}, axes->head.text)) {
      scope.fail(axes->head, "'axes' is 1, 2 or 3");
    }
    transform.axes = axes->head.text.front() - '0';
  }
  const Tensor& input = scope.op.tensors[transform.input];
  if (input.form != Tensor::Form::dense || target.form != Tensor::Form::dense) {
    scope.fail(function, "a transform takes and gives dense tensors");
  }
  if (std::ssize(input.shape) < transform.axes) {
    scope.fail(argument, "'{}' has {} axes, too few to transform {}; set 'axes'", input.name,
               input.shape.size(), transform.axes);
  }

  std::vector<Extent> shape = input.shape;
  if (transform.real) {
    shape.back() = transform.inverse
                       ? signal_length(scope, function, input, target, arguments.option("length"))
                       : half_spectrum(shape.back());
  }
  transform.shape = transform.inverse ? shape : input.shape;
  if (written.form == syntax::Statement::Form::let) target.shape = shape;
  if (target.shape != shape) {
    scope.fail(written.target, "shape mismatch: {} of '{}' gives {}, but '{}' is {}", function.text,
               input.name, extents_text(shape), target.name, extents_text(target.shape));
  }
  statement.value = {transform, {}, function.where};
}

}  // namespace spartile::dsl
