// Recognises matrix products and outer products, and chooses the lane index: the one to vectorise.
#pragma once

#include <optional>

#include "dsl/instance.hpp"

namespace spartile::cpu {

bool is_zero(const dsl::Expr& expr);

/// The index's range with the plan's extents, which no run exceeds.
std::int64_t planned_range(const dsl::Instance& instance, dsl::IndexId index);

/// Whether `index` can be the lane index: no reduction in `expr` selects its terms by it, and no
/// subscript is computed from it.
bool can_vectorize(const dsl::Expr& expr, dsl::IndexId index);

/// The index along which most of a statement's accesses are contiguous, or `no_id`.
dsl::IndexId choose_lane_index(const dsl::Instance& instance, const dsl::Statement& statement);

/// Whether a reduction is best vectorised along its own index, as a dot product is.
bool reduces_along_lanes(const dsl::Instance& instance, const dsl::Expr& reduction);

/// Which operand is the matrix, if `expr` is `sum(c: vector * matrix[..., c, ..., lane, ...])` and
/// the vector does not depend on `lane`.
std::optional<int> matrix_operand(const dsl::Instance& instance, const dsl::Expr& expr,
                                  dsl::IndexId lane);

/// Nested sums of `left * right`, each contiguous along an index that the other lacks.
struct OuterProductSum {
  std::vector<dsl::Domain> domains;
  const dsl::Expr* left;
  const dsl::Expr* right;
};

std::optional<OuterProductSum> as_outer_products(const dsl::Expr& expr, dsl::IndexId left,
                                                 dsl::IndexId right);

}  // namespace spartile::cpu
