#include "base/matches.hpp"

#include <atomic>
#include <numeric>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "base/utility.hpp"

namespace spartile {

MatchFinder::MatchFinder(const Csr& output, const std::array<Line, 2>& lines)
    : output_(output), rows_(row_of_each_entry(output)) {
  for (const Line& line : lines)
    sides_.push_back(
        {line.by_column ? transpose(line.pattern) : sort_rows(line.pattern), line.is_at_row});
}

template <class Visit>
void MatchFinder::for_each_pair(std::int32_t entry, Visit visit) const {
  const auto line_of = [&](const Side& side) {
    return side.lines.pattern.row(side.is_at_row ? rows_[entry] : output_.columns[entry]);
  };
  const auto entry_of = [](const Side& side, const std::int32_t* index) {
    return side.lines.entries[index - side.lines.pattern.columns.data()];
  };
  for_each_match(line_of(sides_[0]), line_of(sides_[1]),
                 [&](const std::int32_t* first, const std::int32_t* second) {
                   visit(entry_of(sides_[0], first), entry_of(sides_[1], second));
                 });
}

double MatchFinder::mean_matches() const {
  const std::int64_t entries = output_.entry_count(),
                     samples = std::min<std::int64_t>(entries, 4093);
  double matches = 0;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    for_each_pair(static_cast<std::int32_t>(sample * entries / samples),
                  [&](auto, auto) { ++matches; });
  }
  return matches / std::max(static_cast<double>(samples), 1.0);
}

std::optional<MatchList> MatchFinder::list(std::int64_t most, std::size_t threads) const {
  constexpr std::int64_t per_turn = 4096;
  const std::int64_t entries = output_.entry_count();
  const auto for_each_run = [&](const auto& visit) {
    in_parallel(ceil_div(entries, per_turn), threads, [&](std::size_t turn) {
      const std::int64_t first = static_cast<std::int64_t>(turn) * per_turn;
      visit(static_cast<std::int32_t>(first),
            static_cast<std::int32_t>(std::min(first + per_turn, entries)));
    });
  };

  MatchList list{std::vector<std::int32_t>(entries + 1)};
  std::atomic<std::int64_t> total = 0;
  for_each_run([&](std::int32_t entry, std::int32_t end) {
    std::int64_t in_run = 0;
    for (; entry < end && total + in_run <= most; ++entry) {
      std::int64_t count = 0;
      for_each_pair(entry, [&](auto, auto) { ++count; });
      list.offsets[entry + 1] = static_cast<std::int32_t>(std::min(count, most));
      in_run += count;
    }
    total += in_run;
  });
  if (total > most) return std::nullopt;

  require_memory(8.0 * static_cast<double>(total), "the list of matches");
  std::partial_sum(list.offsets.begin(), list.offsets.end(), list.offsets.begin());
  list.pairs.resize(2 * total);
  for_each_run([&](std::int32_t entry, std::int32_t end) {
    for (auto next = list.pairs.begin() + std::int64_t{2} * list.offsets[entry]; entry < end;
         ++entry)
      for_each_pair(entry, [&](auto first, auto second) { *next++ = first, *next++ = second; });
  });
  return list;
}

}  // namespace spartile
