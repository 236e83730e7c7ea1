#include "base/utility.hpp"
#include "dsl/gradient/passes.hpp"

namespace spartile::dsl::gradient {
namespace {

// A derivative repeats its function's parts, so its size can be the cube of theirs.
constexpr std::size_t most_part_terms = 32;

// Whether a reduction's gradient needs its value as it was computed.
bool needs_result(const Expr& expr) {
  const auto* reduction = expr.as<Reduction>();
  return reduction && (is_extreme(reduction->reducer) || reduction->reducer == Reducer::logsumexp);
}

// Whether it, or its derivative, can be Inf or NaN for finite inputs.
bool has_pole(const Expr& expr) {
  bool found = false;
  walk(expr, [&](const Expr& part) {
    using enum Function;
    constexpr std::array singular{divide, log, log1p, sqrt, rsqrt, pow, asin, acos, atan2};
    if (part.as<Function>() && contains(singular, *part.as<Function>())) {
      const Expr& operand = part.operands[part.is(divide)];
      const auto* power = part.is(pow) ? part.operands[1].as<Number>() : nullptr;
      found |= !free_indices(operand).empty() && !(power && power->value >= 1);
    }
  });
  return found;
}

class Splitter {
 public:
  explicit Splitter(Draft& draft) : draft_(draft) {}

  void add(Statement statement) {
    target_ = draft_.op.tensors[statement.target];
    loops_ = draft_.op.loops_of(statement);
    split_operands(statement.value, loops_);
    if (!holds_result(statement)) split(statement.value, loops_);
    if (target_.is_plain_let() && !has_reduction(statement.value) && is_singular(statement.value))
      singular_lets_.insert(statement.target);
    draft_.assign(statement.target, statement.indices, statement.value);
  }

  std::set<TensorId> parts;

 private:
  // Whether the gradient can read the target in place of the value. The gradient of a `max`
  // compares each term with it for equality, so the target must not have rounded it.
  bool holds_result(const Statement& statement) const {
    const Expr& value = statement.value;
    if (target_.is_plain_let()) return true;
    if (!needs_result(value) && !value.is(Function::softmax)) return true;
    if (!draft_.kinds.is_real({Access{statement.target}})) return false;
    if (value.is(Function::softmax)) return true;
    const auto* term = value.operands[0].as<Access>();
    if (term == nullptr || !is_extreme(value.as<Reduction>()->reducer)) return false;
    const Tensor& source = draft_.op.tensors[term->tensor];
    return source.role != Tensor::Role::let && !source.is_scalar_input() &&
           source.type == target_.type && source.type_parameter == target_.type_parameter;
  }

  void split_operands(Expr& expr, const Loops& loops) {
    for (Expr& operand : expr.operands) {
      const Loops inner = loops_of(expr, operand, loops);
      const Draft::Branch branch(draft_, is_lazy(expr) && &operand != expr.operands.data());
      split_operands(operand, inner);
      if (!expr.as<Gather>() || operand.as<Reduction>()) split(operand, inner);
    }
  }

  void split(Expr& expr, const Loops& loops) {
    std::set<IndexId> used = free_indices(expr);
    if (expr.is(Function::softmax)) used.insert({loops_[0].index, loops_[1].index});
    const std::optional<Storage> storage = storage_for(used, loops);
    if (!storage) return;
    const std::string suffix = suffix_for(expr, *storage, loops);
    if (suffix.empty()) return;
    const std::string name = target_.name + "_" + suffix;
    const bool needs_guard =
        expr.as<Reduction>() && is_singular(expr) && !is_read_everywhere(*storage, loops);
    if (needs_guard) {
      if (!is_reached_by_lines(expr, *storage, loops)) return;
      expr = Guard{is_positive(count_reads(name, storage->indices.front(), loops))}(expr);
    }
    expr = draft_.let(name, *storage, expr);
    parts.insert(expr.as<Access>()->tensor);
    if (needs_guard) singular_lets_.insert(expr.as<Access>()->tensor);
  }

  // Whether it reduces the line of a vertex that only entries lead to. Left in place, its gradient
  // would follow every path of entries.
  bool is_reached_by_lines(const Expr& reduction, const Storage& storage,
                           const Loops& loops) const {
    const auto is_plain = [](const Domain& loop) { return loop.is_dense() || loop.is_sparse(); };
    return !draft_.is_guarded() && reduction.as<Reduction>()->domain.is_sparse() &&
           storage.pattern == no_id && std::ranges::all_of(loops, is_plain);
  }

  // The number of paths through `loops` that reach each value of `vertex`.
  Expr count_reads(const std::string& name, IndexId vertex, Loops loops) {
    std::erase_if(loops, [](const Domain& loop) { return loop.is_dense(); });
    const Expr reads = draft_.let(name + "_reads", {{vertex}}, number(0));
    Statement& let = draft_.op.statements.back();
    let.indices = draft_.copy_indices(let.indices);
    let.value = gather(draft_, {*reads.as<Access>(), loops, number(1)}, let.indices);
    return reads;
  }

  bool is_singular(const Expr& expr) const {
    return has_pole(expr) || std::ranges::any_of(tensors_read(expr), [&](TensorId id) {
             return singular_lets_.contains(id);
           });
  }

  // A `let` has every element, even one that a branch discards or that only an empty line would
  // read. The gradient there is 0, and 0 times Inf is not.
  bool is_read_everywhere(const Storage& storage, const Loops& loops) const {
    const auto is_stored = [&](IndexId index) { return contains(storage.indices, index); };
    return !draft_.is_guarded() && std::ranges::all_of(loops, [&](const Domain& loop) {
      return loop.is_dense() || (std::ranges::all_of(loop.bound(), is_stored) &&
                                 std::ranges::all_of(loop.inputs(), is_stored));
    });
  }

  // The suffix for the name of a `let` that holds `expr`, or nothing if it should not get one.
  std::string suffix_for(const Expr& expr, const Storage& storage, const Loops& loops) const {
    if (expr.is(Function::softmax)) return "softmax";
    const auto* reduction = expr.as<Reduction>();
    if (reduction == nullptr) return term_count(expr) > most_part_terms ? "part" : "";

    // A sum for every step of another reduction would take more memory than the forward op does.
    const bool is_small = loops.size() == loops_.size() ||
                          storage.indices.size() < indices_of(loops).size() ||
                          storage.indices.size() <= (storage.pattern == no_id ? 1 : 2);
    const bool is_line = reduction->domain.is_sparse() && storage.pattern == no_id;
    if (!is_small && !is_line && !needs_result(expr)) return "";
    return reducer_names.at(static_cast<int>(reduction->reducer));
  }

  Draft& draft_;
  Tensor target_;
  Loops loops_;
  std::set<TensorId> singular_lets_;
};

}  // namespace

std::set<TensorId> split_statements(Draft& draft, const std::vector<Statement>& statements) {
  Splitter splitter(draft);
  for (const Statement& statement : statements) splitter.add(statement);
  return splitter.parts;
}

}  // namespace spartile::dsl::gradient
