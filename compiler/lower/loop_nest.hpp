#pragma once

#include <optional>
#include <vector>

#include "dsl/op.hpp"

namespace spartile::compiler {

/// Statements that run as one kernel, and the role that each index plays in it.
struct LoopNest {
  std::vector<dsl::Statement> statements;  ///< All with the same indices, but for riders.

  /// What the kernel reduces over, across lanes and blocks. Any other reduction in the statements
  /// is a loop in one thread.
  std::optional<dsl::Domain> domain;
  std::vector<dsl::Expr> reductions;  ///< Over `domain`, each listed once.

  /// The `peak` and `exp_sum` of its own softmax, which the kernel has without reducing them.
  std::vector<dsl::Expr> statistics;

  /// The *scores*: dense reductions for each entry, such as the dot products of an SDDMM, which the
  /// lanes compute together.
  std::vector<dsl::Expr> scores;
  dsl::IndexId depth = dsl::no_id;  ///< The index that all the scores reduce.

  /// The pattern whose entries `row` and `column` walk: the domain's, or the outputs'.
  dsl::TensorId pattern = dsl::no_id;
  dsl::IndexId row = dsl::no_id;      ///< Over a column's entries, this is the matrix's column.
  dsl::IndexId column = dsl::no_id;   ///< With a domain, the index that is reduced.
  dsl::IndexId feature = dsl::no_id;  ///< The outputs' last index, along which lanes lie.
  std::vector<dsl::IndexId> batch;    ///< The outputs' other indices.

  bool on_voxels = false;  ///< Some index runs over voxels. There is then no `domain`.

  /// Scalar statements that the last block to end runs, and the sums and the like over all of the
  /// nest's elements that they read.
  std::vector<dsl::Statement> tail;
  std::vector<dsl::Expr> totals;

  /// For a `relax` with two reductions, the other one's nest.
  std::shared_ptr<const LoopNest> second;

  bool is_sparse() const { return domain && domain->is_sparse(); }

  /// Whether it walks its domain only to score each entry, and its outputs lie on the pattern.
  bool is_sampled() const { return domain && reductions.empty() && !statements.front().iterates(); }

  /// Whether it reduces scores alone, and so has no width for its lanes to lie along.
  bool reduces_scores() const { return !is_sampled() && !scores.empty() && feature == dsl::no_id; }

  /// The call of `softmax` that weighs every message, or null.
  const dsl::Expr* softmax() const;

  /// The scores as a nest of their own, whose lanes lie along the depth.
  LoopNest scoring() const;

  /// Whether a lane's features are neighbours in this read, so that it moves as one vector.
  bool is_vector(const dsl::Expr& expr) const;

  /// Whether this is the gathered operand of an SpMM: an access by column and feature, and not by
  /// row or entry.
  bool is_source(const dsl::Op& op, const dsl::Expr& expr) const;

  /// Whether `expr` uses no index but the nest's own, as opposed to those of a loop around it.
  bool is_closed(const dsl::Expr& expr) const;

  /// Whether `expr` must be computed for each feature, and not once for each entry. With no feature
  /// index, that is whatever reads a gathered operand.
  bool is_wide(const dsl::Op& op, const dsl::Expr& expr) const;
};

}  // namespace spartile::compiler
