// The forms that the language has for the sake of gradients.
#include "tests/support/forms.hpp"

#include <fmt/core.h>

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
