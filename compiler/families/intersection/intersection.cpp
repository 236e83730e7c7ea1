// Plans templates/intersection/intersect.cuh.
#include "compiler/families/intersection/intersection.hpp"

#include "base/matches.hpp"
#include "compiler/codegen/elementwise.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/lower/lower.hpp"
#include "compiler/patterns/statistics.hpp"

namespace spartile::compiler {

enum class Matching { merged, listed };

namespace keys {
inline const Key<Matching> matches{"matches", {"merged", "listed"}};
}

namespace {

using namespace dsl;

constexpr int threads = 256;

class IntersectionPlanner {
 public:
  struct Schedule {
    std::optional<Matching> matches;

    static void for_each_key(auto& self, auto visit) { visit(keys::matches, self.matches); }
  };

  static bool matches(const Op& /*op*/, const LoopNest& nest) {
    return intersection_in(nest.statements.front()) != nullptr && !nest.on_voxels;
  }

  // A thread has one element, so the width is as any other index.
  IntersectionPlanner(const StepProblem& step, const Schedule& asked)
      : step_(step),
        problem_(step.problem),
        nest_(step.nest),
        reduction_(*intersection_in(step.nest.statements.front())),
        both_(*reduction_.as<Reduction>()->domain.as<Domain::Intersection>()),
        asked_(asked.matches) {
    if (nest_.feature != no_id) nest_.batch.push_back(std::exchange(nest_.feature, no_id));
    // Without values there is nothing to reuse: listing would do the whole job on the host.
    const bool has_values = !tensors_read(reduction_.operands[0]).empty();
    if (asked_.value_or(has_values ? Matching::listed : Matching::merged) == Matching::listed &&
        can_list()) {
      const auto line = [&](const Domain::Sparse& own) {
        return MatchFinder::Line{*problem_.patterns.at(own.pattern), own.by_column,
                                 own.anchor == nest_.row};
      };
      finder_.emplace(*problem_.patterns.at(nest_.pattern),
                      std::array{line(both_.first), line(both_.second)});
      mean_matches_ = finder_->mean_matches();
    }
  }

  std::vector<Option<Schedule>> schedules() const {
    if (!finder_) return {{{Matching::merged}}};
    const bool fits = mean_matches_ * entries() <= static_cast<double>(most_listed());
    const Option<Schedule> listed{{Matching::listed}, "listed", fits ? "" : "the list is too long"};
    if (asked_ && fits) return {listed};
    return {listed, {{Matching::merged}, "merged"}};
  }

  static std::vector<Schedule> variations(const Schedule& /*option*/) { return {}; }

  StepWork work(const Schedule& option) const {
    Work work = elementwise_work(problem_, step_.nest);
    if (option.matches != Matching::listed) return {{work}};

    // A list has a trip for each match, where a merge has one for each entry of either line.
    constexpr double setup = 110, unevenness = 2;
    const double trips = line_statistics(problem_, both_.first).longest_of(warp_size) +
                         line_statistics(problem_, both_.second).longest_of(warp_size);
    const double share = std::min(unevenness * mean_matches_ / std::max(trips, 1.0), 1.0);
    const double list_bytes = (4 + 8 * mean_matches_) * entries();
    work.warp_instructions = share * work.warp_instructions + setup * work.warps();
    work.busiest_warp_instructions = share * work.busiest_warp_instructions + setup;
    work.global_load_bytes *= share;
    work.add_loads(list_bytes);
    work.dram_bytes += problem_.target.streamed_bytes(list_bytes);
    return {{work}};
  }

  Emitted<Schedule> emit(Program& program, const Schedule& option) const {
    KernelWriter kernel(program, problem_, "intersection/intersect.cuh", "intersect", threads,
                        false);
    kernel.constant("on_pattern", nest_.pattern != no_id);
    std::optional<MatchList> list =
        option.matches == Matching::listed ? finder_->list(most_listed()) : std::nullopt;
    const Matching matching = list ? Matching::listed : Matching::merged;
    FunctionWriter lines(kernel, nest_, 1);
    lines.add(
        fmt::format("return {};", list ? listed_lines(program, kernel, std::move(*list))
                                       : lines.loop_range(reduction_.as<Reduction>()->domain)));
    lines.define("auto lines(const Point& at)");
    write_op(kernel);
    std::vector<Extent> batch = batch_extents(problem_.op, nest_);
    std::string ends = "{}";
    if (nest_.pattern != no_id) {
      batch.insert(batch.begin(), problem_.entry_count(nest_.pattern));
      ends = fmt::format("{{{}, ", kernel.entry_ends(nest_.pattern, true));
      ends += kernel.entry_ends(nest_.pattern, false) + "}";
    }
    Count blocks{.divisor = threads};
    for (const Extent& extent : batch) blocks.terms.push_back({extent});
    Variant variant;
    kernel.finish(variant, {batch_argument(kernel, batch), ends}, blocks);

    const auto& [first, second] = both_;
    step_.decision.label = "intersection";
    step_.decision.notes.summary = fmt::format(
        "{}: a reduction over the entries that {} and {} share", output_names(problem_.op, nest_),
        problem_.op.tensors[first.pattern].name, problem_.op.tensors[second.pattern].name);
    if (finder_) step_.decision.notes.statistics = {{"matches per entry", mean_matches_}};
    return {{variant}, {matching}};
  }

 private:
  // Whether the planner sees every pattern, and an entry of the output names both lines.
  bool can_list() const {
    const auto is_known = [&](const Domain::Sparse& line) {
      return problem_.indexed_on(line.pattern) == IndexedOn::host &&
             (line.anchor == nest_.row || line.anchor == nest_.column);
    };
    return nest_.pattern != no_id && problem_.indexed_on(nest_.pattern) == IndexedOn::host &&
           is_known(both_.first) && is_known(both_.second);
  }

  double entries() const { return problem_.patterns.at(nest_.pattern)->entry_count(); }

  // A list takes 8 bytes for each, and at most 2 GiB or a sixteenth of the GPU's memory.
  std::int64_t most_listed() const {
    return static_cast<std::int64_t>(
        std::min<std::size_t>(problem_.target.memory_bytes / 16, std::size_t{1} << 31) / 8);
  }

  std::string listed_lines(Program& program, KernelWriter& kernel, MatchList list) const {
    // A row has its entries' indices already.
    const bool from_second = both_.first.by_column;
    const Domain::Sparse& indexed = from_second ? both_.second : both_.first;
    const std::string offsets = kernel.member_pointer("const int", "match_offsets",
                                                      program.add_array(std::move(list.offsets)));
    const std::string pairs =
        kernel.member_pointer("const Match", "matches", program.add_array(std::move(list.pairs)));
    return fmt::format("Matches<{0}>{{{1}, {2}, {3}[at.entry], {3}[at.entry + 1]}}", from_second,
                       pairs, kernel.entry_ends(indexed.pattern, indexed.by_column), offsets);
  }

  void write_op(KernelWriter& kernel) const {
    const Op& op = problem_.op;
    const Domain& domain = reduction_.as<Reduction>()->domain;
    kernel.define(fmt::format("using Reducer = {};", reducer_type(op, reduction_)));
    FunctionWriter term(kernel, nest_, 1);
    term.add(fmt::format("return {};", term.term(reduction_.operands[0])));
    term.define(fmt::format("auto term(const Point& at, {})", loop_parameters(op, domain)));

    FunctionWriter finish(kernel, nest_, 1, [&](const Expr& part) -> std::optional<std::string> {
      if (part != reduction_) return std::nullopt;
      return fmt::format("(count > 0 ? total.result(count) : {})", finish.value(part.operands[1]));
    });
    finish.store_outputs();
    finish.define("void finish(const Point& at, const Reducer& total, int count)");
  }

  const StepProblem step_;
  const Problem& problem_;
  LoopNest nest_;
  const Expr& reduction_;
  const Domain::Intersection both_;
  const std::optional<Matching> asked_;
  std::optional<MatchFinder> finder_;
  double mean_matches_ = 0;
};

}  // namespace

Family intersection_family() { return Family::of<IntersectionPlanner>(); }

}  // namespace spartile::compiler
