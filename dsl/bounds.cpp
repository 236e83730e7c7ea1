#include "dsl/bounds.hpp"

#include <ranges>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/integers.hpp"
#include "dsl/limits.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::dsl {
namespace {

// Past so many points, the device looks sooner than the planner would.
constexpr double most_tried = 1 << 20;

// A value that must lie in range wherever its loops come and its conditions hold.
struct Check {
  Expr value;
  Extent end;
  std::string subject;
  Loops loops;
  std::map<IndexId, std::vector<Expr>> bounds;  // Of the loops that are ranges.
  std::vector<Expr> conditions;
  bool is_divisor = false;  // It stands for `end` > 0.
};

std::string message_for(const Check& check) {
  return check.is_divisor
             ? fmt::format("{} divides by {}, which is 0", check.subject, check.end.text())
             : fmt::format("{} is negative, or not below {}", check.subject, check.end.text());
}

class CheckFinder {
 public:
  CheckFinder(const Op& op, const Statement& statement) : op_(op), statement_(statement) {
    visit(statement.value, {.loops = op.loops_of(statement)});
  }

  std::vector<Check> checks;

 private:
  void visit(const Expr& expr, const Check& around) {
    for (const Expr& operand : expr.operands) {
      Check inner = around;
      const auto position = &operand - expr.operands.data();
      if (expr.as<Reduction>() && position == 0) {
        inner.loops.push_back(expr.as<Reduction>()->domain);
        inner.bounds[inner.loops.back().index] = {expr.operands.begin() + 2, expr.operands.end()};
      } else if (position > 0 && is_lazy(expr) && can_repeat(expr.operands[0])) {
        const bool is_otherwise = position == 2 || expr.is(Function::either);
        inner.conditions.push_back(
            is_otherwise ? Expr{Function::invert, {expr.operands[0]}, 0, Kind::boolean}
                         : expr.operands[0]);
      }
      if (!operand.operands.empty()) visit(operand, inner);
    }
    if (const auto* gather = expr.as<Gather>())
      add_subscripts(expr, op_.tensors[gather->tensor], around);
    if (const auto* inverse =
            expr.as<Reduction>() ? expr.as<Reduction>()->domain.as<Domain::Inverse>() : nullptr)
      add_keys(*inverse, expr.where);
  }

  // A softmax means nothing outside its statement, and a relaxed value changes as that runs.
  bool can_repeat(const Expr& condition) const {
    return !softmax_in(condition) &&
           !(statement_.iterates() && tensors_read(condition).contains(statement_.target));
  }

  void add_subscripts(const Expr& read, const Tensor& tensor, const Check& around) {
    for (std::size_t axis = 0; axis < read.operands.size(); ++axis) {
      if (read.operands[axis].as<IndexValue>()) continue;
      Check& check = checks.emplace_back(around);
      check.value = read.operands[axis];
      check.end = tensor.shape[axis];
      check.subject = fmt::format("{}: subscript {} of '{}'", op_.source->place_of(read.where),
                                  axis + 1, tensor.name);
      // An extent such as H / G may be 0 by mistake, and would send every index to one place.
      walk(read.operands[axis], [&, subject = check.subject](const Expr& part) {
        const auto divisor =
            part.is(Function::floor_divide) ? as_extent(part.operands[1]) : std::nullopt;
        if (!divisor || divisor->number() > 0) return;
        checks.push_back({{Number{0, true}, {}, read.where, Kind::integer},
                          *divisor,
                          subject,
                          around.loops,
                          around.bounds,
                          around.conditions,
                          true});
      });
    }
  }

  // A stray key would otherwise be dropped without a word.
  void add_keys(const Domain::Inverse& inverse, Location where) {
    const Tensor& keys = op_.tensors[inverse.keys];
    if (!keys.bound) return;
    checks.push_back({{Access{inverse.keys, inverse.place}, {}, where, kind_of(keys.type)},
                      *keys.bound,
                      fmt::format("{}: an index in '{}'", op_.source->place_of(where), keys.name),
                      all_places(inverse)});
  }

  const Op& op_;
  const Statement& statement_;
};

// Leaves the loops that the check depends on, and those that may have no terms.
void drop_idle_loops(const Instance& instance, Check& check) {
  std::set<IndexId> used = free_indices(check.value);
  for (const Expr& condition : check.conditions) used.merge(free_indices(condition));
  Loops kept;
  for (const Domain& loop : check.loops | std::views::reverse) {
    const Extent& range = instance.op.indices[loop.index].range;
    if (loop.is_dense() && !used.contains(loop.index) && !instance.varies(range) &&
        range.evaluate(instance.extents) > 0) {
      continue;
    }
    // Threads can share all the places evenly, and not those of one key.
    const auto* inverse = loop.as<Domain::Inverse>();
    const Loops own =
        inverse && !used.contains(inverse->anchor) ? all_places(*inverse) : Loops{loop};
    for (const Domain& each : own)
      std::ranges::copy(each.inputs(), std::inserter(used, used.end()));
    kept.insert(kept.begin(), own.begin(), own.end());
  }
  check.loops = std::move(kept);
}

class Prover {
 public:
  Prover(const Instance& instance, const Check& check)
      : instance_(instance), check_(check), positions_(instance.op.indices.size()) {}

  // Whether the check holds whatever the data. It refuses the op if the check is sure to fail.
  bool proves() {
    if (instance_.varies(check_.end)) return false;
    end_ = check_.end.evaluate(instance_.extents);
    const auto [least, most] = interval_of(instance_, check_.value);
    if (least >= 0 && most < static_cast<double>(end_)) return true;
    if (!is_fixed(instance_, check_.value)) return false;

    std::set<IndexId> used = free_indices(check_.value);
    for (const Expr& condition : check_.conditions) add_condition(condition, used);
    double points = 1;
    for (const Domain& loop : check_.loops | std::views::reverse) {
      const auto* line = loop.as<Domain::Sparse>();
      const bool is_listed = line && !line->by_column && instance_.op.tensors[line->pattern].band;
      const std::vector<IndexId> bound = loop.bound();
      is_exact_ &= loop.is_dense() || is_listed;
      for (const IndexId index : bound) {
        const Extent& range = instance_.op.indices[index].range;
        const bool is_used = used.contains(index);
        if (instance_.varies(range) && is_used) return false;
        is_exact_ &= is_used || (loop.is_dense() && !instance_.varies(range) && size_of(index) > 0);
        if (!is_used) continue;
        tried_.insert(tried_.begin(), is_listed ? loop : Domain{index});
        if (is_listed) used.insert(line->anchor);
        points *= is_listed ? instance_.patterns.at(line->pattern)->entry_count() /
                                  std::max(size_of(line->anchor), 1.0)
                            : size_of(index);
      }
    }
    return points <= most_tried && holds_from(0);
  }

 private:
  double size_of(IndexId index) const {
    return static_cast<double>(instance_.op.indices[index].range.evaluate(instance_.extents));
  }

  // One that has no bearing on the value would only multiply the points.
  void add_condition(const Expr& condition, std::set<IndexId>& used) {
    if (condition.is(Function::both)) {
      for (const Expr& operand : condition.operands) add_condition(operand, used);
      return;
    }
    const std::set<IndexId> own = free_indices(condition);
    const auto is_shared = [&](IndexId index) { return depends_on(check_.value, index); };
    if (!is_fixed(instance_, condition) || (!own.empty() && std::ranges::none_of(own, is_shared))) {
      is_exact_ = false;
      return;
    }
    conditions_.push_back(&condition);
    used.insert(own.begin(), own.end());
  }

  bool holds_from(std::size_t depth) {
    if (depth == tried_.size()) return holds_here();
    const Domain& loop = tried_[depth];
    const auto holds_at = [&](std::int64_t position) {
      positions_[loop.index] = position;
      return holds_from(depth + 1);
    };
    if (const auto* line = loop.as<Domain::Sparse>()) {
      const auto row = static_cast<std::int32_t>(positions_[line->anchor]);
      return std::ranges::all_of(instance_.patterns.at(line->pattern)->row(row), holds_at);
    }
    return std::ranges::all_of(std::views::iota(0, static_cast<int>(size_of(loop.index))),
                               holds_at);
  }

  bool holds_here() const {
    const auto value_of = [&](const Expr* expr) {
      return evaluate_static(*expr, instance_.extents, positions_);
    };
    const std::int64_t value = value_of(&check_.value);
    if ((value >= 0 && value < end_) || !std::ranges::all_of(conditions_, value_of)) return true;
    if (!is_exact_) return false;
    if (check_.is_divisor) reject("{}", message_for(check_));
    std::vector<std::string> places;
    for (const Domain& loop : tried_)
      places.push_back(
          fmt::format("{} = {}", instance_.op.indices[loop.index].name, positions_[loop.index]));
    reject("{} is {}{}{}, but that axis has {} elements", check_.subject, value,
           places.empty() ? "" : " where ", join(places), end_);
  }

  const Instance& instance_;
  const Check& check_;
  std::vector<std::int64_t> positions_;
  std::int64_t end_ = 0;
  Loops tried_;
  std::vector<const Expr*> conditions_;
  bool is_exact_ = true;  // Every point that is tried is one that a run reaches.
};

// Dense loops and one pattern become the statement's own, so that threads share them.
Statement statement_for(Op& op, const Check& check) {
  Expr fault{Function::invert, {lies_below(check.value, check.end)}, 0, Kind::boolean};
  for (const Expr& condition : check.conditions | std::views::reverse)
    fault = integer_call(Function::both, condition, fault);
  fault = converted(fault, Kind::integer);

  Tensor target{
      .name = "bounds", .role = Tensor::Role::let, .type = ScalarType::i32, .is_typed = true};
  std::vector<IndexId> indices;
  Loops inner;
  for (const Domain& loop : check.loops) {
    const bool has_room = indices.size() < limits::rank;
    if (has_room && loop.is_dense()) {
      indices.push_back(loop.index);
    } else if (has_room && loop.is_sparse() && !target.on_pattern() &&
               std::erase(indices, loop.anchor()) > 0) {
      const std::vector<IndexId> ends = ends_of(loop);
      indices.insert(indices.begin(), ends.begin(), ends.end());
      target.form = Tensor::Form::entries;
      target.pattern = loop.as<Domain::Sparse>()->pattern;
    } else {
      inner.push_back(loop);
    }
  }
  for (const Domain& loop : inner | std::views::reverse) {
    fault = {Reduction{Reducer::max, loop}, {fault, of_integer(0)}, 0, Kind::integer};
    if (loop.as<Domain::Range>())
      std::ranges::copy(check.bounds.at(loop.index), std::back_inserter(fault.operands));
  }
  for (const IndexId index : indices) target.shape.push_back(op.indices[index].range);
  op.tensors.push_back(target);
  return {static_cast<TensorId>(op.tensors.size() - 1), indices, fault, check.value.where,
          Statement::Forbid{message_for(check)}};
}

}  // namespace

void add_bounds_checks(Instance& instance, bool proves) {
  Op& op = instance.op;
  std::vector<Statement> statements;
  for (const Statement& statement : op.statements) {
    const auto* relax = statement.as<Statement::Relax>();
    std::size_t place = statements.size() - (relax && relax->joins_previous);
    for (Check& check : CheckFinder(op, statement).checks) {
      const bool is_proved = proves && Prover(instance, check).proves();
      drop_idle_loops(instance, check);
      // Its tensor is added in any case, so that the names in kernels do not depend on the proofs.
      Statement forbid = statement_for(op, check);
      const auto is_same = [&](const Statement& other) {
        return other.as<Statement::Forbid>() &&
               op.tensors[other.target].pattern == op.tensors[forbid.target].pattern &&
               same_value(op, other.value, other.indices, forbid.value, forbid.indices);
      };
      const auto is_input = [&](TensorId id) { return op.tensors[id].role == Tensor::Role::input; };
      if (is_proved || (std::ranges::all_of(tensors_read(forbid.value), is_input) &&
                        std::ranges::any_of(statements, is_same)))
        continue;
      statements.insert(statements.begin() + static_cast<std::ptrdiff_t>(place++),
                        std::move(forbid));
    }
    statements.push_back(statement);
  }
  op.statements = std::move(statements);
}

}  // namespace spartile::dsl
