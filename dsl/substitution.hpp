// Rewrites the reads in an expression.
#pragma once

#include <map>

#include "dsl/subscripts.hpp"

namespace spartile::dsl {

/// Puts values in the place of indices.
struct Substitution {
  std::map<IndexId, Expr> values;
  /// If two of those indices are the ends of an entry: its pattern, those two, and its position.
  Storage entry;
  Expr position;

  /// Whether `expr` has no domain that one of the indices picks.
  bool applies_to(const Expr& expr) const;
  void apply(const Op& op, Expr& expr) const;
};

/// Turns each read that searches a pattern into a sum over a row.
void expand_searches(Op& op, Expr& expr);

}  // namespace spartile::dsl
