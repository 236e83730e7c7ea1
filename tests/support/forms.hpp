// Ops with each form of subscript, range, function and reduction, which every device must run.
#pragma once

#include <array>

#include "spartile/spartile.hpp"

namespace spartile::test {

inline constexpr std::array forms{
    // Stencils.
    R"(op periodic(u: f32[X, Y]) -> (v: f32[X, Y]) {
      v[a, b] = u[(a + 1) % X, b] + u[a, (b - 1) % Y] * u[a, (b + 5) % Y] - u[a, 0] })",
    R"(op laplacian(u: f32[X, N, Y]) -> (v: f32[X, N, Y]) {
      v[a, b, c] = where(a > 0, u[a - 1, b, c], 0) + where(b + 1 < N, u[a, b + 1, c], 0)
                   + where(c > 1, u[a, b, c - 2], 0) + where(c < Y - 1, u[a, b, 1 + c], 0) })",
    R"(op filter(u: f32[X + 2, Y + 2], w: f32[3, 3]) -> (v: f32[X, Y]) {
      v[a, b] = sum(p, q: w[p, q] * u[a + p, b + q]) })",
    R"(op strided(u: f32[2 * N + L, C], W: f32[L, C, F]) -> (v: f32[N, F]) {
      v[n, f] = sum(l, c: u[2 * n + l, c] * W[l, c, f]) })",
    R"(op correlation(x: f32[X * Y + L]) -> (r: f32[L]) { r[l] = sum(n < X * Y: x[n] * x[n + l]) })",
    R"(op reshaped(x: f32[X * Y], g: f32[X, C]) -> (y: f32[X, Y], z: f32[2 * X, C]) {
      y[a, b] = x[a * Y + b] * x[X * Y - 1 - a]
      z[a, c] = g[a / 2, c] })",
    R"(op two_passes(u: f32[X, Y]) -> (v: f32[X, Y]) {
      let d[a, b] = tanh(u[(a + 1) % X, b] - u[a, b])
      v[a, b] = d[a, b] - d[(a - 1) % X, b] })",
    R"(op distances(A: sparse[M, M], P: f32[M, 3]) -> (d: f32 like A, z: f32[M]) {
      d[i, j] = sum(k: (P[i, k] - P[j, k]) * (P[i, k] - P[j, k]))
      z[i] = P[i, 2] + mean(k: P[i, k]) })",

    // Gathers.
    R"(op bag(id: index[V][N, L], w: f32[N, L], E: f32[V, C]) -> (O: f32[N, C]) {
      O[n, c] = sum(l: w[n, l] * E[id[n, l], c]) })",
    R"(op lookups(id: index[V][N], up: index[N][V], E: f32[V, C], T: f32[V, N]) -> (O: f32[N, C], t: f32[N]) {
      O[n, c] = E[id[up[id[n]]], c] * E[id[n], 0]
      t[n] = T[id[n], n] + T[0, up[id[n]]] })",
    R"(op padding_index(id: i32[N], E: f32[7, C]) -> (O: f32[N, C]) {
      O[n, c] = where(id[n] > 1 && id[n] < 9, E[id[n] - 2, c], 1) })",
    R"(op interpolated(x: f32[N], table: f32[V]) -> (y: f32[N]) {
      let cell[n] = floor(3 * x[n])
      let part[n] = 3 * x[n] - cell[n]
      y[n] = (1 - part[n]) * table[cell[n] % V] + part[n] * table[(cell[n] + 1) % V] })",
    R"(op typed_edges(A: sparse f32[M, M], kind: index[V] like A, type: index[L][M], E: f32[V, C], T: f32[L, C])
        -> (O: f32[M, C], s: f32 like A) {
      O[i, c] = sum(j in A[i]: A[i, j] * T[type[j], c] + E[kind[i, j], c])
      s[i, j] = sum(c: E[kind[i, j], c] * T[type[i], c]) })",
    R"(op degrees(A: sparse f32[M, M], E: f32[V, C]) -> (O: f32[M, C]) {
      O[i, c] = sum(j in A[i]: A[i, j]) * E[min(sum(j in A[i]: 1), V - 1), c] })",
    R"(op entry_blocks(A: sparse[M, M], E: f32[C] like A, H: f32[M, C]) -> (O: f32[M, C]) {
      O[j, c] = sum(i in A[:, j]: E[i, j, (c + 1) % C] * H[i, C - 1 - c] * E[i, j, 0]) })",
    R"(op relations(A: sparse[M, M], kind: index[L] like A, H: f32[M, C], W: f32[L, C, F]) -> (O: f32[M, F]) {
      O[i, f] = mean(j in A[i]: sum(c: H[j, c] * W[kind[i, j], c, f])) })",
    R"(op experts(expert: index[L][N, 2], gate: f32[N, 2], H: f32[N, C], W: f32[L, F, C]) -> (O: f32[N, F]) {
      O[n, f] = sum(k: gate[n, k] * relu(sum(c: H[n, c] * W[expert[n, k], f, c]))) })",
    R"(op searches(A: sparse f32[M, M], id: index[M][N]) -> (d: f32[M], t: f32 like A, p: f32[N]) {
      d[i] = A[i, i]
      t[i, j] = A[j, i] * A[i, j]
      p[n] = A[id[n], (id[n] + 1) % M] })",

    // Scatters.
    R"(op pooled(batch: index[V][N], H: f32[N, C]) -> (O: f32[V, C], m: f32[V, C], count: i32[V]) {
      O[v, c] = mean(n in inverse(batch, v): H[n, c])
      m[v, c] = max(n in inverse(batch, v): H[n, c], empty = -1)
      count[v] = sum(n in inverse(batch, v): 1) })",
    R"(op histogram(x: f32[N, L]) -> (h: f32[3], first: i32[3]) {
      let bin[n, l] = floor(2 * x[n, l])
      h[v] = sum(n, l in inverse(bin, v): x[n, l])
      let own[n] = floor(x[n, 0])
      first[v] = argmin(n in inverse(own, v): x[n, 1], empty = 99) })",
    R"(op pairs(batch: index[V][N], x: f32[N, 3]) -> (energy: f32[V]) {
      energy[v] = sum(n in inverse(batch, v): sum(m in inverse(batch, v): exp(-sum(d: pow(x[n, d] - x[m, d], 2))))) })",
    R"(op offsets(ends: index[N][V + 1], H: f32[N, C]) -> (O: f32[V, C]) {
      O[v < V, c] = sum(n in ends[v] .. ends[v + 1]: H[n, c] * H[n, c]) })",
    R"(op spectrum_pooled(x: c64[X, Y]) -> (y: c64[X, Y]) {
      let P = fft(x, axes = 1)
      y[b, v] = sum(a in v - 1 .. v + 2: P[b, a]) })",
    R"(op by_relation(A: sparse f32[M, M], kind: index[L] like A, H: f32[M, C], G: f32[M, F]) -> (O: f32[L, C, F], t: f32[L]) {
      O[r, c, f] = sum(i, j in inverse(kind, r): H[j, c] * G[i, f])
      t[r] = sum(i, j in inverse(kind, r): A[i, j] * sum(k in A[j]: A[j, k])) })",
    R"(op strays(key: i32[N], H: f32[N, C], G: f32[N, F]) -> (O: f32[4, C, F]) {
      O[r, c, f] = sum(n in inverse(key, r): H[n, c] * G[n, f]) })",
    R"(op normalised(batch: index[V][N], x: f32[N]) -> (y: f32[N]) {
      let total[v] = logsumexp(n in inverse(batch, v): x[n])
      y[n] = exp(x[n] - total[batch[n]]) })",

    // Ranges.
    R"(op windows(x: f32[N, C]) -> (y: f32[N, C], top: f32[N, C], inner: f32[C]) {
      y[i, c] = mean(j in i - L .. i + 2: x[j, c])
      top[i, c] = max(j in 2 * i .. 2 * i + 3: x[j, c], empty = 7)
      inner[c] = sum(j in 1 .. N - 1: x[j, c]) })",
    R"(op segments(first: index[N][V], length: i32[V], x: f32[N, C]) -> (y: f32[V, C], best: i32[V]) {
      y[v, c] = sum(n in first[v] .. first[v] + length[v]: x[n, c])
      best[v] = argmax(n in first[v] - 3 .. first[v] + length[v]: x[n, 0]) })",
    R"(op triangles(x: f32[X]) -> (y: f32[X, X]) { y[a, b] = sum(k in a .. b: x[k]) })",
    R"(op causal(Q: f32[4, N, C], K: f32[2, N, C], bias: f32[N]) -> (O: f32[4, N, C]) {
      let w[h, i, j in 0 .. i + 1] = softmax(sum(c: Q[h, i, c] * K[h / 2, j, c]) / sqrt(C) + bias[i - j])
      O[h, i, c] = sum(j in 0 .. i + 1: w[h, i, j] * K[h / 2, j, c]) })",

    // Padding and cropping.
    R"(op convolved(x: f32[L, Y], gain: c64[Y + 1]) -> (y: f32[L, Y]) {
      let padded[l, a < 2 * Y] = where(a < Y, x[l, a], 0)
      let s = rfft(padded, axes = 1)
      let t[l, k] = s[l, k] * gain[k]
      let whole = irfft(t, axes = 1, length = 2 * Y)
      y[l, n < Y] = whole[l, n + 3] * x[l, n] })",
    R"(op low_modes(z: c64[X, Y]) -> (m: c64[X / 2, Y / 2]) {
      let s = fft(z, axes = 2)
      m[a < X / 2, b < Y / 2] = s[a + 1, b] })",

    // Functions, reductions and types.
    R"(fn swish(x, slope) = x * sigmoid(slope * x)
    op functions(x: f32[N, C]) -> (y: f32[N, C], z: f32[N, C]) {
      let t[n, c] = tanh(x[n, c]) / 2
      y[n, c] = swish(x[n, c], 2) + erf(x[n, c]) + erfc(t[n, c]) * log1p(t[n, c]) + expm1(t[n, c]) * rsqrt(2 + t[n, c])
                + asin(t[n, c]) - acos(t[n, c] / 2) + atan2(x[n, c], 2 + t[n, c])
      z[n, c] = silu(x[n, c]) + gelu(x[n, c]) + elu(x[n, c]) + softplus(x[n, c]) + sign(x[n, c])
                + ceil(x[n, c]) * round(x[n, c]) + x[n, c] % 0.75 + x[n, c] % -1.5 })",
    R"(op complex_forms(z: c64[N, 3], id: index[N][L]) -> (r: c64[L], p: c64[N]) {
      r[l] = sqrt(z[id[l], 0]) + 1j * log(z[id[l], 1])
      p[n] = prod(k: z[n, k]) })",
    R"(op reductions(A: sparse f32[M, M], H: f32[M, C]) -> (p: f32[M, C], e: f32[M, C], all: f32, best: i64[M, C], least: i32[M]) {
      p[i, c] = prod(j in A[i]: 1 + tanh(H[j, c]) / 16)
      e[j, c] = logsumexp(i in A[:, j]: 40 * H[i, c], empty = 0)
      all = logsumexp(i, c: H[i, c])
      best[j, c] = argmax(i in A[:, j]: round(H[i, c]))
      least[i] = argmin(j in A[i]: floor(A[i, j])) })",
    R"(op nearest(P: f32[N, C], K: f32[V, C]) -> (O: f32[N, C], moved: f32[V, C]) {
      let code[n] = argmin(v: sum(c: (P[n, c] - K[v, c]) * (P[n, c] - K[v, c])))
      O[n, c] = K[code[n], c]
      moved[v < V, c] = mean(n in inverse(code, v): P[n, c]) })",
    R"(op integers(A: sparse[M, M], x: i64[M, C], keep: bool[M, C], y: i32[M], on: bool, by: i64)
        -> (t: i64[M, C], odd: bool[M, C], p: i64[M], count: i32) {
      t[i, c] = sum(j in A[i]: where(keep[j, c], x[j, c] * 1000000007 * 100003, by))
      odd[i, c] = (x[i, c] - 5) % 2 == 1 && (on || keep[i, c])
      p[i] = prod(j in A[i]: y[j] - 11) + floor_divide(y[i] - 4, x[i, 0] - 3) + sign(4 - by) * (y[i] % (by - 5))
      count = sum(i, c: keep[i, c]) })",

    // Intersections.
    R"(op squared(A: sparse f32[M, M], x: f32[M]) -> (t: f32 like A, m: f32 like A) {
      t[i, j] = sum(k in A[i] & A[:, j]: A[i, k] * A[k, j])
      m[i, j] = max(k in A[j] & A[i]: x[k] * A[j, k], empty = -1) + mean(k in A[:, i] & A[:, j]: x[k]) })",
    R"(op common_neighbours(A: sparse[M, M], H: f32[M, C]) -> (O: f32[C] like A) {
      O[i, j, c] = sum(k in A[i] & A[j]: H[k, c]) })",
    R"(op clustering(A: sparse f32[M, M]) -> (c: f32[M], total: f32, dense: f32[M, M]) {
      c[i] = sum(j in A[i]: A[i, j] * sum(k in A[i] & A[j]: A[i, k] * A[j, k]))
      total = sum(i: sum(k in A[i] & A[:, i]: A[i, k] * A[k, i]))
      dense[i, j] = sum(k in A[i] & A[j]: tanh(A[i, k] - A[j, k])) })",

    // Reductions and scalars that join the step before them.
    R"(op conjugate(A: sparse f32[M, M], p: f32[M], r: f32[M]) -> (s: f32[M], norm: f32, most: f32) {
      let q[i] = sum(k in A[i]: A[i, k] * p[k])
      let alpha = sum(j: r[j] * r[j]) / (1 + sum(j: q[j] * q[j]))
      s[i] = r[i] - alpha * q[i]
      norm = sqrt(sum(j: s[j] * s[j]))
      most = max(j: s[j]) - mean(j: r[j]) * norm })",
    R"(op normalised(x: f32[X, Y], by: f32) -> (y: f32[X, Y], spread: f32) {
      let e[a, b] = tanh(x[a, b] * by)
      let centre = mean(a, b: e[a, b])
      y[a, b] = e[a, b] - centre
      spread = sum(a, b: y[a, b] * y[a, b]) + 9 * by })",
};

/// With `scale` 1, every extent is small and odd. With 4, they allow vectors and tensor cores.
inline Bindings bindings_for(const Op& form, const Pattern& square, int scale) {
  const std::map<std::string, int> extents{
      {"N", 13 * scale}, {"V", 7 * scale}, {"C", 5 * scale * scale}, {"F", 3 * scale * scale},
      {"X", 5 * scale},  {"Y", 9 * scale}, {"L", 1 + 2 * scale}};
  Bindings bindings;
  for (const std::string& name : form.extents())
    bindings.emplace(name, name == "M" ? square.rows() : extents.at(name));
  if (bindings.contains("M")) bindings.emplace("A", square);
  return bindings;
}

}  // namespace spartile::test
