#include "compiler/lower/keyed_pattern.hpp"

#include <ranges>

#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// The opposite of `flat_position`.
Substitution unflatten(const Op& op, const Storage& places, IndexId flat) {
  Substitution parts;
  Expr rest = of_index(flat);
  const bool on_pattern = places.pattern != no_id;
  for (const IndexId index :
       places.indices | std::views::drop(1 + on_pattern) | std::views::reverse) {
    const Expr range = of_extent(op.indices[index].range);
    parts.values[index] = integer_call(Function::remainder, rest, range);
    rest = integer_call(Function::floor_divide, rest, range);
  }
  parts.values[places.indices[0]] = rest;
  if (!on_pattern) return parts;
  parts.entry = places;
  parts.position = rest;
  parts.values[places.indices[0]] = {
      Gather{places.pattern, Gather::Place::row}, {rest}, 0, Kind::integer};
  parts.values[places.indices[1]] = {
      Gather{places.pattern, Gather::Place::column}, {rest}, 0, Kind::integer};
  return parts;
}

}  // namespace

KeyedPattern::KeyedPattern(Instance& instance, const Storage& places, Expr key, const Extent& count,
                           bool drops_strays, std::vector<Statement>& earlier) {
  Op& op = instance.op;
  // As a product it counts no voxels, of which the host knows only the most.
  const bool on_pattern = places.pattern != no_id;
  Extent rows(
      '*', Extent(1),
      on_pattern ? instance.entry_count(places.pattern) : op.indices[places.indices[0]].range);
  for (const IndexId index : places.indices | std::views::drop(1 + on_pattern))
    rows = {'*', rows, op.indices[index].range};
  row = op.add_index({"place", rows});
  place_of_row = unflatten(op, places, row);

  key = converted(at_row(op, std::move(key)), Kind::integer);
  Expr is_listed = lies_below(key, count);
  if (std::ranges::any_of(places.indices, [&](IndexId index) { return op.is_voxel(index); })) {
    is_listed = integer_call(Function::both, lies_below(of_index(row), rows), is_listed);
    drops_strays = true;
  }
  const Expr column{Function::where,
                    {is_listed, key, drops_strays ? of_extent(count) : of_integer(0)},
                    key.where,
                    Kind::integer};
  for (const Statement& other : earlier) {
    pattern = op.inverse_of(other.target);
    if (pattern != no_id && !reads_updated(op, column) &&
        same_value(op, other.value, other.indices, column, {row}))
      return;
  }

  // It goes as early as it can, so that other statements can share it.
  const auto must_precede = [&, read = tensors_read(column)](const Statement& other) {
    return read.contains(other.target) || other.is_relax() || op.inverse_of(other.target) != no_id;
  };
  const auto place = std::find_if(earlier.rbegin(), earlier.rend(), must_precede).base();
  const TensorId keys = earlier.insert(place, let_of(op, "keys", {row}, column))->target;
  pattern = static_cast<TensorId>(op.tensors.size());
  op.tensors.push_back({.name = "the inverse at " + op.source->place_of(key.where),
                        .where = key.where,
                        .role = Tensor::Role::let,
                        .form = Tensor::Form::sparse,
                        .shape = {rows, count},
                        .pattern = pattern,
                        .has_values = false,
                        .keys = keys,
                        .has_stray_keys = drops_strays});
}

Expr KeyedPattern::at_row(Op& op, Expr expr) const {
  // An index that picks a domain must stay one, so a loop of a single term binds it.
  Substitution parts = place_of_row;
  std::vector<std::pair<IndexId, Expr>> bound;
  for (auto& [index, value] : parts.values) {
    if (Substitution{{{index, value}}}.applies_to(expr)) continue;
    if (value.as<IndexValue>()) {
      rename_indices(expr, {index}, {row});
    } else {
      bound.emplace_back(index, std::exchange(value, of_index(index)));
    }
  }
  parts.apply(op, expr);
  for (const auto& [index, first] : bound) {
    const Kind kind = expr.kind;
    const Expr zero = converted({Number{0, true}, {}, 0, std::min(kind, Kind::real)}, kind);
    expr = {Reduction{Reducer::sum, {index, range_between(first, first)}},
            {expr, zero, first, integer_call(Function::add, first, of_integer(1))},
            expr.where,
            kind};
  }
  return expr;
}

}  // namespace spartile::compiler
