// Matrix products on tensor cores: dense, for each entry, and over entries.
#include <fmt/core.h>

#include <cmath>

#include "tests/support/ops.hpp"

using namespace spartile;
using namespace spartile::test;
using enum ScalarType;

namespace {

const Settings tensor_cores{{"cores", "tensor"}};

Op op_of(const std::string& text) { return parse("op f<T = f32>" + text).op(); }

Outcome check_product(const Op& op, const Bindings& bindings, Settings schedule = {},
                      const harness::Arrays& inputs = {}) {
  schedule.emplace_back("cores", "tensor");
  Outcome outcome = check(op, bindings, schedule, inputs);
  if (is_simulated()) CHECK(outcome.counters.at("mma_flops") > 0);
  return outcome;
}

const std::string edge_layer =
    R"((A: sparse[M, K], P: T[M, C], Q: T[K, C], W: T[F, C]) -> (Y: T[M, F]) {
  Y[i, f] = max(j in A[i]: sum(c: W[f, c] * relu(P[i, c] + Q[j, c])), empty = -1) })";

const std::string experts = R"((R: sparse T[N, E], X: T[N, C], up: T[E, C, F], down: T[E, F, C])
    -> (Y: T[N, C]) {
  let h[t, e in R[t], f] = tanh(sum(c: X[t, c] * up[e, c, f]))
  Y[t, c] = sum(e in R[t]: R[t, e] * sum(f: h[t, e, f] * down[e, f, c])) })";

}  // namespace

TEST_CASE("dense products run on tensor cores in every layout") {
  const std::string left = GENERATE("m, k", "k, m"), right = GENERATE("k, n", "n, k");
  const auto upper = [](std::string indices) {
    for (char& c : indices) c = static_cast<char>(std::toupper(c));
    return indices;
  };
  const Op op =
      op_of(fmt::format("(X: T[{}], W: T[{}], b: f32[N]) -> (Y: T[M, N]) {{ Y[m, n] = relu(mean(k: "
                        "X[{}] * W[{}]) + b[n]) }}",
                        upper(left), upper(right), left, right));
  CAPTURE(left, right);
  CHECK(check_product(op, {{"M", 72}, {"K", 104}, {"N", 40}, {"T", f16}}).report.steps.size() == 1);
  check_product(op, {{"M", 131}, {"K", 37}, {"N", 9}});
}

TEST_CASE("each axis of a product may be several indices") {
  check_product(
      op_of(R"((X: T[B, S, H, G, D], W: T[H, G, E, F, D], s: T[S]) -> (Y: T[B, S, H, E, F]) {
    Y[b, t, h, e, f] = sum(g, d: X[b, t, h, g, d] * W[h, g, e, f, d] * s[t]) })"),
      {{"B", 3}, {"S", 25}, {"H", 2}, {"G", 3}, {"D", 8}, {"E", 2}, {"F", 12}, {"T", bf16}});
}

TEST_CASE("a Gram matrix reads its block once") {
  const Op op =
      op_of("(X: T[V, D], Z: T[V, D]) -> (G: T[D, D]) { G[a, b] = sum(i: X[i, a] * Z[i, b]) }");
  const Outcome outcome = check_product(op, {{"V", 3000}, {"D", 24}});
  if (is_simulated()) CHECK(outcome.counters.at("global_load_bytes") < 2 * (2 * 3000 * 24 * 4));
}

TEST_CASE("a product for each entry is reduced without being stored") {
  const Pattern pattern = GENERATE(ragged(70, 50), hub(300), pattern_of(4, {{}, {}}));
  const Bindings bindings{{"A", pattern}, {"C", 24}, {"F", GENERATE(20, 136)}, {"T", f16}};
  const Outcome outcome = check(op_of(edge_layer), bindings, tensor_cores);
  CHECK(outcome.report.steps.size() == 1);
  CHECK(outcome.report.intermediates.empty());
}

TEST_CASE("a product is reduced by columns, for a batch, with what each entry gathers") {
  const Op op = op_of(
      R"((A: sparse T[M, K], Z: T[B, D] like A, X: T[M, B, C], W: T[C, D]) -> (Y: T[K, B, C]) {
    Y[j, b, c] = 1 + mean(i in A[:, j]: A[i, j] * relu(X[i, b, c] + sum(d: W[c, d] * Z[i, j, b, d]))) })");
  check_product(op, {{"A", ragged(90, 30)}, {"B", 2}, {"C", 16}, {"D", 16}, {"T", f16}},
                {{"path", GENERATE("auto", "dynamic")}});
}

TEST_CASE("an entry's column picks its matrix") {
  const Bindings bindings{{"R", ragged(150, 7)}, {"C", 24}, {"F", 40}};
  const Settings schedule{{"block_rows", GENERATE("32", "128")},
                          {"path", GENERATE("auto", "dynamic")}};
  check_product(op_of(experts), bindings, schedule);
}

TEST_CASE("products on entries have gradients on tensor cores") {
  const auto is_on_tensor_cores = [](const Outcome& outcome, const std::string& name) {
    const auto step = std::ranges::find(outcome.report.steps, name, &StepReport::name);
    return step->summary.find("matrix product") != std::string::npos;
  };
  const Outcome layer =
      check_product(op_of(edge_layer).gradient(), {{"A", ragged(40, 30)}, {"C", 16}, {"F", 24}});
  CHECK(is_on_tensor_cores(layer, "grad_W"));
  const Outcome mixture =
      check_product(op_of(experts).gradient(), {{"R", ragged(60, 5)}, {"C", 16}, {"F", 24}},
                    {{"block_rows", GENERATE("16", "64")}});
  CHECK(is_on_tensor_cores(mixture, "grad_up"));
  CHECK(is_on_tensor_cores(mixture, "grad_down"));
}

TEST_CASE("each line has its own sum of outer products") {
  const Op op = op_of(R"((A: sparse T[M, K], X: T[K, D], Z: T[K, C]) -> (G: f32[M, D, C]) {
    G[u, a, c] = sum(j in A[u]: A[u, j] * X[j, a] * Z[j, c]) + (a == c) })");
  check_product(op, {{"A", ragged(30, 60)}, {"D", 19}, {"C", GENERATE(9, 72)}, {"T", f16}},
                {{"block_rows", GENERATE("16", "64")}});
}

TEST_CASE("an Inf reaches only the products that depend on it") {
  const auto [text, bindings, name] = GENERATE(table<std::string, Bindings, std::string>(
      {{edge_layer, {{"A", ragged(40, 30)}, {"C", 10}, {"F", 12}}, "Q"},
       {experts, {{"R", ragged(40, 5)}, {"C", 10}, {"F", 12}}, "down"},
       {R"((A: sparse[M, K], X: T[K, C], s: T[M]) -> (G: T[M, C, C]) {
           G[u, a, c] = sum(j in A[u]: X[j, a] * X[j, c] * s[u]) })",
        {{"A", pattern_of(3, {{}, {0, 1}, {2}})}, {"C", 8}},
        "s"},
       {R"((A: sparse[M, K], P: T[M, C], X: T[K, C], W: T[C, F]) -> (Y: T[M, F]) {
           Y[i, f] = sum(j in A[i]: sum(c: abs(P[i, c] + X[j, c]) * W[c, f])) })",
        {{"A", pattern_of(3, {{}, {0, 1}, {2}})}, {"C", 32}, {"F", 32}},
        "W"}}));
  CAPTURE(text);
  const Op op = op_of(text);
  harness::Arrays inputs = complete_inputs(op, bindings);
  inputs.at(name).set(0, HUGE_VAL);
  check(op, bindings, tensor_cores, inputs);
}

TEST_CASE("a product's plan takes fewer rows, channels and features, and none") {
  const Op op = op_of(
      "(X: T[M, K], W: T[K, N]) -> (Y: T[M, N], G: T[K, N]) {"
      " Y[m, n] = sum(k: X[m, k] * W[k, n]) G[k, n] = sum(m: X[m, k] * Y[m, n]) }");
  Plan plan =
      device().plan(op, {{"M", UpTo{200}}, {"K", UpTo{50}}, {"N", UpTo{40}}}, {tensor_cores});
  for (const auto& [m, k, n] :
       {std::tuple(200, 50, 40), {65, 3, 17}, {0, 5, 5}, {5, 0, 5}, {5, 5, 0}}) {
    CAPTURE(m, k, n);
    const Bindings bindings{{"M", m}, {"K", k}, {"N", n}};
    const harness::Arrays inputs = complete_inputs(op, bindings);
    const harness::DeviceTensors tensors(device(), op, bindings, inputs);
    plan.run(tensors.arguments());
    device().synchronize();
    for (const auto& [output, exact] : harness::exact_outputs(op, bindings, inputs))
      require_close(tensors.download_outputs().at(output), exact);
  }
}

TEST_CASE("a slow loop is reported with its line") {
  const Op op = parse(R"(op f(A: sparse[M, M], P: f64[M, C], W: f64[F, C]) -> (Y: f64[M, F]) {
    Y[i, f] = max(j in A[i]:
        sum(c: W[f, c] * relu(P[i, c] + P[j, c]))) })")
                    .op();
  const Report report =
      device().inspect(op, {{"A", generated("gen:uniform:5000")}, {"C", 64}, {"F", 64}});
  CHECK_THAT(report.steps.front().warning, Catch::Contains("sum(c: W[f, c] * relu(") &&
                                               Catch::Contains(":3 is a loop of about 64") &&
                                               Catch::Contains("f16, bf16 or f32"));
}

TEST_CASE("the advice for a slow loop along the features removes it") {
  const auto warnings = [](const std::string& outputs, const std::string& body) {
    const Op op = op_of(
        fmt::format("(A: sparse[M, M], P: T[M, C], U: T[C, 3]) -> ({}) {{ {} }}", outputs, body));
    std::string all;
    for (const StepReport& step :
         device().inspect(op, {{"A", generated("gen:uniform:50000")}, {"C", 64}}).steps) {
      all += step.warning;
    }
    return all;
  };
  const std::string term = "sum(c: abs(P[i, c] - P[j, c] * U[c, x]))";
  CHECK_THAT(warnings("Y: T[M, 3]", "Y[i, x] = max(j in A[i]: " + term + ")"),
             Catch::Contains("each entry and feature. If memory allows, make it an output"));
  CHECK(warnings("H: T[3] like A, Y: T[M, 3]",
                 "H[i, j, x] = " + term + " Y[i, x] = max(j in A[i]: H[i, j, x])")
            .empty());
}
