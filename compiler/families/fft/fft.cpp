// Splits a transform into passes, designs each, and strings them into launches. The options are the
// numbers of passes.
#include "compiler/families/fft/fft.hpp"

#include <functional>
#include <ranges>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/fft/launches.hpp"
#include "compiler/families/fft/pass.hpp"
#include "compiler/families/fft/split.hpp"
#include "compiler/families/fft/work.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace fft;

constexpr std::int64_t hopeless_points = std::int64_t{1} << 40;

std::string name_of(const dsl::Transform& transform) {
  return fmt::format("{}{}fft", transform.inverse ? "i" : "", transform.real ? "r" : "");
}

std::string summary(const FftProblem& fft) {
  return fmt::format("{}: {}{} of {}{}", output_names(fft.problem.op, fft.nest),
                     name_of(fft.transform()), fft.second() ? " and " + name_of(*fft.second()) : "",
                     shape_text(std::span(fft.signal).last(fft.transform().axes)),
                     fft.riders.empty() ? "" : ", with reductions on the way");
}

FftSchedule schedule_of(const std::vector<Pass>& passes) {
  const auto each = [&](const auto& value_of) {
    PerPass values;
    for (const Pass& pass : passes)
      values.push_back({static_cast<int>(std::invoke(value_of, pass))});
    return values;
  };
  PerPass radices;
  for (const Pass& pass : passes) radices.push_back(pass.radices);
  return {.passes = passes.size(),
          .lengths = each([](const Pass& pass) { return pass.tile.length(); }),
          .radices = radices,
          .lines = each([](const Pass& pass) { return pass.tile.lines(); }),
          .warps = each(&Pass::warps),
          .points = each(&Pass::points),
          .padding = each(&Pass::padding)};
}

std::string describe(const FftProblem& fft, const Pass& pass, std::size_t number) {
  std::vector<std::string> pieces;
  for (const Piece& piece : pass.tile.pieces) {
    const std::int64_t whole = fft.working[piece.axis];
    pieces.push_back(fmt::format(
        "{}axis {}{}", piece.length < whole ? fmt::format("a factor {} of ", piece.length) : "",
        std::ssize(fft.statement().indices) - axis_count + piece.axis,
        fft.chirps(piece.axis) ? fmt::format(" as a convolution of {}", whole) : ""));
  }
  return fmt::format(
      "Pass {} takes {}: {} blocks with {} bytes of shared memory, {:.0f}% of whose cycles are "
      "conflicts.",
      number + 1, join(pieces, " and "), pass.tile.blocks(), pass.slots * fft.point_bytes,
      100 * pass.conflicts / std::max(pass.wavefronts, 1.0));
}

class FftPlanner {
 public:
  using Schedule = FftSchedule;

  static bool matches(const dsl::Op& /*op*/, const LoopNest& nest) {
    return transform_in(nest.statements.front().value) != nullptr;
  }

  FftPlanner(const StepProblem& step, const Schedule& asked)
      : fft_(step, asked), radices_(fft_.point_bytes) {
    // Refuses a huge volume at once, before products of its extents overflow.
    if (step.problem.element_count(fft_.statement().target) > hopeless_points)
      require_memory({}, fft_, 0);
    if (fft_.signal[0] > INT32_MAX) {
      reject("a transform's batch has at most {} members, and this has {}", INT32_MAX,
             fft_.signal[0]);
    }
    routes_ = split_into_passes(fft_, radices_);
  }

  std::vector<Option<Schedule>> schedules() const {
    // One more pass over memory is the one cost that the model is sure of, so it must earn its
    // place.
    constexpr double hopeless = 1.7;
    const double least = std::ranges::min(routes_ | std::views::values, {}, &Route::us).us;
    const auto& [best_count, best] = *std::ranges::find_if(
        routes_, [&](const auto& route) { return route.second.us <= clear_gain * least; });
    std::vector<Option<Schedule>> options;
    for (const auto& [count, route] : routes_) {
      const bool is_rival = fft_.step.search == Search::model
                                ? route.us > best.us
                                : fft_.step.search == Search::tuner && route.us <= hopeless * least;
      if (count != best_count && (!is_rival || count > best_count + 1)) continue;
      options.push_back(
          {{.passes = count}, fmt::format("{} pass{}", count, count == 1 ? "" : "es")});
    }
    return options;
  }

  // Designing takes long, so options are compared by their tiles alone.
  StepWork work(const Schedule& option) {
    if (option.lengths) return {launch_work(fft_, sequence(fft_, design(option)))};
    StepWork rough;
    for (const Tile& tile : routes_.at(*option.passes).tiles) {
      std::ranges::copy(tile_work(fft_, radices_, tile), std::back_inserter(rough.each_run));
    }
    return rough;
  }

  Emitted<Schedule> emit(Program& program, const Schedule& option) {
    const std::vector<Pass>& passes = design(option);
    const std::vector<PassLaunch> launches = plan_launches(program, fft_, passes);
    Step step(fft_.problem.any_layout ? 2 : 1);
    for (Variant& variant : step) {
      for (const PassLaunch& launch : launches)
        fft::emit(program, fft_, launch, &variant == &step.front(), variant);
    }

    Decision& decision = fft_.step.decision;
    const Schedule& asked = fft_.asked;
    if (asked.passes || asked.lengths || asked.radices) decision.chosen_by = Chooser::spec;
    decision.notes.summary = summary(fft_);
    decision.notes.statistics = {{"launches", launches.size()}};
    for (std::size_t number = 0; number < passes.size(); ++number) {
      decision.notes.reasons.push_back(describe(fft_, passes[number], number));
    }
    return {std::move(step),
            merged(schedule_of(passes), {.threads = asked.warps ? std::nullopt : asked.threads})};
  }

  // Each changes one pass's radices, lines, warps or points, or leaves out the padding.
  std::vector<Schedule> variations(const Schedule& option) {
    const std::vector<Pass>& passes = design(option);
    const Schedule plain = schedule_of(passes);
    std::vector<Schedule> all;
    for (std::size_t pass = 0; pass < passes.size(); ++pass) {
      for (std::size_t rank = 0; rank < 3; ++rank) {
        PerPass varied = *plain.radices;
        varied[pass] = factoring(passes[pass].tile, rank);
        if (varied[pass].empty() || std::ranges::is_permutation(varied[pass], passes[pass].radices))
          continue;
        all.push_back({.radices = varied});
      }
    }
    for (const auto key : {&Schedule::lines, &Schedule::warps, &Schedule::points}) {
      for (std::size_t pass = 0; pass < passes.size(); ++pass) {
        const int own = (*(plain.*key))[pass][0];
        for (const int value : {2 * own, own / 2}) {
          if (value > 0) (all.emplace_back().*key = plain.*key)->at(pass) = {value};
        }
      }
    }
    all.push_back({.padding = PerPass{{0}}});
    return all;
  }

 private:
  const std::vector<Pass>& design(const Schedule& option) {
    if (const auto known = designs_.find(*option.passes); known != designs_.end())
      return known->second;
    std::vector<Pass> passes;
    for (const Tile& tile : tiles_of(fft_, routes_.at(*option.passes))) {
      passes.push_back(design_pass(fft_, radices_, tile, passes.size()));
    }
    return designs_[*option.passes] = std::move(passes);
  }

  // Each piece's factoring of that rank if it is nearly as cheap as the best, and else the best.
  std::vector<int> factoring(const Tile& tile, std::size_t rank) {
    constexpr double hopeless_radices = 1.3;
    std::vector<int> radices;
    for (const Piece& piece : tile.pieces) {
      const std::vector<Radices::Factoring>& ways = radices_.factorings(piece.length);
      const bool is_cheap =
          rank < ways.size() && ways[rank].cycles <= hopeless_radices * ways[0].cycles;
      std::ranges::copy(ways[is_cheap ? rank : 0].radices, std::back_inserter(radices));
    }
    return radices;
  }

  const FftProblem fft_;
  Radices radices_;
  Routes routes_;
  std::map<std::size_t, std::vector<Pass>> designs_;
};

}  // namespace

Family fft_family() { return Family::of<FftPlanner>(); }

}  // namespace spartile::compiler
