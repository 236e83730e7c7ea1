// Puts a statement on voxels on tensor cores if it can be, and otherwise runs it element by
// element. A convolution's options are the ways to order its voxels, each with the model's best
// block.
#include "compiler/families/gemm/conv/conv.hpp"

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/elementwise.hpp"
#include "compiler/families/gemm/conv/emit.hpp"
#include "compiler/tensor_cores/warpgroups.hpp"

namespace spartile::compiler {
namespace {

bool has_window(const LoopNest& nest) {
  bool found = false;
  walk(nest.statements.front().value, [&](const dsl::Expr& part) {
    const auto* reduction = part.as<dsl::Reduction>();
    found |= reduction && reduction->domain.as<dsl::Domain::Window>();
  });
  return found;
}

class ConvPlanner {
 public:
  using Schedule = ConvSchedule;

  static bool matches(const dsl::Op& /*op*/, const LoopNest& nest) { return nest.on_voxels; }

  ConvPlanner(const StepProblem& step, const Schedule& asked)
      : step_(step), sum_(step.problem.op, step.nest.statements.front()), asked_(asked) {
    if (asked.path) step.decision.why_not[&keys::path] = objection_to(*asked.path);
    if (!uses_tensor_cores() || !sum_.convolution) return;
    layer_ = measure_layer(step, *sum_.convolution, asked.precision);
    if (!takes_warpgroups(step, asked.mma, layer_->why_not_warpgroups)) asked_.mma.reset();
    std::string why_not;
    ranked_ = rank_gemms(step.problem.target, *layer_, asked_, why_not);
    if (ranked_.empty()) reject("the schedule is impossible for a convolution: {}", why_not);
  }

  std::vector<Option<Schedule>> schedules() const {
    if (!layer_) return {{}};
    if (step_.search == Search::bundle) return distinct_kernels();
    std::vector<Option<Schedule>> options;
    for (const GemmConfig& config : ranked_) {
      // Splits are capped at the number of taps, so this finds the value of the key that gives
      // them.
      const Schedule order{.reorder = config.reorder,
                           .splits = *std::ranges::lower_bound(keys::splits.values, config.splits)};
      if (std::ranges::count(options, order, &Option<Schedule>::schedule) > 0) continue;
      options.push_back({order, fmt::format("{}, {} split{}", keys::reorder.text(config.reorder),
                                            config.splits, config.splits == 1 ? "" : "s")});
    }
    if (step_.search == Search::tuner) keep_best_for_tuner(options);
    return options;
  }

  StepWork work(const Schedule& option) const {
    if (!uses_tensor_cores()) return {{elementwise_work(step_.problem, step_.nest)}};
    return layer_ ? gemm_work(step_.problem.target, *layer_, *best(option))
                  : gradient_work(step_, *sum_.gradient, asked_);
  }

  Emitted<Schedule> emit(Program& program, const Schedule& option) const {
    Decision& decision = step_.decision;
    if (!uses_tensor_cores()) {
      if (has_window(step_.nest) && !sum_.why_not.empty()) {
        decision.notes.reasons.push_back(
            fmt::format("Tensor cores are ruled out: {}.", sum_.why_not));
      }
      return {elementwise_step(program, step_.problem, step_.nest, decision)};
    }
    if (asked_.path) decision.chosen_by = Chooser::spec;
    Emitted<Schedule> emitted;
    if (layer_) {
      const GemmConfig config = *best(option);
      decision.notes.reasons.push_back(fmt::format(
          "The lowest estimated time of {} schedules: about {:.2f} multiplies for each useful one.",
          ranked_.size(),
          layer_->usage.live(config.reorder, config.splits, config.skip).mean /
              std::max(layer_->usage.mean_neighbours(), 1e-9)));
      emitted = {{write_gemm(program, step_, *sum_.convolution, *layer_, config)},
                 config.schedule()};
    } else {
      emitted = {{write_gradient(program, step_, *sum_.gradient, asked_)},
                 {.path = Path::tiles,
                  .pieces = asked_.pieces,
                  .precision = asked_.precision.value_or(Precision::exact)}};
    }
    emitted.step.push_back(general_elementwise(program, step_.problem, step_.nest));
    return emitted;
  }

  // Each takes one key of the block to its next value, and the model chooses the rest anew.
  std::vector<Schedule> variations(const Schedule& option) const {
    if (!uses_tensor_cores()) return {};
    if (!layer_) return {{.pieces = 4}, {.pieces = 16}};
    std::vector<Schedule> seen{best(option)->schedule()};
    std::vector<Schedule> kept;
    const AnySchedule block = AnySchedule::of(seen.front());
    for (const Key<int>* key :
         {&keys::voxels, &keys::slice, &keys::pieces, &keys::skip, &keys::threads, &keys::stages}) {
      const auto own = std::ranges::find(key->values, *block.get(*key));
      for (auto other = key->values.begin(); other != key->values.end(); ++other) {
        if (own == key->values.end() || std::abs(other - own) != 1) continue;
        AnySchedule change;
        change.set(*key, *other);
        const auto varied = best(merged(merged(change.as<Schedule>(), asked_), option));
        if (!varied || contains(seen, varied->schedule())) continue;
        seen.push_back(varied->schedule());
        kept.push_back(change.as<Schedule>());
      }
    }
    return kept;
  }

 private:
  bool uses_tensor_cores() const {
    return sum_.why_not.empty() && asked_.path.value_or(Path::tiles) == Path::tiles;
  }

  std::string objection_to(Path path) const {
    if (path == Path::rows || (path == Path::tiles && sum_.why_not.empty())) return "";
    if (path != Path::tiles) return "voxels take auto, rows or tiles";
    return fmt::format("for '{}', {}", output_names(step_.problem.op, step_.nest), sum_.why_not);
  }

  std::optional<GemmConfig> best(const Schedule& option) const {
    std::string why_not;
    const auto ranked = rank_gemms(step_.problem.target, *layer_, merged(asked_, option), why_not);
    return ranked.empty() ? std::nullopt : std::optional(ranked.front());
  }

  // The model weighs hundreds of blocks for each order, and the orders' costs lie close together.
  void keep_best_for_tuner(std::vector<Option<Schedule>>& options) const {
    constexpr std::size_t most_orders = 4;
    constexpr std::size_t warpgroup_orders = 2;
    options.resize(std::min(options.size(), most_orders));
    if (asked_.mma || !has_warpgroups(step_.problem.target) || !layer_->why_not_warpgroups.empty())
      return;
    for (std::size_t at = 0, count = std::min(options.size(), warpgroup_orders); at < count; ++at) {
      const Schedule by_warpgroups = merged(options[at].schedule, {.mma = Mma::warpgroup});
      if (best(by_warpgroups)) options.push_back({by_warpgroups});
    }
  }

  // A GEMM's kernel depends on its block and on whether it is split, and an order's on neither.
  std::vector<Option<Schedule>> distinct_kernels() const {
    std::set<std::tuple<int, int, bool>> blocks;
    std::set<std::pair<Reorder, int>> orders;
    std::vector<Option<Schedule>> options;
    for (const GemmConfig& config : ranked_) {
      const bool is_new_block =
          blocks.emplace(config.voxels, config.slice, config.splits > 1).second;
      const bool is_new_order = orders.emplace(config.reorder, config.splits).second;
      if (is_new_block || is_new_order) options.push_back({config.schedule()});
    }
    return options;
  }

  const StepProblem step_;
  const VoxelSum sum_;
  Schedule asked_;
  std::optional<Layer> layer_;  // For a convolution on tensor cores.
  std::vector<GemmConfig> ranked_;
};

}  // namespace

Family conv_family() { return Family::of<ConvPlanner>(); }

}  // namespace spartile::compiler
