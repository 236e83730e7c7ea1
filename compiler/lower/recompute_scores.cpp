#include <map>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/limits.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// What a warp holds of a panel's rows, and covers in a few slices of the width.
constexpr std::size_t most_dots = 2;
constexpr std::int64_t longest_vector = 256;

using Group = std::set<TensorId>;

// The `let`s on entries, grouped by the statements that use them together.
std::vector<Group> groups_of(const Op& op) {
  std::set<TensorId> stored;
  std::vector<Group> groups;
  for (const Statement& statement : op.statements) {
    Group used = tensors_read(statement.value);
    (statement.is_product() || !is_substitutable(op, statement.target) ? stored : used)
        .insert(statement.target);
    std::erase_if(used, [&](TensorId id) {
      return !op.tensors[id].is_plain_let() || op.tensors[id].form != Tensor::Form::entries ||
             stored.contains(id);
    });
    if (used.empty()) continue;
    const auto joins = [&](const Group& group) {
      const bool meets = std::ranges::find_first_of(group, used) != group.end();
      if (meets) used.insert(group.begin(), group.end());
      return meets;
    };
    std::erase_if(groups, joins);
    groups.push_back(std::move(used));
  }
  return groups;
}

// Puts one group's `let`s in place of their uses. A statement whose kernel could not take the
// scores goes on reading the `let`s that it needs.
class Recomputer {
 public:
  Recomputer(const Problem& problem, const Group& group)
      : problem_(problem), group_(group), op_(problem.op) {}

  // Nothing unless it is possible, and saves storing scores for a weighted sum.
  std::optional<Op> rewrite() {
    for (const Statement& statement : std::exchange(op_.statements, {})) {
      const bool is_added = group_.contains(statement.target) ? define(statement) : use(statement);
      if (!is_added) return std::nullopt;
    }
    // A single sum over rows takes its scores and its softmax as they are.
    if (!weighs_vectors_ || (sums_ < 2 && !sums_columns_)) return std::nullopt;
    return std::move(op_);
  }

 private:
  // A softmax's statistics, which are computed just before the first statement that needs them.
  struct Statistics {
    Statement peak;
    Statement reciprocal;
    bool is_added = false;
  };

  bool define(Statement let) {
    if (reads_updated(problem_.op, let.value) || !substitute(let.value)) return false;
    if (let.value.is(Function::softmax)) {
      if (statistics_) return false;
      const SoftmaxParts parts(op_, let);
      const Expr reciprocal{
          Function::divide, {{Number{1, true}}, parts.statistic(Reducer::exp_sum)}, let.where};
      statistics_ = {let_of(op_, "peak", parts.per_row, parts.statistic(Reducer::peak)),
                     let_of(op_, "reciprocal", parts.per_row, reciprocal)};
      if (!nest_of(statistics_->peak)) return false;
      let.value.node = Function::softmax_from;
      let.value.operands = {parts.logit, target_of(statistics_->peak),
                            target_of(statistics_->reciprocal)};
    }
    lets_.emplace(let.target, std::move(let));
    return true;
  }

  bool use(const Statement& statement) {
    const std::set<TensorId> read = tensors_read(statement.value);
    if (std::ranges::find_first_of(read, group_) == read.end()) {
      op_.statements.push_back(statement);
      return true;
    }
    if (statement.iterates()) return false;
    if (statement.is_product() || statement.as<Statement::Forbid>())
      return store_for(statement, read);
    Statement whole = statement;
    const std::optional<LoopNest> nest = substitute(whole.value) ? nest_of(whole) : std::nullopt;
    if (!nest) return store_for(statement, read);
    if (!nest->is_sampled() && !nest->scores.empty()) {
      ++sums_;
      sums_columns_ |= nest->domain->is_column();
      weighs_vectors_ |= nest->feature != no_id;
    }
    if (absorb_softmax(whole, *nest)) {
      op_.statements.push_back(whole);
      add_statistics();
    } else {
      add(whole);
    }
    return true;
  }

  bool store_for(const Statement& statement, const std::set<TensorId>& read) {
    for (const auto& [id, let] : lets_) {
      if (!read.contains(id) || !stored_.insert(id).second) continue;
      if (!nest_of(let)) return false;
      add(let);
    }
    op_.statements.push_back(statement);
    return true;
  }

  bool needs_statistics(const Statement& statement) const {
    return statistics_ && !statistics_->is_added &&
           tensors_read(statement.value).contains(statistics_->peak.target);
  }

  void add_statistics() {
    statistics_->is_added = true;
    op_.statements.insert(op_.statements.end(), {statistics_->peak, statistics_->reciprocal});
  }

  void add(const Statement& statement) {
    if (needs_statistics(statement)) add_statistics();
    op_.statements.push_back(statement);
  }

  // A weighted mean of each row runs the online softmax, and so yields the statistics in its pass.
  bool absorb_softmax(Statement& user, const LoopNest& nest) const {
    if (!needs_statistics(user) || nest.is_sampled() || !nest.domain->is_row() ||
        nest.feature != no_id || user.indices.front() != nest.row ||
        user.indices.size() != statistics_->peak.indices.size()) {
      return false;
    }
    const Access weight{statistics_->reciprocal.target, user.indices};
    for (const Expr* sum : outermost_reductions(user.value)) {
      if (!is_linear(sum->as<Reduction>()->reducer) || !is_proportional(sum->operands[0], weight))
        return false;
    }
    walk(user.value, [](Expr& part) {
      if (!part.is(Function::softmax_from)) return;
      part.node = Function::softmax;
      part.operands.resize(1);
    });
    return true;
  }

  // False if the result would be too large.
  bool substitute(Expr& expr) const {
    const auto* access = expr.as<Access>();
    if (access && lets_.contains(access->tensor)) {
      const Statement& let = lets_.at(access->tensor);
      Expr value = let.value;
      rename_indices(value, let.indices, access->indices);
      expr = std::move(value);
      return true;
    }
    return std::ranges::all_of(expr.operands, [&](Expr& operand) { return substitute(operand); }) &&
           term_count(expr) <= limits::statement_terms;
  }

  // Its nest, if that has no loop in a thread, and computes a few short dot products about once.
  std::optional<LoopNest> nest_of(const Statement& statement) {
    LoopNest nest = start_nest(op_, statement);
    find_scores(op_, nest);
    const auto is_short = [&](IndexId index) {
      return index == no_id || problem_.value_of(op_.indices[index].range) <= longest_vector;
    };
    bool fits = nest.pattern == op_.tensors[*group_.begin()].pattern && !nest.on_voxels &&
                nest.scores.size() <= most_dots &&
                (nest.scores.empty() || (is_short(nest.depth) && is_short(nest.feature)));
    walk(nest.statements.front().value, [&](const Expr& part) {
      if (!part.as<Reduction>() || contains(nest.reductions, part)) return;
      fits &= contains(nest.scores, part) && is_dot(op_, part, nest.column) &&
              std::ranges::all_of(nest.batch, [&](IndexId id) { return depends_on(part, id); });
    });
    return fits ? std::optional(std::move(nest)) : std::nullopt;
  }

  const Problem& problem_;
  const Group& group_;
  Op op_;
  std::map<TensorId, Statement> lets_;  // Each with the earlier ones put in.
  Group stored_;
  std::optional<Statistics> statistics_;
  int sums_ = 0;
  bool sums_columns_ = false;
  bool weighs_vectors_ = false;
};

}  // namespace

bool recompute_scores(Problem& problem) {
  // Tensor cores are what makes it cheap, and the segments path packs its weights.
  if (problem.op.double_precision || keys::path.in(problem.op.schedule) == Path::segments) {
    return false;
  }
  bool is_changed = false;
  for (const Group& group : groups_of(problem.op)) {
    if (std::optional<Op> op = Recomputer(problem, group).rewrite()) {
      problem.op = std::move(*op);
      is_changed = true;
    }
  }
  return is_changed;
}

}  // namespace spartile::compiler
