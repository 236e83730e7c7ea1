#include "compiler/rivals.hpp"

namespace spartile::compiler {
namespace {

// On a pattern, a path says as much.
std::optional<Cores> cores_asked(const StepProblem& step, const AnySchedule& asked) {
  const std::optional<Path> path = asked.get(keys::path);
  if (asked.get(keys::cores) || !path || path == Path::dynamic || step.nest.pattern == dsl::no_id)
    return asked.get(keys::cores);
  return path == Path::tiles ? Cores::tensor : Cores::cuda;
}

class Rivals final : public Planner {
 public:
  std::vector<Option<AnySchedule>> schedules() override {
    std::vector<Option<AnySchedule>> all;
    for (const auto& [cores, planner] : planners) {
      for (Option<AnySchedule> option : planner->schedules()) {
        option.schedule.set(keys::cores, keys::cores.wrap(cores));
        if (option.name.empty()) option.name = "CUDA cores";
        // They read each operand many times over, which costs whatever else shares L2.
        if (cores == Cores::cuda) option.margin *= clear_gain;
        all.push_back(std::move(option));
      }
    }
    return all;
  }

  StepWork work(const AnySchedule& option) override { return owner(option).work(option); }

  Emitted<AnySchedule> emit(Program& program, const AnySchedule& option) override {
    Emitted<AnySchedule> emitted = owner(option).emit(program, option);
    emitted.schedule.set(keys::cores, *option.find(keys::cores));
    return emitted;
  }

  std::vector<AnySchedule> variations(const AnySchedule& option) override {
    return owner(option).variations(option);
  }

  std::map<Cores, std::unique_ptr<Planner>> planners;

 private:
  Planner& owner(const AnySchedule& option) const { return *planners.at(*option.get(keys::cores)); }
};

}  // namespace

std::unique_ptr<Planner> rival_planners(const Family& on_tensor_cores, const Family& on_cuda_cores,
                                        const StepProblem& step, const AnySchedule& asked) {
  auto rivals = std::make_unique<Rivals>();
  const std::optional<Cores> cores = cores_asked(step, asked);
  if (cores != Cores::tensor) rivals->planners[Cores::cuda] = on_cuda_cores.planner(step, asked);
  if (cores != Cores::cuda) rivals->planners[Cores::tensor] = on_tensor_cores.planner(step, asked);
  return rivals;
}

}  // namespace spartile::compiler
