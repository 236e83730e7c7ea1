// What a family of kernels provides. Planning, tuning, bundles, saved plans and reports know a
// family only through this file. traversal/ is the smallest example.
//
// A family is a class `P`, made for one step, with these members:
//
//   using Schedule = ...;                      See schedule/schedule.hpp.
//   static bool matches(op, nest);             Whether it takes such a loop nest.
//   P(const StepProblem&, const Schedule& asked);
//   std::vector<Option<Schedule>> schedules(); The ways to run the step, as `Search` asks.
//   StepWork work(const Schedule&);            What it would do, for the model to turn into time.
//   Emitted<Schedule> emit(Program&, const Schedule&);
//   std::vector<Schedule> variations(const Schedule&);  Keys to change in an option, which only
//                                                       timing can judge. The best hopes first.
//
// Asking for the schedule that `emit` returns must give the same kernels again, and a step's last
// variant must take any pattern.
#pragma once

#include "compiler/lower/loop_nest.hpp"
#include "compiler/program.hpp"

namespace spartile::compiler {

/// Who wants a step's schedules.
enum class Search {
  model,   ///< Those to weigh, of which the cheapest runs.
  tuner,   ///< Those worth timing, the model's among them.
  bundle,  ///< All that the model would pick for any pattern and GPU. The patterns are empty.
};

struct StepProblem {
  const Problem& problem;
  const LoopNest& nest;
  Search search;
  /// It has the step's name, and any order of rows that was found before. The family fills it in.
  Decision& decision;

  [[noreturn]] void refuse(const AnyKey& key, std::string_view why) const;
};

template <class Schedule>
struct Option {
  Schedule schedule;    ///< The keys that tell it from the others. The family settles the rest.
  std::string name;     ///< For the report. A step's only option needs none.
  std::string why_not;  ///< If it cannot run.
  std::shared_ptr<const RowOrder> row_order;  ///< For the tuner, so that it is found only once.
  /// What it must gain over the others, for any cost that an estimate leaves out.
  double margin = 1;
};

/// A smaller gain is well within the model's error.
constexpr double clear_gain = 1.1;

struct StepWork {
  /// The model's microseconds, by which options are ranked.
  double cost(const Target& target) const;

  std::vector<Work> each_run;    ///< A launch at a time, without those that binding does once.
  std::vector<Work> each_frame;  ///< For structures that only this schedule needs.
};

template <class Schedule>
struct Emitted {
  Step step;
  Schedule schedule;  ///< With every key that the kernels depend on.
};

/// A family's class, for one step, with its schedule's type erased.
class Planner {
 public:
  virtual ~Planner() = default;

  virtual std::vector<Option<AnySchedule>> schedules() = 0;
  virtual StepWork work(const AnySchedule& option) = 0;
  virtual Emitted<AnySchedule> emit(Program& program, const AnySchedule& option) = 0;
  virtual std::vector<AnySchedule> variations(const AnySchedule& option) = 0;
};

struct Family {
  template <class P>
  static Family of();

  std::vector<const AnyKey*> keys;
  bool (*matches)(const dsl::Op& op, const LoopNest& nest);
  std::unique_ptr<Planner> (*planner)(const StepProblem& step, const AnySchedule& asked);
  /// It runs on tensor cores, and is weighed against the next family that matches.
  bool has_rival = false;
};

/// The table in families/table.cpp.
const std::vector<Family>& families();

template <class P>
Family Family::of() {
  using Schedule = typename P::Schedule;
  struct Erased final : Planner {
    Erased(const StepProblem& step, const AnySchedule& asked) : typed(step, asked.as<Schedule>()) {}

    std::vector<Option<AnySchedule>> schedules() override {
      std::vector<Option<AnySchedule>> options;
      for (const auto& [schedule, name, why_not, row_order, margin] : typed.schedules()) {
        options.push_back({AnySchedule::of(schedule), name, why_not, row_order, margin});
      }
      return options;
    }
    StepWork work(const AnySchedule& option) override { return typed.work(option.as<Schedule>()); }
    Emitted<AnySchedule> emit(Program& program, const AnySchedule& option) override {
      Emitted<Schedule> emitted = typed.emit(program, option.as<Schedule>());
      return {std::move(emitted.step), AnySchedule::of(emitted.schedule)};
    }
    std::vector<AnySchedule> variations(const AnySchedule& option) override {
      std::vector<AnySchedule> all;
      for (const Schedule& each : typed.variations(option.as<Schedule>())) {
        all.push_back(AnySchedule::of(each));
      }
      return all;
    }

    P typed;
  };
  Family family{{},
                P::matches,
                [](const StepProblem& step, const AnySchedule& asked) -> std::unique_ptr<Planner> {
                  return std::make_unique<Erased>(step, asked);
                }};
  const Schedule none;
  Schedule::for_each_key(none,
                         [&](const AnyKey& key, const auto&) { family.keys.push_back(&key); });
  return family;
}

}  // namespace spartile::compiler
