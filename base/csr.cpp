#include "base/csr.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"

namespace spartile {

Transposed transpose(const Csr& pattern) {
  Transposed result{.entries = std::vector<std::int32_t>(pattern.entry_count())};
  Csr& flipped = result.pattern;
  flipped.column_count = pattern.row_count();
  flipped.columns.resize(pattern.entry_count());
  flipped.offsets.assign(std::size_t{1} + pattern.column_count, 0);
  for (const std::int32_t column : pattern.columns) ++flipped.offsets[column + 1];
  std::partial_sum(flipped.offsets.begin(), flipped.offsets.end(), flipped.offsets.begin());

  std::vector<std::int32_t> next = flipped.offsets;
  for (std::int32_t row = 0; row < pattern.row_count(); ++row) {
    for (std::int32_t entry = pattern.offsets[row]; entry < pattern.offsets[row + 1]; ++entry) {
      const std::int32_t position = next[pattern.columns[entry]]++;
      flipped.columns[position] = row;
      result.entries[position] = entry;
    }
  }
  return result;
}

std::vector<std::int32_t> row_of_each_entry(const Csr& pattern) {
  std::vector<std::int32_t> rows;
  rows.reserve(pattern.entry_count());
  for (std::int32_t row = 0; row < pattern.row_count(); ++row) {
    rows.insert(rows.end(), pattern.length(row), row);
  }
  return rows;
}

Transposed sort_rows(const Csr& pattern) {
  const Transposed once = transpose(pattern);
  Transposed twice = transpose(once.pattern);
  for (std::int32_t& entry : twice.entries) entry = once.entries[entry];
  return twice;
}

Csr multiply_patterns(const Csr& left, const Csr& right) {
  constexpr std::int64_t rows_per_turn = 256;
  const std::size_t threads =
      std::min<std::size_t>(usable_cores(), left.row_count() / rows_per_turn + 1);
  require_memory(4.0 * static_cast<double>(threads) * right.column_count, "the product's pattern");
  const auto for_each_row = [&](const auto& take) {
    std::atomic<std::int64_t> next = 0;
    in_parallel(threads, 0, [&](std::size_t) {
      std::vector<std::int32_t> last_row(right.column_count, -1), columns;
      for (std::int64_t first = 0; (first = next.fetch_add(rows_per_turn)) < left.row_count();) {
        for (auto row = static_cast<std::int32_t>(first);
             row < std::min<std::int64_t>(first + rows_per_turn, left.row_count()); ++row) {
          columns.clear();
          for (const std::int32_t middle : left.row(row)) {
            for (const std::int32_t column : right.row(middle)) {
              if (std::exchange(last_row[column], row) != row) columns.push_back(column);
            }
          }
          take(row, columns);
        }
      }
    });
  };

  Csr product{right.column_count, std::vector<std::int32_t>(left.offsets.size())};
  std::atomic<std::int64_t> entries = 0;
  for_each_row([&](std::int32_t row, const std::vector<std::int32_t>& columns) {
    product.offsets[row + 1] = static_cast<std::int32_t>(columns.size());
    entries += std::ssize(columns);
    if (entries > INT32_MAX)
      reject("the product has over {} entries, the most of any pattern", INT32_MAX);
  });
  require_memory(4.0 * static_cast<double>(entries), "the product's pattern");
  std::partial_sum(product.offsets.begin(), product.offsets.end(), product.offsets.begin());
  product.columns.resize(entries);
  for_each_row([&](std::int32_t row, std::vector<std::int32_t>& columns) {
    std::ranges::sort(columns);
    std::ranges::copy(columns, product.columns.begin() + product.offsets[row]);
  });
  return product;
}

Csr sweep_levels(const Csr& pattern, bool is_down, bool in_place) {
  const std::int32_t rows = pattern.row_count();
  Csr level_of{0, std::vector<std::int32_t>(rows + 1), std::vector<std::int32_t>(rows)};
  std::iota(level_of.offsets.begin(), level_of.offsets.end(), 0);
  std::vector<std::int32_t>& levels = level_of.columns;
  for (std::int32_t turn = 0; turn < rows; ++turn) {
    const std::int32_t row = is_down ? rows - 1 - turn : turn;
    const auto is_earlier = [&](std::int32_t other) { return is_down ? other > row : other < row; };
    for (const std::int32_t other : pattern.row(row)) {
      if (is_earlier(other)) levels[row] = std::max(levels[row], levels[other] + 1);
    }
    for (const std::int32_t other : pattern.row(row)) {
      if (in_place && other != row && !is_earlier(other))
        levels[other] = std::max(levels[other], levels[row] + 1);
    }
    level_of.column_count = std::max(level_of.column_count, levels[row] + 1);
  }
  return transpose(level_of).pattern;
}

}  // namespace spartile
