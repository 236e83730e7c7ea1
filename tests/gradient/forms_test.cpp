// The forms that the language has for the sake of gradients.
#include "tests/support/forms.hpp"

#include <fmt/core.h>

#include "tests/gradient/checks.hpp"
#include "tests/support/voxels.hpp"

using namespace spartile;
using namespace spartile::test;

namespace {

constexpr auto f32 = ScalarType::f32;

void require_error(const std::string& value, const std::string& message) {
  const std::string text = fmt::format(
      "op f(G: sparse[M, M], x: f32[M], P: voxels[V]) -> (y: f32[M, V]) {{ y[i, v] = {} }}", value);
  CHECK_THAT(refusal([&] { parse(text); }, Error::Kind::spec), contains(message));
}

}  // namespace

TEST_CASE("position counts entries in the caller's order") {
  const Op op = parse(R"(op f(G: sparse[M, M]) -> (own: i32 like G, last: i32[M]) {
                           own[i, k] = position(G[i, k])
                           last[k] = max(i in G[:, k]: position(G[i, k]), empty = -1) })")
                    .op();
  const harness::Arrays outputs = check(op, {{"G", pattern_of(3, {{2, 0, 2}, {}, {0}})}}).outputs;
  require_close(outputs.at("own"), array_of(f32, {4}, {0, 1, 2, 3}));
  require_close(outputs.at("last"), array_of(f32, {3}, {3, -1, 2}));
}

TEST_CASE("position is the same on every path") {
  const Op op = parse(R"(
    op f(G: sparse[M, M], X: f32[M, N]) -> (Y: f32[M, N], S: f32 like G) {
      Y[k, n] = sum(i in G[:, k]: position(G[i, k]) * X[i, n])
      S[i, k] = sum(n: X[i, n] * X[k, n] * position(G[i, k]))
    })")
                    .op();
  for (const char* path : {"rows", "tiles", "segments", "dynamic"}) {
    check(op, {{"G", ragged(40, 40)}, {"N", 16}}, {{"path", path}});
  }
}

TEST_CASE("inverse_cell reads a grid at the voxels that lie in it") {
  const Op op = parse(R"(op f(P: voxels[V]) -> (any: f32[V], first: f32[V]) {
      any[v] = sum(b < 2, x < 3, y < 4, z < 5 in inverse_cell(P, v): b + x * y * z, empty = -1)
      first[v] = max(x < 3, y < 4, z < 5 in inverse_cell(P, v): z, empty = -1) })")
                    .op();
  const harness::Arrays outputs =
      check_on(frame_of({{0, 2, 3, 4}, {1, 1, 2, 3}, {2, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, 0, 5}}),
               op, {})
          .outputs;
  require_close(outputs.at("any"), array_of(f32, {5}, {24, 7, -1, -1, -1}));
  require_close(outputs.at("first"), array_of(f32, {5}, {4, -1, -1, -1, -1}));
}

TEST_CASE("mistakes in these forms") {
  require_error("position(x[i])", "takes an entry of a sparse input");
  require_error("position(i)", "takes an entry of a sparse input");
  require_error("position(G[i, i])", "may not be a stored entry");
  require_error("sum(k < M in G[i]: 1)", "a bound or a domain, not both");
  require_error("sum(a < 2, b < 2 in inverse_cell(P, v): 1)", "with or without 'b'");
  require_error("sum(a < 2, b < 2, c in inverse_cell(P, v): 1)", "'c' indexes no tensor");
  require_error("sum(a, b, c in inverse_cell(P, i): 1)", "shape mismatch");
  CHECK_THAT(refusal(
                 [] {
                   parse(
                       "op f(x: c64[N + 1]) -> (y: f32) { "
                       "let t = irfft(x, axes = 1, length = N)  y = sum(n: t[n]) }");
                 },
                 Error::Kind::spec),
             contains("irfft needs a last axis of Z / 2 + 1"));
}

TEST_CASE("subscripts, ranges, functions and reductions have gradients") {
  const Runtime cpu({.device = Device::cpu});
  for (const char* text : forms) {
    const Op op = parse(text).op();
    if (op.differentiable_inputs().empty()) continue;
    const Bindings bindings = bindings_for(op, small_pattern(11, 11), 1);
    check_by_differences(op, bindings);
    check_gradient_on(cpu, op, bindings);
    check_gradient_on(device(), op, bindings_for(op, small_pattern(40, 40), 4));
  }
}

TEST_CASE("what no entry reads adds nothing to a gradient, though it divides by zero") {
  const Bindings bindings{{"A", small_pattern(11, 11)}, {"C", 3}};
  const auto on_graph = [](const std::string& body) {
    return parse(
               "op f(A: sparse[M, M], x: f32[M, C], W: f32[C, C]) -> (y: f32[M, C]) {\n"
               "let d[i] = sum(j in A[i]: 1)  let share[i] = 1 / d[i]  y[i, f] = " +
               body + " }")
        .op();
  };
  for (const char* body :
       {"sum(j in A[i]: x[j, f] * sum(c: x[i, c] * W[c, f] / d[i]))",
        "sum(j in A[i]: tanh(sum(c: x[i, c] * W[c, f] * share[i])))",
        "where(d[i] > 0, sum(c: x[i, c] * W[c, f] / d[i]), 0)",
        "mean(j in A[i]: sum(c: (x[j, c] - x[i, c]) * W[c, f]))",
        "mean(j in 0 .. i: x[j, f] * W[0, f])",
        "sum(j in A[:, i]: max(k in A[j]: x[k, f] / d[j]) + sum(k in A[:, j]: x[k, f] / d[j]))",
        "sum(j in A[:, i]: sum(k in A[:, j]: x[j, f] * sum(l in A[:, k]: x[l, f] / d[k])))",
        "sum(j in A[i]: x[j, f] * sum(k in A[:, i]: x[k, f] * share[i]))"}) {
    for (const Op& op : {on_graph(body), on_graph(body).gradient()}) {
      check_by_differences(op, bindings);
      check_gradient_on(Runtime({.device = Device::cpu}), op, bindings);
      check_gradient_on(device(), op, bindings);
    }
  }
}

TEST_CASE("a product has a second gradient where a term is zero") {
  const Op op = parse("op f(x: f32[N]) -> (y: f32) { y = prod(j: x[j]) }").op().gradient();
  for (const double second : {2.0, 0.0})
    check_by_differences(op, {{"N", 3}}, {{"x", array_of(ScalarType::f64, {3}, {0, second, 3})}});
}

TEST_CASE("the gradients of segments and lookups cost about what their ops do") {
  const auto slowdown = [](const std::string& text, const Bindings& bindings) {
    const Op op = parse(text).op();
    const Report backward = device().inspect(op.gradient(), bindings);
    CHECK(backward.workspace_bytes < 50'000'000);
    return backward.estimate->us / device().inspect(op, bindings).estimate->us;
  };
  CHECK(slowdown(R"(op f(b: index[G][N], x: f32[N, 3]) -> (y: f32[G]) {
      y[g] = sum(n in inverse(b, g): sum(m in inverse(b, g): exp(-sum(d: pow(x[n, d] - x[m, d], 2))))) })",
                 {{"N", 100000}, {"G", 5000}}) < 20);
  CHECK(slowdown(R"(op f(A: sparse[M, M], x: f32[M, C], w: f32[M]) -> (y: f32[M, C]) {
      y[i, c] = sum(j in A[i]: max(k in A[j]: x[k, c] * rsqrt(w[j] * w[k]))) })",
                 {{"A", generated("gen:uniform:20000")}, {"C", 64}}) < 20);
  CHECK(
      slowdown(
          R"(op f(A: sparse f32[M, M], r: index[M][Q], c: index[M][Q]) -> (y: f32[Q]) { y[q] = A[r[q], c[q]] })",
          {{"A", generated("gen:uniform:20000")}, {"Q", 100000}}) < 20);
  CHECK(
      slowdown(
          R"(op f(p: i32[G + 1], x: f32[N, C]) -> (y: f32[G, C]) { y[g < G, c] = sum(n in p[g] .. p[g + 1]: x[n, c]) })",
          {{"G", 50000}, {"N", 500000}, {"C", 64}}) < 20);
}

TEST_CASE("the gradient of many ranges finds those that hold each index, in order or not") {
  const Op op = parse(R"(op f(p: i64[G + 1], x: f32[N]) -> (y: f32[G]) {
      y[g < G] = sum(n in p[g] .. p[g + 1]: x[n] * x[n]) })")
                    .op();
  constexpr int ranges = 1100, length = 700;
  for (const int stride : {1, 37}) {
    HostArray ends(ScalarType::i64, {ranges + 1});
    for (int g = 0; g <= ranges; ++g) ends.set(g, g * stride * 2 / 3 % 800 - 20);
    const Bindings bindings{{"G", ranges}, {"N", length}};
    check_gradient_on(Runtime({.device = Device::cpu}), op, bindings, {{"p", ends}});
    check_gradient_on(device(), op, bindings, {{"p", ends}});
  }
}
