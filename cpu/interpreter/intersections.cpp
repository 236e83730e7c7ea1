// The instructions for the entries that two sorted lines share.
#include <algorithm>

#include "base/csr.hpp"
#include "cpu/interpreter/interpreter.hpp"

namespace spartile::cpu {

void Interpreter::list_matches(const CountTerms& counting, int count, std::int32_t* firsts,
                               std::int32_t* counts) {
  const Level& inner = routine_.levels[counting.inner];
  const std::array lists{&context_.adjacencies[inner.relation],
                         &context_.adjacencies[inner.second_relation]};
  Matches& matches = matches_[counting.inner];
  for (auto* list : {&matches.indices, &matches.first_entries, &matches.second_entries})
    list->clear();
  for (int item = 0; item < count; ++item) {
    std::array<std::span<const std::int32_t>, 2> lines;
    for (const int side : {0, 1}) {
      const std::int32_t* offsets = lists[side]->offsets + read(counting.keys[side])[item];
      lines[side] = {lists[side]->indices + offsets[0], lists[side]->indices + offsets[1]};
    }
    firsts[item] = static_cast<std::int32_t>(matches.indices.size());
    for_each_match(lines[0], lines[1], [&](const std::int32_t* first, const std::int32_t* second) {
      matches.indices.push_back(*first);
      matches.first_entries.push_back(lists[0]->labels[first - lists[0]->indices]);
      matches.second_entries.push_back(lists[1]->labels[second - lists[1]->indices]);
    });
    counts[item] = static_cast<std::int32_t>(matches.indices.size()) - firsts[item];
  }
}

void Interpreter::execute(const LookUpMatch& look_up, Destination dest) {
  const Matches& matches = matches_.at(dest.level);
  const std::array tables{&matches.indices, &matches.first_entries, &matches.second_entries};
  values_[dest.out] =
      look_up.take(batches_[dest.level].count, tables[static_cast<int>(look_up.part)]->data(),
                   read(routine_.levels[dest.level].term_ids), write(dest.out));
}

}  // namespace spartile::cpu
