// Devices clamp every computed subscript, so that no read leaves its tensor wherever it is moved
// to. Whether one was out of range where it counts is found apart from that, from the spec as
// written.
#pragma once

#include "dsl/instance.hpp"

namespace spartile::dsl {

/// Puts a `Forbid` before each statement for each of its subscripts that may be out of range, and
/// for each array of indices that it inverts. If it `proves`, it leaves out what the extents show
/// to be in range, and refuses what they show not to be.
void add_bounds_checks(Instance& instance, bool proves);

}  // namespace spartile::dsl
