#include "dsl/gradient/gradient.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/gradient/passes.hpp"
#include "dsl/limits.hpp"
#include "dsl/print/print.hpp"
#include "dsl/ranges.hpp"
#include "dsl/spec.hpp"
#include "dsl/substitution.hpp"

namespace spartile::dsl {
namespace {

using namespace gradient;
using Role = Tensor::Role;

bool has_gradient(const Op& op, const Tensor& tensor) {
  if (!tensor.has_values) return false;
  const auto type = std::ranges::find(op.types, tensor.type_parameter, &TypeParameter::name);
  return !is_integer(type == op.types.end() ? tensor.type
                                            : type->fallback.value_or(ScalarType::f32));
}

std::vector<std::string> chosen_inputs(const Op& op, const std::vector<std::string>& inputs) {
  for (const Statement& statement : op.statements) {
    if (statement.iterates())
      op.source->fail(statement.where, "'{}' has no gradient",
                      statement.is_relax() ? "relax" : "sweep");
  }
  std::vector<std::string> chosen = differentiable_inputs(op);
  if (chosen.empty()) {
    op.source->fail(
        op.where, "'{}' has no gradient, which takes a real or complex input and output", op.name);
  }
  for (const std::string& name : inputs) {
    if (contains(chosen, name)) continue;
    reject("'{}' has no gradient with respect to '{}', only to {}{}", op.name, name, join(chosen),
           did_you_mean(name, chosen));
  }
  std::erase_if(chosen,
                [&](const auto& name) { return !inputs.empty() && !contains(inputs, name); });
  return chosen;
}

// Every input's gradient is declared, so that names do not depend on which are chosen.
Gradients declare_gradients(Draft& draft, const Op& forward, Role side) {
  Gradients gradients;
  for (TensorId id = 0; id < std::ssize(forward.parameters()); ++id) {
    Tensor tensor = forward.tensors[id];
    if ((tensor.role != side && tensor.role != Role::inout) || !has_gradient(forward, tensor)) {
      continue;
    }
    tensor.gradient_of = tensor.name;
    tensor.name = "grad_" + tensor.name;
    tensor.role = side == Role::input ? Role::output : Role::input;
    if (tensor.on_pattern()) tensor.form = Tensor::Form::entries;
    gradients[id] = draft.declare(std::move(tensor));
  }
  return gradients;
}

// An `inout` tensor becomes an input, and what is written to it a `let`.
std::vector<Statement> without_overwrites(Draft& draft, std::vector<Statement> statements,
                                          Gradients& outputs) {
  std::map<TensorId, TensorId> written;
  const auto update = [&](TensorId& id) { id = written.contains(id) ? written[id] : id; };
  for (Statement& statement : statements) {
    walk(statement.value, [&](Expr& part) { for_each_tensor(part, update); });
    expand_searches(draft.op, statement.value);
    settle_ranges(draft.op, statement.value);
    Tensor after = draft.op.tensors[statement.target];
    if (after.role != Role::inout) continue;
    draft.op.tensors[statement.target].role = Role::input;
    after.name = "new_" + after.name;
    after.role = Role::let;
    const TensorId id = written[statement.target] = draft.declare(std::move(after));
    if (auto output = outputs.extract(statement.target)) outputs[id] = output.mapped();
    statement.target = id;
  }
  return statements;
}

// The other keys are about the forward op's kernels, and may be impossible for these.
Schedule inherited(const Schedule& forward) {
  Schedule schedule;
  for (const char* key : {"precision", "reorder"}) {
    if (const auto value = forward.value_of(key)) schedule.set(key, *value);
  }
  return schedule;
}

}  // namespace

std::vector<std::string> differentiable_inputs(const Op& op) {
  std::vector<std::string> names;
  bool has_output = false;
  for (const Tensor& tensor : op.parameters()) {
    if (!has_gradient(op, tensor)) continue;
    has_output |= tensor.role != Role::input;
    if (tensor.role != Role::output) names.push_back(tensor.name);
  }
  return has_output ? names : std::vector<std::string>{};
}

Op derive_gradient(const Op& op, const std::vector<std::string>& inputs) {
  const std::vector<std::string> chosen = chosen_inputs(op, inputs);
  Draft draft(op);
  draft.op.name = fmt::format("{:.{}}_gradient", op.name, limits::name_length - 9);
  draft.op.schedule = inherited(op.schedule);
  for (Tensor& tensor : draft.op.tensors) tensor.gradient_of.clear();
  Gradients given = declare_gradients(draft, op, Role::output);
  Gradients sought = declare_gradients(draft, op, Role::input);
  std::erase_if(sought,
                [&](const auto& input) { return !contains(chosen, op.tensors[input.first].name); });

  const std::set<TensorId> parts =
      split_statements(draft, without_overwrites(draft, op.statements, given));
  const auto forward_count = static_cast<TensorId>(draft.op.tensors.size());
  backpropagate(draft, given, sought);
  drop_unused(draft.op, sought);
  inline_parts(draft.op, parts, forward_count);
  declare_windows(draft);

  const std::string text = fmt::format("# The gradient of {} with respect to {}.\n{}", op.name,
                                       join(chosen), print_spec(draft.op));
  Op derived = read_spec(op.source->name + " --grad", text).front();
  for (Tensor& tensor : derived.tensors) {
    if (tensor.role == Role::let) break;
    tensor.gradient_of =
        std::ranges::find(draft.op.tensors, tensor.name, &Tensor::name)->gradient_of;
  }
  derived.forward = std::make_shared<const Op>(op);
  return derived;
}

}  // namespace spartile::dsl
