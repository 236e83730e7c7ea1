// Weighs each form in the order of rows that suits the pattern, and says why one won.
#include "compiler/families/matrix/matrix.hpp"

#include "base/utility.hpp"
#include "compiler/families/matrix/forms.hpp"
#include "compiler/families/matrix/row_orders.hpp"
#include "compiler/patterns/indexing.hpp"

namespace spartile::compiler {
namespace {

class MatrixPlanner {
 public:
  using Schedule = MatrixSchedule;

  static bool matches(const dsl::Op& /*op*/, const LoopNest& nest) {
    return nest.domain.has_value();
  }

  MatrixPlanner(const StepProblem& step, const Schedule& asked)
      : step_(step),
        matrix_(step.problem, step.nest, asked.path == Path::dynamic),
        asked_(suited_part(step, matrix_, asked)) {
    if (step.nest.is_sparse() && !matrix_.is_dynamic())
      orders_.emplace(step_, matrix_.pattern(), asked_);
  }

  std::vector<Option<Schedule>> schedules() {
    std::vector<Option<Schedule>> options;
    // With no pattern to inspect there is nothing to weigh, and the rows path serves.
    for (const Schedule& form :
         orders_ ? forms_for(matrix_, asked_, step_.search) : std::vector<Schedule>(1)) {
      const std::string why_not = proposal(form).why_not;
      if (!why_not.empty()) {
        options.push_back({form, orders_ ? form_name(form) : "dynamic", why_not});
      } else if (step_.search == Search::bundle) {
        add_every_default(form, options);
      } else if (orders_) {
        add_orders(form, options);
      } else {
        options.push_back({form});
      }
    }
    if (const Proposal other = propose_short_rows(matrix_, step_.search == Search::bundle);
        other.path)
      options.push_back({other.path->schedule()});
    return options;
  }

  // The winner is asked about again, once all of its keys are settled.
  StepWork work(const Schedule& option) {
    const std::unique_ptr<PathPlanner> path = proposal(option).path;
    const Ordering* order = orders_ ? &ordering(option) : nullptr;
    const std::pair key(path->schedule(), order);
    const auto known = std::ranges::find(foreseen_, key, &decltype(foreseen_)::value_type::first);
    return {known != foreseen_.end() ? known->second
                                     : foreseen_.emplace_back(key, path->work(order)).second};
  }

  Emitted<Schedule> emit(Program& program, const Schedule& option) {
    const std::unique_ptr<PathPlanner> path = proposal(option).path;
    StepReport& notes = step_.decision.notes;
    notes.summary = summary();
    Schedule schedule;
    if (orders_) {
      schedule = explain_planned(*path, option);
    } else if (matrix_.is_dynamic()) {
      schedule = explain_dynamic(program, *path);
    } else {
      step_.decision.label = "rows";
      if (!option.path) schedule.sweeps = option.sweeps;
    }
    const RowOrder natural = natural_order(matrix_.is_dynamic() ? 0 : matrix_.row_count());
    Step step{path->build(program, orders_ ? ordering(option).order() : natural, notes)};
    if (step_.problem.any_layout) {
      StepReport unreported;
      const auto general = step_.nest.is_sampled() ? general_sampled_rows : general_rows;
      step.push_back(general(matrix_, asked_)->build(program, natural, unreported));
    }
    return {std::move(step), schedule};
  }

  std::vector<Schedule> variations(const Schedule& option) {
    constexpr double hopeless = 1.5;
    if (!step_.nest.is_sparse()) return {};
    std::vector<Schedule> seen{proposal(option).path->schedule()};
    std::vector<Schedule> kept;
    for (const Schedule& change : variations_of(seen.front())) {
      const Schedule varied = merged(merged(change, asked_), option);
      const Proposal other = proposal(varied);
      if (!other.path || (change.slice && !orders_) || cost(varied) > hopeless * cost(option))
        continue;
      if (contains(seen, other.path->schedule())) continue;
      seen.push_back(other.path->schedule());
      kept.push_back(change);
    }
    if (!orders_ && !step_.nest.is_sampled()) {
      for (const int spawn : {64, 256, 1024}) kept.push_back({.spawn = spawn});
    }
    return kept;
  }

 private:
  double cost(const Schedule& option) { return work(option).cost(step_.problem.target); }

  // An order that raises the reuse always helps tiles. On the rows path it may cost more in
  // scattered indices and outputs than it saves, so the model weighs both.
  void add_orders(Schedule form, std::vector<Option<Schedule>>& options) {
    const bool is_tuning = step_.search == Search::tuner;
    const Ordering* other = similar(form);
    // The rows path builds no format, and holds no second copy of the values.
    const double margin = form.path == Path::rows ? 1 : clear_gain;
    const bool keeps_natural = !other || is_tuning || (form.path == Path::rows && !asked_.reorder);
    if (keeps_natural) {
      form.reorder = Reorder::none;
      options.push_back({form, form_name(form) + (other ? ", in order" : ""), "", nullptr, margin});
    }
    if (other) {
      form.reorder = Reorder::similarity;
      options.push_back({form, form_name(form), "",
                         is_tuning ? std::make_shared<const RowOrder>(other->order()) : nullptr,
                         margin});
    }
  }

  // The tuner has time to order the rows for each height of tile.
  const Ordering* similar(const Schedule& form) {
    const int own_height = form.tile == TileSize::warp_8 ? 8 : 16;
    return orders_->similar(step_.search == Search::tuner ? own_height : orders_->planned_height());
  }

  const Ordering& ordering(const Schedule& option) {
    return option.reorder == Reorder::similarity ? *similar(option) : orders_->natural();
  }

  // No other dense reduction has `sweeps` alone.
  Proposal proposal(const Schedule& option) {
    if (!step_.nest.is_sparse() && option.sweeps && !option.path)
      return propose_short_rows(matrix_, true);
    return propose(matrix_, merged(asked_, option),
                   Regime::of(matrix_, orders_ && is_clustered(ordering(option))));
  }

  void add_every_default(const Schedule& form, std::vector<Option<Schedule>>& options) const {
    std::vector<Schedule> distinct;
    for (const Regime& regime : Regime::all(/*may_cluster=*/orders_.has_value())) {
      const Proposal each = propose(matrix_, merged(asked_, form), regime);
      if (each.path) intern(distinct, each.path->schedule());
    }
    for (const Schedule& schedule : distinct) options.push_back({schedule});
  }

  std::string summary() const {
    const dsl::Op& op = step_.problem.op;
    const LoopNest& nest = step_.nest;
    const std::string outputs = output_names(op, nest);
    if (!nest.is_sparse()) {
      return fmt::format("{}: a dense reduction over {}", outputs,
                         op.indices[nest.column].range.text());
    }
    const std::string& pattern = op.tensors[nest.pattern].name;
    if (nest.is_sampled()) return fmt::format("{}: a score for each entry of {}", outputs, pattern);
    return fmt::format("{}: a {} over the {} of {}", outputs,
                       nest.softmax() ? "softmax and a sum" : "reduction",
                       matrix_.listing() == Listing::permuted ? "columns" : "rows", pattern);
  }

  Schedule explain_planned(const PathPlanner& path, const Schedule& option) {
    Decision& decision = step_.decision;
    const Ordering& chosen = ordering(option);
    const RowStatistics rows = row_statistics(matrix_.pattern());
    decision.notes.pattern = step_.problem.op.tensors[step_.nest.pattern].name;
    decision.notes.transposed = matrix_.listing() == Listing::permuted;
    decision.notes.statistics = {
        {"rows", matrix_.row_count()},      {"columns", matrix_.pattern().column_count},
        {"entries", matrix_.entry_count()}, {"mean_row", rows.mean},
        {"row_deviation", rows.deviation},  {"longest_row", rows.longest},
        {"empty_rows", rows.empty},         {"natural_reuse", orders_->natural().panels(16).reuse},
        {"reuse", chosen.panels(16).reuse}};
    if (option.reorder == Reorder::similarity)
      decision.row_order = std::make_shared<const RowOrder>(chosen.order());

    const bool is_asked_for = asked_.path || asked_.mma;
    if (is_asked_for) decision.chosen_by = Chooser::spec;
    const Work kernel = step_.search == Search::model ? work(option).each_run.back() : Work{};
    const double entries = std::max<double>(matrix_.entry_count(), 1);
    decision.notes.reasons.push_back(
        fmt::format("{}: for each entry, about {:.0f} bytes from L2 and {:.1f} warp instructions.",
                    is_asked_for ? "The schedule asks for " + keys::path.text(*option.path)
                                 : "The model chooses " + form_name(option),
                    kernel.block_load_bytes / entries, kernel.warp_instructions / entries));
    return merged(path.schedule(), {.reorder = option.reorder.value_or(Reorder::none)});
  }

  Schedule explain_dynamic(Program& program, const PathPlanner& path) const {
    const bool is_single_use = step_.problem.is_unseen(step_.nest.pattern);
    if (!is_single_use) step_.decision.chosen_by = Chooser::spec;
    step_.decision.notes.reasons.emplace_back(
        is_single_use ? "The pattern comes with each run, so no other path can take it."
                      : "The schedule asks for dynamic, so the pattern is not inspected.");
    const Schedule schedule = merged(path.schedule(), {Path::dynamic});
    if (step_.nest.is_sampled()) return schedule;
    const LongLines cut =
        long_lines(program, step_.problem, step_.nest.pattern,
                   matrix_.listing() == Listing::permuted, asked_.spawn, asked_.queue);
    return merged(schedule, {.spawn = cut.piece, .blocks = asked_.blocks, .queue = asked_.queue});
  }

  const StepProblem step_;
  const MatrixProblem matrix_;
  const Schedule asked_;
  std::optional<RowOrders> orders_;  // For a pattern that the planner sees.
  std::vector<std::pair<std::pair<Schedule, const Ordering*>, std::vector<Work>>> foreseen_;
};

}  // namespace

Family matrix_family() { return Family::of<MatrixPlanner>(); }

}  // namespace spartile::compiler
