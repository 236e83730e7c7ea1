#include "compiler/families/traversal/traversal.hpp"

#include "compiler/families/traversal/problem.hpp"

namespace spartile::compiler {
namespace {

StepReport report_of(const Traversal& traversal) {
  const dsl::Messages& messages = traversal.messages;
  StepReport report{fmt::format("{}: relaxed along the edges of {} until nothing changes",
                                traversal.name(),
                                traversal.problem.op.tensors[traversal.nest.pattern].name)};
  report.statistics = {{"values", traversal.nodes}, {"edges", traversal.edges}};
  if (messages.joins_components) {
    report.reasons.emplace_back(
        "The message is the sender's value, so edges that lead both ways are joined in one pass.");
  }
  if (messages.is_undirected) return report;
  report.reasons.push_back(fmt::format("All rounds run in one launch of at most {} blocks, {}.",
                                       traversal.blocks(),
                                       traversal.schedule.buckets == Buckets::adaptive
                                           ? "and the best values send first"
                                           : "and every value that changes sends at once"));
  if (traversal.schedule.direction == Direction::both) {
    report.reasons.emplace_back(
        "If all starting values are alike, a wide frontier is pulled from.");
  }
  if (traversal.has_links()) report.reasons.emplace_back("A second traversal finds the parents.");
  return report;
}

/// What tells a traversal's schedules apart depends on its values, so the default is the only
/// option.
class TraversalPlanner {
 public:
  using Schedule = TraversalSchedule;

  static bool matches(const dsl::Op& /*op*/, const LoopNest& nest) {
    return nest.statements.front().is_relax();
  }

  TraversalPlanner(const StepProblem& step, const Schedule& asked)
      : step_(step), traversal_(step, asked) {
    if (asked.path) {
      step.decision.why_not[&keys::path] =
          asked.path == Path::dynamic ? "" : "'relax' takes auto or dynamic";
    }
  }

  static std::vector<Option<Schedule>> schedules() { return {{}}; }

  StepWork work(const Schedule& /*option*/) const { return {traversal_work(traversal_)}; }

  Emitted<Schedule> emit(Program& program, const Schedule& /*option*/) const {
    step_.decision.label = "traversal";
    step_.decision.notes = report_of(traversal_);
    return {{write_traversal(program, traversal_)}, traversal_.schedule};
  }

  // A deep graph wants few blocks, since it waits at a barrier in every round, and a skewed one
  // wants to spawn early.
  std::vector<Schedule> variations(const Schedule& /*option*/) const {
    const Schedule& own = traversal_.schedule;
    std::vector<Schedule> all;
    for (const int blocks : {step_.problem.target.multiprocessors, 32, 8}) {
      all.push_back({.blocks = blocks});
      // A union-find has no other keys, and its threads race for the same few roots.
      if (!traversal_.messages.is_undirected) continue;
      for (const int threads : {256, 128}) all.push_back({.threads = threads, .blocks = blocks});
    }
    if (traversal_.messages.is_undirected) return all;
    all.push_back({.buckets = own.buckets == Buckets::none ? Buckets::adaptive : Buckets::none});
    if (own.direction == Direction::both) all.push_back({.direction = Direction::push});
    for (const int threads : {512, 256, 128}) {
      for (const int spawn : {32, 128, 512}) all.push_back({.spawn = spawn, .threads = threads});
    }
    return all;
  }

 private:
  StepProblem step_;
  Traversal traversal_;
};

}  // namespace

Family traversal_family() { return Family::of<TraversalPlanner>(); }

}  // namespace spartile::compiler
