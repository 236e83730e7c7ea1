#include "compiler/codegen/expression_work.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/loops.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

// In instructions for an element. Storing a value costs a launch, and makes its gathers 32 bits
// wide.
constexpr double least_cost = 16;
constexpr double gather_cost = 6;

class Namer {
 public:
  explicit Namer(Op& op) : op_(op) {}

  void visit(Expr& expr, const Loops& loops) {
    if (const std::optional<Storage> storage = place_for(expr, loops)) {
      statements.push_back(let_of(op_, "gathered", storage->indices, expr));
      expr = target_of(statements.back());
      return;
    }
    for (Expr& operand : expr.operands) visit(operand, loops_of(expr, operand, loops));
  }

  std::vector<Statement> statements;

 private:
  std::optional<Storage> place_for(const Expr& expr, const Loops& loops) const {
    if (!expr.as<Function>() || expr.kind < Kind::real) return std::nullopt;
    const std::set<IndexId> free = free_indices(expr);
    // A row's own features stay in registers, but not those that a loop in its message goes
    // through.
    const auto repeats_it = [&](const Domain& loop) {
      const auto is_used = [&](const Domain& inner) { return free.contains(inner.index); };
      // A place has one key, and so is visited once.
      const bool is_place = loop.is_column() &&
                            op_.tensors[loop.as<Domain::Sparse>()->pattern].keys != no_id &&
                            free.contains(loop.index);
      return loop.is_sparse() && !is_place &&
             free.contains(loop.index) != free.contains(loop.anchor()) &&
             std::any_of(&loop, loops.data() + loops.size(), is_used);
    };
    if (free.size() < 2 || std::ranges::none_of(loops, repeats_it)) return std::nullopt;

    double cost = -gather_cost;
    bool is_plain = true;
    // With more axes than a matrix, and than all that it reads, it would dwarf the op's tensors.
    std::size_t most_axes = 2;
    walk(expr, [&](const Expr& part) {
      is_plain &= !part.as<Reduction>() && !part.is(Function::softmax);
      if (part.as<Function>() && (part.kind >= Kind::real || free_indices(part) == free))
        cost += instructions_of(op_, part);
      if (tensor_of(part) == no_id) return;
      if (free_indices(part) == free) cost += gather_cost;
      most_axes = std::max(most_axes, free_indices(part).size());
    });
    if (!is_plain || cost < least_cost || free.size() > most_axes) return std::nullopt;
    const std::optional<Storage> storage = storage_for(free, loops);
    return storage && storage->pattern == no_id ? storage : std::nullopt;
  }

  Op& op_;
};

}  // namespace

void name_gathered(Op& op) {
  Namer namer(op);
  for (Statement statement : op.statements) {
    if (statement.as<Statement::Assign>() && !is_on_voxels(op, statement))
      namer.visit(statement.value, op.loops_of(statement));
    namer.statements.push_back(std::move(statement));
  }
  op.statements = std::move(namer.statements);
}

}  // namespace spartile::compiler
