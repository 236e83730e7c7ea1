// A sum's term as a list of factors, which can then be put together in another way.
#pragma once

#include <span>

#include "dsl/loops.hpp"

namespace spartile::compiler {

struct Factor {
  /// The last two are *masks*: the condition of `where(c, x, 0)` or of `where(c, 0, x)`.
  enum class Role { multiplies, divides, keeps, drops };

  bool is_mask() const { return role >= Role::keeps; }

  dsl::Expr value;
  Role role = Role::multiplies;
};

/// Real or complex.
dsl::Expr zero_of(dsl::Kind kind);

/// Unless `opens_masks`, a `where` is one factor.
std::vector<Factor> factors_of(const dsl::Expr& term, bool opens_masks);

/// Their product, within their masks. That of none is 1.
dsl::Expr multiply_out(std::span<const Factor> factors);

/// Whether it is a `sum` or a `mean` of reals or complex numbers, over dense indices or a line of a
/// pattern, and 0 over nothing.
bool is_plain_sum(const dsl::Expr& expr);

/// The term of some plain sums that are nested directly. Adds their domains to `loops`.
template <class Node>
Node& innermost_term(Node& sum, dsl::Loops& loops) {
  Node* term = &sum;
  for (; is_plain_sum(*term); term = term->operands.data())
    loops.push_back(term->template as<dsl::Reduction>()->domain);
  return *term;
}

}  // namespace spartile::compiler
