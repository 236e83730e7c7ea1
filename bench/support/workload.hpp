#pragma once

#include "harness/arrays.hpp"
#include "harness/device_tensors.hpp"

namespace spartile::bench {

/// A built-in op on a real pattern, with random values, since real ones may overflow f16.
struct Workload {
  /// `name` is spmm, sddmm, attention, spgemm or triangular_solve. `extent` is the width or the
  /// depth, which the last two lack.
  Workload(const std::string& name, const std::string& source, ScalarType element,
           std::int64_t extent, std::int64_t heads = 1);

  /// Compares a sample of rows, evenly spaced ones and the longest, with results in f64.
  bool is_right(const HostArray& result) const;

  Op op;
  ScalarType type;
  std::int64_t width;
  double gathered_bytes;  ///< For one entry, if entries share nothing.
  SparseMatrix matrix;
  Bindings bindings;
  harness::Arrays inputs;
  std::string sparse;  ///< The name of the op's sparse parameter.
  std::string output;  ///< The name of its output.

 private:
  double input(const std::string& name, std::int64_t line, std::int64_t feature) const;
  double dot(const std::string& left, std::int64_t left_line, const std::string& right,
             std::int64_t right_line) const;
  void expect_spmm(std::int32_t row);
  void expect_sddmm(std::int32_t row);
  void expect_spgemm(std::int32_t row);
  void expect_solution();
  void expect_attention(std::int32_t row, std::int64_t head, std::int64_t heads);

  std::map<std::int64_t, double> expected_;  // By position in the output.
};

}  // namespace spartile::bench
