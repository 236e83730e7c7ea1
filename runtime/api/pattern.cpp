#include "spartile/pattern.hpp"

#include "base/csr.hpp"
#include "base/fail.hpp"
#include "runtime/api/internals.hpp"

namespace spartile {
namespace {

template <class Index>
std::shared_ptr<const Csr> checked(std::int64_t rows, std::int64_t columns,
                                   std::span<const Index> offsets, std::span<const Index> indices) {
  if (rows < 0 || columns < 0 || rows > INT32_MAX || columns > INT32_MAX ||
      indices.size() > INT32_MAX) {
    reject("a pattern has from 0 to {} rows, columns and entries, not {}, {} and {}", INT32_MAX,
           rows, columns, indices.size());
  }
  if (std::ssize(offsets) != rows + 1) {
    reject("a pattern of {} rows needs {} offsets, but has {}", rows, rows + 1, offsets.size());
  }
  if (offsets.front() != 0 || offsets.back() != std::ssize(indices)) {
    const bool is_padded = offsets.back() < std::ssize(indices);
    reject("a pattern's offsets run from 0 to its {} entries, not from {} to {}{}", indices.size(),
           offsets.front(), offsets.back(), is_padded ? ", so its indices cannot be padded" : "");
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    if (offsets[row + 1] < offsets[row]) {
      reject("row {} of the pattern starts at {} and ends at {}", row, offsets[row],
             offsets[row + 1]);
    }
  }
  for (std::size_t entry = 0; entry < indices.size(); ++entry) {
    if (indices[entry] < 0 || indices[entry] >= columns) {
      reject("entry {} of the pattern has column {}, but there are {} columns, counted from 0",
             entry, indices[entry], columns);
    }
  }
  return std::make_shared<const Csr>(Csr{static_cast<std::int32_t>(columns),
                                         {offsets.begin(), offsets.end()},
                                         {indices.begin(), indices.end()}});
}

}  // namespace

Pattern::Pattern(std::int64_t rows, std::int64_t columns, std::span<const std::int32_t> offsets,
                 std::span<const std::int32_t> column_indices)
    : csr_(checked(rows, columns, offsets, column_indices)) {}

Pattern::Pattern(std::int64_t rows, std::int64_t columns, std::span<const std::int64_t> offsets,
                 std::span<const std::int64_t> column_indices)
    : csr_(checked(rows, columns, offsets, column_indices)) {}

std::int64_t Pattern::rows() const { return csr_->row_count(); }
std::int64_t Pattern::columns() const { return csr_->column_count; }
std::int64_t Pattern::entries() const { return csr_->entry_count(); }

std::span<const std::int32_t> Pattern::offsets() const { return csr_->offsets; }

std::span<const std::int32_t> Pattern::column_indices() const { return csr_->columns; }

Pattern Pattern::transposed() const {
  return Pattern(std::make_shared<const Csr>(transpose(*csr_).pattern));
}

Pattern product(const Pattern& left, const Pattern& right) {
  if (left.columns() != right.rows()) {
    reject("a pattern of {} by {} cannot multiply one of {} by {}", left.rows(), left.columns(),
           right.rows(), right.columns());
  }
  return Internals::make_pattern(
      std::make_shared<const Csr>(multiply_patterns(*Internals::of(left), *Internals::of(right))));
}

}  // namespace spartile
