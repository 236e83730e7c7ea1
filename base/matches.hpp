// The pairs of entries that an intersection visits.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "base/csr.hpp"

namespace spartile {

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

struct MatchList {
  std::vector<std::int32_t> offsets;  ///< For each entry of the output.
  std::vector<std::int32_t> pairs;    ///< The entry of the first line, then that of the second.
};

/// For an intersection at each entry of an output, whose ends name the two lines.
class MatchFinder {
 public:
  struct Line {
    const Csr& pattern;
    bool by_column;
    bool is_at_row;  ///< Of the output's entry, and not at its column.
  };

  /// `output` must outlive it.
  MatchFinder(const Csr& output, const std::array<Line, 2>& lines);

  /// For each entry of the output, from a sample of them.
  double mean_matches() const;

  /// Uses up to `threads`, or with 0 all cores. Gives none, and allocates none, if there are over
  /// `most`.
  std::optional<MatchList> list(std::int64_t most, std::size_t threads = 0) const;

 private:
  struct Side {
    Transposed lines;
    bool is_at_row;
  };

  template <class Visit>
  void for_each_pair(std::int32_t entry, Visit visit) const;

  const Csr& output_;
  const std::vector<std::int32_t> rows_;
  std::vector<Side> sides_;
};

}  // namespace spartile
