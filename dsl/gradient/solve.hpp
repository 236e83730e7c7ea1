#pragma once

#include "dsl/gradient/draft.hpp"
#include "dsl/substitution.hpp"

namespace spartile::dsl::gradient {

/// The values that some indices must have for a subscript to reach a target.
struct Solution {
  Substitution substitution;
  std::vector<Expr> conditions;  ///< Under which there are any.
  std::vector<IndexId> steps;    ///< New dense indices, where there are several.
};

/// Undoes shifts, reflections, strides, wrapping round, division and the flattening of two axes.
class Solver {
 public:
  /// `unknowns` may be solved for, the earlier by choice. An offset may read a tensor only at
  /// `known` indices, or every value of the others would have to be tried.
  Solver(Op& op, std::vector<IndexId> unknowns, std::set<IndexId> known)
      : op_(op), unknowns_(std::move(unknowns)), known_(std::move(known)) {}

  std::optional<Solution> solve(const Expr& subscript, const Expr& target);

 private:
  std::optional<Solution> solve_sum(const Expr& sum, const Expr& target);
  std::optional<Solution> solve_flattened(const Expr& rows, const Expr& column, const Expr& target);
  std::optional<Solution> solve_wrapped(const Expr& wrapped, const Expr& target);
  bool is_offset(const Expr& offset, const Expr& other) const;
  std::size_t rank_of(const Expr& expr) const;

  Op& op_;
  std::vector<IndexId> unknowns_;
  std::set<IndexId> known_;
};

}  // namespace spartile::dsl::gradient
