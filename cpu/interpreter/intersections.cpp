// The instructions for the entries that two sorted lines share.
#include <algorithm>

#include "base/matches.hpp"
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
  const Adjacency* listed =
      inner.listed_relation == no_id ? nullptr : &context_.adjacencies[inner.listed_relation];
  matches.listed = listed && listed->offsets ? listed : nullptr;
  if (matches.listed) {
    for (int item = 0; item < count; ++item) {
      const std::int32_t* offsets = listed->offsets + read(counting.keys[2])[item];
      firsts[item] = offsets[0];
      counts[item] = offsets[1] - offsets[0];
    }
    return;
  }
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
  if (const Adjacency* listed = matches.listed) {
    const std::int32_t* terms = read(routine_.levels[dest.level].term_ids);
    auto* out = write<std::int32_t>(dest.out);
    const std::int32_t* entries = listed->pairs + (look_up.part == LookUpMatch::Part::second_entry);
    const int count = batches_[dest.level].count;
    for (int item = 0; item < count; ++item) out[item] = entries[2 * std::int64_t{terms[item]}];
    for (int item = 0; look_up.part == LookUpMatch::Part::index && item < count; ++item)
      out[item] = listed->indices[out[item]];
    return;
  }
  const std::array tables{&matches.indices, &matches.first_entries, &matches.second_entries};
  values_[dest.out] =
      look_up.take(batches_[dest.level].count, tables[static_cast<int>(look_up.part)]->data(),
                   read(routine_.levels[dest.level].term_ids), write(dest.out));
}

}  // namespace spartile::cpu
