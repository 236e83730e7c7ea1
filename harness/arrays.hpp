#pragma once

#include <string>

#include "spartile/read.hpp"

namespace spartile::harness {

struct Converted {
  HostArray array;
  std::int64_t overflows = 0;   ///< Finite values that became infinite.
  std::int64_t underflows = 0;  ///< Values that became 0, or too near it.
};

/// Rounds to `type`. Refuses, naming `origin`, to drop an imaginary part or to change an integer.
Converted convert(const HostArray& array, ScalarType type, const std::string& origin);

/// Standard normal values, or whole numbers from 0 to below `bound`, or by default to 9.
HostArray random_array(ScalarType type, const Shape& shape, std::uint64_t seed,
                       std::int64_t bound = 0);

}  // namespace spartile::harness
