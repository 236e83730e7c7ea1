// The loops around a value, and the shape in which it could be stored.
#pragma once

#include <optional>

#include "dsl/op.hpp"

namespace spartile::dsl {

/// The domains around a value, outermost first, starting with those of its statement.
using Loops = std::vector<Domain>;

Loops nested(Loops loops, const Domain& domain);
/// Those around one of the operands of `expr`.
Loops loops_of(const Expr& expr, const Expr& operand, const Loops& loops);
std::vector<IndexId> indices_of(const Loops& loops);

/// The row and the column of the entries that a sparse domain visits.
std::vector<IndexId> ends_of(const Domain& domain);

/// The entry in scope that `expr` reads or numbers, with its two ends as the first indices.
std::optional<Access> entry_of(const Op& op, const Expr& expr);

/// Whether a sparse domain visits the entry at which `read` reads a tensor.
bool visits(const Op& op, const Domain& line, const Access& read);

/// For a reduction with these bounds.
Domain::Range range_between(const Expr& first, const Expr& end);

/// The loops over every place of an inverse's keys.
Loops all_places(const Domain::Inverse& inverse);

/// The indices of a `let`. On a pattern, the first two are an entry's ends.
struct Storage {
  std::vector<IndexId> indices;
  TensorId pattern = no_id;
};

/// The shape of a `let` for a value that uses `indices`. There is none if it would be a dense
/// tensor where the loops visit only a sparse part.
std::optional<Storage> storage_for(const std::set<IndexId>& indices, const Loops& loops);

/// Where each of a domain's terms stands in the caller's order. A window must name its tap.
Expr term_position(const Op& op, const Domain& domain);

/// Gives a window's tap an index, if it has none.
void name_tap(Op& op, Domain& domain);

/// Whether two values that would be stored by these indices are the same, whatever their indices
/// are called.
bool same_value(const Op& op, const Expr& first, const std::vector<IndexId>& first_indices,
                const Expr& second, const std::vector<IndexId>& second_indices);

}  // namespace spartile::dsl
