// Leaves only what a reader of the derived spec needs to see.
#include "dsl/gradient/passes.hpp"

namespace spartile::dsl::gradient {
namespace {

using Role = Tensor::Role;

class DeclaredExtents {
 public:
  explicit DeclaredExtents(const Op& op) {
    for (const Tensor& tensor : op.tensors) {
      if (tensor.role != Role::input) continue;
      add(tensor.shape);
      if (tensor.bound) add({&*tensor.bound, 1});
      if (tensor.window != no_id) add(op.windows[tensor.window]);
    }
  }

  // These say whether any name was new.

  bool add(std::span<const Extent> extents) {
    const std::size_t before = names_.size();
    for (const Extent& extent : extents) extent.collect_names(names_);
    return names_.size() > before;
  }

  bool add(const WindowShape& window) {
    bool is_new = false;
    for (const auto* axes : {&window.size, &window.stride, &window.dilation, &window.padding}) {
      is_new |= add(*axes);
    }
    return is_new;
  }

 private:
  std::vector<std::string> names_;
};

}  // namespace

void drop_unused(Op& op, const Gradients& inputs) {
  std::set<TensorId> wanted;
  for (const auto& input : inputs) wanted.insert(input.second);
  const std::set<TensorId> results = wanted;
  std::vector<Statement> kept;
  for (auto statement = op.statements.rbegin(); statement != op.statements.rend(); ++statement) {
    const TensorId id = statement->target;
    if (wanted.contains(id) && (results.contains(id) || op.tensors[id].role == Role::let)) {
      wanted.merge(tensors_read(statement->value));
      kept.push_back(std::move(*statement));
    }
  }
  op.statements.assign(kept.rbegin(), kept.rend());

  DeclaredExtents declared(op);
  for (TensorId id = 0; id < std::ssize(op.tensors); ++id) {
    Tensor& tensor = op.tensors[id];
    if (tensor.role != Role::output || results.contains(id)) continue;
    // A `let` with no statement leaves no trace in the text.
    tensor.role = declared.add(tensor.shape) || wanted.contains(id) ? Role::input : Role::let;
  }
}

void inline_parts(Op& op, const std::set<TensorId>& parts, TensorId forward_count) {
  for (const TensorId part : parts) {
    std::vector<Expr*> reads;
    bool is_forward = true;
    for (Statement& statement : op.statements) {
      walk(statement.value, [&](Expr& expr) {
        bool reads_it = false;
        for_each_tensor(expr, [&](TensorId id) { reads_it |= id == part; });
        if (!reads_it) return;
        reads.push_back(&expr);
        is_forward &= expr.as<Access>() && statement.target < forward_count &&
                      op.tensors[statement.target].role == Role::let;
      });
    }
    if (reads.size() != 1 || !is_forward) continue;
    const auto definition = std::ranges::find(op.statements, part, &Statement::target);
    *reads.front() = std::move(definition->value);
    op.statements.erase(definition);
  }
}

void declare_windows(Draft& draft) {
  Op& op = draft.op;
  DeclaredExtents declared(op);
  if (const auto* first = op.statements.front().value.as<Reduction>();
      first && first->domain.as<Domain::Window>()) {
    declared.add(op.windows[first->domain.as<Domain::Window>()->window]);
  }
  const auto body = std::ssize(op.statements);
  for (int at = 0; at < std::ssize(op.windows); ++at) {
    if (!declared.add(op.windows[at])) continue;
    const TensorId cloud = op.windows[at].inputs;
    const Extent count = op.tensors[cloud].shape[0];
    const Domain window{op.add_index({"u", count}),
                        Domain::Window{cloud, op.add_index({"v", count}), at}};
    draft.let("unused", {{window.anchor()}}, reduce(Reducer::sum, window, number(0)));
  }
  std::rotate(op.statements.begin(), op.statements.begin() + body, op.statements.end());
}

}  // namespace spartile::dsl::gradient
