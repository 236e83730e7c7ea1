#include "compiler/plan_step.hpp"

#include <cmath>
#include <ranges>

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/rivals.hpp"
#include "compiler/schedule/text.hpp"
#include "compiler/slow_loops.hpp"
#include "model/time.hpp"

namespace spartile::compiler {
namespace {

// A choice that was made for another path, or other tensor cores, says nothing of this one.
AnySchedule under(const AnySchedule& asked, const Choice& choice) {
  const AnySchedule& chosen = choice.schedule;
  const bool is_other_path = asked.get(keys::path) && chosen.get(keys::path) &&
                             asked.get(keys::path) != chosen.get(keys::path);
  const bool is_other_mma = asked.get(keys::mma) == Mma::warp && chosen.get(keys::mma);
  return (is_other_path || is_other_mma ? choice.only_order().schedule : chosen).merged(asked);
}

AnySchedule cheapest(Planner& planner, const StepProblem& step) {
  const std::vector<Option<AnySchedule>> options = planner.schedules();
  std::vector<double> costs;
  costs.reserve(options.size());
  for (const auto& option : options) {
    costs.push_back(!option.why_not.empty() ? HUGE_VAL
                    : options.size() == 1
                        ? 1
                        : planner.work(option.schedule).cost(step.problem.target));
  }
  const std::size_t chosen =
      std::ranges::min(std::views::iota(std::size_t{0}, options.size()), {},
                       [&](std::size_t at) { return costs[at] * options[at].margin; });
  const Option<AnySchedule>& best = options[chosen];
  if (!best.why_not.empty()) {
    reject("the schedule is impossible for '{}' on {}: {}",
           output_names(step.problem.op, step.nest), best.name, best.why_not);
  }
  for (std::size_t at = 0; at < options.size() && !best.name.empty(); ++at) {
    const Option<AnySchedule>& option = options[at];
    step.decision.notes.candidates.push_back(
        {option.name, option.why_not.empty() ? costs[at] / costs[chosen] : 0, option.why_not});
  }
  if (std::ranges::min(costs) < costs[chosen]) {
    step.decision.notes.reasons.emplace_back(
        "Another is estimated lower, but by too little to be sure of.");
  }
  return best.schedule;
}

void note_unused_keys(AnySchedule asked, Decision& decision) {
  if (decision.schedule.entries().empty()) return;
  // Only a step that departs from warps says so.
  if (asked.get(keys::mma) == Mma::warp) asked.erase(keys::mma);
  if (!decision.label.empty()) asked.erase(keys::path);
  const AnySchedule unused = asked.without(decision.schedule);
  for (const auto& [key, value] : unused.entries()) {
    decision.notes.reasons.push_back(fmt::format("'{}' has no effect on this path.", key->name));
  }
}

// `step` is empty for the op's own key, which any step may take.
void check_demand(const Program& program, const std::string& step, const AnyKey& key,
                  std::string why) {
  const dsl::Op& op = program.instance.op;
  for (const Decision& decision : program.decisions) {
    const bool has_own =
        op.schedule.value_of(fmt::format("{}.{}", decision.name, key.name)).has_value();
    if (step.empty() && has_own) return;  // The user has made an exception, and so has looked.
    const auto answer = decision.why_not.find(&key);
    if (answer == decision.why_not.end() || (!step.empty() && decision.name != step)) continue;
    if (answer->second.empty()) return;
    why = answer->second;
  }
  refuse_key(op, step, key, why);
}

}  // namespace

// Never 0, since reports give ratios.
double StepWork::cost(const Target& target) const {
  return std::max(model::estimate(target, each_run).us, target.rates.first_launch_us) +
         model::added_us(target, each_frame) / runs_per_frame;
}

void StepProblem::refuse(const AnyKey& key, std::string_view why) const {
  refuse_key(problem.op, decision.name, key, why);
}

std::vector<std::string> name_steps(const dsl::Op& op, const std::vector<LoopNest>& nests) {
  std::vector<std::string> names(nests.size());
  std::set<std::string> taken;
  for (std::size_t at = nests.size(); at-- > 0;) {
    const std::string& output = op.tensors[nests[at].statements.front().target].name;
    names[at] = output;
    for (int number = 1; !taken.insert(names[at]).second; ++number) {
      names[at] = fmt::format("{}_{}", output, number);
    }
  }
  for (const auto& [key, setting] : op.schedule.settings) {
    const std::string step = dsl::split_key(key).first;
    if (step.empty() || taken.contains(step)) continue;
    const std::string message = fmt::format("'{}' has no step '{}', only {}{}", op.name, step,
                                            join(names), did_you_mean(step, names));
    if (setting.where) op.source->raise(*setting.where, message);
    reject("{}", message);
  }
  return names;
}

std::unique_ptr<Planner> planner_for(const StepProblem& step, const AnySchedule& asked) {
  const auto matches = [&](const Family& family) {
    return family.matches(step.problem.op, step.nest);
  };
  const auto first = std::ranges::find_if(families(), matches);
  if (!first->has_rival) return first->planner(step, asked);
  return rival_planners(*first, *std::find_if(first + 1, families().end(), matches), step, asked);
}

void plan_step(Program& program, const Problem& problem, const LoopNest& nest,
               const std::string& name, const Choice& choice, Search search) {
  const AnySchedule asked = asked_of_step(problem.op, name);
  Decision decision{{{}, choice.row_order}, name};
  const StepProblem step{problem, nest, search, decision};
  const std::unique_ptr<Planner> planner = planner_for(step, under(asked, choice));
  const auto add = [&](const AnySchedule& option) {
    decision.label = {};
    auto [variants, schedule] = planner->emit(program, option);
    if (search == Search::model) decision.work = planner->work(schedule).each_run;
    decision.schedule = std::move(schedule);
    if (decision.schedule.get(keys::reorder) != Reorder::similarity) decision.row_order.reset();
    note_unused_keys(asked, decision);
    if (search == Search::model)
      decision.notes.warning = explain_slow_step(problem, nest, decision);
    program.add_step(std::move(variants), decision);
  };
  if (search == Search::model) return add(cheapest(*planner, step));

  std::vector<Option<AnySchedule>> options = planner->schedules();
  const auto is_impossible = [](const auto& option) { return !option.why_not.empty(); };
  if (std::ranges::all_of(options, is_impossible)) cheapest(*planner, step);  // It says why.
  std::erase_if(options, is_impossible);
  for (const auto& option : options) add(option.schedule);
}

void check_demands(const Program& program) {
  const dsl::Op& op = program.instance.op;
  const bool has_pattern = std::ranges::any_of(op.tensors, &dsl::Tensor::on_pattern);
  for (const auto& [text, setting] : op.schedule.settings) {
    const std::string step = dsl::split_key(text).first;
    const AnySchedule asked = parse_known({{text, setting.value}});
    const std::optional<Path> path = asked.get(keys::path);
    if (path && !(path == Path::dynamic && has_pattern && step.empty())) {
      check_demand(
          program, step, keys::path,
          fmt::format("the {} has no reduction over a sparse pattern, or for each of its entries",
                      step.empty() ? "op" : "step"));
    }
    if (asked.get(keys::mma) == Mma::warpgroup) {
      check_demand(program, step, keys::mma,
                   "it is for a convolution, or a weighted sum of rows, on the tiles path");
    }
  }
}

}  // namespace spartile::compiler
