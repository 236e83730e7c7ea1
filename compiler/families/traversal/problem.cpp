#include "compiler/families/traversal/problem.hpp"

#include "base/fail.hpp"
#include "base/utility.hpp"

namespace spartile::compiler {
namespace {

dsl::Messages messages_of(const LoopNest& nest) {
  std::vector ways = nest.statements;
  if (nest.second) ways.push_back(nest.second->statements.front());
  return dsl::Messages(ways);
}

}  // namespace

Traversal::Traversal(const StepProblem& step, const TraversalSchedule& asked)
    : problem(step.problem),
      nest(step.nest),
      messages(messages_of(nest)),
      nodes(problem.element_count(statement().target)),
      edges(problem.value_of(problem.entry_count(nest.pattern))) {
  if (nodes > INT32_MAX) {
    reject("'relax' takes at most {} values, and '{}' has {}", INT32_MAX, name(), nodes);
  }
  if (nest.second) edges += problem.value_of(problem.entry_count(nest.second->pattern));
  if (edges > INT32_MAX) {
    reject("'relax' takes at most {} entries in both of its reductions, and '{}' has {}", INT32_MAX,
           name(), edges);
  }
  edges *= nodes / std::max<std::int64_t>(problem.value_of(vertices()), 1);
  // Spawned blocks are counted in 32 bits.
  if (constexpr std::int64_t most_edges = 1LL << 36; edges > most_edges) {
    reject("'relax' takes at most {} edges over all of a batch, and '{}' has {}", most_edges,
           name(), edges);
  }

  // With `d[u] + 1`, a round's values are all alike, so rounds are buckets already. A pull needs
  // the transpose, which would take longer to build in each run than the pull saves.
  const bool is_planned =
      problem.indexed_on(nest.pattern) == IndexedOn::host &&
      (!nest.second || problem.indexed_on(nest.second->pattern) == IndexedOn::host);
  schedule = merged<TraversalSchedule>(
      {.buckets = messages.counts_hops ? Buckets::none : Buckets::adaptive,
       .direction = is_planned ? Direction::both : Direction::push,
       .spawn = 128,
       .threads = 512},
      asked);
  if (!messages.step || messages.joins_components) schedule.direction = Direction::push;
  schedule.path.reset();
}

// A barrier takes longer with every block, so small graphs get few.
std::int64_t Traversal::blocks() const {
  constexpr int work_per_thread = 16;
  const std::int64_t by_size = ceil_div(nodes + edges, work_per_thread * *schedule.threads);
  return std::clamp<std::int64_t>(schedule.blocks ? *schedule.blocks : by_size, 1, INT32_MAX);
}

}  // namespace spartile::compiler
