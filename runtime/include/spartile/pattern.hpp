#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "spartile/error.hpp"

namespace spartile {

struct Csr;

/// Where a sparse matrix has entries. It is immutable and cheap to copy, and plans share it.
class SPARTILE_API Pattern {
 public:
  /// Checks and copies CSR arrays in host memory. `offsets` has one element more than there are
  /// rows. A row's columns may be unsorted, and a repeated column is a separate entry.
  /// Rows, columns and entries each number less than 2^31.
  Pattern(std::int64_t rows, std::int64_t columns, std::span<const std::int32_t> offsets,
          std::span<const std::int32_t> column_indices);
  Pattern(std::int64_t rows, std::int64_t columns, std::span<const std::int64_t> offsets,
          std::span<const std::int64_t> column_indices);

  std::int64_t rows() const;
  std::int64_t columns() const;
  std::int64_t entries() const;
  /// These last as long as any copy of the pattern.
  std::span<const std::int32_t> offsets() const;
  std::span<const std::int32_t> column_indices() const;

  Pattern transposed() const;

 private:
  friend struct Internals;
  explicit Pattern(std::shared_ptr<const Csr> csr) : csr_(std::move(csr)) {}

  std::shared_ptr<const Csr> csr_;
};

/// The pattern of a matrix product, with each row sorted. It uses all cores, and refuses a result
/// that no pattern or no memory can hold.
SPARTILE_API Pattern product(const Pattern& left, const Pattern& right);

/// Binds a sparse input whose pattern comes with each run, such as a sampled mini-batch, and gives
/// the most that one may have. The plan takes the `dynamic` path, and the pattern's extents vary
/// from run to run unless something else fixes them.
struct SingleUse {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t entries;
};

/// One run's pattern for a `SingleUse` input: CSR arrays in the device's memory, as `Pattern` takes
/// them. They stay there, and are checked there: see `Plan::status`.
struct PatternView {
  PatternView(std::int64_t row_count, std::int64_t column_count,
              std::span<const std::int32_t> row_offsets, std::span<const std::int32_t> indices)
      : rows(row_count),
        columns(column_count),
        offsets(std::as_bytes(row_offsets)),
        column_indices(std::as_bytes(indices)),
        index_bytes(sizeof(std::int32_t)) {}
  PatternView(std::int64_t row_count, std::int64_t column_count,
              std::span<const std::int64_t> row_offsets, std::span<const std::int64_t> indices)
      : rows(row_count),
        columns(column_count),
        offsets(std::as_bytes(row_offsets)),
        column_indices(std::as_bytes(indices)),
        index_bytes(sizeof(std::int64_t)) {}

  std::int64_t entries() const { return std::ssize(column_indices) / index_bytes; }

  std::int64_t rows;
  std::int64_t columns;
  std::span<const std::byte> offsets;
  std::span<const std::byte> column_indices;
  int index_bytes;
};

}  // namespace spartile
