#include "compiler/patterns/statistics.hpp"

#include <cmath>
#include <numeric>

#include "base/utility.hpp"
#include "templates/matrix/format.cuh"

namespace spartile::compiler {

namespace {

template <class LengthOf>
RowStatistics statistics_of(std::int32_t count, std::int64_t entries, const LengthOf& length_of) {
  RowStatistics rows;
  if (count == 0) return rows;
  rows.mean = static_cast<double>(entries) / count;
  double squares = 0;
  for (std::int32_t row = 0; row < count; ++row) {
    const std::int32_t length = length_of(row);
    rows.longest = std::max(rows.longest, length);
    rows.empty += length == 0;
    squares += (length - rows.mean) * (length - rows.mean);
  }
  rows.deviation = std::sqrt(squares / count);
  return rows;
}

}  // namespace

// As for a normal distribution, unless a few hubs are all of the deviation.
double RowStatistics::longest_of(double count) const {
  const double usual_deviation = std::min(deviation, mean);
  return std::min<double>(mean + usual_deviation * std::sqrt(std::log(std::max(count, 1.0))),
                          longest);
}

RowStatistics row_statistics(const Csr& pattern) {
  return statistics_of(pattern.row_count(), pattern.entry_count(),
                       [&](std::int32_t row) { return pattern.length(row); });
}

RowStatistics line_statistics(const Problem& problem, const dsl::Domain::Sparse& domain) {
  if (problem.is_unseen(domain.pattern)) {
    const double lines =
        problem.value_of(problem.op.tensors[domain.pattern].shape[domain.by_column]);
    const double mean =
        problem.value_of(problem.entry_count(domain.pattern)) / std::max(lines, 1.0);
    return {.longest = static_cast<std::int32_t>(std::ceil(mean)), .mean = mean};
  }
  const Csr& pattern = *problem.patterns.at(domain.pattern);
  if (!domain.by_column) return row_statistics(pattern);
  std::vector<std::int32_t> lengths(pattern.column_count);
  for (const std::int32_t column : pattern.columns) ++lengths[column];
  return statistics_of(pattern.column_count, pattern.entry_count(),
                       [&](std::int32_t column) { return lengths[column]; });
}

const ReuseDistances& Ordering::reuse_distances() const {
  return distances_ ? *distances_ : distances_.emplace(*pattern_, order_);
}

const PanelStatistics& Ordering::panels(int height) const {
  const auto [found, is_new] = panels_.try_emplace(height);
  PanelStatistics& panels = found->second;
  if (!is_new) return panels;

  // One bit for each column, since a larger table would not stay in cache.
  std::vector<std::uint64_t> seen(pattern_->column_count / 64 + 1);
  for (std::int32_t panel = 0; panel < ceil_div(std::ssize(order_), height); ++panel) {
    std::int64_t columns = 0;
    for (const std::int32_t row : chunk(order_, panel, height)) {
      for (const std::uint32_t column : pattern_->row(row)) {
        columns += ~seen[column / 64] >> column % 64 & 1;
        seen[column / 64] |= std::uint64_t{1} << column % 64;
      }
    }
    for (const std::int32_t row : chunk(order_, panel, height)) {
      for (const std::uint32_t column : pattern_->row(row)) seen[column / 64] = 0;
    }
    panels.columns.push_back(static_cast<std::int32_t>(columns));
    panels.pairs += columns;
    panels.tiles += ceil_div(columns, tile_columns);
  }
  if (panels.pairs > 0) panels.reuse = pattern_->entry_count() / static_cast<double>(panels.pairs);
  return panels;
}

RowOrder natural_order(std::int32_t rows) {
  RowOrder order(rows);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace spartile::compiler
