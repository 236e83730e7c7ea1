// Foresees the work of templates/traversal/.
#include <cmath>
#include <ranges>

#include "compiler/codegen/expression_work.hpp"
#include "compiler/families/traversal/problem.hpp"
#include "templates/traversal/format.cuh"

namespace spartile::compiler {
namespace {

// The vertices at one distance from the start.
struct Level {
  double vertices = 0;
  double edges = 0;
  double longest = 0;
};

std::vector<Level> search_breadth_first(const Csr& graph) {
  std::vector<Level> levels;
  std::vector<bool> is_seen(std::max(graph.row_count(), graph.column_count));
  if (graph.entry_count() == 0) return levels;
  const std::int32_t start = std::ranges::max(std::views::iota(0, graph.row_count()), {},
                                              [&](std::int32_t row) { return graph.length(row); });
  is_seen[start] = true;
  for (std::vector frontier{start}; !frontier.empty();) {
    Level& level = levels.emplace_back(Level{static_cast<double>(frontier.size())});
    for (const std::int32_t vertex : std::exchange(frontier, {})) {
      level.edges += graph.length(vertex);
      level.longest = std::max<double>(level.longest, graph.length(vertex));
      for (const std::int32_t other : graph.row(vertex)) {
        if (!is_seen[other]) frontier.push_back(other);
        is_seen[other] = true;
      }
    }
  }
  return levels;
}

// A graph that the planner cannot see is taken to be a random one.
std::vector<Level> levels_of(const Problem& problem, dsl::TensorId pattern) {
  if (!problem.single_use.contains(pattern))
    return search_breadth_first(*problem.patterns.at(pattern));
  const double vertices = problem.value_of(problem.op.tensors[pattern].shape[0]);
  const double degree =
      std::max(problem.value_of(problem.entry_count(pattern)) / (vertices + 1), 2.0);
  std::vector<Level> levels;
  for (int depth = 0; std::pow(degree, depth - 1) < vertices; ++depth) {
    const double size = std::min(std::pow(degree, depth), vertices / 2);
    levels.push_back({size, size * degree, degree});
  }
  return levels;
}

Work grid_of(const Traversal& traversal) {
  constexpr int registers = 64;
  const Target& target = traversal.problem.target;
  const int threads = *traversal.schedule.threads;
  const double resident = target.multiprocessors * target.resident_blocks(threads, registers, 0);
  return Work::of_grid(target, std::min<double>(traversal.blocks(), resident), threads, registers);
}

double entries_of(const Traversal& traversal) {
  return traversal.problem.value_of(traversal.problem.entry_count(traversal.nest.pattern));
}

Work components_work(const Traversal& traversal) {
  constexpr double setup = 150;
  constexpr double per_node = 220;
  constexpr double per_entry = 150;
  constexpr double mirroring = 50;
  const double entries = entries_of(traversal);
  const double nodes = traversal.nodes;
  Work work = grid_of(traversal);
  const double lanes = work.warps() * warp_size;
  work.add_warps(work.warps(),
                 setup + per_node * nodes / lanes +
                     (per_entry + (traversal.nest.second ? 0 : mirroring)) * entries / lanes);
  work.grid_barriers = 3;
  work.add_loads(4 * entries + 20 * nodes);
  work.global_load_bytes += 2 * entries * sector_bytes;
  work.global_store_bytes = nodes * (12 + sector_bytes);
  work.global_atomics = nodes;
  work.dram_bytes = traversal.problem.target.streamed_bytes(4 * entries + 16 * nodes) +
                    entries * sector_bytes * traversal.problem.target.miss_share(4 * nodes);
  return work;
}

Work rounds_work(const Traversal& traversal, bool has_buckets, bool may_pull) {
  const Problem& problem = traversal.problem;
  const Target& target = problem.target;
  Work work = grid_of(traversal);
  const double nodes = traversal.nodes;
  const double batch = nodes / std::max<double>(problem.value_of(traversal.vertices()), 1);
  const double message =
      ExpressionWork(problem, {}).add(traversal.statement().value.operands[0]).instructions;

  constexpr double setup = 260;
  constexpr double per_node = 100;
  constexpr double idle_round = 120;
  constexpr double sending = 460;
  constexpr double pulling = 950;  // For each warp's worth of unreached nodes.
  constexpr double gathered_sectors = 16;
  constexpr double per_edge = 2;
  constexpr double pulled_per_node = 4;
  // Each bucket takes rounds of its own, and some values send more than once.
  const double rounds_per_level = has_buckets ? 1.3 : 1;
  const double sends = (traversal.nest.second ? 2 : 1) * batch * (has_buckets ? 1.5 : 1);

  double in_every_warp = setup + per_node * std::ceil(nodes / work.warps() / warp_size);
  double in_first_warp = 0;
  double edges = 0;
  double unexplored = entries_of(traversal) * sends;
  double unreached = nodes;
  bool is_alone = false;
  work.grid_barriers = 2;
  for (const Level& level : levels_of(problem, traversal.nest.pattern)) {
    double sent = level.edges * sends;
    unexplored -= sent;
    unreached -= level.vertices * batch;
    const bool was_alone = std::exchange(
        is_alone, work.blocks == 1 || sent / rounds_per_level <=
                                          most_edges_alone(*traversal.schedule.threads, is_alone));
    const double warps = is_alone ? work.warps_per_block : work.warps();
    double most = std::min(level.longest, 2.0 * *traversal.schedule.spawn);
    double turn = sending;
    if (may_pull && is_worth_pulling(sent, unexplored, nodes)) {
      sent = std::min(std::max(unexplored, 0.0), pulled_per_node * unreached);
      most = 0;
      turn = pulling * std::ceil(unreached / warp_size / warps);
      work.warp_instructions += pulling * unreached / warp_size;
    }
    most = std::max(most, sent / rounds_per_level / warps);
    const double each = per_edge + message / warp_size;
    work.grid_barriers += (is_alone != was_alone) + (is_alone ? 0 : rounds_per_level);
    in_first_warp += rounds_per_level * (idle_round + turn + each * most);
    work.warp_instructions += rounds_per_level * idle_round * warps + each * sent +
                              sending * std::min(sent / 64, warps * rounds_per_level);
    // In each round, every warp reads the last one's tally, and its part of the list.
    work.direct_load_bytes += rounds_per_level * warps * 2 * sector_bytes;
    work.global_load_bytes += rounds_per_level * warps * gathered_sectors * sector_bytes;
    edges += sent;
  }
  work.add_warps(work.warps(), in_every_warp);
  work.busiest_warp_instructions += in_first_warp;
  work.add_loads(edges * 8 + nodes * sector_bytes);
  work.global_load_bytes += edges * sector_bytes + work.direct_load_bytes;
  work.global_store_bytes = 2 * nodes * sector_bytes;
  work.global_atomics += edges / 2 + nodes;
  work.dram_bytes = target.streamed_bytes(8 * entries_of(traversal) + 36 * nodes) +
                    edges * sector_bytes * target.miss_share(8 * nodes);
  return work;
}

}  // namespace

std::vector<Work> traversal_work(const Traversal& traversal) {
  const TraversalSchedule& schedule = traversal.schedule;
  if (traversal.messages.is_undirected) return {components_work(traversal)};
  // Every edge is taken to lead both ways.
  if (traversal.messages.joins_components) return {components_work(traversal), grid_of(traversal)};
  std::vector work{rounds_work(traversal, schedule.buckets == Buckets::adaptive,
                               schedule.direction == Direction::both)};
  if (traversal.has_links()) work.push_back(rounds_work(traversal, false, false));
  return work;
}

}  // namespace spartile::compiler
