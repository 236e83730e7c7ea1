#include "compiler/program.hpp"

#include "base/utility.hpp"
#include "templates/scheduler/format.cuh"

namespace spartile::compiler {

std::int64_t Count::evaluate(const dsl::ExtentValues& extents) const {
  std::int64_t product = factor;
  for (const auto& [extent, step] : terms) {
    if (__builtin_mul_overflow(product, ceil_div(extent.evaluate(extents), step), &product)) {
      product = INT64_MAX;
    }
  }
  return std::max(product / divisor + (product % divisor != 0), least);
}

std::vector<std::size_t> Program::chosen_steps() const {
  std::vector<std::size_t> positions;
  for (std::size_t step = 0; step < decisions.size(); ++step) {
    if (!decisions[step].name.empty()) positions.push_back(step);
  }
  return positions;
}

std::vector<Choice> Program::choices() const {
  std::vector<Choice> all;
  for (const std::size_t step : chosen_steps()) all.push_back(decisions[step]);
  return all;
}

LineBuffers& Program::lines_of(dsl::TensorId pattern, bool by_column, IndexedOn side) {
  const auto [found, is_new] = lines.try_emplace({pattern, by_column, side});
  if (!is_new) return found->second;
  if (side == IndexedOn::device) {
    const auto indices = [&](const dsl::Extent& count, int more = 0) {
      return add_scratch((count.evaluate(instance.extents) + more) * sizeof(std::int32_t));
    };
    const dsl::Extent entries = instance.entry_count(pattern);
    return found->second = {indices(instance.op.tensors[pattern].shape[by_column], 1),
                            indices(entries), by_column ? indices(entries) : dsl::no_id};
  }
  const Csr& stored = *instance.patterns.at(pattern);
  if (!by_column) return found->second = {add_array(stored.offsets), add_array(stored.columns)};
  Transposed flipped = transpose(stored);
  return found->second = {add_array(std::move(flipped.pattern.offsets)),
                          add_array(std::move(flipped.pattern.columns)),
                          add_array(std::move(flipped.entries))};
}

LineBuffers Program::sorted_lines_of(dsl::TensorId pattern, bool by_column, IndexedOn side) {
  if (by_column) return lines_of(pattern, true, side);
  const LineBuffers rows = lines_of(pattern, false, side);
  const auto [found, is_new] = sorted_rows.try_emplace({pattern, side}, rows);
  if (!is_new) return found->second;
  if (side == IndexedOn::device) {
    lines_of(pattern, true, side);  // The rows are sorted from these.
    const std::int64_t bytes = buffers[rows.indices].bytes;
    return found->second = {rows.offsets, add_scratch(bytes), add_scratch(bytes)};
  }
  Transposed sorted = sort_rows(*instance.patterns.at(pattern));
  if (std::ranges::is_sorted(sorted.entries)) return rows;
  return found->second = {rows.offsets, add_array(std::move(sorted.pattern.columns)),
                          add_array(std::move(sorted.entries))};
}

BufferId Program::rows_of_entries(dsl::TensorId pattern, IndexedOn side) {
  LineBuffers& rows = lines_of(pattern, false, side);
  if (rows.line_of_entry != dsl::no_id) return rows.line_of_entry;
  return rows.line_of_entry = side == IndexedOn::device
                                  ? add_scratch(buffers[rows.indices].bytes)
                                  : add_array(row_of_each_entry(*instance.patterns.at(pattern)));
}

QueueBuffers Program::add_queue(std::int64_t capacity) {
  return {add_scratch(capacity * sizeof(Span)), add_scratch(capacity * sizeof(unsigned)), capacity};
}

BufferId Program::add_error_flag(Error::Kind kind, std::string message) {
  if (const auto known = std::ranges::find(error_flags, message, &ErrorFlag::message);
      known != error_flags.end())
    return known->word;
  error_flags.push_back({add_zeros(sizeof(std::uint32_t)), kind, std::move(message)});
  return error_flags.back().word;
}

BufferId Program::add_tally(std::string name) {
  return tallies.emplace_back(std::move(name), add_zeros(sizeof(std::uint64_t))).second;
}

}  // namespace spartile::compiler
