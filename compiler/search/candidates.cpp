#include "compiler/search/candidates.hpp"

#include "base/utility.hpp"
#include "compiler/compile.hpp"
#include "compiler/plan_step.hpp"
#include "compiler/schedule/text.hpp"

namespace spartile::compiler {
namespace {

// The model has not met our kernels on a GPU, so only what it finds far worse than its best goes
// untried.
constexpr double hopeless_cost = 2.5;

void add_candidates(const StepProblem& step, std::size_t number, std::vector<Candidate>& all) {
  const AnySchedule asked = asked_of_step(step.problem.op, step.decision.name);
  const std::unique_ptr<Planner> planner = planner_for(step, asked);
  std::multimap<double, Option<AnySchedule>> by_cost;
  for (const Option<AnySchedule>& option : planner->schedules()) {
    if (!option.why_not.empty() || asked.contradicts(option.schedule)) continue;
    by_cost.emplace(planner->work(option.schedule).cost(step.problem.target), option);
  }
  for (const auto& entry : by_cost) {
    if (entry.first > hopeless_cost * by_cost.begin()->first) break;
    const Option<AnySchedule>& option = entry.second;
    std::vector<AnySchedule> changes;
    // A fixed key may prove impossible only when the option is worked out in full.
    if (refusal_of([&] { changes = planner->variations(option.schedule); })) continue;
    std::vector<AnySchedule> schedules{option.schedule};
    for (const AnySchedule& change : changes)
      intern(schedules, option.schedule.merged(change.without(asked)));
    const std::size_t position = all.size();
    for (const AnySchedule& schedule : schedules) {
      all.push_back({number,
                     {schedule, option.row_order},
                     all.size() > position ? std::optional(position) : std::nullopt});
    }
  }
}

}  // namespace

std::vector<Candidate> list_candidates(Problem problem, const Program& planned) {
  problem.choices.resize(planned.choices().size());
  const Lowered lowered = lower(problem).front();
  const std::vector<LoopNest>& nests = lowered.nests;
  const std::vector<std::size_t> positions = planned.chosen_steps();
  std::vector<Candidate> candidates;
  for (const bool is_main : {true, false}) {
    for (std::size_t number = 0; number < nests.size(); ++number) {
      if ((positions[number] == planned.main_step) != is_main) continue;
      Decision decision = planned.decisions[positions[number]];
      add_candidates({lowered.problem, nests[number], Search::tuner, decision}, number, candidates);
    }
  }
  return candidates;
}

}  // namespace spartile::compiler
