// Turns the scatter of a gradient into a gather. A domain relates two indices, and can be walked
// from either: a row's entries become a column's, and a window or a cell becomes its inverse.
#include "base/fail.hpp"
#include "base/utility.hpp"
#include "dsl/gradient/passes.hpp"

namespace spartile::dsl::gradient {
namespace {

class Gatherer {
 public:
  Gatherer(Draft& draft, const Contribution& contribution)
      : draft_(draft), contribution_(contribution), term_(contribution.term) {}

  Expr sum_at(const std::vector<IndexId>& indices) {
    const std::vector<IndexId>& subscripts = contribution_.element.indices;
    for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
      if (!known_.insert(subscripts[axis]).second) require_equal(subscripts[axis], indices[axis]);
    }
    Loops waiting = contribution_.loops;
    std::erase_if(waiting,
                  [&](const Domain& loop) { return loop.is_dense() || visits_element(loop); });
    while (!waiting.empty()) {
      auto next = std::ranges::find_if(waiting, [&](const Domain& loop) { return is_ready(loop); });
      if (next == waiting.end()) {
        next = waiting.begin();
        add({.index = next->as<Domain::Cell>() ? next->index : next->anchor()});
      }
      if (const auto* inverse = next->as<Domain::Inverse>();
          inverse && known_.contains(inverse->anchor) && known_.contains(next->index)) {
        term_ = Guard{is_equal({Access{inverse->keys, inverse->place}}, value_of(inverse->anchor))}(
            term_);
        waiting.erase(next);
        continue;
      }
      const bool finds_end =
          next->is_sparse() && known_.contains(next->index) != known_.contains(next->anchor());
      add(from_known_end(*next));
      waiting.erase(next);
      if (finds_end) intersect(nest_.back(), waiting);
    }
    for (const IndexId index : indices_of(contribution_.loops)) {
      if (!known_.contains(index)) add({.index = index});
    }
    for (auto loop = nest_.rbegin(); loop != nest_.rend(); ++loop) {
      term_ = reduce(Reducer::sum, *loop, term_);
      if (const auto key = keys_.find(loop->index); key != keys_.end())
        term_.operands.insert(term_.operands.end(), {key->second, key->second + number(1)});
    }
    rename_indices(term_, subscripts, indices);
    return term_;
  }

 private:
  // Where another line leads to the same index from one that is known, the two are walked together.
  void intersect(Domain& loop, Loops& waiting) const {
    for (auto other = waiting.begin(); other != waiting.end(); ++other) {
      if (!other->is_sparse() || (other->index == loop.index) == (other->anchor() == loop.index))
        continue;
      Domain::Sparse line = *other->as<Domain::Sparse>();
      if (line.anchor == loop.index) line = {line.pattern, other->index, !line.by_column};
      if (!known_.contains(line.anchor) || line == *loop.as<Domain::Sparse>()) continue;
      loop.form = Domain::Intersection{*loop.as<Domain::Sparse>(), line};
      waiting.erase(other);
      return;
    }
  }

  // Whether the loop is over the entries that the element lies on, which its own statement walks.
  bool visits_element(const Domain& loop) const {
    const Access& element = contribution_.element;
    const auto* line = loop.as<Domain::Sparse>();
    return line && line->pattern == draft_.op.tensors[element.tensor].pattern &&
           ends_of(loop) == std::vector{element.indices[0], element.indices[1]};
  }

  bool is_ready(const Domain& loop) const {
    const auto is_known = [&](IndexId index) { return known_.contains(index); };
    if (const auto* cell = loop.as<Domain::Cell>()) {
      return is_known(loop.index) || std::ranges::all_of(cell->place, is_known);
    }
    if (loop.as<Domain::Inverse>())
      return is_known(loop.anchor()) || std::ranges::all_of(loop.bound(), is_known);
    const auto* inverse = loop.as<Domain::InverseCell>();
    return is_known(loop.anchor()) ||
           (inverse ? std::ranges::all_of(inverse->place, is_known) : is_known(loop.index));
  }

  void add(const Domain& loop) {
    for (const IndexId index : loop.bound()) known_.insert(index);
    nest_.push_back(loop);
  }

  void require_equal(IndexId first, IndexId second) {
    term_ = Guard{is_equal(value_of(first), value_of(second))}(term_);
  }

  // The index for a loop to bind. If `index` already has a value, the loop binds a copy, and the
  // term counts only where the two are equal.
  IndexId bind(IndexId index) {
    if (known_.insert(index).second) return index;
    const IndexId copy = draft_.copy_indices({index}).front();
    require_equal(copy, index);
    return copy;
  }

  // The same domain, or its transpose if only the index that it binds has a value.
  Domain from_known_end(const Domain& loop) {
    IndexId index = loop.index;
    return std::visit(
        Overloaded{
            [&](const Domain::Dense&) { return loop; },
            [&](Domain::Sparse line) {
              if (!known_.contains(line.anchor)) {
                std::swap(line.anchor, index);
                line.by_column = !line.by_column;
              }
              return Domain{bind_far_end({index, line}), line};
            },
            [&](Domain::Window window) {
              if (!known_.contains(window.anchor)) {
                const WindowShape& shape = draft_.op.windows[window.window];
                std::swap(window.anchor, index);
                window.is_inverse = !window.is_inverse;
                window.cloud = window.is_inverse ? shape.outputs : shape.inputs;
              }
              window.tap_is_given = known_.contains(window.tap);
              return Domain{bind(index), window};
            },
            [&](const Domain::Cell& cell) { return cell_domain(cell.cloud, index, cell.place); },
            [&](const Domain::InverseCell& cell) {
              return cell_domain(cell.cloud, cell.anchor, cell.place);
            },
            [&](const Domain::Inverse& inverse) {
              if (known_.contains(inverse.anchor)) return loop;
              const Expr& key = keys_[inverse.anchor] = {Access{inverse.keys, inverse.place}};
              return Domain{inverse.anchor, range_between(key, key)};
            },
            [](const auto&) -> Domain {
              fail(Error::Kind::internal, "a domain has no transpose");
            }},
        loop.form);
  }

  // Binds the line's index, and has whatever reads its entry use the new one.
  IndexId bind_far_end(const Domain& line) {
    const IndexId index = bind(line.index);
    walk(term_, [&](Expr& part) {
      const std::optional<Access> entry = entry_of(draft_.op, part);
      if (entry && visits(draft_.op, line, *entry)) rename_indices(part, {line.index}, {index});
    });
    return index;
  }

  Domain cell_domain(TensorId cloud, IndexId voxel, std::vector<IndexId> place) {
    if (!known_.contains(voxel)) return {voxel, Domain::Cell{cloud, place}};
    for (IndexId& index : place) index = bind(index);
    return {place.front(), Domain::InverseCell{cloud, voxel, place}};
  }

  Draft& draft_;
  const Contribution& contribution_;
  Expr term_;
  std::set<IndexId> known_;
  Loops nest_;
  std::map<IndexId, Expr> keys_;  // For each range of one index, that index.
};

}  // namespace

Expr gather(Draft& draft, const Contribution& contribution, const std::vector<IndexId>& indices) {
  return Gatherer(draft, contribution).sum_at(indices);
}

}  // namespace spartile::dsl::gradient
