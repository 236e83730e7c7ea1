// Seeded random specs on a square pattern A, with the extents N and B and the type T.
#pragma once

#include <fmt/core.h>

#include <random>

#include "tests/support/ops.hpp"
#include "tests/support/seeds.hpp"

namespace spartile::test {

class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(static_cast<int>(choices.size()))];
  }

  // Only well-conditioned functions, and conditions on exact values, so that rounding stays small.
  std::string expression(const std::vector<std::string>& leaves, int depth) {
    if (depth == 0 || below(4) == 0) return one_of(leaves);
    const std::string form =
        one_of({"({0} + {1})", "({0} * {1})", "({0} * {1})", "max({0}, {1})", "tanh({0})",
                "relu({0})", "(-{0})", "({0} / (2 + abs({1})))", "where({2} > 0, {0}, {1})"});
    const std::string first = expression(leaves, depth - 1);
    const std::string second = expression(leaves, depth - 1);
    return fmt::format(fmt::runtime(form), first, second, one_of(leaves));
  }

  std::string reduction(bool by_column, bool linear) {
    const std::string entry = by_column ? "[k, i" : "[i, k";
    std::vector<std::string> leaves{"A" + entry + "]", "w[k]", "w[i]", "s", "h[b]", "1.5"};
    if (computes)
      leaves.insert(leaves.end(),
                    {"w[id[k]]", "w[(i - k) % M]", "h[kind" + entry + "]]", "A[k, k]"});
    std::string message =
        (computes ? one_of({"X[id[k], b, n]", "X[k, b / 2, n]", "X[M - 1 - k, 0, n]"})
                  : "X[k, b, n]") +
        " * " + expression(leaves, 1);
    if (computes && !linear)
      leaves.insert(leaves.end(), {"Z[k, (n + 1) % N]", "X[i, kind" + entry + "], n]",
                                   "E" + entry + ", N - 1 - n]"});
    if (!linear) {
      leaves.insert(leaves.end(), {"X[k, b, n]", "X[i, b, n]", "Z[k, n]", "Z[k, n]",
                                   "E" + entry + ", n]", "v[n]"});
      message = one_of({"X[k, b, n]", "Z[k, n]"}) + one_of({" + ", " * "}) + expression(leaves, 3);
    }
    const std::string reducer =
        linear ? one_of({"sum", "mean"})
               : one_of({"sum", "mean", computes ? "logsumexp" : "min", "max"});
    return fmt::format("{}(k in A[{}]: {}{})", reducer, by_column ? ":, i" : "i", message,
                       reducer == "logsumexp" ? ", empty = 0" : one_of({"", "", ", empty = w[i]"}));
  }

  std::string spec(bool linear) {
    const bool by_column = below(4) == 0;
    std::string value = reduction(by_column, linear);
    if (below(3) == 0) value += " * " + reduction(below(4) == 0 ? !by_column : by_column, linear);
    const std::string epilogue =
        expression({"r[i, b, n]", "r[i, b, n]", "v[n]", "w[i]", "X[i, b, n]"}, 0);
    return fmt::format(R"(
      op drawn<T>(A: sparse T[M, M], X: T[M, B, N], Z: f32[M, N], E: T[N] like A, w: f32[M],
                  v: T[N], h: T[B], s: f32{}) -> (Y: T[M, B, N]) {{
        let r[i, b < B, n] = {}
        Y[i, b, n] = 3 * r[i, b, n] + {} {}
      }})",
                       computes ? ", id: index[M][M], kind: index[B] like A" : "", value, epilogue,
                       one_of({"", "", "+ mean(d: X[i, b, d])", "+ mean(j: Z[j, n])"}));
  }

  std::string score(bool is_dot) {
    const std::string dot = one_of({"X[i, b, d] * X[k, b, d]", "Z[k, d] * X[i, b, d] * v[d]",
                                    "X[k, b, d] * Z[i, d] * A[i, k]"});
    const std::string term =
        is_dot ? dot : expression({dot, "E[i, k, d]", "X[k, b, d]", "Z[i, d]", "w[k]"}, 2);
    return fmt::format("{}(d < N: {}) / sqrt(N) + {}", one_of({"sum", is_dot ? "mean" : "max"}),
                       term, expression({"A[i, k]", "w[k]", "w[i]", "h[b]"}, 1));
  }

  std::string scored_spec(bool is_dot) {
    const std::string scored = score(is_dot);
    const std::string weight = one_of({"softmax(c[i, k, b])", "softmax(c[i, k, b]) * A[i, k]",
                                       "softmax(tanh(c[i, k, b])) + 1", "tanh(c[i, k, b])"});
    const std::string output = one_of(
        {"Y: T[M, B, N]) {{ {} Y[i, b, n] = sum(k in A[i]: u[i, k, b] * X[k, b, n]) }}",
         "Y: f32[M, B, N]) {{ {} Y[i, b, n] = mean(k in A[i]: Z[k, n] * u[i, k, b]) + v[n] }}",
         "Y: T[M, B, N]) {{ {} Y[k, b, n] = sum(i in A[:, k]: u[i, k, b] * X[i, b, n]) }}",
         "P: T[B] like A) {{ {} P[i, k, b] = u[i, k, b] }}"});
    return R"(op drawn<T>(A: sparse T[M, M], X: T[M, B, N], Z: f32[M, N], E: T[N] like A, w: f32[M],
                          v: T[N], h: T[B]) -> ()" +
           fmt::format(
               fmt::runtime(output),
               fmt::format("let c[i, k in A[i], b < B] = {}\n let u[i, k in A[i], b] = {}\n",
                           scored, weight));
  }

  Settings schedule(const std::string& path) {
    return {{"path", path},
            {"reorder", one_of({"auto", "none", "similarity"})},
            {"tile", one_of({"auto", "8x16", "16x16"})},
            {"density", one_of({"auto", "0.1", "2"})},
            {"stages", one_of({"auto", "2", "4"})},
            {"segment", one_of({"auto", "16", "64"})},
            {"slice", one_of({"auto", "auto", "16", "32"})},
            {"threads", one_of({"auto", "32", "128"})}};
  }

  bool computes = false;  ///< Whether `spec` has computed subscripts.

 private:
  std::mt19937 random_;
};

}  // namespace spartile::test
