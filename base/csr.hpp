#pragma once

#include "spartile/csr.hpp"

namespace spartile {

struct Transposed {
  Csr pattern;
  /// Where each entry of `pattern` stands in the original.
  std::vector<std::int32_t> entries;
};

/// Stable: a column keeps its entries in the original's order.
Transposed transpose(const Csr& pattern);

std::vector<std::int32_t> row_of_each_entry(const Csr& pattern);

/// The same rows, each in the order of its columns.
Transposed sort_rows(const Csr& pattern);

/// The pattern of a product, with each row sorted. Uses all cores. Refuses one that no pattern or
/// no memory can hold, before it is allocated.
Csr multiply_patterns(const Csr& left, const Csr& right);

/// The rows of each *level* of a sweep through a square pattern. A row is in a later level than the
/// earlier rows that it reads. If it is `in_place`, it is also in an earlier level than the later
/// ones.
Csr sweep_levels(const Csr& pattern, bool is_down, bool in_place);

}  // namespace spartile
