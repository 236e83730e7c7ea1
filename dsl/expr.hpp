// Checked expressions: every name is resolved to a tensor, an index or an extent of the op.
#pragma once

#include <array>
#include <set>
#include <variant>
#include <vector>

#include "dsl/domain.hpp"
#include "dsl/extent.hpp"
#include "dsl/functions.hpp"
#include "dsl/source.hpp"

namespace spartile::dsl {

/// Ordered so that the later of two kinds holds both. Integers have 32 bits and wide ones 64, and
/// reals have the op's working precision.
enum class Kind { boolean, integer, wide, real, complex };

struct Number {
  double value;
  bool is_integer;  ///< Also true of `inf`, which is the largest `i32` among integers.
  bool operator==(const Number&) const = default;
};

struct ExtentValue {
  Extent extent;
  bool operator==(const ExtentValue&) const = default;
};

struct IndexValue {
  IndexId index;
  bool operator==(const IndexValue&) const = default;
};

/// For a tensor on a pattern, the first two indices are the ends of an entry that is in scope.
struct Access {
  TensorId tensor;
  std::vector<IndexId> indices;
  bool operator==(const Access&) const = default;
};

/// `position(A[row, column])`: the place of an entry that is in scope, in the caller's order.
struct Position {
  Access entry;  ///< Of the sparse input, whose value is not read.
  bool operator==(const Position&) const = default;
};

/// A read with a subscript that is more than an index of its axis's own range. The subscripts are
/// its operands, and only those that are a bare `IndexValue` are sure to be in range.
struct Gather {
  /// Only lowering makes the last three.
  enum class Place {
    dense,
    visited,   ///< On a pattern, at an entry that is in scope.
    searched,  ///< On a pattern, anywhere: the sum of the entries there.
    numbered,  ///< On a pattern, with an entry's position in place of its two ends.
    row,       ///< Not a value, but that end of the pattern's entry at a position.
    column,
  };

  TensorId tensor;
  Place place = Place::dense;
  bool operator==(const Gather&) const = default;
};

/// No spec can write the last two, which normalise a softmax. `peak` is the greatest term, kept
/// finite, and `exp_sum` is Σ exp(term − peak).
enum class Reducer { sum, mean, min, max, prod, logsumexp, argmin, argmax, peak, exp_sum };

/// Those that a spec can write, in order.
inline constexpr std::array reducer_names{"sum",  "mean",      "min",    "max",
                                          "prod", "logsumexp", "argmin", "argmax"};

inline bool is_extreme(Reducer reducer) {
  return reducer == Reducer::min || reducer == Reducer::max;
}
inline bool gives_index(Reducer reducer) {
  return reducer == Reducer::argmin || reducer == Reducer::argmax;
}
inline bool is_linear(Reducer reducer) { return reducer <= Reducer::mean; }
inline bool is_softmax_statistic(Reducer reducer) { return reducer >= Reducer::peak; }

/// Its expression has two operands: the *message*, which is the term that is reduced, and the value
/// for an empty domain. Over a `Range` it also has the first index, and the end.
struct Reduction {
  Reducer reducer;
  Domain domain;
  bool operator==(const Reduction&) const = default;
};

/// In a spec, only ever the whole right side of a statement. Lowering gives it an operand in place
/// of its input, and lets it stand inside an expression.
struct Transform {
  bool inverse;
  bool real;
  TensorId input;
  int axes;
  std::vector<Extent> shape;  ///< Of the signal, whose last axis a real transform halves.
  bool operator==(const Transform&) const = default;
};

struct Expr {
  std::variant<Number, ExtentValue, IndexValue, Access, Gather, Position, Function, Reduction,
               Transform>
      node;
  std::vector<Expr> operands;
  Location where = 0;
  Kind kind = Kind::real;  ///< Set by `instantiate`.

  template <class Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
  bool is(Function function) const { return as<Function>() && *as<Function>() == function; }

  /// The same computation, wherever it was written.
  bool operator==(const Expr& other) const {
    return node == other.node && kind == other.kind && operands == other.operands;
  }
};

/// Whether its first operand decides if the others are evaluated.
inline bool is_lazy(const Expr& expr) {
  return expr.is(Function::where) || expr.is(Function::both) || expr.is(Function::either);
}

/// Calls `visit` on `expr`, then on everything below it.
template <class Node, class Visit>
void walk(Node& expr, const Visit& visit) {
  visit(expr);
  for (Node& operand : expr.operands) walk(operand, visit);
}

/// Calls `visit` on the id of each tensor that this one node reads.
template <class Node, class Visit>
void for_each_tensor(Node& part, const Visit& visit) {
  if (auto* access = std::get_if<Access>(&part.node)) visit(access->tensor);
  if (auto* gather = std::get_if<Gather>(&part.node)) visit(gather->tensor);
  if (auto* position = std::get_if<Position>(&part.node)) visit(position->entry.tensor);
  if (auto* transform = std::get_if<Transform>(&part.node)) visit(transform->input);
  auto* reduction = std::get_if<Reduction>(&part.node);
  if (auto* inverse = reduction ? std::get_if<Domain::Inverse>(&reduction->domain.form) : nullptr)
    visit(inverse->keys);
}

/// The tensor of which `expr` is one element, or `no_id`.
TensorId tensor_of(const Expr& expr);

/// Whether `expr` is one element of a tensor, and `index` is its last subscript and in no other.
bool is_read_along(const Expr& expr, IndexId index);

/// Whether every read of `tensor` in `expr` is an `Access`.
bool only_accesses(const Expr& expr, TensorId tensor);

bool has_reduction(const Expr& expr);

/// What a reduction gives over nothing, unless the spec says otherwise.
Expr default_empty(Reducer reducer, Location where = 0);

/// The indices that `expr` uses and does not bind itself.
std::set<IndexId> free_indices(const Expr& expr);

inline bool depends_on(const Expr& expr, IndexId index) {
  return free_indices(expr).contains(index);
}

/// Includes the sparse input of each `position`.
std::set<TensorId> tensors_read(const Expr& expr);

std::size_t term_count(const Expr& expr);

/// A call of `softmax` in `expr`, or null.
const Expr* softmax_in(const Expr& expr);

/// Replaces each index in `from` by the one at the same place in `to`, all at once.
void rename_indices(Expr& expr, const std::vector<IndexId>& from, const std::vector<IndexId>& to);

}  // namespace spartile::dsl
