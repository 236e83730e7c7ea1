// How a spec is phrased must not decide its cost.
#include <fmt/core.h>

#include <cmath>
#include <regex>

#include "tests/support/random_specs.hpp"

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
  REQUIRE(report.intermediates.size() == 2);
  CHECK_THAT(report.intermediates.back().holds, Catch::StartsWith("sum(f: h[t, e, f] * down"));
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

TEST_CASE("a pruned layer takes any number of batch axes") {
  const Op op = parse(R"(op f(W: sparse f32[O, I], X: f32[B, S, I]) -> (Y: f32[B, S, O]) {
    Y[b, s, o] = sum(i in W[o]: W[o, i] * X[b, s, i]) })")
                    .op();
  CHECK(check(op, {{"W", ragged(37, 41)}, {"B", 3}, {"S", 13}}).report.steps.size() == 3);
}

TEST_CASE("a norm of each row loads vectors") {
  const Op op = parse(R"(op f(X: f16[B, S, C], g: f32[C]) -> (m: f32[B, S], top: f16[B, S]) {
    m[b, s] = mean(c: X[b, s, c] * g[c])
    top[b, s] = max(c: X[b, s, c]) })")
                    .op();
  CHECK(check(op, {{"B", 3}, {"S", 701}, {"C", 72}}).report.kernels.front().name ==
        "spartile_f_short_rows");
}

TEST_CASE("a factor that leaves a sum stays within its mask") {
  const Op op = parse(R"(op f(A: sparse f32[M, M], X: f32[M, C], W: f32[C, F]) -> (Y: f32[M, F]) {
    Y[i, f] = sum(j in A[i]: sum(c: where(A[i, j] > 2, X[j, c] * W[c, f], 0))) })")
                    .op();
  const Bindings bindings{{"A", ragged(20, 20)}, {"C", 16}, {"F", 16}};
  harness::Arrays inputs = complete_inputs(op, bindings);
  inputs.at("W").set(0, HUGE_VAL);
  check(op, bindings, {}, inputs);
}

TEST_CASE("a factor beside a mask may leave the sum over entries") {
  const Op op = parse(R"(op f(A: sparse[M, M], H: f32[C] like A, U: f32[C, 3]) -> (Y: f32[M, 3]) {
    Y[i, x] = sum(j in A[i]: sum(c: where(H[i, j, c] > 0, H[i, j, c], 0) * U[c, x])) })")
                    .op();
  const Report report = check(op, {{"A", ragged(20, 20)}, {"C", 64}}).report;
  CHECK(std::ranges::any_of(report.intermediates,
                            [](const auto& held) { return held.type == "f32[20, 64]"; }));
}

TEST_CASE("a costly function of a neighbour is stored with no more axes than it reads") {
  const char* const message =
      GENERATE("tanh(X[j, c]) * W[f, c]", "tanh(X[j, c] * W[f, c])",
               "tanh(X[j, c]) * W[f, c] * X[i, c]", "tanh(X[j, c] * W[f, c]) * X[i, c]");
  CAPTURE(message);
  const Op op =
      parse(fmt::format(R"(op f(A: sparse[M, M], X: f32[M, C], W: f32[C, C]) -> (Y: f32[M, C]) {{
    Y[i, f] = sum(j in A[i]: sum(c: {})) }})",
                        message))
          .op();
  const Report report = check(op, {{"A", generated("gen:uniform:100:4")}, {"C", 32}}).report;
  for (const auto& held : report.intermediates) CHECK(held.bytes < 100 * 32 * 32 * sizeof(float));
}

TEST_CASE("a layer costs alike with a costly part named or not") {
  const auto [part, message] = GENERATE(
      table<std::string, std::string>({{"gelu(X[i, c])", "max(j in A[i]: {own} * X[j, c])"},
                                       {"gelu(max(k in A[i]: X[k, c]))", "max(j in A[i]: {other})"},
                                       {"gelu(X[i, c])", "X[i, c] - mean(j: {other})"}}));
  CAPTURE(part, message);
  const auto outcome = [&](const std::string& let, const std::string& own,
                           const std::string& other) {
    const std::string body =
        fmt::format(fmt::runtime(message), fmt::arg("own", own), fmt::arg("other", other));
    return check(
        parse(fmt::format(
                  "op f(A: sparse[M, M], X: f32[M, C]) -> (Y: f32[M, C]) {{ {} Y[i, c] = {} }}",
                  let, body))
            .op(),
        {{"A", generated("gen:uniform:2000:16")}, {"C", 64}});
  };
  const Outcome written = outcome("", part, std::regex_replace(part, std::regex(R"(\[i)"), "[j"));
  const Outcome named = outcome("let h[i, c]: f32 = " + part, "h[i, c]", "h[j, c]");
  check_alike(written, named, "warp_instructions");
  CHECK(written.report.estimate->us <= 2.5 * named.report.estimate->us);
}

TEST_CASE("gradients of a gate and of a square leave no loop in a thread") {
  const char* const body =
      GENERATE("Y[i, c] = X[i, c] * sum(j in A[i]: sigmoid(sum(k: X[i, k] * X[j, k])) * X[j, c])",
               "Y[i, c] = max(j in A[i]: sum(k: X[i, k] * X[i, k] * X[j, k] * W[k, c]))",
               "Y[i, c] = sum(j in A[i]: X[j, c] * sum(k: X[i, k] * X[j, k] * tanh(sum(l: X[i, l] "
               "* X[j, l]))))");
  CAPTURE(body);
  const Op op =
      parse(
          fmt::format(
              "op f(A: sparse[M, M], X: f32[M, C], W: f32[C, C]) -> (Y: f32[M, C]) {{ {} }}", body))
          .op()
          .gradient();
  for (const StepReport& step :
       device().inspect(op, {{"A", generated("gen:uniform:8000")}, {"C", 64}}).steps)
    CHECK(step.warning.empty());
  check(op, {{"A", ragged(30, 30)}, {"C", 16}});
}

// A layer is Σ over entries and channels of a few factors. Its phrasings differ in the order of the
// sums and of the factors, in how far in each factor stands, in what has a name, and in the order
// of the output's indices.
TEST_CASE("rephrasing a random layer keeps its cost") {
  for (const unsigned seed : seeds_to_draw(24)) {
    Draw draw(seed);
    const std::string weight = draw.one_of(
        {"A[i, j]", "A[i, j] * w[j]", "exp(A[i, j]) * w[i]", "sigmoid(sum(k: X[i, k] * X[j, k]))"});
    const std::string row =
        draw.one_of({"X[j, c]", "tanh(X[j, c])", "X[j, c] * w[j]", "relu(X[i, c] + X[j, c])"});
    const std::string matrix = draw.one_of({"W[c, f]", "W[f, c]"});
    const std::string ends = row.find("X[i") == std::string::npos ? "j" : "i, j in A[i]";
    const std::string read = ends == "j" ? "j" : "i, j";
    const std::vector<std::string> bodies{
        "{y} = sum(j in A[i]: sum(c: {weight} * {row} * {matrix}))",
        "{y} = sum(c: sum(j in A[i]: {matrix} * {row} * {weight}))",
        "{y} = sum(c: {matrix} * sum(j in A[i]: {weight} * {row}))",
        "{y} = sum(j in A[i]: {weight} * sum(c: {row} * {matrix}))",
        "let h[{ends}, c] = {row} {y} = sum(j in A[i]: sum(c: {weight} * h[{read}, c] * {matrix}))",
        "let h[{ends}, f] = sum(c: {row} * {matrix}) {y} = sum(j in A[i]: {weight} * h[{read}, f])",
        "let h[i, c] = sum(j in A[i]: {weight} * {row}) {y} = sum(c: h[i, c] * {matrix})"};
    std::vector<double> estimates;
    for (const std::string& body : bodies) {
      const bool is_transposed = draw.below(3) == 0;
      const std::string text = fmt::format(
          "op f(A: sparse f32[M, M], X: f32[M, C], W: f32[C, C], w: f32[M]) -> (Y: f32[{}]) {{ {} "
          "}}",
          is_transposed ? "C, M" : "M, C",
          fmt::format(fmt::runtime(body), fmt::arg("y", is_transposed ? "Y[f, i]" : "Y[i, f]"),
                      fmt::arg("weight", weight), fmt::arg("row", row), fmt::arg("matrix", matrix),
                      fmt::arg("ends", ends), fmt::arg("read", read)));
      UNSCOPED_INFO(text);
      const Op op = parse(text).op();
      estimates.push_back(device()
                              .inspect(op, {{"A", SingleUse{1 << 16, 1 << 16, 1 << 20}}, {"C", 64}})
                              .estimate->us);
      UNSCOPED_INFO(estimates.back());
      if (draw.below(7) == 0) check(op, {{"A", ragged(30, 30)}, {"C", 64}});
    }
    CHECK(std::ranges::max(estimates) <= 2 * std::ranges::min(estimates));
  }
}
