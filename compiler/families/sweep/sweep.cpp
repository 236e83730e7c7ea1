#include "compiler/families/sweep/sweep.hpp"

#include "base/utility.hpp"
#include "compiler/codegen/expression_work.hpp"
#include "compiler/families/sweep/emit.hpp"
#include "compiler/patterns/statistics.hpp"

namespace spartile::compiler {

namespace keys {
inline const Key<int> team{"team", {"1", "2", "4", "8", "16", "32"}};
}  // namespace keys

namespace {

using namespace dsl;

class SweepPlanner {
 public:
  struct Schedule {
    std::optional<int> team;  ///< The lanes that share one row's entries.

    static void for_each_key(auto& self, auto visit) { visit(keys::team, self.team); }
  };

  static bool matches(const Op& /*op*/, const LoopNest& nest) {
    return nest.statements.front().as<Statement::Sweep>() != nullptr;
  }

  SweepPlanner(const StepProblem& step, const Schedule& asked)
      : step_(step),
        problem_(step.problem),
        statement_(step.nest.statements.front()),
        line_(*step.nest.domain->as<Domain::Sparse>()),
        rows_(static_cast<double>(problem_.planned_shape(statement_.target)[0])),
        elements_(static_cast<double>(problem_.element_count(statement_.target))),
        lines_(line_statistics(problem_, line_)) {
    if (problem_.indexed_on(line_.pattern) == IndexedOn::device) return;
    const Csr& pattern = *problem_.patterns.at(line_.pattern);
    levels_ = sweep_levels(line_.by_column ? transpose(pattern).pattern : pattern,
                           statement_.as<Statement::Sweep>()->is_down, /*in_place=*/false);
    team_ = asked.team.value_or(default_team());
  }

  static std::vector<Option<Schedule>> schedules() { return {{}}; }

  std::vector<Schedule> variations(const Schedule& /*option*/) const {
    std::vector<Schedule> all;
    for (const int team : keys::team.values) {
      if (levels_ && team != team_) all.push_back({team});
    }
    return all;
  }

  StepWork work(const Schedule& option) const {
    constexpr double setup = 90, per_entry = 45, collecting = 35;
    // A row's value reaches the next by way of L2, which takes as long as so many instructions.
    constexpr double per_level = 300;
    const int team = team_for(option);
    const double bytes =
        footprint_of(problem_, step_.nest.statements) + sizeof(std::int32_t) * lines_.mean * rows_;
    const double mail =
        elements_ * static_cast<double>(mail_bytes(problem_.op.tensors[statement_.target].type));
    const double places = std::max(elements_ * team, level_count() * warp_size);
    Work sweep =
        Work::of_grid(problem_.target, std::ceil(places / sweep_threads), sweep_threads, 40);
    sweep.add_warps(sweep.warps(), setup + per_entry * std::ceil(lines_.mean / team));
    sweep.busiest_warp_instructions += per_level * level_count();
    sweep.add_loads(bytes + mail * lines_.mean / 2);
    sweep.global_store_bytes = mail;
    sweep.dram_bytes = problem_.target.streamed_bytes(bytes + mail);
    Work collect =
        Work::of_grid(problem_.target, std::ceil(elements_ / sweep_threads), sweep_threads, 32);
    collect.add_warps(collect.warps(), collecting);
    collect.add_loads(mail);
    collect.global_store_bytes = 1.5 * mail;
    return {{sweep, collect}};
  }

  Emitted<Schedule> emit(Program& program, const Schedule& option) const {
    const int team = team_for(option);
    std::vector<std::int32_t> order;
    for (std::int32_t level = 0; levels_ && level < levels_->row_count(); ++level) {
      std::ranges::copy(levels_->row(level), std::back_inserter(order));
      order.resize(ceil_div(std::ssize(order), warp_size / team) * (warp_size / team), -1);
    }
    StepReport& notes = step_.decision.notes;
    step_.decision.label = "sweep";
    notes.summary =
        fmt::format("{}: a sweep through {}", problem_.op.tensors[statement_.target].name,
                    problem_.op.tensors[line_.pattern].name);
    if (levels_) notes.statistics = {{"rows", rows_}, {"levels", level_count()}};
    notes.reasons.emplace_back(
        levels_ ? "Rows start by level, and each waits only for those that it reads."
                : "The pattern is not inspected, so rows start in their own order.");
    return {{write_sweep(program, problem_, step_.nest, team, std::move(order))}, {team}};
  }

 private:
  double level_count() const { return levels_ ? levels_->row_count() : std::sqrt(rows_); }
  int team_for(const Schedule& option) const {
    return levels_ ? option.team.value_or(team_) : warp_size;
  }

  // A lane for each entry makes a level quickest, until the levels are wide enough to fill the GPU.
  int default_team() const {
    constexpr int threads_per_multiprocessor = 1024;
    const double length =
        lines_.mean + lines_.deviation * lines_.deviation / std::max(lines_.mean, 1.0);
    const double spare = 1.0 * problem_.target.multiprocessors * threads_per_multiprocessor *
                         level_count() / std::max(elements_, 1.0);
    return power_of_two_within(std::ceil(std::min(length, std::max(spare, length / 8))), 1,
                               warp_size);
  }

  const StepProblem step_;
  const Problem& problem_;
  const Statement& statement_;
  const Domain::Sparse line_;
  const double rows_, elements_;
  const RowStatistics lines_;
  std::optional<Csr> levels_;
  int team_ = warp_size;
};

}  // namespace

Family sweep_family() { return Family::of<SweepPlanner>(); }

}  // namespace spartile::compiler
