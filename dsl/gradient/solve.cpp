#include "dsl/gradient/solve.hpp"

#include "base/utility.hpp"

namespace spartile::dsl::gradient {

std::optional<Solution> Solver::solve(const Expr& subscript, const Expr& target) {
  const std::vector<Expr>& sides = subscript.operands;
  if (const auto* bare = subscript.as<IndexValue>(); bare && contains(unknowns_, bare->index))
    return Solution{{{{bare->index, target}}},
                    {lies_below(target, op_.indices[bare->index].range)}};
  if (subscript.is(Function::negate)) return solve(sides[0], call(Function::negate, target));
  if (subscript.is(Function::add) || subscript.is(Function::subtract))
    return solve_sum(subscript, target);
  if (subscript.is(Function::remainder)) return solve_wrapped(subscript, target);

  if (subscript.is(Function::multiply)) {
    const bool is_last = sides[1].as<Number>() != nullptr;
    const Expr& stride = sides[is_last];
    if (!stride.as<Number>() || stride.as<Number>()->value == 0) return std::nullopt;
    std::optional<Solution> solution =
        solve(sides[!is_last], call(Function::floor_divide, target, stride));
    if (solution)
      solution->conditions.push_back(
          is_equal(call(Function::remainder, target, stride), number(0)));
    return solution;
  }
  if (const auto group =
          subscript.is(Function::floor_divide) ? as_extent(sides[1]) : std::nullopt) {
    const IndexId member = op_.add_index({"member", *group});
    std::optional<Solution> solution =
        solve(sides[0],
              call(Function::add, call(Function::multiply, target, sides[1]), value_of(member)));
    if (solution) solution->steps.push_back(member);
    return solution;
  }
  return std::nullopt;
}

std::optional<Solution> Solver::solve_sum(const Expr& sum, const Expr& target) {
  const std::vector<Expr>& sides = sum.operands;
  const bool adds = sum.is(Function::add);
  for (const bool is_last : {false, true}) {
    if (auto solution =
            adds ? solve_flattened(sides[is_last], sides[!is_last], target) : std::nullopt)
      return solution;
  }
  const bool prefers_last = rank_of(sides[1]) < rank_of(sides[0]);
  for (const bool is_last : {prefers_last, !prefers_last}) {
    const Expr& offset = sides[!is_last];
    if (!is_offset(offset, sides[is_last])) continue;
    const Expr rest = adds      ? integer_call(Function::subtract, target, offset)
                      : is_last ? integer_call(Function::subtract, offset, target)
                                : integer_call(Function::add, target, offset);
    if (auto solution = solve(sides[is_last], rest)) return solution;
  }
  return std::nullopt;
}

// x * Y + y, where y runs over Y.
std::optional<Solution> Solver::solve_flattened(const Expr& rows, const Expr& column,
                                                const Expr& target) {
  const auto* bare = column.as<IndexValue>();
  if (!rows.is(Function::multiply) || !bare || !contains(unknowns_, bare->index) ||
      depends_on(rows, bare->index))
    return std::nullopt;
  for (const bool is_last : {false, true}) {
    const Expr& length = rows.operands[!is_last];
    if (as_extent(length) != op_.indices[bare->index].range) continue;
    std::optional<Solution> solution =
        solve(rows.operands[is_last], call(Function::floor_divide, target, length));
    if (!solution) continue;
    solution->substitution.values.emplace(bare->index, call(Function::remainder, target, length));
    solution->conditions.push_back(is_positive(length));
    return solution;
  }
  return std::nullopt;
}

// (a + shift) % X, where a runs over X, takes each value once.
std::optional<Solution> Solver::solve_wrapped(const Expr& wrapped, const Expr& target) {
  const std::optional<Extent> period = as_extent(wrapped.operands[1]);
  std::optional<Solution> solution = period ? solve(wrapped.operands[0], target) : std::nullopt;
  bool is_shift = solution && solution->conditions.size() == 1 && solution->steps.empty();
  if (!is_shift) return std::nullopt;
  auto& [index, value] = *solution->substitution.values.begin();
  walk(wrapped.operands[0], [&](const Expr& part) {
    is_shift &= !part.is(Function::remainder) ||
                !depends_on(part, solution->substitution.values.begin()->first);
  });
  if (!is_shift || op_.indices[index].range != *period) return std::nullopt;
  value = call(Function::remainder, value, wrapped.operands[1]);
  solution->conditions = {lies_below(target, *period)};
  return solution;
}

bool Solver::is_offset(const Expr& offset, const Expr& other) const {
  const std::set<IndexId> used = free_indices(offset);
  return std::ranges::none_of(used,
                              [&](IndexId index) {
                                return contains(unknowns_, index) && depends_on(other, index);
                              }) &&
         (is_static(offset) || std::ranges::includes(known_, used));
}

std::size_t Solver::rank_of(const Expr& expr) const {
  return std::ranges::find_if(unknowns_, [&](IndexId index) { return depends_on(expr, index); }) -
         unknowns_.begin();
}

}  // namespace spartile::dsl::gradient
