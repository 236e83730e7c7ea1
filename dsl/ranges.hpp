// A range whose bounds follow from one index is a pattern, which the op derives. So it goes
// wherever a sparse input does.
#pragma once

#include "dsl/instance.hpp"

namespace spartile::dsl {

/// Nothing unless the bounds are static, and use exactly one index.
std::optional<Band> as_band(const Expr& first, const Expr& end);

bool same_bounds(const Band& first, const Band& second);

/// The band's pattern, which is added to the op if it is new. Both indices must have their ranges.
TensorId pattern_of(Op& op, const Band& band, IndexId column);

/// Turns each range in `expr` that can be a band into a reduction over that pattern's rows.
void settle_ranges(Op& op, Expr& expr);

/// The extents that decide a band's entries, and so cannot vary.
std::vector<Extent> extents_of_band(const Tensor& pattern);

/// Lists a band's entries. Refuses one that varies, or has more than a pattern can.
Csr list_band(const Instance& instance, TensorId pattern);

}  // namespace spartile::dsl
