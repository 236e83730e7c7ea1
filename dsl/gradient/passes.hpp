// The steps of a derivation.
#pragma once

#include "dsl/gradient/draft.hpp"

namespace spartile::dsl::gradient {

/// Appends the forward statements, with a `let` for each part whose value or gradient would
/// otherwise be computed many times over. Returns those parts.
std::set<TensorId> split_statements(Draft& draft, const std::vector<Statement>& statements);

/// Pairs a tensor with the parameter for its gradient.
using Gradients = std::map<TensorId, TensorId>;

/// Appends the statements that take the gradients of `outputs` back through the draft's statements
/// to those of `inputs`.
void sweep_back(Draft& draft, const Gradients& outputs, const Gradients& inputs);

/// Keeps the statements that lead to the gradients of `inputs`. The forward outputs that they read
/// become inputs, as does one that alone declares an extent.
void drop_unused(Op& op, const Gradients& inputs);

/// Puts each part back where it came from, if nothing else has come to read it. The forward
/// statements are those whose targets are below `forward_count`.
void rejoin(Op& op, const std::set<TensorId>& parts, TensorId forward_count);

/// Starts with a `let` for each window that has to declare an extent.
void declare_windows(Draft& draft);

// Within the sweep.

/// What one operand receives of a gradient.
struct Share {
  Expr gradient;
  std::optional<Guard> guard;
};

/// False for an operand, such as a condition, that `expr` is piecewise constant in.
bool is_smooth_in(const Expr& expr, std::size_t position);

/// The chain rule for any other operand of an element-wise function, whose own value is `result`.
Share chain(const Kinds& kinds, const Expr& function, std::size_t position, const Expr& result,
            const Expr& gradient);

/// A term that each step of the loops adds to one element's gradient.
struct Flow {
  Access element;
  Loops loops;
  Expr term;
};

/// Whether `expr` has a gradient with respect to any of `tensors`.
bool depends_on(const Expr& expr, const std::set<TensorId>& tensors);

/// Where the gradient of a statement's target goes, among the `active` tensors. For a transform it
/// is a whole tensor.
std::vector<Flow> trace_flows(Draft& draft, const Statement& statement, const Expr& gradient,
                              const std::set<TensorId>& active);

/// All that a flow adds to the element at `indices`. The loops are turned inside out, so that
/// nothing is scattered.
Expr gather(Draft& draft, const Flow& flow, const std::vector<IndexId>& indices);

}  // namespace spartile::dsl::gradient
