// The passes of reverse-mode differentiation, in the order that they run.
#pragma once

#include <map>

#include "dsl/gradient/draft.hpp"

namespace spartile::dsl::gradient {

/// Appends the forward statements, with a `let` for each part whose value or gradient would
/// otherwise be computed many times over. Returns those parts.
std::set<TensorId> split_statements(Draft& draft, const std::vector<Statement>& statements);

/// Pairs a tensor with the parameter for its gradient.
using Gradients = std::map<TensorId, TensorId>;

/// Appends the statements that take the gradients of `outputs` back through the draft's statements
/// to those of `inputs`.
void backpropagate(Draft& draft, const Gradients& outputs, const Gradients& inputs);

/// Keeps the statements that lead to the gradients of `inputs`. The forward outputs that they read
/// become inputs, as does one that alone declares an extent.
void drop_unused(Op& op, const Gradients& inputs);

/// Inlines each part from `split_statements` again if only one forward `let` reads it. The forward
/// statements are those whose targets are below `forward_count`.
void inline_parts(Op& op, const std::set<TensorId>& parts, TensorId forward_count);

/// A window's size may be the only place that declares an extent. For each such window, this puts a
/// dummy `let` first, so that the printed spec declares the extent before any use.
void declare_windows(Draft& draft);

// What `backpropagate` is made of.

/// The gradient that reaches one operand, and the condition, if any, under which it does.
struct OperandGradient {
  Expr gradient;
  std::optional<Guard> guard;
};

/// False for an operand, such as a condition, that `expr` is piecewise constant in.
bool is_smooth_in(const Expr& expr, std::size_t position);

/// The chain rule for any other operand of an element-wise function, whose own value is `result`.
OperandGradient chain(const Kinds& kinds, const Expr& function, std::size_t position,
                      const Expr& result, const Expr& gradient);

/// A term that each iteration of the loops adds to the gradient of one element.
struct Contribution {
  Access element;
  Loops loops;
  Expr term;
  /// Each of the element's computed subscripts has an index of its own, which stands for this
  /// value.
  std::map<IndexId, Expr> computed;
  bool is_guarded = false;  ///< The element is read in a branch that `where` may discard.
};

/// Whether `expr` has a gradient with respect to any of `tensors`.
bool depends_on(const Expr& expr, const std::set<TensorId>& tensors);

/// What the gradient of a statement's target contributes to each element that the statement reads
/// of the `active` tensors.
std::vector<Contribution> trace_contributions(Draft& draft, const Statement& statement,
                                              const Expr& gradient,
                                              const std::set<TensorId>& active);

/// The sum of all that a contribution with no computed subscript adds to the element at `indices`.
/// Its loops are transposed, so that the derived op gathers and never scatters.
Expr gather(Draft& draft, const Contribution& contribution, const std::vector<IndexId>& indices);

/// The same for any contribution. It solves what subscripts it can for their indices, and inverts
/// the rest on the device.
Expr gather_scattered(Draft& draft, Contribution contribution, const std::vector<IndexId>& indices);

}  // namespace spartile::dsl::gradient
