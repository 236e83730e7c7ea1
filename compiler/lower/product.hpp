// Recognises the sums that are matrix products, on dense indices or on a pattern's entries.
#pragma once

#include <array>

#include "compiler/lower/factors.hpp"
#include "compiler/lower/sizes.hpp"

namespace spartile::compiler {

/// sum[batch, row, feature] = Σ over the depth of left[batch, row, depth] × right[batch, depth,
/// feature], times factors that the depth has no part in. Each axis may be several indices.
struct Product {
  enum Axis { batch, rows, features, depth };

  /// A pattern's entries, which are the slowest part of the rows or of the depth.
  struct Entries {
    Axis axis;
    dsl::TensorId pattern;
    dsl::IndexId row;
    dsl::IndexId column;
    /// The end that picks a matrix, as with experts: the right operand, or for a sum over one
    /// line's entries, the result. `no_id` if there is one matrix for all.
    dsl::IndexId group = dsl::no_id;
  };

  bool is_along(Axis axis) const { return entries && entries->axis == axis; }
  bool is_grouped() const { return entries && entries->group != dsl::no_id; }

  dsl::Expr sum;
  dsl::Expr left;
  dsl::Expr right;
  std::vector<Factor> outside;
  /// The dense indices of each axis. Where the operands allow, the last is contiguous in memory.
  std::array<std::vector<dsl::IndexId>, 4> axes;
  std::optional<Entries> entries;
  /// It is best taken as a sum of outer products, since its depth is long or is not contiguous.
  bool is_outer = false;
};

/// Nothing unless `sum`, within these loops, is a real product with enough of each axis for tensor
/// cores to be worth weighing.
std::optional<Product> as_product(const dsl::Instance& instance, const dsl::Expr& sum,
                                  const dsl::Loops& loops);

/// A statement whose only reduction is a product, or reduces one over each line of its entries.
struct ProductStatement {
  Product product;
  std::optional<dsl::Expr> reduction;  ///< Over the lines.
};

std::optional<ProductStatement> as_product(const dsl::Instance& instance, dsl::Statement statement);

}  // namespace spartile::compiler
