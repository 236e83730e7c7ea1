// Backpropagation visits the statements from last to first, so that every reader of a target has
// added to its gradient before that is used.
#include "dsl/gradient/passes.hpp"

namespace spartile::dsl::gradient {
namespace {

// Well within the limits of a statement, whose sums nest a level for each term.
constexpr std::size_t most_terms = 256;
constexpr std::size_t most_summands = 32;

// Whether a gradient is one tensor, perhaps scaled, so that a `let` for it would be a mere copy.
bool is_cheap(const Expr& gradient) {
  constexpr std::size_t most_cheap_terms = 8;
  int reads = 0;
  bool is_plain = true;
  walk(gradient, [&](const Expr& part) {
    reads += part.as<Gather>() || (part.as<Access>() && !part.as<Access>()->indices.empty());
    is_plain &= !part.as<Reduction>() && !part.is(Function::where);
  });
  return is_plain && reads <= 1 && term_count(gradient) <= most_cheap_terms;
}

class Backpropagator {
 public:
  Backpropagator(Draft& draft, const Gradients& outputs, const Gradients& inputs)
      : draft_(draft), outputs_(outputs) {
    for (const auto& input : inputs) active_.insert(input.first);
    for (const Statement& statement : draft.op.statements) {
      const bool is_real = draft.op.tensors[statement.target].role == Tensor::Role::let ||
                           outputs.contains(statement.target);
      if (is_real && depends_on(statement.value, active_)) active_.insert(statement.target);
    }
  }

  void visit(const Statement& statement) {
    const TensorId target = statement.target;
    if (!active_.contains(target)) return;
    const bool is_transform = statement.value.as<Transform>() != nullptr;
    const Tensor tensor = draft_.op.tensors[target];
    const Storage storage{is_transform ? draft_.add_indices(tensor.shape) : statement.indices,
                          tensor.pattern};
    std::optional<Expr> gradient = total(target, storage);
    if (!gradient) return;
    if (const Expr value{Access{target}}; draft_.kinds.is_real(value)) {
      gradient = draft_.kinds.project(*gradient, value);
    }
    const auto* access = gradient->as<Access>();
    const bool is_whole = access && access->indices == storage.indices;
    const TensorId model = tensor.is_typed ? target : typed_source(*gradient);
    if (model != no_id && statement.value.as<Reduction>() && tensor.pattern == no_id) {
      // The products that follow can then be in that type, as the forward ones are.
      Tensor rounded = draft_.op.tensors[model];
      rounded.name = "grad_" + tensor.name;
      rounded.shape = tensor.shape;
      gradient = draft_.assign(draft_.declare(std::move(rounded)), storage.indices, *gradient);
    } else if (tensor.is_typed) {
      gradient = draft_.let("grad_" + tensor.name, storage, *gradient);
      typed_like_[gradient->as<Access>()->tensor] = target;
    } else if (is_transform ? !is_whole : !is_cheap(*gradient)) {
      gradient = draft_.let("grad_" + tensor.name, storage, *gradient);
    }
    for (Contribution& contribution : trace_contributions(draft_, statement, *gradient, active_)) {
      contributions_[contribution.element.tensor].push_back(std::move(contribution));
    }
  }

  void finish(TensorId input, TensorId output) {
    const Tensor tensor = draft_.op.tensors[input];
    const std::vector<Contribution>& contributions = contributions_[input];
    const std::vector<IndexId> indices =
        contributions.empty() ? draft_.add_indices(tensor.shape)
                              : draft_.copy_indices(contributions.front().element.indices);
    const Expr gradient = total(input, {indices, tensor.pattern}).value_or(number(0));
    draft_.assign(output, indices, draft_.kinds.project(gradient, {Access{input, indices}}));
  }

 private:
  // The typed `let` whose gradient this is, but for masks and signs. Anything else may have another
  // scale, which that type could not hold.
  TensorId typed_source(const Expr& gradient) const {
    const std::vector<Expr>& operands = gradient.operands;
    if (gradient.is(Function::negate)) return typed_source(operands[0]);
    if (gradient.is(Function::where) && operands[1] == number(0)) return typed_source(operands[2]);
    if (gradient.is(Function::where) && operands[2] == number(0)) return typed_source(operands[1]);
    const auto* access = gradient.as<Access>();
    return access && typed_like_.contains(access->tensor) ? typed_like_.at(access->tensor) : no_id;
  }

  std::optional<Expr> total(TensorId id, const Storage& storage) {
    const std::string part = "grad_" + draft_.op.tensors[id].name + "_part";
    std::optional<Expr> sum;
    if (outputs_.contains(id)) sum = {Access{outputs_.at(id), storage.indices}};
    std::size_t summands = 0;
    for (const Contribution& contribution : contributions_[id]) {
      Expr term = gather_scattered(draft_, contribution, storage.indices);
      // A sum that is the same for many elements, such as all of a row's entries, is taken once.
      if (term.as<Reduction>() && free_indices(term).size() < storage.indices.size()) {
        term = draft_.try_let(part, term, draft_.op.loops_of({id, storage.indices}));
      }
      if (sum && (++summands % most_summands == 0 || term_count(*sum) > most_terms)) {
        sum = draft_.let(part, storage, *sum);
      }
      sum = sum ? *sum + term : term;
    }
    return sum;
  }

  Draft& draft_;
  const Gradients& outputs_;
  std::set<TensorId> active_;  // The tensors that depend on the chosen inputs.
  std::map<TensorId, std::vector<Contribution>> contributions_;
  std::map<TensorId, TensorId> typed_like_;  // For the gradient of a typed `let`, that `let`.
};

}  // namespace

void backpropagate(Draft& draft, const Gradients& outputs, const Gradients& inputs) {
  Backpropagator backward(draft, outputs, inputs);
  const std::vector<Statement> forward = draft.op.statements;
  for (auto statement = forward.rbegin(); statement != forward.rend(); ++statement) {
    backward.visit(*statement);
  }
  for (const auto& [input, gradient] : inputs) backward.finish(input, gradient);
}

}  // namespace spartile::dsl::gradient
