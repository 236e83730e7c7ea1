#include "cli/data/matrix.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"

namespace spartile::data {

Array Matrix::to_dense() const {
  Array dense(values.type, {csr.row_count(), csr.column_count});
  for (std::int64_t row = 0; row < csr.row_count(); ++row) {
    for (std::int32_t entry = csr.offsets[row]; entry < csr.offsets[row + 1]; ++entry) {
      dense.set(row * csr.column_count + csr.columns[entry], values.get(entry));
    }
  }
  return dense;
}

void MatrixBuilder::reserve(std::int64_t entries, const std::string& origin) {
  // As they came, sorted by row, and in the matrix.
  require_memory((is_complex_ ? 52.0 : 36.0) * entries, origin);
  entries_.reserve(entries);
}

void MatrixBuilder::add(std::int32_t row, std::int32_t column, std::complex<double> value) {
  entries_.push_back({row, column, value.real()});
  if (is_complex_) imaginary_.push_back(value.imag());
}

Matrix MatrixBuilder::finish(std::int64_t rows, std::int64_t columns,
                             const std::string& origin) const {
  if (entries_.size() > INT32_MAX) {
    reject("{} has {} entries, and the limit is {}", origin, entries_.size(), INT32_MAX);
  }
  // Planning keeps several numbers for each row and column.
  require_memory(32.0 * rows + 16.0 * columns,
                 fmt::format("{}, with {} rows and {} columns,", origin, rows, columns));

  std::vector<std::int32_t> ends(rows + 1);
  for (const Entry& entry : entries_) ++ends[entry.row + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::pair<std::int32_t, std::int32_t>> by_row(
      entries_.size());  // Column, then arrival.
  for (std::int32_t at = 0; at < std::ssize(entries_); ++at) {
    by_row[ends[entries_[at].row]++] = {entries_[at].column, at};
  }

  Matrix matrix{{static_cast<std::int32_t>(columns)},
                {is_complex_ ? ScalarType::c128 : ScalarType::f64, {std::ssize(entries_)}}};
  Csr& csr = matrix.csr;
  csr.columns.reserve(entries_.size());
  auto next = by_row.begin();
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto end = by_row.begin() + ends[row];
    for (std::sort(next, end); next != end; ++next) {
      const auto [column, at] = *next;
      std::complex<double> value(entries_[at].real, is_complex_ ? imaginary_[at] : 0);
      if (std::ssize(csr.columns) > csr.offsets.back() && csr.columns.back() == column) {
        value += matrix.values.get(std::ssize(csr.columns) - 1);
      } else {
        csr.columns.push_back(column);
      }
      matrix.values.set(std::ssize(csr.columns) - 1, value);
    }
    csr.offsets.push_back(static_cast<std::int32_t>(csr.columns.size()));
  }
  matrix.values.shape = {csr.entry_count()};
  matrix.values.bytes.resize(csr.entry_count() * size_of(matrix.values.type));
  return matrix;
}

}  // namespace spartile::data
