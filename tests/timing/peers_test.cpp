// Which ops have a peer, and what it is given. The stand-ins compute what they are asked to.
#include "tests/support/stand_in.hpp"

namespace spartile::test {
namespace {

const std::string matrix = " A=gen:powerlaw:30:3 ";

Json bench(Shell& shell, const std::string& words) {
  return json_of(shell, "bench --device cuda --budget 0 --check " + words, gpu());
}

Json bench_spec(Shell& shell, const std::string& spec, const std::string& words) {
  std::ofstream(shell / "f.spt") << "op f" << spec;
  return bench(shell, "f.spt " + words);
}

void require_peer(const Json& report, const std::string& algorithm) {
  CAPTURE(report["why_no_peer"], report["peer"]);
  REQUIRE(report["peer"].is_object());
  CHECK(report["peer"]["algorithm"] == algorithm);
  CHECK(report["peer"]["difference"].is_null());
}

TEST_CASE("the peer is its fastest algorithm that gives the same results") {
  Shell shell;
  const std::string words = "spmm T=f16 N=16 --set path=rows --set threads=256" + matrix;
  const Json peer = bench(shell, words)["peer"];
  CHECK_THAT(peer["name"].get<std::string>(), contains("cuSPARSE"));
  CHECK(peer["algorithm"] == "SPMM_CSR_ALG2");
  CHECK(is_near(peer["time_us"]["median"], 20));
  CHECK(is_near(peer["speedup"], 20.0 / 3));
  CHECK_THAT(peer["algorithms"][2]["fault"].get<std::string>(),
             contains("differs from Spartile's"));
  CHECK(peer["algorithms"][3]["fault"] == "operation not supported");
  CHECK(bench(shell, words + "--no-peer")["peer"].is_null());
  CHECK_THAT(shell.run("bench --device cuda --budget 0 " + words, gpu()).out,
             contains("6.67x, with the same results"));
}

TEST_CASE("a wrong result of ours is said, and gets no clean speed-up") {
  Shell shell;
  shell.run(
      "bench spmm A=gen:uniform:40:2 N=16 --set path=rows --set threads=64 --device cuda --budget "
      "0",
      gpu("wrong"));
  CHECK_THAT(shell.out, contains("DIFFER"));
  CHECK_THAT(shell.err, contains("differs from the peer's"));
}

TEST_CASE("a product is known by its meaning") {
  Shell shell;
  require_peer(bench(shell, "spmm_transposed T=c64 N=3" + matrix), "SPMM_CSR_ALG2");
  require_peer(bench(shell, "spmm_accumulate N=1 alpha=2 beta=-3" + matrix), "SPMV_CSR_ALG1");
  require_peer(bench(shell, "sddmm D=8 S=gen:powerlaw:30:3"), "SDDMM_ALG_DEFAULT");
  require_peer(bench_spec(shell, R"((A: sparse f32[M, K], X: f32[N, K]) -> (Y: f32[N, M]) {
      let w[i, k in A[i]] = -A[i, k]
      Y[b, o] = sum(k in A[o]: X[b, k] * w[o, k] / 4) })",
                          "N=5" + matrix),
               "SPMM_CSR_ALG2");
  require_peer(bench_spec(shell, R"((A: sparse[M, K], x: f64[K]) -> (inout y: f64[M]) {
      y[i] = y[i] - sum(k in A[i]: x[k]) })",
                          matrix),
               "SPMV_CSR_ALG1");
  require_peer(
      bench_spec(shell, R"((A: sparse[M, L], K: f32[D, L], Q: f32[M, D]) -> (P: f32 like A) {
      P[i, j] = sum(d: K[d, j] * Q[i, d]) / sqrt(D) })",
                 "D=6" + matrix),
      "SDDMM_ALG_DEFAULT");
}

TEST_CASE("sparse products and triangular solves stand beside cuSPARSE's") {
  Shell shell;
  const std::string reused = "SPGEMM_CSR_ALG_NONDETERMINITIC";
  require_peer(bench(shell, "spgemm B=gen:uniform:30:2" + matrix), reused);
  require_peer(
      bench_spec(
          shell,
          R"((A: sparse f64[M, K], S: sparse[K, K] = product(transpose(A), A)) -> (C: f64 like S) {
      C[i, j] = 2 * sum(k in A[:, j] & A[:, i]: A[k, i] * A[k, j]) })",
          matrix),
      reused);

  require_peer(bench(shell, "triangular_solve T=f64 A=gen:fem:2:1"), "SPSV_ALG_DEFAULT");
  const auto backward = [&](const std::string& condition) {
    return bench_spec(shell,
                      "(L: sparse f64[M, M], b: f64[M]) -> (x: f64[M]) { sweep down x[i] = "
                      "(b[i] - sum(k in L[:, i]: where(" +
                          condition + ", x[k] * L[k, i], 0))) / L[i, i] }",
                      "L=gen:fem:2:1");
  };
  require_peer(backward("k > i"), "SPSV_ALG_DEFAULT");
  CHECK(backward("k > i + 1")["peer"].is_null());
}

TEST_CASE("what only looks like a product has no peer") {
  Shell shell;
  for (const std::string value :
       {"relu(sum(k in A[i]: A[i, k] * X[k, n]))", "mean(k in A[i]: A[i, k] * X[k, n])",
        "sum(k in A[i]: A[i, k] * X[k, n], empty = 1)", "sum(k in A[i]: A[i, k] * X[i, n])",
        "sum(k in A[i]: A[i, k] * A[i, k] * X[k, n])", "sum(k in A[i]: X[k, n] + 1)"}) {
    CAPTURE(value);
    const Json report = bench_spec(
        shell, "(A: sparse f32[M, M], X: f32[M, 4]) -> (Y: f32[M, 4]) { Y[i, n] = " + value + " }",
        matrix);
    CHECK(report["why_no_peer"] == "neither cuSPARSE nor cuFFT has this op");
  }
  const Json mixed = bench_spec(shell, R"((A: sparse f32[M, M], X: f16[M, 4]) -> (Y: f32[M, 4]) {
      Y[i, n] = sum(k in A[i]: A[i, k] * X[k, n]) })",
                                matrix);
  CHECK_THAT(mixed["why_no_peer"].get<std::string>(), contains("refuses the case"));
}

TEST_CASE("transforms stand beside cuFFT's") {
  Shell shell;
  require_peer(bench(shell, "fft3 X=2 Y=3 Z=8"), "C2C");
  require_peer(bench(shell, "spectral_filter X=2 Y=3 Z=8"), "R2C, multiply, C2R");
  require_peer(bench_spec(shell, "() -> (inout x: c128[3, 8]) { x = ifft(x, axes = 1) }", ""),
               "Z2Z");
  require_peer(bench_spec(shell, "(x: f64[4, 6]) -> (y: c128[4, 4]) { y = rfft(x, axes = 2) }", ""),
               "D2Z");
  require_peer(bench_spec(shell, "(x: c64[4, 4]) -> (y: f32[4, 6]) { y = irfft(x, axes = 2) }", ""),
               "C2R");
  const Json other = bench_spec(
      shell, "(x: c64[8]) -> (y: f32[8]) { let s = fft(x, axes = 1) y[n] = abs(s[n]) }", "");
  CHECK(other["peer"].is_null());
}

}  // namespace
}  // namespace spartile::test
