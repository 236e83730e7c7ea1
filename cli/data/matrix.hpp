#pragma once

#include "base/csr.hpp"
#include "cli/data/array.hpp"
#include "spartile/pattern.hpp"

namespace spartile::data {

/// A sparse matrix with sorted, distinct columns.
struct Matrix {
  Csr csr;
  Array values;  ///< f64 or c128, in the order of `csr`.

  Pattern pattern() const { return {csr.row_count(), csr.column_count, csr.offsets, csr.columns}; }
  Array to_dense() const;
};

/// Collects entries in any order.
class MatrixBuilder {
 public:
  explicit MatrixBuilder(bool is_complex = false) : is_complex_(is_complex) {}

  /// Refuses more than would fit in memory.
  void reserve(std::int64_t entries, const std::string& origin);
  void add(std::int32_t row, std::int32_t column, std::complex<double> value);

  /// Sums duplicates in the order that they came, and keeps zeros. `origin` heads any refusal.
  Matrix finish(std::int64_t rows, std::int64_t columns, const std::string& origin) const;

 private:
  struct Entry {
    std::int32_t row;
    std::int32_t column;
    double real;
  };

  bool is_complex_;
  std::vector<Entry> entries_;
  std::vector<double> imaginary_;
};

}  // namespace spartile::data
