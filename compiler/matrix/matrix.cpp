// Chooses a row order and a path for each job, and says why.
#include "compiler/matrix/matrix.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "compiler/choices.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/conv/conv.hpp"
#include "compiler/matrix/path.hpp"
#include "compiler/matrix/reorder.hpp"
#include "compiler/matrix/rows.hpp"
#include "compiler/matrix/warpgroup_tiles.hpp"

namespace spartile::compiler {
namespace {

constexpr int panel_rows = 16;

// A choice in the spec is pointed at. An override has no place to point to.
[[noreturn]] void refuse_path(const dsl::Op& op, const std::string& why) {
  const std::string message =
      fmt::format("path = {} is impossible: {}", *op.schedule.word("path"), why);
  if (const auto where = op.schedule.location("path")) op.source->raise(*where, message);
  reject("{}", message);
}

// What rules a path out whatever the rest of the schedule says.
std::string inherent_obstacle(const dsl::Op& op, const Nest& nest, const std::string& path) {
  std::string obstacle;
  if (path == "tiles") {
    if (!nest.is_sampled()) as_linear(op, nest, obstacle);
    if (obstacle.empty() && (nest.is_sampled() || nest.softmax())) as_dot(op, nest, obstacle);
  }
  if (path == "segments") {
    if (split_messages(op, nest).source.empty()) {
      obstacle = "there is no sum of dense rows to stage";
    }
    if (nest.softmax()) obstacle = "it packs its weights beforehand, and these come from a softmax";
  }
  return obstacle;
}

std::vector<Proposal> propose(const Job& job, const std::optional<std::string>& forced,
                              bool clustered) {
  const auto allowed = [&](const std::string& path) { return forced.value_or(path) == path; };
  const bool is_sampled = job.nest.is_sampled();
  std::vector<Proposal> proposals;
  if (allowed("rows")) {
    proposals.push_back(is_sampled ? propose_sampled_rows(job) : propose_rows(job, clustered));
  }
  std::optional<std::string> tile = job.problem.op.schedule.word("tile");
  // A warpgroup's tile is meant for another step.
  if (tile && !tile->ends_with(fmt::format("x{}", tile_columns))) tile.reset();
  for (const int rows : {16, 8}) {
    // Scores have the rows on the mma's 16-long side, so 8 would leave half of it idle.
    const bool is_wanted =
        tile ? tile == fmt::format("{}x{}", rows, tile_columns) : rows == 16 || !job.scoring;
    if (!allowed("tiles") || !is_wanted) continue;
    proposals.push_back((is_sampled ? propose_sampled_tiles : propose_tiles)(job, rows));
  }
  if (allowed("segments") && !is_sampled) {
    std::string obstacle = inherent_obstacle(job.problem.op, job.nest, "segments");
    proposals.push_back(obstacle.empty() ? propose_segments(job)
                                         : Proposal{"segments", nullptr, std::move(obstacle)});
  }
  return proposals;
}

// The similarity order, if the schedule asks for it or it is worth its planning time. It is made
// for low panels, and may scatter the rows of a warpgroup's.
std::optional<Ordering> reorder(const Job& job, const Ordering& natural, bool by_warpgroups,
                                StepReport& report) {
  const dsl::Schedule& schedule = job.problem.op.schedule;
  const std::optional<std::string> wish = schedule.word("reorder");
  if (wish == "mask") {
    reject("reorder = mask is for convolutions; a matrix takes none or similarity");
  }
  const bool has_low_panels = schedule.word("path") != "rows" && !by_warpgroups;
  if (wish == "none" || (!wish && !has_low_panels)) return std::nullopt;
  if (const RowOrder* known = known_row_order(job.problem, job.row_count())) {
    report.reasons.emplace_back("Rows take the order that was found before.");
    return Ordering(job.pattern(), *known);
  }

  const int height = schedule.word("tile") == "8x16" ? 8 : panel_rows;
  const double reuse = natural.panels(height).reuse;
  const Reorderer reorderer(job.pattern(), height);
  if (!wish) {
    const double sampled = reorderer.sample_reuse();
    if (sampled < std::max(1.25 * reuse, clustered_reuse)) {
      report.reasons.push_back(fmt::format(
          "Rows keep their order: reordering a sample gave a reuse of {:.2f}, against {:.2f}.",
          sampled, reuse));
      return std::nullopt;
    }
  }
  Ordering similar = reorderer.best(natural);
  const double raised = similar.panels(height).reuse;
  if (!wish && raised < least_gain_in_reuse * reuse) {
    report.reasons.push_back(
        fmt::format("Rows keep their order: reordering gave a reuse of {:.2f}, against {:.2f}.",
                    raised, reuse));
    return std::nullopt;
  }
  report.reasons.push_back(fmt::format(
      "Ordering rows by similarity takes the reuse in {}-row panels from {:.2f} to {:.2f}.", height,
      reuse, raised));
  return similar;
}

const Path& choose(const Job& job, const std::vector<Proposal>& proposals, const Ordering& ordering,
                   StepReport& report) {
  std::vector<double> cycles;
  cycles.reserve(proposals.size());
  for (const Proposal& proposal : proposals) {
    cycles.push_back(proposal.path ? proposal.path->cost(ordering).cycles(job.problem.target)
                                   : HUGE_VAL);
  }
  const auto best = std::ranges::min_element(cycles);
  const Proposal& winner = proposals[best - cycles.begin()];
  if (!winner.path) {
    reject("the schedule is impossible for '{}' on {}: {}", output_names(job.problem.op, job.nest),
           winner.name, winner.obstacle);
  }

  for (std::size_t number = 0; number < proposals.size(); ++number) {
    const Proposal& proposal = proposals[number];
    report.candidates.push_back(
        {proposal.name, proposal.path ? cycles[number] / *best : 0, proposal.obstacle});
  }
  const Cost cost = winner.path->cost(ordering);
  const double entries = std::max<double>(job.entry_count(), 1);
  report.reasons.push_back(fmt::format(
      "{}: for each entry, about {:.0f} bytes from L2, {:.1f} cycles of L1 and {:.1f} warp "
      "instructions.",
      report.chosen_by == "spec" ? "The schedule asks for " + winner.path->name()
                                 : "The lowest modelled cost is that of " + winner.name,
      cost.l2_bytes / entries, cost.l1_wavefronts / entries, cost.instructions / entries));
  return *winner.path;
}

Variant plan_sparse(Program& program, const Job& job, const RowOrder& natural_rows,
                    StepReport& report) {
  const dsl::Op& op = job.problem.op;
  const Ordering natural(job.pattern(), natural_rows);
  report.pattern = op.tensors[job.nest.pattern].name;
  report.transposed = job.nest.domain->form == dsl::Domain::Form::column;
  const RowStatistics rows = row_statistics(job);
  report.statistics = {
      {"rows", job.row_count()},         {"columns", job.pattern().column_count},
      {"entries", job.entry_count()},    {"mean_row", rows.mean},
      {"row_deviation", rows.deviation}, {"longest_row", rows.longest},
      {"empty_rows", rows.empty},        {"natural_reuse", natural.panels(panel_rows).reuse}};
  const bool by_warpgroups = takes_warpgroups(job, report);
  const std::optional<Ordering> similar = reorder(job, natural, by_warpgroups, report);
  const Ordering& ordering = similar ? *similar : natural;
  report.statistics.emplace_back("reuse", ordering.panels(panel_rows).reuse);
  if (similar) report.row_order = similar->order();

  std::optional<std::string> forced = op.schedule.word("path");
  if (forced && !inherent_obstacle(op, job.nest, *forced).empty()) forced.reset();
  if (forced || by_warpgroups) report.chosen_by = "spec";
  const std::vector<Proposal> proposals =
      by_warpgroups ? propose_warpgroup_tiles(job) : propose(job, forced, is_clustered(ordering));
  const Path& path = choose(job, proposals, ordering, report);

  report.schedule = {{"path", path.name()}, {"reorder", similar ? "similarity" : "none"}};
  for (const auto& setting : path.settings()) report.schedule.push_back(setting);
  note_unused_keys(op.schedule, report);
  return path.build(program, ordering.order(), report);
}

std::string summary(const dsl::Op& op, const Nest& nest) {
  const std::string outputs = output_names(op, nest);
  if (!nest.is_sparse()) {
    return fmt::format("{}: a dense reduction over {}", outputs,
                       op.indices[nest.column].range.text());
  }
  if (nest.is_sampled()) {
    return fmt::format("{}: a score for each entry of {}", outputs, op.tensors[nest.pattern].name);
  }
  return fmt::format("{}: a {} over the {} of {}", outputs,
                     nest.softmax() ? "softmax and a sum" : "reduction",
                     nest.domain->form == dsl::Domain::Form::row ? "rows" : "columns",
                     op.tensors[nest.pattern].name);
}

}  // namespace

void add_matrix_step(Program& program, const Problem& problem, const Nest& nest) {
  const Job job(problem, nest);
  const RowOrder natural = natural_order(job.is_dynamic() ? 0 : job.row_count());
  StepReport report{summary(problem.op, nest), {{"path", "rows"}}};
  Step step{job.is_dynamic()   ? plan_dynamic(program, job, report)
            : nest.is_sparse() ? plan_sparse(program, job, natural, report)
                               : propose_rows(job, false).path->build(program, natural, report)};
  if (problem.any_layout) {
    StepReport unreported;
    step.push_back((nest.is_sampled() ? general_sampled_rows : general_rows)(job)->build(
        program, natural, unreported));
  }
  program.steps.push_back(std::move(step));
  program.report.steps.push_back(std::move(report));
}

void check_path(const Problem& problem, const std::vector<Nest>& nests) {
  const dsl::Op& op = problem.op;
  const std::optional<std::string> path = op.schedule.word("path");
  if (!path) return;
  const auto is_sparse = [](const dsl::Tensor& tensor) { return tensor.on_pattern(); };
  if (path == "dynamic" && std::ranges::any_of(op.tensors, is_sparse)) return;
  std::string why = "the op has no reduction over a sparse pattern, or for each of its entries";
  for (const Nest& nest : nests) {
    if (nest.on_voxels) {
      const std::string obstacle = tensor_core_obstacle(op, nest);
      if (path == "rows" || (path == "tiles" && obstacle.empty())) return;
      why = path == "tiles" ? fmt::format("for '{}', {}", output_names(op, nest), obstacle)
                            : "voxels take auto, rows or tiles";
    }
    if (!nest.is_sparse()) continue;
    if (nest.statements.front().relax) {
      why = "'relax' takes auto or dynamic";
      continue;
    }
    const std::string obstacle = inherent_obstacle(op, nest, *path);
    if (obstacle.empty()) return;
    std::vector<std::string> allowed{"auto"};
    for (const char* other : {"rows", "tiles", "segments", "dynamic"}) {
      if (inherent_obstacle(op, nest, other).empty()) allowed.emplace_back(other);
    }
    why = fmt::format("{}; '{}' can take {}", obstacle, output_names(op, nest), join(allowed));
  }
  refuse_path(op, why);
}

double sparse_work(const Problem& problem, const Nest& nest) {
  const auto extent_of = [&](dsl::IndexId index) {
    return static_cast<double>(problem.value_of(problem.op.indices[index].range));
  };
  double work = problem.value_of(problem.entry_count(nest.pattern)) + 1.0;
  for (const dsl::IndexId index : nest.statements.front().indices) {
    if (index != nest.row && index != nest.column) work *= extent_of(index) + 1;
  }
  if (nest.is_sampled()) work *= extent_of(nest.depth) + 1;
  return work;
}

}  // namespace spartile::compiler
