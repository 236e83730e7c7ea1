#include <algorithm>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "compiler/lower/sizes.hpp"
#include "dsl/limits.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

constexpr double few_results = 128;
constexpr double long_loop = 64;
constexpr double most_partials = 1 << 20;

class Hoister {
 public:
  explicit Hoister(Instance& instance) : op_(instance.op), sizes_(instance) {}

  // Appends the statements that `statement` needs, then what is left of it.
  void add(Statement statement) {
    // A `relax` message reads values that change in every round, so nothing in it is hoisted.
    if (statement.is_relax() || statement.is_rider() || statement.is_product())
      return statements.push_back(std::move(statement));
    if (op_.tensors[statement.target].on_pattern()) hoist_narrow_scores(statement);
    if (!statement.iterates() && !is_on_voxels(op_, statement))
      hoist_inner_scores(statement.value, op_.loops_of(statement), no_id);
    Context context{.depth = statement.indices.size(),
                    .is_narrow = sizes_.of(statement.indices) <= few_results};
    context.swept = statement.iterates() ? statement.target : no_id;
    const std::optional<Expr> own = own_reduction(statement);
    if (op_.tensors[statement.target].on_pattern()) {
      context.entries = {{statement.indices[0], statement.indices[1]}};
    } else if (own) {
      context.kept = &*own;
      context.is_alone = is_on_voxels(op_, statement);
    }
    visit(statement.value, context);
    statements.push_back(std::move(statement));
  }

  std::vector<Statement> statements;

 private:
  // Pairs of indices in scope that a sparse domain or a window relates.
  using Entries = std::vector<std::pair<IndexId, IndexId>>;

  struct Context {
    std::size_t depth;           // Indices in scope.
    const Expr* kept = nullptr;  // The kernel's own reduction. Those over the same domain stay too.
    Entries entries;
    bool in_message = false;
    bool is_alone = false;   // The kernel takes `kept` and no other.
    TensorId swept = no_id;  // What reads it must stay.
    bool is_narrow = false;  // The statement has too few results to keep a GPU busy.
  };

  // The kernel's own reduction is one that differs for every element of the output, and a sparse
  // one if there is a choice. Any other is smaller than the output, and is better computed once,
  // beforehand.
  static std::optional<Expr> own_reduction(Statement& statement) {
    const auto is_sparse = [](const Expr& expr) {
      return expr.as<Reduction>()->domain.is_sparse();
    };
    for (const Expr* reduction : outermost_reductions(statement.value)) {
      const auto* sweep = statement.as<Statement::Sweep>();
      const auto* line = reduction->as<Reduction>()->domain.as<Domain::Sparse>();
      if (sweep && line && *line == sweep->line) return *reduction;
    }
    std::optional<Expr> own;
    for (const Expr* reduction : outermost_reductions(statement.value)) {
      if (free_indices(*reduction).size() < statement.indices.size()) continue;
      // If the whole value were hoisted, its new statement would be this one again, for ever.
      if (reduction == &statement.value) return *reduction;
      if (!own || (is_sparse(*reduction) && !is_sparse(*own))) own = *reduction;
    }
    return own;
  }

  // A reduction for each entry that does not use every index of the output would be repeated along
  // the others, so it gets a `let` on the pattern.
  void hoist_narrow_scores(Statement& statement) {
    for (Expr* reduction : outermost_reductions(statement.value)) {
      const std::set<IndexId> free = free_indices(*reduction);
      std::vector<IndexId> indices = statement.indices;
      if (!free.contains(indices[0]) || !free.contains(indices[1])) continue;
      if (std::erase_if(indices, [&](IndexId index) { return !free.contains(index); }) == 0) {
        continue;
      }
      store(*reduction, indices, op_.tensors[statement.target].pattern);
      return hoist_narrow_scores(statement);
    }
  }

  // So would one within a dense reduction whose index, `around`, it does not use.
  void hoist_inner_scores(Expr& expr, const Loops& loops, IndexId around) {
    const auto* reduction = expr.as<Reduction>();
    if (reduction && reduction->domain.is_dense() && around != no_id && !depends_on(expr, around)) {
      const std::optional<Storage> storage = storage_for(free_indices(expr), loops);
      if (storage && storage->pattern != no_id)
        return store(expr, storage->indices, storage->pattern);
    }
    for (Expr& operand : expr.operands) {
      const bool is_message = reduction && &operand == expr.operands.data();
      const IndexId own =
          reduction && reduction->domain.is_dense() ? reduction->domain.index : no_id;
      hoist_inner_scores(operand, loops_of(expr, operand, loops), is_message ? own : around);
    }
  }

  bool shares_kernel(const Expr& reduction, const Context& context) const {
    const Expr& kept = *context.kept;
    if (context.is_alone || reduces_alone(op_, kept) || reduces_alone(op_, reduction)) {
      return reduction == kept;
    }
    return same_entries(op_, reduction.as<Reduction>()->domain, kept.as<Reduction>()->domain);
  }

  void visit(Expr& expr, const Context& context) {
    const auto* reduction = expr.as<Reduction>();
    if (reduction == nullptr) {
      for (Expr& operand : expr.operands) visit(operand, context);
      return;
    }
    const Domain& domain = reduction->domain;
    const bool is_own = context.kept != nullptr && shares_kernel(expr, context);
    if (!is_own && should_hoist(expr, context) && !tensors_read(expr).contains(context.swept))
      return hoist(expr);

    Context inner{.depth = context.depth + 1,
                  .entries = context.entries,
                  .in_message = true,
                  .swept = context.swept};
    for (const Domain& line : domain.lines()) inner.entries.emplace_back(line.anchor(), line.index);
    if (const auto* window = domain.as<Domain::Window>()) {
      inner.entries.insert(inner.entries.end(), {{window->anchor, domain.index},
                                                 {window->anchor, window->tap},
                                                 {window->tap, domain.index}});
    }
    if (const auto* range = domain.as<Domain::Range>()) {
      for (const IndexId anchor : range->anchors) inner.entries.emplace_back(anchor, domain.index);
    }
    for (Expr& operand : std::span(expr.operands).subspan(1)) visit(operand, context);
    // Threads would share only the outer of two long loops.
    Expr& message = expr.operands[0];
    const auto is_long = [&](const Domain& loop) {
      return loop.is_dense() && sizes_.of(loop.index) >= long_loop &&
             sizes_.of(loop.index) <= most_partials;
    };
    if (is_own && context.is_narrow && !context.is_alone && context.depth < limits::rank &&
        is_long(domain) && message.as<Reduction>() && is_long(message.as<Reduction>()->domain))
      return hoist(message);
    visit(message, inner);
  }

  // Whether entries lead from one of these indices to another, directly or by way of others. A
  // `let` over both would be a dense matrix in place of a sparse one.
  static bool links_any_two(const Entries& entries, const std::set<IndexId>& indices) {
    return std::ranges::any_of(indices, [&](IndexId start) {
      std::set<IndexId> reached{start};
      for (std::size_t turn = 0; turn < entries.size(); ++turn) {
        for (const auto& [first, second] : entries) {
          if (reached.contains(first) || reached.contains(second)) reached.insert({first, second});
        }
      }
      return std::ranges::count_if(indices, [&](IndexId id) { return reached.contains(id); }) > 1;
    });
  }

  // What is not hoisted is a loop in one thread.
  static bool should_hoist(const Expr& reduction, const Context& context) {
    const std::set<IndexId> free = free_indices(reduction);
    const bool per_entry = links_any_two(context.entries, free);
    const Domain& domain = reduction.as<Reduction>()->domain;
    if (per_entry || domain.is_lookup() || free.size() > limits::rank) return false;
    bool is_convolution = false;
    walk(reduction.operands[0], [&](const Expr& part) {
      is_convolution |= domain.as<Domain::Window>() && part.as<Reduction>();
    });
    return domain.is_sparse() || is_convolution || !context.in_message ||
           free.size() < context.depth || free.size() <= 1;
  }

  void hoist(Expr& reduction) {
    const std::set<IndexId> free = free_indices(reduction);
    std::vector<IndexId> indices(free.begin(), free.end());
    const IndexId anchor = reduction.as<Reduction>()->domain.anchor();
    std::ranges::stable_sort(indices, {}, [&](IndexId index) {
      return index == anchor || op_.is_voxel(index) ? 0 : 1 + gathers_along(reduction, index);
    });
    store(reduction, indices, no_id);
  }

  void store(Expr& reduction, const std::vector<IndexId>& indices, TensorId pattern) {
    const TensorId id = add_intermediate(op_, "reduced", indices, reduction, pattern);
    Expr access{Access{id, indices}, {}, reduction.where, reduction.kind};
    add({id, indices, std::exchange(reduction, access), access.where});
  }

  Op& op_;
  const Sizes sizes_;
};

}  // namespace

std::vector<Statement> hoist_reductions(Instance& instance, Statement statement) {
  Hoister hoister(instance);
  hoister.add(std::move(statement));
  return std::move(hoister.statements);
}

void hoist_reductions(Instance& instance, bool keeps_totals) {
  Op& op = instance.op;
  Hoister hoister(instance);
  for (Statement& statement : op.statements) {
    keeps_totals&& is_scalar_statement(op, statement)
        ? hoister.statements.push_back(std::move(statement))
        : hoister.add(std::move(statement));
  }
  op.statements = std::move(hoister.statements);
}

}  // namespace spartile::compiler
