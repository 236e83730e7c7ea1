#include "dsl/loops.hpp"

#include "base/utility.hpp"
#include "dsl/limits.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::dsl {
namespace {

// The given indices, and then those that `value` binds, as they appear.
std::vector<IndexId> with_bound(std::vector<IndexId> indices, const Expr& value) {
  walk(value, [&](const Expr& part) {
    if (!part.as<Reduction>()) return;
    for (const IndexId index : part.as<Reduction>()->domain.bound()) intern(indices, index);
  });
  return indices;
}

}  // namespace

Loops nested(Loops loops, const Domain& domain) {
  loops.push_back(domain);
  return loops;
}

Loops loops_of(const Expr& expr, const Expr& operand, const Loops& loops) {
  const bool is_message = expr.as<Reduction>() && &operand == expr.operands.data();
  return is_message ? nested(loops, expr.as<Reduction>()->domain) : loops;
}

std::vector<IndexId> indices_of(const Loops& loops) {
  std::vector<IndexId> indices;
  for (const Domain& loop : loops) std::ranges::copy(loop.bound(), std::back_inserter(indices));
  return indices;
}

std::vector<IndexId> ends_of(const Domain& domain) {
  if (domain.is_row()) return {domain.anchor(), domain.index};
  return {domain.index, domain.anchor()};
}

std::optional<Access> entry_of(const Op& op, const Expr& expr) {
  if (const auto* position = expr.as<Position>()) return position->entry;
  if (const auto* gather = expr.as<Gather>(); gather && gather->place == Gather::Place::visited)
    return Access{
        gather->tensor,
        {expr.operands[0].as<IndexValue>()->index, expr.operands[1].as<IndexValue>()->index}};
  const auto* access = expr.as<Access>();
  return access && op.tensors[access->tensor].on_pattern() ? std::optional(*access) : std::nullopt;
}

bool visits(const Op& op, const Domain& line, const Access& read) {
  const auto [pattern, anchor, by_column] = *line.as<Domain::Sparse>();
  return pattern == op.tensors[read.tensor].pattern && anchor == read.indices[by_column] &&
         line.index == read.indices[!by_column];
}

Domain::Range range_between(const Expr& first, const Expr& end) {
  std::set<IndexId> anchors = free_indices(first);
  anchors.merge(free_indices(end));
  return {{anchors.begin(), anchors.end()}};
}

Loops all_places(const Domain::Inverse& inverse) {
  Loops loops;
  for (const IndexId index : inverse.place) loops.push_back({index});
  if (inverse.pattern != no_id)
    loops[1] = Domain::over_row(inverse.pattern, inverse.place[0], inverse.place[1]);
  return loops;
}

Expr term_position(const Op& op, const Domain& domain) {
  if (domain.as<Domain::Intersection>()) return term_position(op, domain.lines().front());
  if (const auto* line = domain.as<Domain::Sparse>()) {
    for (TensorId id = 0; id < std::ssize(op.tensors); ++id) {
      if (op.tensors[id].holds_positions && op.tensors[id].pattern == line->pattern)
        return {Access{id, ends_of(domain)}, {}, 0, Kind::integer};
    }
    return flat_position(op, {ends_of(domain), line->pattern});
  }
  if (const auto* inverse = domain.as<Domain::Inverse>())
    return flat_position(op, {inverse->place, inverse->pattern});
  const auto* window = domain.as<Domain::Window>();
  return of_index(window ? window->tap : domain.index);
}

void name_tap(Op& op, Domain& domain) {
  auto* window = std::get_if<Domain::Window>(&domain.form);
  if (window == nullptr || window->tap != no_id) return;
  const WindowShape::Axes& size = op.windows[window->window].size;
  window->tap = op.add_index({"tap", {'*', {'*', size[0], size[1]}, size[2]}});
}

std::optional<Storage> storage_for(const std::set<IndexId>& indices, const Loops& loops) {
  if (indices.size() > limits::rank) return std::nullopt;
  // Without its anchor, an inverse's places are as good as any others.
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    const auto* inverse = loop->as<Domain::Inverse>();
    if (!inverse || indices.contains(inverse->anchor)) continue;
    // But two that share it would give a dense matrix, of which only a few blocks are read.
    const auto is_used = [&](const Domain& other) {
      return other.as<Domain::Inverse>() && other.anchor() == inverse->anchor &&
             indices.contains(other.index);
    };
    if (std::ranges::count_if(loops, is_used) > 1) return std::nullopt;
    Loops opened = loops;
    const Loops places = all_places(*inverse);
    opened.insert(opened.erase(opened.begin() + (loop - loops.begin())), places.begin(),
                  places.end());
    return storage_for(indices, opened);
  }
  // The indices that a domain ties to others come first, since kernels take them as rows.
  Storage storage;
  for (const Domain& loop : loops) {
    if (loop.is_dense()) continue;
    std::vector<IndexId> tied = loop.inputs();
    std::ranges::copy(loop.bound(), std::back_inserter(tied));
    for (const IndexId index : tied) {
      if (indices.contains(index)) intern(storage.indices, index);
    }
  }
  if (storage.indices.size() > 1) {
    const auto walks = std::ranges::find_if(loops, [&](const Domain& loop) {
      return loop.is_sparse() && std::ranges::is_permutation(ends_of(loop), storage.indices);
    });
    if (walks == loops.end()) return std::nullopt;
    storage = {ends_of(*walks), walks->as<Domain::Sparse>()->pattern};
  }
  for (const IndexId index : indices_of(loops)) {
    if (indices.contains(index)) intern(storage.indices, index);
  }
  return storage;
}

bool same_value(const Op& op, const Expr& first, const std::vector<IndexId>& first_indices,
                const Expr& second, const std::vector<IndexId>& second_indices) {
  if (first_indices.size() != second_indices.size() || first.node.index() != second.node.index())
    return false;
  const std::vector<IndexId> from = with_bound(first_indices, first);
  const std::vector<IndexId> to = with_bound(second_indices, second);
  const auto range = [&](IndexId index) { return op.indices[index].range; };
  if (!std::ranges::equal(from, to, {}, range, range)) return false;
  Expr renamed = first;
  rename_indices(renamed, from, to);
  return renamed == second;
}

}  // namespace spartile::dsl
