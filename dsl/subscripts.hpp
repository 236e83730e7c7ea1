// Integer expressions as subscripts use them: making them, and evaluating them.
#pragma once

#include "dsl/instance.hpp"
#include "dsl/loops.hpp"

namespace spartile::dsl {

Expr of_index(IndexId index);
Expr of_integer(std::int64_t number);
Expr of_extent(const Extent& extent);

/// For values that cannot overflow 32 bits. A comparison gives a boolean. Adding 0 gives `left`.
Expr integer_call(Function function, Expr left, Expr right);
/// 0 ≤ `value` < `end`
Expr lies_below(const Expr& value, const Extent& end);
Expr converted(Expr value, Kind kind);
const Expr& without_conversions(const Expr& expr);

/// Nothing unless it is made of extents and whole numbers alone.
std::optional<Extent> as_extent(const Expr& expr);

/// Whether it is made of indices, extents and whole numbers alone, so that a plan can evaluate it.
bool is_static(const Expr& expr);
/// Whether it is static, and none of its extents varies.
bool is_fixed(const Instance& instance, const Expr& expr);
/// `positions` has each index's value. It saturates as a kernel would.
std::int64_t evaluate_static(const Expr& expr, const ExtentValues& extents,
                             const std::vector<std::int64_t>& positions);

/// If a subscript is `index` plus something static that uses no index, this is that offset.
std::optional<Expr> offset_from(const Expr& subscript, IndexId index);

/// Makes each `/` that yields a subscript, or a part of one, round down.
void floor_divisions(Expr& subscript);

/// An `Access` if the subscripts allow, and otherwise a `Gather`.
Expr read_at(const Op& op, Gather gather, std::vector<Expr> subscripts, Location where, Kind kind);

/// The place of an element among all of a tensor's, row by row.
Expr flat_position(const Op& op, const Storage& storage);

}  // namespace spartile::dsl
