#include "bench/support/workload.hpp"

#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "harness/compare.hpp"
#include "harness/generators.hpp"

namespace spartile::bench {
namespace {

std::set<std::int32_t> sample_rows(const Csr& csr) {
  constexpr int samples = 300;
  if (csr.entry_count() == 0) reject("the benchmark needs a matrix with entries");
  std::set<std::int32_t> rows;
  std::int32_t longest = 0;
  for (std::int32_t row = 0; row < csr.row_count(); ++row) {
    if (csr.length(row) > csr.length(longest)) longest = row;
    if (row % (csr.row_count() / samples + 1) == 0) rows.insert(row);
  }
  rows.insert(longest);
  return rows;
}

// So that no row of a triangular solve divides by zero.
Csr with_diagonal(const Csr& given) {
  if (given.row_count() != given.column_count) reject("a triangular solve needs a square matrix");
  Csr csr{given.column_count};
  for (std::int32_t row = 0; row < given.row_count(); ++row) {
    std::set<std::int32_t> columns(given.row(row).begin(), given.row(row).end());
    columns.insert(row);
    csr.columns.insert(csr.columns.end(), columns.begin(), columns.end());
    csr.offsets.push_back(static_cast<std::int32_t>(csr.columns.size()));
  }
  return csr;
}

}  // namespace

Workload::Workload(const std::string& name, const std::string& source, ScalarType element,
                   std::int64_t extent, std::int64_t heads)
    : op(builtin(name).op()),
      type(element),
      width(extent),
      gathered_bytes((name == "attention" ? 2.0 * heads : 1) * extent * size_of(type)),
      matrix(harness::load_matrix(source)),
      sparse(op.parameters().front().name),
      output(op.parameters().back().name) {
  if (name == "triangular_solve") matrix.csr = with_diagonal(matrix.csr);
  bindings = {{sparse, matrix.pattern()}, {"T", type}};
  if (name == "spgemm") {
    bindings.emplace("B", matrix.pattern().transposed());
    bindings.emplace("S", op.pattern("S", bindings));
  } else if (name != "triangular_solve") {
    bindings.emplace(name == "spmm" ? "N" : "D", width);
  }
  if (name == "attention") bindings.emplace("H", heads);
  for (const auto& [tensor, layout] : op.layouts(bindings)) {
    if (tensor == output) continue;
    inputs.emplace(tensor, harness::random_array(type, layout.shape, inputs.size() + 1));
  }
  if (name == "triangular_solve") expect_solution();
  for (const std::int32_t row : sample_rows(matrix.csr)) {
    if (name == "spgemm") expect_spgemm(row);
    if (name == "spmm") expect_spmm(row);
    if (name == "sddmm") expect_sddmm(row);
    for (int head = 0; name == "attention" && head < heads; ++head) {
      expect_attention(row, head, heads);
    }
  }
}

double Workload::input(const std::string& name, std::int64_t line, std::int64_t feature) const {
  return inputs.at(name).get(line * width + feature).real();
}

double Workload::dot(const std::string& left, std::int64_t left_line, const std::string& right,
                     std::int64_t right_line) const {
  double sum = 0;
  for (int d = 0; d < width; ++d) sum += input(left, left_line, d) * input(right, right_line, d);
  return sum;
}

void Workload::expect_spmm(std::int32_t row) {
  const Csr& csr = matrix.csr;
  for (int n = 0; n < width; ++n) {
    double& sum = expected_[row * width + n];
    for (std::int32_t entry = csr.offsets[row]; entry < csr.offsets[row + 1]; ++entry) {
      sum += input("A", 0, entry) * input("B", csr.columns[entry], n);
    }
  }
}

void Workload::expect_sddmm(std::int32_t row) {
  const Csr& csr = matrix.csr;
  for (std::int32_t entry = csr.offsets[row]; entry < csr.offsets[row + 1]; ++entry) {
    expected_[entry] = input("S", 0, entry) * dot("A", row, "B", csr.columns[entry]);
  }
}

// The second factor has the first's pattern, transposed.
void Workload::expect_spgemm(std::int32_t row) {
  const auto& second = std::get<Pattern>(bindings.at("B").value);
  const auto& product = std::get<Pattern>(bindings.at("S").value);
  const std::span columns = product.column_indices();
  const Csr& csr = matrix.csr;
  for (std::int32_t entry = csr.offsets[row]; entry < csr.offsets[row + 1]; ++entry) {
    const std::int32_t middle = csr.columns[entry];
    for (std::int32_t other = second.offsets()[middle]; other < second.offsets()[middle + 1];
         ++other) {
      const auto place = std::lower_bound(columns.begin() + product.offsets()[row],
                                          columns.begin() + product.offsets()[row + 1],
                                          second.column_indices()[other]);
      expected_[place - columns.begin()] += input("A", 0, entry) * input("B", 0, other);
    }
  }
}

// It makes the diagonal dominant first, or else the solution would overflow.
void Workload::expect_solution() {
  const Csr& csr = matrix.csr;
  std::vector<double> x(csr.row_count());
  for (std::int32_t row = 0; row < csr.row_count(); ++row) {
    double rest = input("b", 0, row);
    std::int32_t entry = csr.offsets[row];
    for (; csr.columns[entry] < row; ++entry) rest -= input("A", 0, entry) * x[csr.columns[entry]];
    inputs.at("A").set(entry, csr.length(row));
    expected_[row] = x[row] = rest / input("A", 0, entry);
  }
}

void Workload::expect_attention(std::int32_t row, std::int64_t head, std::int64_t heads) {
  const std::int64_t line = row * heads + head;
  std::vector<double> sums(width);
  double total = 0;
  for (const std::int32_t column : matrix.csr.row(row)) {
    const double weight = std::exp(dot("Q", line, "K", column * heads + head) / std::sqrt(width));
    total += weight;
    for (int d = 0; d < width; ++d) sums[d] += weight * input("V", column * heads + head, d);
  }
  for (int d = 0; d < width; ++d) expected_[line * width + d] = total > 0 ? sums[d] / total : 0;
}

bool Workload::is_right(const HostArray& result) const {
  HostArray got(type, {std::ssize(expected_)});
  HostArray exact(ScalarType::f64, got.shape);
  std::int64_t at = 0;
  for (const auto& [position, value] : expected_) {
    got.set(at, result.get(position));
    exact.set(at++, value);
  }
  // Loose enough for a form that stores its weights in the output's type.
  return harness::compare(got, exact, 10 * tolerance_of(type)).passed();
}

}  // namespace spartile::bench
