// How a spec is phrased must not decide its cost.
#include <fmt/core.h>

#include "tests/support/ops.hpp"

using namespace spartile;
using namespace spartile::test;

namespace {

void check_alike(const Outcome& one, const Outcome& other, const std::string& counter) {
  if (is_simulated()) CHECK(one.counters.at(counter) <= 1.5 * other.counters.at(counter));
}

}  // namespace

TEST_CASE("a reduction over the ends of a path of entries is not stored") {
  const Op op = parse(R"(op triangles(G: sparse[V, V]) -> (t: i32[V]) {
    t[i] = sum(j in G[i]: sum(k in G[j]: sum(l in G[i]: l == k))) })")
                    .op();
  const Outcome outcome = check(op, {{"G", ragged(60, 60)}});
  CHECK(outcome.report.steps.size() == 1);
  CHECK(outcome.report.intermediates.empty());
}

TEST_CASE("each let in a chain on entries adds at most two steps") {
  const int lets = GENERATE(3, 24);
  std::string body = "let t0[i, k in A[i]] = 1 + abs(A[i, k])";
  for (int n = 0; n < lets; ++n) {
    body += fmt::format(" let t{}[i, k in A[i]] = t{}[i, k] / ", n + 1, n);
    body += n % 2 == 0 ? fmt::format("sum(j in A[:, k]: t{}[j, k])", n)
                       : fmt::format("sum(j in A[i]: t{}[i, j])", n);
  }
  const Op op =
      parse(fmt::format("op f(A: sparse f32[M, M]) -> (Y: f32 like A) {{ {} Y[i, k] = t{}[i, k] }}",
                        body, lets))
          .op();
  CHECK(std::ssize(check(op, {{"A", ragged(40, 40)}}).report.steps) <= 2 * lets + 1);
}

TEST_CASE("a let on entries that a loop in a message reads is computed once") {
  const Op op = parse(R"(
    op experts(R: sparse f32[N, E], X: f32[N, C], up: f32[E, C, F], down: f32[E, F, C])
        -> (Y: f32[N, C]) {
      let h[t, e in R[t], f] = relu(sum(c: X[t, c] * up[e, c, f]))
      Y[t, c] = sum(e in R[t]: R[t, e] * sum(f: h[t, e, f] * down[e, f, c])) })")
                    .op();
  const Bindings bindings{{"R", pattern_of(3, {{0, 2}, {}, {1}, {2, 1}})}, {"C", 12}, {"F", 20}};
  const Report report = check(op, bindings).report;
  REQUIRE(report.intermediates.size() == 1);
  CHECK(report.intermediates.front().name == "h");
  CHECK(report.intermediates.front().type == "f32[5, 20]");
  CHECK(report.intermediates.front().bytes == 400);
  CHECK(report.workspace_bytes == device().plan(op, bindings).workspace_bytes());
}

TEST_CASE("a sparse layer costs alike with the batch first or last") {
  const Bindings bindings{{"W", generated("gen:uniform:200:60")}, {"B", 70}};
  const Outcome first = check(parse(R"(op f(W: sparse f32[O, I], X: f32[B, I]) -> (Y: f32[B, O]) {
    Y[b, o] = sum(i in W[o]: W[o, i] * X[b, i]) })")
                                  .op(),
                              bindings);
  const Outcome last = check(parse(R"(op f(W: sparse f32[O, I], X: f32[I, B]) -> (Y: f32[O, B]) {
    Y[o, b] = sum(i in W[o]: W[o, i] * X[i, b]) })")
                                 .op(),
                             bindings);
  check_alike(first, last, "warp_instructions");
  check_alike(first, last, "global_load_bytes");
}

TEST_CASE("layers with the batch first copy only their parameters, and have gradients") {
  const Op op = parse(R"(op f(W: sparse f32[N, N], X: f32[B, N], bias: f32[N]) -> (Y: f32[B, N]) {
    let h[b, o] = tanh(sum(i in W[o]: W[o, i] * X[b, i]) + bias[o])
    Y[b, o] = X[b, o] + sum(i in W[:, o]: W[i, o] * h[b, i]) })")
                    .op();
  const Bindings bindings{{"W", ragged(37, 37)}, {"B", GENERATE(0, 1, 37, 45)}};
  CHECK(check(op, bindings).report.steps.size() == 4);
  check(op.gradient(), bindings);
}
