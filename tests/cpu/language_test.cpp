// What docs/language.md promises of values.
#include <cmath>

#include "tests/cpu/check.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/solvers.hpp"

using namespace spartile;
using namespace spartile::test;
using enum ScalarType;

TEST_CASE("every function agrees with the reference") {
  const Op op = op_of(R"(
    op f<T>(x: T[B, N], c: i32[N], at: index[N], wide: f64)
        -> (a: T[B, N], b: T[B, N], k: i32[N], t: T[N, B], u: T[B, N], total: i32) {
      a[j, n] = exp(x[j, n]) + log(1 + abs(x[j, n])) + pow(2, x[j, n]) + sin(x[j, n]) * cos(j) + sqrt(n)
      b[j, n] = (x[j, n] > 0 && !(n == at) || x[j, n] <= -1) + min(x[j, n], -0.5)
              + where(c[n], freq(n, N), random(3, j, n, -c[n]))
      k[n] = where(c[n] >= 5, inf, max(abs(c[n] - 3) * n, relu(-c[n])) - (c[n] != 2))
      t[n, j] = x[j, n] / 2 + (n <= j) + wide
      u[j, n] = sigmoid(x[j, n]) * tanh(x[j, n]) + leaky_relu(conj(x[j, n]), 0.1) + where(x[j, n], pi, 0)
      total = sum(n: c[n] * n) + max(n: c[n]) - min(n: -c[n])
    })");
  for (const ScalarType type : {f16, bf16, f32, f64}) {
    for (const int width : {22, 300}) check_cpu(op, {{"B", 5}, {"N", width}, {"T", type}});
  }
}

TEST_CASE("exp and tanh are right to a few places in the last, over their whole range") {
  std::vector<std::complex<double>> points{0, HUGE_VAL, -HUGE_VAL, NAN, 88.7, 88.8, -103, -110};
  for (int step = 0; step < 7405; ++step) {
    const double x = 1e-30 * std::pow(1.01, step);  // Up to 100.
    points.insert(points.end(), {x, -x});
  }
  const HostArray x = array_of(f32, {std::ssize(points)}, points);
  const harness::Arrays outputs = run_on_cpu(
      op_of("op f(x: f32[N]) -> (e: f32[N], t: f32[N]) { e[n] = exp(x[n])  t[n] = tanh(x[n]) }"),
      {{"N", x.size()}}, {{"x", x}});
  int wrong = 0;
  const auto compare = [&](double got, double exact) {
    const double wanted = rounded(f32, exact).real();
    wrong += got != wanted && !(std::isnan(got) && std::isnan(wanted)) &&
             !(std::abs(got - wanted) <= 5e-7 * std::abs(wanted) + 0x1p-149);
  };
  for (std::int64_t at = 0; at < x.size(); ++at) {
    compare(outputs.at("e").get(at).real(), std::exp(x.get(at).real()));
    compare(outputs.at("t").get(at).real(), std::tanh(x.get(at).real()));
  }
  CHECK(wrong == 0);
}

TEST_CASE("16-bit values are read exactly and rounded to nearest even") {
  const ScalarType type = GENERATE(f16, bf16);
  const char* vectors = GENERATE("baseline", "avx2", "avx512");
  setenv("SPARTILE_CPU_VECTORS", vectors, 1);
  HostArray all(type, {1 << 16});
  for (int bits = 0; bits < 1 << 16; ++bits) {
    all.bytes[2 * bits] = std::byte(bits);
    all.bytes[2 * bits + 1] = std::byte(bits >> 8);
  }
  const harness::Arrays outputs = run_on_cpu(
      op_of("op f<T>(x: T[N]) -> (y: f32[N], z: T[N]) { y[n] = x[n]  z[n] = 1.5 * x[n] }"),
      {{"T", type}, {"N", all.size()}}, {{"x", all}});
  int wrong = 0;
  for (std::int64_t at = 0; at < all.size(); ++at) {
    const double x = all.get(at).real();
    const double y = outputs.at("y").get(at).real();
    const double z = outputs.at("z").get(at).real();
    wrong +=
        std::isnan(x) ? !std::isnan(y) || !std::isnan(z) : y != x || z != rounded(type, 1.5 * x);
  }
  CAPTURE(vectors);
  CHECK(wrong == 0);
}

TEST_CASE("complex arithmetic") {
  const Op op = op_of(R"(op f<T>(A: sparse f32[M, K], X: T[K, N], z: c64)
      -> (Y: T[M, N], P: f32[M, N], s: T[K], q: T like A) {
      let y[i, n] = mean(k in A[i]: A[i, k] * conj(X[k, n]), empty = z)
      Y[i, n] = z * y[i, n] / complex(2, n) * exp(complex(0, pi * i / M)) - where(y[i, n], 1, z)
      P[i, n] = abs(y[i, n]) + real(-y[i, n]) * imag(1 / z) + (y[i, n] == z) - (z != 1)
      s[k] = sum(n: X[k, n] * X[k, n] / 3)
      q[i, k] = A[i, k] })");
  for (const ScalarType type : {c64, c128}) {
    for (const int width : {6, 300})
      check_cpu(op, {{"A", ragged(50, 30)}, {"N", width}, {"T", type}});
  }
}

TEST_CASE("an Inf or NaN reaches only what depends on it") {
  const Op op = op_of(R"(op f(A: sparse f32[M, M], X: f32[M, N], W: f32[N, N])
      -> (S: f32[M, N], L: f32[M, N], G: f32[M], D: f32 like A, H: f32[M, N], w: f32[M, N]) {
      S[i, n] = sum(k in A[i]: A[i, k] * X[k, n])
      L[i, n] = relu(min(k in A[i]: X[k, n], empty = inf))
      G[i] = max(n: X[i, n])
      D[i, k] = sum(n: X[i, n] * X[k, n])
      H[i, f] = sum(n: X[i, n] * W[n, f])
      w[i, n] = where(X[i, n] == X[i, n], 1, 0) })");
  HostArray x = harness::random_array(f32, {900, 5}, 1);
  x.set(5 * 7, NAN);
  x.set(5 * 400 + 4, HUGE_VAL);
  x.set(5 * 899 + 2, -HUGE_VAL);
  check_cpu(op, {{"A", ragged(900, 900)}, {"N", 5}}, {{"X", x}});
}

TEST_CASE("softmax is safe for any scores") {
  const Op op =
      op_of("op f(A: sparse f32[M, K]) -> (P: f32 like A) { P[i, k] = softmax(A[i, k]) }");
  const double inf = HUGE_VAL;
  const harness::Arrays outputs =
      check_cpu(op, {{"A", pattern_of(2, {{0, 1}, {0, 1}, {}, {0, 1}, {0, 1}, {0, 1}})}},
                {{"A", array_of(f32, {10}, {3e38, -3e38, -inf, -inf, -inf, 1, NAN, 1, inf, 1})}});
  CHECK(outputs.at("P").get(0) == 1.0);
  CHECK(outputs.at("P").get(2) == 0.0);
}

TEST_CASE("long sums keep f32 accuracy") {
  constexpr int terms = 1 << 20;
  const Op op = op_of(R"(op f(A: sparse[M, K], x: f32[K], X: f32[K, 2])
      -> (y: f32[M], Y: f32[M, 2], dot: f32, by_column: f32[2], gram: f32[2, 2]) {
      y[i] = sum(k in A[i]: x[k])
      Y[i, n] = sum(k in A[i]: x[k] * X[k, n])
      dot = sum(k: x[k] * x[k])
      by_column[n] = sum(k: X[k, n])
      gram[a, b] = sum(k: X[k, a] * X[k, b]) })");
  const auto tenths = [](const Shape& shape) {
    HostArray array(f32, shape);
    std::fill_n(reinterpret_cast<float*>(array.bytes.data()), array.size(), 0.1F);
    return array;
  };
  const harness::Arrays outputs =
      run_on_cpu(op, {{"A", pattern_of(terms, {std::vector<std::int32_t>(terms, 1)})}},
                 {{"x", tenths({terms})}, {"X", tenths({terms, 2})}});
  for (const auto& [name, values] : outputs) {
    const double exact = terms * std::pow(0.1F, name == "y" || name == "by_column" ? 1 : 2);
    CHECK(std::abs(values.get(0).real() / exact - 1) < 1e-5);
  }
}

TEST_CASE("an expression can be compared with its own max") {
  const harness::Arrays outputs = run_on_cpu(
      op_of(R"(op f(A: sparse f32[M, M], X: f32[M, N]) -> (P: f32[M, N], hits: i32[N, M]) {
      P[i, n] = max(k in A[i]: exp(A[i, k]) * X[k, n] * 0.1 + tanh(X[i, n]))
      hits[n, i] = min(k in A[i]: 0, empty = 1)
          + sum(k in A[i]: exp(A[i, k]) * X[k, n] * 0.1 + tanh(X[i, n]) == P[i, n]) })"),
      {{"A", hub(67)}, {"N", 21}},
      {{"A", harness::random_array(f32, {133}, 1)},
       {"X", harness::random_array(f32, {67, 21}, 2)}});
  for (std::int64_t at = 0; at < 67 * 21; ++at) REQUIRE(outputs.at("hits").get(at) == 1.0);
}

TEST_CASE("dense reductions and products") {
  const Op op = op_of(R"(op f<T>(X: T[M, N], W: T[N, F], V: T[F, N])
      -> (H: f32[M, F], J: f32[M, F], C: f32[M, N], means: f32[N], norm: f32, G: f32[N, F]) {
      H[i, f] = relu(sum(n: X[i, n] * W[n, f]))
      J[i, f] = sum(n: V[f, n] * tanh(X[i, n]), empty = 3)
      C[i, n] = X[i, n] - max(m: X[i, m])
      means[n] = mean(i: X[i, n] * X[i, n], empty = -1)
      norm = sqrt(sum(i, n: X[i, n] * X[i, n]))
      G[a, b] = mean(i: H[i, b] * X[i, a]) })");
  for (const auto& [m, n, f] : std::vector<std::array<int, 3>>{
           {0, 20, 6}, {3000, 20, 6}, {5, 0, 3}, {7, 300, 270}, {1, 1, 1}}) {
    for (const ScalarType type : {f16, f32})
      check_cpu(op, {{"M", m}, {"N", n}, {"F", f}, {"T", type}});
  }
}

TEST_CASE("a let sees an inout tensor as it was then") {
  check_cpu(op_of(R"(op f(X: f32[M, N]) -> (inout Y: f32[M, N], Z: f16[M, N], inout z: c64[M, N]) {
      let before[i, n] = 2 * Y[i, n]
      Y[i, n] = Y[i, n] + sum(j: X[j, n] * Y[i, n])
      Z[i, n] = before[i, n] * Y[i, n]
      z[i, n] = complex(imag(z[i, n]), real(z[i, n])) })"),
            {{"M", 30}, {"N", 9}});
}

TEST_CASE("subscripts, ranges, functions and reductions run on the cpu", "[sanitize]") {
  for (const char* text : forms) {
    CAPTURE(text);
    const Op op = op_of(text);
    for (const int scale : {1, 4})
      check_cpu(op, bindings_for(op, ragged(30 * scale, 30 * scale), scale));
  }
}

TEST_CASE("sparse products and sweeps run on the cpu", "[sanitize]") {
  const Bindings factors{{"A", ragged(90, 90)}, {"P", ragged(90, 40, 2)}};
  check_cpu(op_of(galerkin), factors);
  check_cpu(op_of(galerkin).gradient(), factors);
  for (const char* text : sweeps) {
    CAPTURE(text);
    const Op op = op_of(text);
    for (const int rows : {70, 9000}) check_cpu(op, sweep_bindings(op, ragged(rows, rows)));
  }
}
