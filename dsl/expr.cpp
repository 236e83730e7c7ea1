#include "dsl/expr.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/utility.hpp"

namespace spartile::dsl {

TensorId tensor_of(const Expr& expr) {
  const auto* gather = expr.as<Gather>();
  if (gather && gather->place < Gather::Place::row && gather->place != Gather::Place::searched)
    return gather->tensor;
  return expr.as<Access>() ? expr.as<Access>()->tensor : no_id;
}

bool is_read_along(const Expr& expr, IndexId index) {
  if (const auto* access = expr.as<Access>())
    return std::ranges::count(access->indices, index) == 1 && access->indices.back() == index;
  if (tensor_of(expr) == no_id) return false;
  const auto* last = expr.operands.back().as<IndexValue>();
  return last && last->index == index &&
         std::ranges::none_of(std::span(expr.operands).first(expr.operands.size() - 1),
                              [&](const Expr& other) { return depends_on(other, index); });
}

bool only_accesses(const Expr& expr, TensorId tensor) {
  bool is_so = true;
  walk(expr, [&](const Expr& part) {
    for_each_tensor(part, [&](TensorId id) { is_so &= id != tensor || part.as<Access>(); });
  });
  return is_so;
}

bool has_reduction(const Expr& expr) {
  return expr.as<Reduction>() || std::ranges::any_of(expr.operands, has_reduction);
}

Expr default_empty(Reducer reducer, Location where) {
  const bool is_negative = reducer == Reducer::logsumexp || gives_index(reducer);
  const double size = reducer == Reducer::logsumexp ? HUGE_VAL : reducer >= Reducer::prod;
  const Expr number{Number{size, true}, {}, where};
  return is_negative ? Expr{Function::negate, {number}, where} : number;
}

std::set<IndexId> free_indices(const Expr& expr) {
  std::set<IndexId> found;
  for (const Expr& operand : expr.operands) found.merge(free_indices(operand));
  if (const auto* value = expr.as<IndexValue>()) found.insert(value->index);
  if (const auto* access = expr.as<Access>()) {
    found.insert(access->indices.begin(), access->indices.end());
  }
  if (const auto* position = expr.as<Position>()) {
    found.insert(position->entry.indices.begin(), position->entry.indices.end());
  }
  if (const auto* reduction = expr.as<Reduction>()) {
    for (const IndexId index : reduction->domain.inputs()) found.insert(index);
    for (const IndexId index : reduction->domain.bound()) found.erase(index);
  }
  return found;
}

std::set<TensorId> tensors_read(const Expr& expr) {
  std::set<TensorId> found;
  walk(expr,
       [&](const Expr& part) { for_each_tensor(part, [&](TensorId id) { found.insert(id); }); });
  found.erase(no_id);
  return found;
}

std::size_t term_count(const Expr& expr) {
  std::size_t count = 0;
  walk(expr, [&](const Expr&) { ++count; });
  return count;
}

const Expr* softmax_in(const Expr& expr) {
  const Expr* found = nullptr;
  walk(expr, [&](const Expr& part) { found = part.is(Function::softmax) ? &part : found; });
  return found;
}

void rename_indices(Expr& expr, const std::vector<IndexId>& from, const std::vector<IndexId>& to) {
  const auto rename = [&](IndexId& index) {
    const auto found = std::ranges::find(from, index);
    if (found != from.end()) index = to[found - from.begin()];
  };
  const auto rename_form =
      Overloaded{[](Domain::Dense&) {},
                 [&](Domain::Sparse& sparse) { rename(sparse.anchor); },
                 [&](Domain::Intersection& both) {
                   rename(both.first.anchor);
                   rename(both.second.anchor);
                 },
                 [&](Domain::Window& window) {
                   rename(window.anchor);
                   rename(window.tap);
                 },
                 [&](Domain::Cell& cell) { std::ranges::for_each(cell.place, rename); },
                 [&](Domain::InverseCell& cell) {
                   rename(cell.anchor);
                   std::ranges::for_each(cell.place, rename);
                 },
                 [&](Domain::Range& range) { std::ranges::for_each(range.anchors, rename); },
                 [&](Domain::Inverse& inverse) {
                   rename(inverse.anchor);
                   std::ranges::for_each(inverse.place, rename);
                 },
                 [&](Domain::Share& share) { rename(share.anchor); }};
  walk(expr, [&](Expr& part) {
    if (auto* value = std::get_if<IndexValue>(&part.node)) rename(value->index);
    if (auto* access = std::get_if<Access>(&part.node)) {
      std::ranges::for_each(access->indices, rename);
    }
    if (auto* position = std::get_if<Position>(&part.node)) {
      std::ranges::for_each(position->entry.indices, rename);
    }
    if (auto* reduction = std::get_if<Reduction>(&part.node)) {
      rename(reduction->domain.index);
      std::visit(rename_form, reduction->domain.form);
    }
  });
}

}  // namespace spartile::dsl
