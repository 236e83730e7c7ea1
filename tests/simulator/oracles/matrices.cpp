// Triton's and CuTe's kernels. The factors are small integers, whose products and sums are exact in
// every format, so any difference is a wrong layout and not rounding.
#include <bit>
#include <cmath>
#include <random>
#include <regex>

#include "tests/simulator/gpu.hpp"
#include "tests/simulator/oracles/oracles.hpp"
#include "tests/support/catch.hpp"

namespace spartile::sim::test {
namespace {

using Matrix = std::vector<float>;

Matrix small_integers(int count, unsigned seed) {
  std::mt19937 random(seed);
  return tabulate(count, [&](int) { return float(random() % 31) - 15; });
}

Matrix product(const Matrix& a, const Matrix& b, int m, int n, int k) {
  return tabulate(m * n, [&](int index) {
    float sum = 0;
    for (int step = 0; step < k; ++step) sum += a[index / n * k + step] * b[step * n + index % n];
    return sum;
  });
}

uint16_t to_bf16(float value) { return std::bit_cast<uint32_t>(value) >> 16; }

uint16_t to_f16(float value) {
  return (std::signbit(value) << 15) | std::bit_cast<uint32_t>(std::abs(value) * 0x1p-112f) >> 13;
}

template <class Encode>
auto upload(const Matrix& matrix, Encode encode) {
  return Buffer(tabulate(matrix.size(), [&](int index) { return encode(matrix[index]); }));
}

/// Triton appends two scratch pointers, which these never use.
template <class... Arguments>
void launch_triton(const std::string& ptx, const char* kernel, Extents grid,
                   Arguments... arguments) {
  const unsigned threads = std::stoi(ptx.substr(ptx.find(' ', ptx.find(".reqntid"))));
  const unsigned shared_bytes = std::stoi(ptx.substr(ptx.find(':') + 1));
  Module(ptx).kernel(kernel)({grid, threads, shared_bytes}, arguments..., nullptr, nullptr);
}

template <class Encode>
void check_triton_product(const std::string& ptx, Encode encode) {
  constexpr int m = 112, n = 128, k = 160;  // the second row of tiles is partly masked
  const Matrix a = small_integers(m * k, 1);
  const Matrix b = small_integers(k * n, 2);
  const Buffer<float> c(m * n);
  launch_triton(ptx, "product", {2, 2}, upload(a, encode), upload(b, encode), c, m, n, k);
  CHECK(c.read() == product(a, b, m, n, k));
}

void check_triton_softmax() {
  constexpr int rows = 3, n = 400;
  const Matrix x = small_integers(rows * n, 3);
  const Buffer<float> y(x.size());
  launch_triton(oracle_ptx("triton_softmax"), "softmax", rows, Buffer(x), y, n);

  const Matrix actual = y.read();
  for (int row = 0; row < rows; ++row) {
    double total = 0;
    for (int index = row * n; index < (row + 1) * n; ++index) total += std::exp(double{x[index]});
    for (int index = row * n; index < (row + 1) * n; ++index) {
      REQUIRE(std::abs(actual[index] * total / std::exp(double{x[index]}) - 1) < 1e-5);
    }
  }
}

/// `ptx_for` takes Triton's name for a type.
template <class Ptx>
void check_triton_products(Ptx ptx_for) {
  check_triton_product(ptx_for("fp16"), to_f16);
  check_triton_product(ptx_for("bf16"), to_bf16);
  check_triton_product(ptx_for("fp32"), [](float value) { return value; });
}

void check_triton_chain() {
  const Matrix a = small_integers(128 * 64, 6);
  Matrix b = small_integers(64 * 64, 7);
  for (float& value : b) value = std::trunc(value / 8);  // so that a × b is exact in f16
  const Buffer<float> c(a.size());
  launch_triton(oracle_ptx("triton_chain_sm90"), "chain", 1, upload(a, to_f16), upload(b, to_f16),
                c);
  CHECK(c.read() == product(product(a, b, 128, 64, 64), b, 128, 64, 64));
}

void check_cute_warpgroups() {
  struct Case {
    std::string type;
    int n;
    float sign = 1;
  };
  const Module module(oracle_ptx("cute_warpgroups"));
  for (const Case& each : std::vector<Case>{{"f16", 64},
                                            {"f16", 128},
                                            {"f16", 256},
                                            {"bf16", 64, -1},
                                            {"bf16", 128},
                                            {"bf16", 256, -1},
                                            {"tf32", 8}}) {
    const int n = each.n;
    const Matrix a = small_integers(64 * 64, 8);
    const Matrix b = small_integers(n * 64, 9);
    const Matrix factor =
        tabulate(64 * n, [&](int at) { return each.sign * b[at % n * 64 + at / n]; });
    const Buffer<float> c(64 * n);
    module.kernel(each.type + "_" + std::to_string(n))({1, 128}, Buffer(a), Buffer(b), c);
    CAPTURE(each.type, n);
    CHECK(c.read() == product(a, factor, 64, n, 64));
  }
}

}  // namespace

void run_triton_oracles() {
  check_triton_products(
      [](const std::string& type) { return oracle_ptx("triton_product_" + type); });
  check_triton_softmax();
}

void run_warpgroup_oracles() {
  // Triton puts no proxy fence between cp.async and wgmma, which PTX asks for. Adding one changes
  // no result, and lets its pipeline run under every check.
  check_triton_products([](const std::string& type) {
    return std::regex_replace(oracle_ptx("triton_product_" + type + "_sm90"),
                              std::regex("cp.async.wait_group[^;]*;"), "$& fence.proxy.async;");
  });
  check_triton_chain();
  check_cute_warpgroups();
}

void run_cute_oracles() {
  constexpr int rows_of_a = 13;
  const Matrix a = small_integers(rows_of_a * 16, 4);
  const Matrix b = small_integers(16 * 16, 5);
  Matrix expected = product(a, b, rows_of_a, 16, 16);
  expected.resize(16 * 16);

  const Module module(oracle_ptx("cute_kernels"));
  for (const char* kernel : {"product_x1", "product_x2", "product_x4"}) {
    const Buffer<float> c(expected.size());
    module.kernel(kernel)({}, upload(a, to_f16), upload(b, to_f16), c, rows_of_a);
    CAPTURE(kernel);
    CHECK(c.read() == expected);
  }
}

}  // namespace spartile::sim::test
