// The passes that turn an instantiated op into a sequence of nests, in the order that they run.
// Those that take only the op go by the structure of its expressions alone.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "compiler/lower/loop_nest.hpp"
#include "compiler/problem.hpp"
#include "compiler/schedule/keys.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::compiler {

/// The passes that every device starts with, from here to `expand_best_indices`. It first adds the
/// checks of subscripts, and if it `proves`, only those that the extents leave open.
void simplify(dsl::Instance& instance, bool proves);

/// Makes each call of `softmax` the whole value of a `let`.
void isolate_softmaxes(dsl::Op& op);

/// Turns each range that is the same everywhere into a dense reduction, which lanes can share.
void shift_fixed_ranges(dsl::Instance& instance);

/// Turns each `inverse` into a walk down the columns of a pattern, which each run derives from the
/// keys.
void lower_inverses(dsl::Instance& instance);

/// Puts a `let` in place of its uses where that repeats no work, and drops unused ones.
/// It leaves a softmax where it is.
void inline_lets(dsl::Op& op);

/// Writes the first few whole powers as products.
void multiply_powers(dsl::Op& op);

/// Where a sum's terms count only if their interval holds one of the target's indices, finds the
/// first and the last that do, and sums only from one to the other.
void narrow_sums(dsl::Instance& instance);

/// Takes nested sums of products in another order, and moves factors out of them, where that saves
/// most of their work. It looks through `let`s.
void regroup_sums(dsl::Instance& instance);

/// Where data picks each row's matrix, as in `W[kind[i, j], c, f]`, computes the products in a
/// `let` that lies on the keys' pattern, so that rows with one key share their matrix.
void group_by_keys(dsl::Instance& instance);

/// Writes out the sums over a few coordinates, and over the taps of a stencil.
void unroll_sums(dsl::Instance& instance);

/// Turns each `argmin` and `argmax` into the best term, and a search for the first that equals it.
void expand_best_indices(dsl::Op& op);

/// Has each reduction over all the points of a transform's result ride along with that transform.
void attach_riders(Problem& problem);

/// Stores what is costly to compute from one end of an entry, and would be repeated for each.
void name_gathered(dsl::Op& op);

/// Gives each intersection a statement with no other reduction, so that a warp can share a long
/// one.
void separate_intersections(dsl::Op& op);

/// Gives each matrix product a `let` with no other reduction, and marks that statement. Later
/// passes leave its reductions alone.
void separate_products(dsl::Instance& instance);

/// Gives statements of their own to reductions that cannot share their statement's kernel, or that
/// would be recomputed in it. Afterwards a statement's outermost reductions share one domain.
/// If it `keeps_totals`, it leaves scalar statements to `form_loop_nests`.
void hoist_reductions(dsl::Instance& instance, bool keeps_totals);
/// The same for one statement, which comes last in the result.
std::vector<dsl::Statement> hoist_reductions(dsl::Instance& instance, dsl::Statement statement);

/// Drops each `let` that lowering has added with the value of an earlier one. Two copies of a
/// product could also differ in their rounding, and the gradient of a `max` compares one with the
/// other.
void share_lets(dsl::Op& op);

/// Puts each product back into its only reader, if one kernel can do both. Otherwise the product
/// takes over the element-wise work on its result.
void join_products(dsl::Instance& instance);

/// Where several sums over a pattern share dot products, as in attention's gradient, has each
/// compute them again. Of a softmax, only each row's peak and total are then stored, as in
/// FlashAttention. Returns whether there were any.
bool recompute_scores(Problem& problem);

/// Fuses a softmax into the sums that it weights, whose kernel then runs an online softmax. Any
/// other becomes arithmetic on its row's maximum and total, which get statements of their own.
void lower_softmaxes(dsl::Op& op);

/// Splits a reduction over all voxels into partial reductions, so that many threads work on it.
void share_voxel_sums(dsl::Op& op);

/// Stores what a sum over voxels computes from one voxel's channels, as in `relu(X[u, c])`, where
/// that leaves a product for tensor cores.
void name_voxel_operands(dsl::Op& op);

/// A parameter, and the row-major copy that the statements use.
struct Staged {
  dsl::TensorId original;
  dsl::TensorId copy;
  bool is_read;
  bool is_written;
  bool is_transposed;  ///< The copy has the last axis first.
};

/// Makes what an entry gathers contiguous. The statements use a row-major copy of each column-major
/// matrix, and the transpose of each matrix of which entries pick columns.
std::vector<Staged> stage_matrices(dsl::Op& op, const std::set<dsl::TensorId>& column_major);

/// Joins each transform with the element-wise statements around it, and with a transform of the
/// same axes that follows them, into one statement. There every operand has the statement's own
/// indices, over the ranges of the side of the transform that it is on.
/// A statement that crops the result joins it too.
void fuse_transforms(dsl::Instance& instance);

/// Fuses neighbouring statements that walk the same space, and assigns the indices their roles.
/// If it `joins`, a statement may read what its own nest computes, and scalar statements become
/// tails.
std::vector<LoopNest> form_loop_nests(dsl::Instance& instance, bool joins);

/// Merges the nests of like transforms that do not depend on each other, so that they share their
/// launches. It may move other nests, to bring them together.
void group_transforms(const Problem& problem, std::vector<LoopNest>& nests);

// Shared by the passes.

/// Calls `rewrite` on each statement. It may append to those that run before it.
void rewrite_statements(
    dsl::Op& op,
    const std::function<void(dsl::Statement&, std::vector<dsl::Statement>& earlier)>& rewrite);

/// Whether every statement reads `tensor` by `Access` alone, so that `substitute` can replace it.
bool is_substitutable(const dsl::Op& op, dsl::TensorId tensor);

/// Whether any subscript is computed.
bool has_gathers(const dsl::Op& op);

/// Does what `inline_lets` does for one statement, and says whether that removed it. Its totals
/// over rows or columns may then stand in its place.
bool inline_let(dsl::Op& op, std::size_t position);

/// Whether `expr` reads a tensor that is updated in place, and so cannot move to a later statement.
bool reads_updated(const dsl::Op& op, const dsl::Expr& expr);

/// Declares a tensor that can hold `value`, with `stem` and a number as its name.
dsl::TensorId add_intermediate(dsl::Op& op, std::string_view stem,
                               const std::vector<dsl::IndexId>& indices, const dsl::Expr& value,
                               dsl::TensorId pattern = dsl::no_id);

/// The same, and returns the statement that fills it.
dsl::Statement let_of(dsl::Op& op, std::string_view stem, const std::vector<dsl::IndexId>& indices,
                      dsl::Expr value, dsl::TensorId pattern = dsl::no_id);

/// What reads a statement's target at the statement's own indices.
inline dsl::Expr target_of(const dsl::Statement& statement) {
  return {
      dsl::Access{statement.target, statement.indices}, {}, statement.where, statement.value.kind};
}

/// The parts of a statement that is a `softmax`.
struct SoftmaxParts {
  SoftmaxParts(const dsl::Op& op, const dsl::Statement& softmax);

  /// The `peak` or the `exp_sum` of each row's logits.
  dsl::Expr statistic(dsl::Reducer reducer) const;

  dsl::Expr logit;
  dsl::Domain row;
  std::vector<dsl::IndexId> per_row;  ///< The indices of a statistic.
};

/// Whether scaling `weight` scales `expr` alike, so that it can be normalised after a sum.
bool is_proportional(const dsl::Expr& expr, const dsl::Access& weight);

/// Whether `expr` is the dot product of a vector that `column` gathers with one that it does not,
/// perhaps with factors that are the same for all of its terms.
bool is_dot(const dsl::Op& op, const dsl::Expr& expr, dsl::IndexId column);

/// Whether it assigns one number, and each of its reductions is a `Chain` with no other inside.
bool is_scalar_statement(const dsl::Op& op, const dsl::Statement& statement);

/// Adds a scalar statement to the nest's tail, and says whether it could.
bool join_tail(const dsl::Instance& instance, LoopNest& nest, dsl::Statement statement);

/// Nested reductions of one kind over dense indices.
struct Chain {
  explicit Chain(dsl::Expr& outermost);

  dsl::Expr* term;
  std::vector<dsl::IndexId> indices;
};

/// Whether it reads `tensor` only at the statement's own indices.
bool reads_only_in_place(const dsl::Statement& statement, dsl::TensorId tensor);

/// The statement's one reduction, if that is over an intersection and differs for each element.
const dsl::Expr* intersection_in(const dsl::Statement& statement);

/// The nest of one statement, with no scores yet.
LoopNest start_nest(dsl::Op& op, dsl::Statement statement);

/// Whether any of its indices, or of its reductions', runs over voxels.
bool is_on_voxels(const dsl::Op& op, const dsl::Statement& statement);

/// Fills in a finished nest's `scores` and `depth`.
void find_scores(dsl::Op& op, LoopNest& nest);

/// The reductions in `expr` that stand in no other's message.
std::vector<dsl::Expr*> outermost_reductions(dsl::Expr& expr);

/// Puts the value of `let` in place of each read of it.
void substitute(dsl::Expr& expr, const dsl::Statement& let);

/// The outermost transform in `expr`, or null.
const dsl::Expr* transform_in(const dsl::Expr& expr);

/// Tensor cores take one product at a time, so asking for them gives each its own kernel.
inline bool reduces_alone(const dsl::Op& op, const dsl::Expr& reduction) {
  return keys::path.in(op.schedule) == Path::tiles &&
         is_linear(reduction.as<dsl::Reduction>()->reducer);
}

/// Whether two domains list the same entries.
bool same_entries(const dsl::Op& op, const dsl::Domain& first, const dsl::Domain& second);

/// Whether `reduction` reads some tensor by its own index, with `index` as the last subscript.
bool gathers_along(const dsl::Expr& reduction, dsl::IndexId index);

}  // namespace spartile::compiler
