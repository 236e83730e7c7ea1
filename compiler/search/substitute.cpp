#include "compiler/search/substitute.hpp"

#include "base/timer.hpp"
#include "base/utility.hpp"
#include "compiler/compile.hpp"
#include "compiler/schedule/text.hpp"

namespace spartile::compiler {
namespace {

// The other schedules on the same path, those that differ in the fewest keys first.
std::vector<AnySchedule> nearest_first(const AnySchedule& wanted,
                                       const std::vector<Settings>& held) {
  std::vector<AnySchedule> others;
  for (const Settings& settings : held) {
    AnySchedule schedule = parse_known(settings);
    if (schedule.get(keys::path) != wanted.get(keys::path)) continue;
    schedule.erase(keys::reorder);
    const AnySchedule other = wanted.merged(schedule.without(schedule.without(wanted)));
    if (other != wanted) intern(others, other);
  }
  std::ranges::stable_sort(others, std::greater{}, [&](const AnySchedule& other) {
    return std::ranges::count_if(
        other.entries(), [&](const auto& entry) { return contains(wanted.entries(), entry); });
  });
  return others;
}

// Forgets the kernels and empties the buffers that only dropped variants used.
void drop_unused(Program& program) {
  std::vector<int> kept;
  std::vector<Buffer> buffers(program.buffers.size());
  for (const auto& [tensor, buffer] : program.intermediates) {
    buffers[buffer] = program.buffers[buffer];
  }
  if (program.stand_in != dsl::no_id) buffers[program.stand_in] = program.buffers[program.stand_in];
  for (Step& step : program.steps) {
    for (Variant& variant : step) {
      for (Launch& launch : variant.launches) {
        launch.kernel = intern(kept, launch.kernel);
        for (const Argument& given : launch.arguments) {
          const auto* pointer = std::get_if<argument::Pointer>(&given);
          if (pointer == nullptr || pointer->buffer == dsl::no_id) continue;
          buffers[pointer->buffer] = program.buffers[pointer->buffer];
        }
      }
    }
  }
  for (Structure& structure : program.structures) {
    for (Launch& launch : structure.launches) launch.kernel = intern(kept, launch.kernel);
  }
  if (program.error_check) program.error_check->kernel = intern(kept, program.error_check->kernel);
  std::vector<Kernel> kernels;
  kernels.reserve(kept.size());
  for (const int kernel : kept) kernels.push_back(std::move(program.kernels[kernel]));
  program.kernels = std::move(kernels);
  program.buffers = std::move(buffers);
}

class Substituter {
 public:
  Substituter(Problem problem, Program wanted, const AvailableKernels& available)
      : problem_(std::move(problem)),
        program_(std::move(wanted)),
        decisions_(program_.decisions),
        available_(available) {
    problem_.choices = program_.choices();
  }

  std::optional<Program> substitute() {
    const Timer timer;
    const double first_ms = program_.plan_ms;
    const std::vector<std::size_t> steps = program_.chosen_steps();
    bool needs_general = false;
    for (std::size_t choice = 0; choice < steps.size(); ++choice) {
      if (is_available(program_, program_.steps[steps[choice]].front())) continue;
      needs_general |= !take_nearest(choice, steps[choice]);
    }
    if (needs_general && !std::exchange(problem_.any_layout, true)) program_ = compile(problem_);

    for (std::size_t number = 0; number < program_.steps.size(); ++number) {
      Step& step = program_.steps[number];
      if (!is_available(program_, step.back())) return std::nullopt;
      if (!is_available(program_, step.front())) note_general(decisions_[number]);
      std::erase_if(step, [&](const Variant& variant) { return !is_available(program_, variant); });
    }
    for (const Structure& structure : program_.structures) {
      if (!is_available(program_, {.launches = structure.launches})) return std::nullopt;
    }
    drop_unused(program_);
    program_.decisions = std::move(decisions_);
    program_.plan_ms = first_ms + timer.milliseconds();
    return std::move(program_);
  }

 private:
  bool is_available(const Program& program, const Variant& variant) const {
    return std::ranges::all_of(variant.launches, [&](const Launch& launch) {
      return available_.has(program.kernels[launch.kernel]);
    });
  }

  bool take_nearest(std::size_t choice, std::size_t step) {
    Problem trial = problem_;
    Decision& decision = decisions_[step];
    for (const AnySchedule& other : nearest_first(decision.schedule, available_.schedules)) {
      trial.choices[choice].schedule = other;
      Program program;
      // It may not suit this width or this device.
      if (refusal_of([&] { program = compile(trial); })) continue;
      if (!is_available(program, program.steps[step].front())) continue;
      program_ = std::move(program);
      problem_ = std::move(trial);
      decision.schedule = program_.decisions[step].schedule;
      decision.notes.statistics = program_.decisions[step].notes.statistics;
      note(
          decision,
          "No bundle has the kernels of the planner's schedule, so the nearest that one has runs.");
      return true;
    }
    return false;
  }

  static void note_general(Decision& decision) {
    decision.schedule = {};
    decision.row_order.reset();
    decision.label = "general";
    note(decision,
         "No bundle has kernels on that path for these extents, so the slower general variant "
         "runs.");
  }

  static void note(Decision& decision, const std::string& reason) {
    decision.chosen_by = Chooser::bundle;
    decision.notes.reasons.push_back(reason);
  }

  Problem problem_;
  Program program_;
  std::vector<Decision> decisions_;  // The first plan's, whose reasons still hold.
  const AvailableKernels& available_;
};

}  // namespace

std::optional<Program> substitute_kernels(Problem problem, Program wanted,
                                          const AvailableKernels& available) {
  return Substituter(std::move(problem), std::move(wanted), available).substitute();
}

}  // namespace spartile::compiler
