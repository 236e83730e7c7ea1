#include "cpu/kept_matches.hpp"

#include "cpu/threads.hpp"

namespace spartile::cpu {

Adjacency KeptMatches::adjacency(const Relation& relation, const dsl::Instance& given) {
  constexpr std::int64_t most = 1 << 26;  // Half a gibibyte.
  const auto& [first, second] = relation.lines;
  const std::array patterns{given.patterns.at(relation.pattern), given.patterns.at(first.pattern),
                            given.patterns.at(second.pattern)};
  if (!std::ranges::equal(sources_, patterns, {}, &std::weak_ptr<const Csr>::lock)) {
    *this = {};
    std::ranges::copy(patterns, sources_.begin());
  } else if (!std::exchange(has_tried_, true)) {
    const MatchFinder finder(*patterns[0], {{{*patterns[1], first.by_column, first.is_at_row},
                                             {*patterns[2], second.by_column, second.is_at_row}}});
    list_ = finder.list(most, thread_count());
    if (list_ && first.by_column) rows_ = row_of_each_entry(*patterns[1]);
  }
  if (!list_) return {};
  return {.offsets = list_->offsets.data(),
          .indices = first.by_column ? rows_.data() : patterns[1]->columns.data(),
          .pairs = list_->pairs.data()};
}

}  // namespace spartile::cpu
