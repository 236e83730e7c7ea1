#include "dsl/check/check.hpp"
#include "dsl/loops.hpp"
#include "dsl/ranges.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::dsl {
namespace {

using Form = syntax::Expr::Form;

Domain dense_domain(Scope& scope, const syntax::Binder& binder) {
  Domain domain{.index = scope.open(binder.name)};
  if (binder.bound) {
    scope.bind(domain.index, scope.extent(*binder.bound), binder.name);
  }
  return domain;
}

// The index is opened once its anchors are known, so that it cannot be its own.
Domain::Sparse line_named(Scope& scope, const syntax::Expr& written) {
  const Token& name = written.head;
  if (written.form != Form::subscript)
    scope.fail(name, "'&' joins two rows or columns, as in 'k in A[i] & B[:, j]'");
  const TensorId pattern = scope.op.tensors[scope.tensor(name)].pattern;
  if (pattern == no_id)
    scope.fail(name, "'in' needs a sparse input, and '{}' is not one", name.text);
  const std::vector<syntax::Expr>& subscripts = written.operands;
  const bool by_column = subscripts.size() == 2 && subscripts[0].form == Form::colon;
  const bool by_row =
      subscripts.size() == 1 || (subscripts.size() == 2 && subscripts[1].form == Form::colon);
  if (by_row == by_column) {
    scope.fail(name, "write '{0}[i]' for a row's entries, or '{0}[:, k]' for a column's",
               name.text);
  }

  const syntax::Expr& anchor = subscripts[by_column];
  const IndexId line = scope.index(anchor);
  scope.constrain(line, scope.op.tensors[pattern].shape[by_column], anchor.head,
                  fmt::format("'{}'", name.text));
  return {pattern, line, by_column};
}

Domain sparse_domain(Scope& scope, const syntax::Binder& binder) {
  const Domain::Sparse first = line_named(scope, *binder.domain);
  Domain domain{no_id, first};
  if (binder.other) domain.form = Domain::Intersection{first, line_named(scope, *binder.other)};
  domain.index = scope.open(binder.name);
  const std::vector<Domain> lines = domain.lines();
  if (binder.other && lines.front() == lines.back())
    scope.fail(binder.other->head, "both sides of '&' are the same");
  for (const Domain& line : lines) {
    const Tensor& pattern = scope.op.tensors[line.as<Domain::Sparse>()->pattern];
    const Token& name = (&line == lines.data() ? binder.domain : binder.other)->head;
    scope.constrain(domain.index, pattern.shape[line.is_row()], binder.name,
                    fmt::format("'{}'", name.text));
    scope.add_entry(pattern.pattern, ends_of(line)[0], ends_of(line)[1]);
  }
  return domain;
}

CheckedDomain range_domain(Scope& scope, const syntax::Binder& binder) {
  std::vector<Expr> bounds;
  const bool declared = std::exchange(scope.declares_extents, true);
  for (const syntax::Expr* written : {&*binder.domain, &*binder.end})
    floor_divisions(bounds.emplace_back(check_expression(scope, *written)));
  scope.declares_extents = declared;
  const IndexId index = dense_domain(scope, binder).index;
  if (const std::optional<Band> band = as_band(bounds[0], bounds[1])) scope.add_entry(*band, index);
  return {{index, range_between(bounds[0], bounds[1])}, bounds};
}

Domain inverse_domain(Scope& scope, std::span<const syntax::Binder> binders) {
  constexpr std::string_view usage =
      "'b, l in inverse(id, v)', with an index for each axis of 'id'";
  const syntax::Expr& call = *binders.back().domain;
  const Arguments arguments(scope, call, 2, {}, usage);
  const Token& name = arguments[0].head;
  if (arguments[0].form != Form::name)
    scope.fail(name, "'inverse' takes a tensor's name; name this value with 'let'");
  const TensorId id = scope.tensor(name);
  const Tensor keys = scope.op.tensors[id];
  const auto is_plain = [&](const syntax::Binder& binder) {
    return !binder.bound && !binder.tap && (!binder.domain || &binder == &binders.back());
  };
  if (!keys.has_values || keys.shape.size() != binders.size() ||
      !std::ranges::all_of(binders, is_plain))
    scope.fail(call.head, "write {}", usage);

  Domain::Inverse inverse{id, keys.pattern, scope.index(arguments[1])};
  if (keys.bound)
    scope.constrain(inverse.anchor, *keys.bound, arguments[1].head, fmt::format("'{}'", name.text));
  for (const syntax::Binder& binder : binders) inverse.place.push_back(scope.open(binder.name));
  const IndexId first = inverse.place.front();
  if (scope.written_orders.contains(id))
    scope.fail(name, "'inverse' takes a 'let' whose entry's indices come first");
  for (std::size_t axis = 0; axis < binders.size(); ++axis)
    scope.constrain(inverse.place[axis], keys.shape[axis], binders[axis].name,
                    fmt::format("'{}'", name.text));
  if (keys.on_pattern()) scope.add_entry(keys.pattern, inverse.place[0], inverse.place[1]);
  return {first, inverse};
}

}  // namespace

CheckedDomain check_domain(Scope& scope, std::span<const syntax::Binder> binders) {
  const syntax::Binder& last = binders.back();
  if (!last.domain) return {dense_domain(scope, last)};
  if (last.end) return range_domain(scope, last);
  if (last.other && !last.bound) return {sparse_domain(scope, last)};
  const std::string_view function = last.domain->form == Form::call ? last.domain->head.text : "";
  if (function == "inverse") return {inverse_domain(scope, binders)};
  if (function == "inverse_cell") return {inverse_cell_domain(scope, binders)};
  if (last.bound) scope.fail(last.name, "'{}' takes a bound or a domain, not both", last.name.text);
  if (last.domain->form == Form::subscript) return {sparse_domain(scope, last)};
  if (function == "window" || function == "inverse_window") return {window_domain(scope, binders)};
  if (function == "cell") return {cell_domain(scope, binders)};
  scope.fail(last.domain->head,
             "after 'in' comes 'A[i]', 'A[:, k]', 'first .. end', 'inverse(...)', 'window(...)', "
             "'inverse_window(...)', 'cell(...)' or 'inverse_cell(...)'");
}

}  // namespace spartile::dsl
