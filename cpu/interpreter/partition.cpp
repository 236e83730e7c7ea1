#include "cpu/interpreter/partition.hpp"

#include "base/utility.hpp"
#include "cpu/interpreter/interpreter.hpp"
#include "cpu/threads.hpp"

namespace spartile::cpu {
namespace {

double mean_terms(const Level& level, const RunContext& context) {
  const dsl::Domain& domain = level.domain;
  if (domain.is_lookup()) return 0.5;
  if (level.relation != no_id) {
    const Adjacency& adjacency = context.adjacencies[level.relation];
    return adjacency.offsets[adjacency.list_count] / std::max<double>(adjacency.list_count, 1);
  }
  const double shares = domain.as<dsl::Domain::Share>() ? context.ranges[domain.anchor()] : 1;
  return context.ranges[domain.index] / shares;
}

// Estimates the cycles for one item of a level, with all of its lanes.
double cycles(const Routine& routine, const RunContext& context, LevelId id) {
  const auto lanes = [&](LevelId level) -> double {
    const dsl::IndexId lane = routine.levels[level].lane;
    return lane == no_id ? 0 : context.ranges[lane];
  };
  const auto inner = [&](LevelId level) { return cycles(routine, context, level); };
  const auto terms = [&](LevelId level) { return mean_terms(routine.levels[level], context); };
  double total = 1 + lanes(id) / 8;
  for (const Instruction& instruction : routine.levels[id].instructions) {
    total += std::visit(
        Overloaded{[&](const ReduceTerms& reduction) {
                     return terms(reduction.inner) * inner(reduction.inner);
                   },
                   [&](const GatherDots& dots) { return 2 * terms(dots.inner); },
                   [&](const ReduceLanes& reduction) { return inner(reduction.inner); },
                   [&](const Contract& product) {
                     return inner(product.inner) + lanes(product.inner) * lanes(id) / 16;
                   },
                   [&](const OuterProducts& products) {
                     double each = lanes(products.left_level) * lanes(products.right_level) / 16;
                     for (const LevelId level : products.levels) each *= terms(level);
                     return each;
                   },
                   [&](const auto&) {
                     const bool has_lanes =
                         instruction.out != no_id && routine.registers[instruction.out].has_lanes;
                     return 0.5 + (has_lanes ? lanes(id) / 8 : 0);
                   }},
        instruction.operation);
  }
  return total;
}

// The adjacency that has a list for each position on the routine's first axis, if there is one.
const Adjacency* outer_adjacency(const Routine& routine, const RunContext& context) {
  if (routine.axes.empty()) return nullptr;
  for (const Level& level : routine.levels) {
    if (level.outer == 0 && level.relation != no_id && !level.domain.is_lookup() &&
        level.domain.anchor() == routine.axes[0].index) {
      return &context.adjacencies[level.relation];
    }
  }
  return nullptr;
}

// The first list after `part` ÷ `parts` of the work. Starting a list costs as much as two terms.
std::int64_t list_at(const Adjacency& adjacency, std::int64_t part, std::int64_t parts) {
  const auto work_before = [&](const std::int32_t& offset) {
    return offset + 2 * (&offset - adjacency.offsets);
  };
  const std::span offsets(adjacency.offsets, adjacency.list_count + 1);
  const std::int64_t wanted = work_before(offsets.back()) * part / parts;
  return std::ranges::lower_bound(offsets, wanted, {}, work_before) - offsets.begin();
}

}  // namespace

void run_routine(const Routine& routine, const RunContext& context) {
  std::int64_t items = 1;
  for (const Routine::Axis& axis : routine.axes) items *= length_of(axis, routine, context);
  const dsl::IndexId lane = routine.levels[0].lane;
  const std::int64_t strips = lane == no_id ? 1 : ceil_div(context.ranges[lane], widest_strip);
  if (items == 0 || strips == 0) return;

  const std::int64_t tasks = tasks_for(cycles(routine, context, 0) * items);
  const std::int64_t blocks = std::min(tasks, ceil_div(items, routine.least_items));
  const std::int64_t strip_groups = std::min(tasks / blocks, strips);
  const Adjacency* adjacency = outer_adjacency(routine, context);
  const auto first_item = [&](std::int64_t block) {
    if (adjacency == nullptr || adjacency->list_count < blocks) {
      return items / blocks * block + std::min(block, items % blocks);
    }
    return list_at(*adjacency, block, blocks) * (items / adjacency->list_count);
  };
  parallel_for(blocks * strip_groups, [&](std::int64_t task) {
    const std::int64_t first = first_item(task / strip_groups);
    const std::int64_t end = first_item(task / strip_groups + 1);
    const std::int64_t strip_group = task % strip_groups;
    Interpreter interpreter(routine, context);
    for (auto strip = strips * strip_group / strip_groups;
         strip < strips * (strip_group + 1) / strip_groups; ++strip) {
      interpreter.run(first, end, strip * widest_strip);
    }
  });
}

void run_levels(std::span<const Routine> routines, const Csr& levels, const RunContext& context) {
  std::vector<std::pair<std::int64_t, double>> rows;  // The items and the cycles of one.
  for (const Routine& routine : routines) {
    std::int64_t items = 1;
    for (const Routine::Axis& axis : std::span(routine.axes).subspan(1))
      items *= length_of(axis, routine, context);
    rows.emplace_back(items, cycles(routine, context, 0) * static_cast<double>(items));
  }
  for (std::int32_t level = 0; level < levels.row_count(); ++level) {
    if (level % 4096 == 0) check_interrupt();
    for (std::size_t turn = 0; turn < routines.size(); ++turn) {
      const std::int64_t items = rows[turn].first, top = levels.offsets[level];
      const dsl::IndexId lane = routines[turn].levels[0].lane;
      parallel_for_ranges(
          levels.length(level), rows[turn].second, [&](std::int64_t first, std::int64_t end) {
            Interpreter interpreter(routines[turn], context);
            for (std::int64_t strip = 0; strip < (lane == no_id ? 1 : context.ranges[lane]);
                 strip += widest_strip)
              interpreter.run((top + first) * items, (top + end) * items, strip,
                              levels.columns.data());
          });
    }
  }
}

}  // namespace spartile::cpu
