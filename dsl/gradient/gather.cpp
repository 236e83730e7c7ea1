// A domain relates indices, and can be walked from either end: a row's entries become a column's,
// and a window or a cell becomes its inverse.
#include "dsl/gradient/passes.hpp"

namespace spartile::dsl::gradient {
namespace {

IndexId voxel_of(const Domain& cell) { return cell.is_inverse ? cell.anchor : cell.index; }

class Gatherer {
 public:
  Gatherer(Draft& draft, const Flow& flow) : draft_(draft), flow_(flow), term_(flow.term) {}

  Expr sum_at(const std::vector<IndexId>& indices) {
    const std::vector<IndexId>& subscripts = flow_.element.indices;
    for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
      if (!known_.insert(subscripts[axis]).second) require_equal(subscripts[axis], indices[axis]);
    }
    Loops waiting = flow_.loops;
    std::erase_if(waiting, [&](const Domain& loop) {
      return loop.form == Domain::Form::dense || visits_element(loop);
    });
    while (!waiting.empty()) {
      auto next = std::ranges::find_if(waiting, [&](const Domain& loop) { return is_ready(loop); });
      if (next == waiting.end()) {
        next = waiting.begin();
        add({.index = next->form == Domain::Form::cell ? voxel_of(*next) : next->anchor});
      }
      add(next->form == Domain::Form::cell ? walk_cell(*next) : walk_line(*next));
      waiting.erase(next);
    }
    for (const IndexId index : indices_of(flow_.loops)) {
      if (!known_.contains(index)) add({.index = index});
    }
    for (auto loop = nest_.rbegin(); loop != nest_.rend(); ++loop) {
      term_ = reduce(Reducer::sum, *loop, term_);
    }
    rename_indices(term_, subscripts, indices);
    return term_;
  }

 private:
  // A statement over entries walks this domain itself.
  bool visits_element(const Domain& loop) const {
    const Access& element = flow_.element;
    return loop.is_sparse() && loop.pattern == draft_.op.tensors[element.tensor].pattern &&
           ends_of(loop) == std::vector{element.indices[0], element.indices[1]};
  }

  bool is_ready(const Domain& loop) const {
    const auto is_known = [&](IndexId index) { return known_.contains(index); };
    if (loop.form != Domain::Form::cell) return is_known(loop.anchor) || is_known(loop.index);
    return is_known(voxel_of(loop)) || std::ranges::all_of(loop.place, is_known);
  }

  void add(const Domain& loop) {
    for (const IndexId index : loop.bound()) known_.insert(index);
    nest_.push_back(loop);
  }

  void require_equal(IndexId first, IndexId second) {
    term_ = Guard{is_equal(value_of(first), value_of(second))}(term_);
  }

  // The index for a loop to bind. If it has a value already, the loop can only look for that.
  IndexId bind(IndexId index) {
    if (known_.insert(index).second) return index;
    const IndexId copy = draft_.copy_indices({index}).front();
    require_equal(copy, index);
    return copy;
  }

  // A row, a column or a window.
  Domain walk_line(Domain loop) {
    if (!known_.contains(loop.anchor)) {
      std::swap(loop.anchor, loop.index);
      if (loop.is_sparse()) {
        loop.form = loop.form == Domain::Form::row ? Domain::Form::column : Domain::Form::row;
      } else {
        const WindowShape& window = draft_.op.windows[loop.window];
        loop.is_inverse = !loop.is_inverse;
        loop.pattern = loop.is_inverse ? window.outputs : window.inputs;
      }
    }
    loop.tap_is_given = known_.contains(loop.tap);
    const IndexId sought = loop.index;
    loop.index = bind(sought);
    walk(term_, [&](Expr& part) {
      const auto* position = part.as<Position>();
      const Access* access = position ? &position->entry : part.as<Access>();
      if (access && draft_.op.tensors[access->tensor].on_pattern() &&
          std::set{access->indices[0], access->indices[1]} == std::set{loop.anchor, sought}) {
        rename_indices(part, {sought}, {loop.index});
      }
    });
    return loop;
  }

  Domain walk_cell(Domain loop) {
    const IndexId voxel = voxel_of(loop);
    loop.is_inverse = known_.contains(voxel);
    loop.anchor = loop.is_inverse ? voxel : no_id;
    if (loop.is_inverse) {
      for (IndexId& index : loop.place) index = bind(index);
    }
    loop.index = loop.is_inverse ? loop.place.front() : voxel;
    return loop;
  }

  Draft& draft_;
  const Flow& flow_;
  Expr term_;
  std::set<IndexId> known_;
  Loops nest_;
};

}  // namespace

Expr gather(Draft& draft, const Flow& flow, const std::vector<IndexId>& indices) {
  return Gatherer(draft, flow).sum_at(indices);
}

}  // namespace spartile::dsl::gradient
