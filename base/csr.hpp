#pragma once

#include <algorithm>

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

/// Visits the places of each pair of equal indices in two sorted lines. It walks the shorter line,
/// and steps through the longer one, or searches that if it is much longer.
template <class Visit>
void for_each_match(std::span<const std::int32_t> first, std::span<const std::int32_t> second,
                    Visit visit) {
  constexpr int skew = 8;
  const bool is_swapped = second.size() < first.size();
  const std::span shorter = is_swapped ? second : first, longer = is_swapped ? first : second;
  const std::int32_t* from = longer.data();
  const std::int32_t* const end = from + longer.size();
  for (const std::int32_t& index : shorter) {
    from = longer.size() > skew * shorter.size()
               ? std::lower_bound(from, end, index)
               : std::find_if(from, end, [&](std::int32_t other) { return other >= index; });
    for (const std::int32_t* match = from; match != end && *match == index; ++match)
      visit(is_swapped ? match : &index, is_swapped ? &index : match);
  }
}

/// The pattern of a product, with each row sorted. Uses all cores. Refuses one that no pattern or
/// no memory can hold, before it is allocated.
Csr multiply_patterns(const Csr& left, const Csr& right);

/// The rows of each *level* of a sweep through a square pattern. A row is in a later level than the
/// earlier rows that it reads. If it is `in_place`, it is also in an earlier level than the later
/// ones.
Csr sweep_levels(const Csr& pattern, bool is_down, bool in_place);

}  // namespace spartile
