// Sparse products and sweeps, which every device must run.
#pragma once

#include <array>

#include "spartile/spartile.hpp"

namespace spartile::test {

inline constexpr const char* galerkin = R"(
  op galerkin(A: sparse f32[M, M], P: sparse f32[M, N], AP: sparse[M, N] = product(A, P),
              S: sparse[N, N] = product(transpose(P), AP)) -> (C: f32 like S) {
    let right[i, j in AP[i]] = sum(k in A[i] & P[:, j]: A[i, k] * P[k, j])
    C[i, j] = sum(k in P[:, i] & AP[:, j]: P[k, i] * right[k, j]) })";

// Each damps what it reads, so that random values stay in range.
inline constexpr std::array sweeps{
    R"(op smooth(A: sparse f64[M, M], b: f64[M]) -> (inout x: f64[M]) {
      sweep x[i] = b[i] + x[i] / 2 + mean(k in A[i]: A[i, k] * x[k]) / 3 })",
    R"(op symmetric(A: sparse f32[M, M], b: f32[M]) -> (x: f32[M], norm: f32) {
      sweep x[i] = b[i] - mean(k in A[i]: where(k < i, A[i, k] * x[k], 0)) / 3
      sweep down x[i] = x[i] - mean(k in A[:, i]: where(k > i, A[k, i] * x[k], 0)) / 3
      norm = sum(i: x[i] * x[i]) })",
    R"(op blocks(A: sparse[M, M], W: f32[C, C], B: f32[M, C]) -> (inout X: f32[M, C]) {
      sweep X[i, c] = B[i, c] + X[i, (c + 1) % C] / 4
                      + tanh(mean(k in A[i]: sum(d: W[c, d] * X[k, d]) / C)) / 2 })",
    R"(op depths(A: sparse[M, M]) -> (depth: i32[M], paths: i64[M]) {
      sweep depth[i] = 1 + max(k in A[i]: where(k < i, depth[k], 0), empty = 0)
      sweep down paths[i] = (1 + sum(k in A[i]: paths[k])) % 1000003 })",
    R"(op waves(A: sparse c128[M, M], b: c128[M], w: f64) -> (inout x: c128[M], inout h: f16[M]) {
      sweep x[i] = b[i] + w * mean(k in A[i]: conj(A[i, k]) * x[k]) / 8
      sweep h[i] = max(k in A[i]: h[k]) })",
    R"(op nested(A: sparse f32[M, M], D: f32[M, C, C]) -> (best: i32[M], inout x: f32[M], inout X: f32[M, C]) {
      sweep best[i] = argmax(k in A[i]: best[k] % 7 + (A[i, k] > 0))
      sweep x[i] = max(k in A[i]: x[k], empty = sum(k in A[i]: x[k]))
      sweep X[i, p] = X[i, p] + sum(r: D[i, p, r] * mean(k in A[i]: X[k, r])) / 9 })",
};

inline Bindings sweep_bindings(const Op& op, const Pattern& square) {
  Bindings bindings{{"A", square}};
  if (op.extents().size() > 1) bindings.emplace("C", 3);
  return bindings;
}

}  // namespace spartile::test
