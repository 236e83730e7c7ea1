// The gradient of a gather is a scatter. This turns it into loops that `gather` can transpose.
#include "base/utility.hpp"
#include "dsl/gradient/passes.hpp"
#include "dsl/gradient/solve.hpp"

namespace spartile::dsl::gradient {
namespace {

class Scatter : Contribution {
 public:
  Scatter(Draft& draft, Contribution contribution)
      : Contribution(std::move(contribution)), draft_(draft), op_(draft.op) {}

  Expr sum_at(const std::vector<IndexId>& indices) {
    if (const std::optional<Contribution> rest = sum_entries_first())
      return Scatter(draft_, *rest).sum_at(indices);
    const auto found =
        std::ranges::find_if(loops, [&](const Domain& loop) { return finds_anchor(loop); });
    const std::optional<Domain> finder =
        found == loops.end() ? std::nullopt : std::optional(*found);
    for (std::size_t at = loops.size(); at-- > 0;) {
      if (at >= loops.size() || !loops[at].as<Domain::Inverse>() || loops[at] == finder) continue;
      const bool has_anchor =
          is_subscript(loops[at].anchor()) || (finder && finder->anchor() == loops[at].anchor());
      if (!has_anchor || !can_stay(loops[at])) open_inverse(at);
    }
    for (const IndexId target : element.indices) {
      if (computed.contains(target)) solve(target);
    }
    return computed.empty() ? gather(draft_, *this, indices) : invert(indices);
  }

 private:
  // For heads that share their keys, as in K[j, h / 4, d], each head's own gradient comes first.
  // That is an ordinary sum over entries. Returns what remains, which is to add up the heads.
  std::optional<Contribution> sum_entries_first() {
    std::set<IndexId> heads;
    for (const auto& other : computed) {
      if (!is_static(other.second)) return std::nullopt;
      heads.merge(free_indices(other.second));
    }
    const auto is_head = [&](IndexId index) {
      return contains(loops, Domain{index}) && !is_subscript(index) && !is_input(index);
    };
    const auto is_plain = [](const Domain& loop) { return loop.is_dense() || loop.is_sparse(); };
    if (heads.empty() || heads.size() != computed.size() || !std::ranges::all_of(heads, is_head) ||
        !std::ranges::all_of(loops, is_plain) || std::ranges::none_of(loops, &Domain::is_sparse) ||
        op_.tensors[element.tensor].on_pattern()) {
      return std::nullopt;
    }
    Contribution each{element, loops, term};
    Contribution rest{element, {}, {}, computed, is_guarded};
    auto head = heads.begin();
    for (IndexId& index : each.element.indices) {
      if (computed.contains(index)) index = *head++;
      intern(rest.loops, Domain{index});
    }
    const std::vector<IndexId> own = draft_.copy_indices(each.element.indices);
    rest.term = draft_.let("grad_" + op_.tensors[element.tensor].name + "_each", {own},
                           gather(draft_, each, own));
    rename_indices(rest.term, own, each.element.indices);
    return rest;
  }

  bool is_subscript(IndexId index) const { return contains(element.indices, index); }

  bool is_input(IndexId index) const {
    return std::ranges::any_of(loops,
                               [&](const Domain& loop) { return contains(loop.inputs(), index); });
  }

  // Whether a value can take its place, so that its loop goes.
  bool is_unknown(const Domain& loop) const {
    const Substitution trial{{{loop.index, {}}}};
    return loop.is_dense() && !is_subscript(loop.index) && !is_input(loop.index) &&
           trial.applies_to(term) && std::ranges::all_of(computed, [&](const auto& other) {
             return trial.applies_to(other.second);
           });
  }

  void require(const Expr& condition) { term = Guard{condition}(term); }

  void eliminate(const Solution& solution) {
    solution.substitution.apply(op_, term);
    for (auto& other : computed) solution.substitution.apply(op_, other.second);
    std::erase_if(loops, [&](const Domain& loop) {
      return solution.substitution.values.contains(loop.index);
    });
    for (const IndexId step : solution.steps) loops.push_back({step});
    for (const Expr& condition : solution.conditions) require(condition);
    is_guarded |= !solution.conditions.empty();
  }

  // Whether it is an inverse whose place is the element's, and whose key another loop starts from.
  bool finds_anchor(const Domain& loop) const {
    const auto* inverse = loop.as<Domain::Inverse>();
    const auto is_given = [&](IndexId index) {
      return is_subscript(index) && !computed.contains(index);
    };
    return inverse && inverse->pattern == no_id && !is_subscript(inverse->anchor) &&
           computed.empty() && contains(loops, Domain{inverse->anchor}) &&
           std::ranges::all_of(inverse->place, is_given) &&
           std::ranges::any_of(loops, [&](const Domain& other) {
             return other != loop && contains(other.inputs(), inverse->anchor);
           });
  }

  // It can be walked only from its anchor.
  bool can_stay(const Domain& loop) const {
    return std::ranges::none_of(loop.bound(), [&](IndexId index) {
      return is_subscript(index) || is_input(index) ||
             std::ranges::any_of(
                 computed, [&](const auto& other) { return dsl::depends_on(other.second, index); });
    });
  }

  // From a place, the keys themselves lead to the anchor.
  void open_inverse(std::size_t at) {
    const Domain::Inverse inverse = *loops[at].as<Domain::Inverse>();
    const Loops places = all_places(inverse);
    loops.insert(loops.erase(loops.begin() + static_cast<std::ptrdiff_t>(at)), places.begin(),
                 places.end());
    const Expr key{Access{inverse.keys, inverse.place}};
    const auto anchor = std::ranges::find(loops, inverse.anchor, &Domain::index);
    if (anchor == loops.end() || !is_unknown(*anchor))
      return require(is_equal(key, value_of(inverse.anchor)));
    eliminate({{{{inverse.anchor, key}}}, {lies_below(key, op_.indices[inverse.anchor].range)}});
  }

  void solve(IndexId target) {
    std::vector<IndexId> unknowns;
    for (const Domain& loop : loops) {
      if (is_unknown(loop)) unknowns.push_back(loop.index);
    }
    const Expr subscript = computed.at(target);
    std::set known(element.indices.begin(), element.indices.end());
    std::erase_if(known, [&](IndexId index) { return computed.contains(index); });
    const std::optional<Solution> solution =
        Solver(op_, unknowns, known).solve(subscript, value_of(target));
    if (!solution && !std::ranges::includes(known, free_indices(subscript))) return;
    computed.erase(target);
    loops.push_back({target});
    solution ? eliminate(*solution) : compare(target, subscript);
  }

  // A subscript may itself be a gather that only a branch makes safe.
  void compare(IndexId target, Expr subscript) {
    if (is_guarded) draft_.guard_reads(subscript);
    require(is_equal(value_of(target), subscript));
  }

  // One key stands for all the computed subscripts, and for any bare one that they depend on.
  Expr invert(const std::vector<IndexId>& indices) {
    std::set<IndexId> used;
    for (const auto& other : computed) used.merge(free_indices(other.second));
    const std::optional<Storage> place = storage_for(used, loops);
    if (!place || op_.tensors[element.tensor].on_pattern()) {
      for (const auto& [target, subscript] : computed) compare(target, subscript);
      return gather(draft_, *this, indices);
    }

    std::optional<Expr> key, read;
    Extent count;
    std::vector<IndexId> kept, kept_indices;
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const IndexId own = element.indices[axis];
      const Extent& range = op_.indices[own].range;
      if (!computed.contains(own) && !used.contains(own)) {
        kept.push_back(own);
        kept_indices.push_back(indices[axis]);
        continue;
      }
      const auto append = [&](std::optional<Expr>& flat, const Expr& digit) {
        flat = flat ? call(Function::add, call(Function::multiply, *flat, of_extent(range)), digit)
                    : digit;
      };
      count = key ? Extent('*', count, range) : range;
      append(key, computed.contains(own) ? computed.at(own) : value_of(own));
      append(read, value_of(indices[axis]));
    }

    const IndexId anchor = op_.add_index({"v", count});
    std::erase_if(loops, [&](const Domain& loop) {
      return loop.is_dense()
                 ? used.contains(loop.index)
                 : place->pattern != no_id && loop.is_sparse() &&
                       ends_of(loop) == std::vector{place->indices[0], place->indices[1]};
    });
    loops.insert(loops.begin(),
                 {place->indices.front(), Domain::Inverse{keys_for(*key, *place, count),
                                                          place->pattern, anchor, place->indices}});
    element.indices = kept;
    element.indices.insert(element.indices.begin(), anchor);
    const auto* bare = read->as<IndexValue>();
    kept_indices.insert(kept_indices.begin(),
                        bare ? bare->index : draft_.copy_indices({anchor}).front());
    Expr total = gather(draft_, *this, kept_indices);
    if (bare) return total;

    const Expr flat =
        draft_.let("grad_" + op_.tensors[element.tensor].name + "_flat", {kept_indices}, total);
    std::vector<Expr> subscripts{*read};
    std::ranges::transform(std::span(kept_indices).subspan(1), std::back_inserter(subscripts),
                           value_of);
    return {Gather{tensor_of(flat)}, subscripts};
  }

  // Inverting an array of indices checks all of it, and a branch may have passed over some.
  TensorId keys_for(const Expr& key, const Storage& place, const Extent& count) {
    if (const auto* access = key.as<Access>(); access && access->indices == place.indices) {
      const Tensor& keys = op_.tensors[access->tensor];
      const bool is_plain = keys.type != ScalarType::boolean && !keys.bound;
      if (is_plain || (!is_guarded && keys.bound == count)) return access->tensor;
    }
    const Draft::Branch branch(draft_, is_guarded);
    return tensor_of(draft_.let(op_.tensors[element.tensor].name + "_key", place, key));
  }

  Draft& draft_;
  Op& op_;
};

}  // namespace

Expr gather_scattered(Draft& draft, Contribution contribution,
                      const std::vector<IndexId>& indices) {
  return Scatter(draft, std::move(contribution)).sum_at(indices);
}

}  // namespace spartile::dsl::gradient
