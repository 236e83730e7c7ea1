// Convolutions and other statements on voxels, against the reference.
#include <cmath>

#include "tests/conv/support.hpp"

using namespace spartile;
using namespace spartile::test;
using enum ScalarType;

namespace {

Op voxel_op(const std::string& parameters, const std::string& outputs, const std::string& body) {
  return parse("op f<T = f16>(P: voxels[V], X: T[V, C]" + parameters + ") -> (" + outputs + ") {" +
               body + "}")
      .op();
}

}  // namespace

TEST_CASE("a convolution takes every type and any channels") {
  const auto [type, channels, features] = GENERATE(table<ScalarType, int, int>({{f16, 4, 16},
                                                                                {f16, 64, 136},
                                                                                {bf16, 96, 32},
                                                                                {bf16, 3, 5},
                                                                                {f32, 19, 21},
                                                                                {f32, 32, 64},
                                                                                {f16, 0, 8}}));
  CAPTURE(type, channels, features);
  const Bindings bindings{{"T", type}, {"C", channels}, {"F", features}};
  const Outcome outcome = check_on(cloud(), submanifold(), bindings);
  CHECK(outcome.setting("path") == "tiles");
  if (!is_simulated()) return skip("only the simulator has counters");
  if (channels >= 32) {
    CHECK(outcome.counters.at("shared_conflicts") < outcome.counters.at("shared_wavefronts") / 10);
  }
}

TEST_CASE("a convolution under every kind of schedule", "[sanitize]") {
  const Settings schedule = GENERATE(
      Settings{{"reorder", "similarity"}, {"splits", "1"}, {"pieces", "1"}, {"voxels", "256"}},
      Settings{{"reorder", "similarity"}, {"splits", "2"}, {"pieces", "4"}, {"slice", "16"}},
      Settings{{"reorder", "mask"}, {"splits", "1"}, {"skip", "64"}, {"stages", "2"}},
      Settings{{"reorder", "none"}, {"splits", "9"}, {"skip", "16"}, {"threads", "32"}},
      Settings{{"path", "rows"}});
  check_on(cloud(), submanifold(), {{"C", 72}, {"F", 24}}, schedule);
}

TEST_CASE("a convolution with no voxels, with one, or in f64") {
  CHECK(check_on(frame_of({}), submanifold(), {{"C", 8}, {"F", 8}}).outputs.at("Y").shape ==
        Shape{0, 8});
  check_on(frame_of({{0, 1, 2, 3}}), submanifold(), {{"C", 8}, {"F", 8}});
  const Outcome wide = check_on(cloud(), submanifold(), {{"T", f64}, {"C", 3}, {"F", 2}});
  CHECK_THAT(wide.report.steps[0].reasons.at(0), contains("in f16, bf16 or f32"));
}

TEST_CASE("a grid may have far more than 2^31 cells") {
  constexpr int far = (1 << 30) - 2;
  std::vector<Voxel> voxels;
  for (const int corner : {-far, 0, 1 << 16, far}) {
    for (const Voxel& near : scattered(12, 3, -1)) {
      voxels.push_back({near[0] << 30, corner + near[1], near[2] - corner, corner + near[3]});
    }
  }
  const Outcome outcome = check_on(frame_of(voxels), submanifold(), {{"C", 8}, {"F", 8}});
  CHECK(outcome.statistic("pairs") > 2 * std::ssize(voxels));
}

TEST_CASE("ordering and fine skipping each save multiplies") {
  if (!is_simulated()) return skip("only the simulator has counters");
  const HostArray frame = harness::generate_lidar(3000, 1);
  const auto waste = [&](const std::string& order, const std::string& skip) {
    const Outcome outcome = check_on(
        frame, submanifold(), {{"C", 32}, {"F", 16}},
        {{"reorder", order}, {"skip", skip}, {"splits", "1"}, {"pieces", "1"}, {"voxels", "64"}});
    return outcome.counters.at("mma_flops") / (2 * 32 * 16 * outcome.statistic("pairs"));
  };
  const double ours = waste("similarity", "8");
  CHECK(ours >= 1);
  CHECK(ours < 0.7 * waste("mask", "64"));
  CHECK(ours < 0.8 * waste("none", "8"));
}

TEST_CASE("an epilogue runs in the convolution's own launch") {
  const Op op = voxel_op(", W: T[27, C, C], scale: f32[C], bias: f32[C]", "Y: T[V, C]", R"(
      let h[v, f] = sum(c: sum(u, tap in window(P, v, size = 3): W[tap, c, f] * X[u, c]))
      Y[v, f] = relu(h[v, f] * scale[f] + bias[f] + X[v, f]))");
  const Outcome outcome = check_on(cloud(), op, {{"C", 32}}, {{"splits", "1"}, {"pieces", "1"}});
  constexpr int error_checks = 1;  // Ends every run on voxels, to report a bad frame.
  if (is_simulated()) CHECK(outcome.counters.at("launches") == 1 + error_checks);
  check_on(cloud(), op, {{"C", 32}}, {{"pieces", "2"}});
}

TEST_CASE("layers of one op, with computed weights and a linear shortcut") {
  const Op op = voxel_op(", W: T[C, 27, C], L: T[C, C], g: f32[C]", "Y: T[V, C]", R"(
      let h[v, f] = relu(sum(u, t in window(P, v, size = 3): sum(c: X[u, c] * W[f, t, c] / g[f])))
      Y[v, f] = sum(t, c: W[f, t, c] * sum(u in window(P, v, size = 3, dilation = 2)[t]: h[u, c]))
              - sum(c: X[v, c] * L[f, c]))");
  const Outcome outcome = check_on(cloud(), op, {{"C", 16}});
  REQUIRE(outcome.report.steps.size() == 3);
  for (const StepReport& step : outcome.report.steps) CHECK(step.schedule[0].second == "tiles");
}

TEST_CASE("means, scales and other layouts stay on tensor cores") {
  const std::string window = "u, t in window(P, v, size = 3)";
  const std::string term = "X[u, c] * W[f, t, c]";
  const auto [outputs, body] = GENERATE_COPY(table<std::string, std::string>(
      {{"Y: T[V, C]", "Y[v, f] = mean(" + window + ": mean(c: " + term + "))"},
       {"Y: T[C, V]", "Y[f, v] = sum(" + window + ": sum(c: -" + term + " * X[v, f] / 3))"},
       {"loss: f32", "loss = mean(v, f: pow(sum(" + window + ": sum(c: " + term + ")), 2))"},
       {"G: f32[C, C]", "G[a, b] = mean(v: X[v, a] * X[v, b])"}}));
  CAPTURE(body);
  CHECK(
      check_on(cloud(), voxel_op(", W: T[C, 27, C]", outputs, body), {{"C", 16}}).setting("path") ==
      "tiles");
}

TEST_CASE("a chain of typed lets stays on 16-bit products, and so do its gradients") {
  const Op op = voxel_op(", W: T[C, 27, C], U: T[C, 27, C]", "Y: T[V, C]", R"(
      let h[v, f]: T = relu(sum(u, t in window(P, v, size = 3): sum(c: X[u, c] * W[f, t, c])))
      Y[v, f] = sum(u, t in window(P, v, size = 3): sum(c: h[u, c] * U[f, t, c])))");
  for (const Op& each : {op, op.gradient()}) {
    const Outcome outcome = check_on(cloud(), each, {{"C", 16}});
    for (const StepReport& step : outcome.report.steps) CHECK(step.schedule[0].second == "tiles");
    if (is_simulated()) CHECK(outcome.counters.at("tf32_flops") == 0);
  }
}

TEST_CASE("grouped layers and their gradients run on tensor cores") {
  const auto [type, groups, channels, features] = GENERATE(table<ScalarType, int, int, int>(
      {{f16, 8, 8, 4}, {f16, 2, 72, 40}, {bf16, 6, 3, 5}, {f32, 5, 4, 2}, {f16, 7, 1, 2}}));
  CAPTURE(type, groups, channels, features);
  const Op op = parse(R"(
    op f<T = f16>(P: voxels[V], X: T[V, G, C], W: T[G, F, 27, C]) -> (Y: T[V, G, F]) {
      Y[v, g, f] = sum(u, t in window(P, v, size = 3): sum(c: X[u, g, c] * W[g, f, t, c]))
    })")
                    .op();
  const Bindings layer{{"T", type}, {"G", groups}, {"C", channels}, {"F", features}};
  for (const Op& each : {op, op.gradient()}) {
    const Outcome outcome = check_on(cloud(), each, layer, {{"splits", "2"}});
    for (const StepReport& step : outcome.report.steps) CHECK(step.schedule[0].second == "tiles");
  }
  HostArray x = harness::random_array(type, {150, groups, channels}, 1);
  x.set(70, HUGE_VAL);
  check_on(cloud(), op, layer, {}, {{"X", x}});
}

TEST_CASE(
    "a depthwise layer's weight gradient takes 32 channels at a time, whatever their number") {
  const Op op = voxel_op(", D: T[V, C]", "G: f32[27, C]", R"(
      G[t, c] = sum(v: sum(u in inverse_window(P, v, size = 3)[t]: X[u, c] * D[v, c])))");
  const Outcome whole = check_on(cloud(), op, {{"C", 64}}, {{"pieces", "1"}});
  CHECK(whole.setting("path") == "tiles");
  for (const int channels : {37, 44}) {
    const Outcome ragged = check_on(cloud(), op, {{"C", channels}}, {{"pieces", "1"}});
    if (is_simulated()) CHECK(ragged.counters.at("mma_flops") == whole.counters.at("mma_flops"));
  }
}

TEST_CASE("a weight gradient whose width is 0 in one run reads nothing") {
  const Op op = voxel_op(", D: T[V, F]", "G: f32[F, C]", "G[f, c] = sum(v: D[v, f] * X[v, c])");
  const Bindings bindings =
      harness::with_voxels(device(), op, {{"C", 8}, {"F", UpTo{40}}}, {{"P", cloud()}});
  Plan plan = device().plan(op, bindings);
  const Uploaded x(device(), HostArray(f16, {150, 8}));
  const Uploaded d(device(), HostArray(f16, {150, 0}));
  const Uploaded g(device(), HostArray(f32, {0, 8}));
  plan.run({{"X", x.view}, {"D", d.view}, {"G", g.view}});
  CHECK_FALSE(plan.status());
}

TEST_CASE("a typed let's gradient is not rounded where it has another scale") {
  const Op op = parse(R"(op f(X: f32[M, N]) -> (Y: f32[M]) {
      let h[i]: f16 = log(sum(j: exp(X[i, j])))
      Y[i] = h[i] })")
                    .op();
  const harness::Arrays inputs{{"X", array_of(f32, {2, 2}, {18, 18, -18, -18})},
                               {"grad_Y", array_of(f32, {2}, {1, 1})}};
  const HostArray gradient =
      check(op.gradient(), {{"M", 2}, {"N", 2}}, {}, inputs).outputs.at("grad_X");
  for (int at = 0; at < 4; ++at) CHECK(gradient.get(at).real() == Approx(0.5));
}

TEST_CASE("only the tiles that have many taps are cut into pieces") {
  if (!is_simulated()) return skip("only the simulator has counters");
  // A solid cube among voxels that have no neighbour.
  std::vector<Voxel> voxels(1500);
  for (int at = 0; at < std::ssize(voxels); ++at)
    voxels[at] =
        at % 20 == 0 ? Voxel{0, at / 500, at / 100 % 5, at / 20 % 5} : Voxel{0, 9, 9, 2 * at};
  const auto counters = [&](const std::string& pieces) {
    return check_on(
               frame_of(voxels), submanifold(), {{"C", 32}, {"F", 32}},
               {{"reorder", "similarity"}, {"splits", "1"}, {"voxels", "32"}, {"pieces", pieces}})
        .counters;
  };
  const auto whole = counters("1");
  const auto cut = counters("4");
  CHECK(cut.at("busiest_warp_instructions") < 0.5 * whole.at("busiest_warp_instructions"));
  CHECK(cut.at("global_store_bytes") < 1.6 * whole.at("global_store_bytes"));
  CHECK(cut.at("mma_flops") == whole.at("mma_flops"));
  CHECK(cut.at("launches") == whole.at("launches"));
}

TEST_CASE("every order holds each voxel once, over several runs and words of taps") {
  const Op op = voxel_op(", W: T[C, 45, C]", "Y: T[V, C]", R"(
      Y[v, f] = sum(u, t in window(P, v, size = [3, 5, 3]): sum(c: X[u, c] * W[f, t, c])))");
  const Settings schedule =
      GENERATE(Settings{{"reorder", "similarity"}, {"splits", "1"}, {"pieces", "1"}},
               Settings{{"reorder", "mask"}, {"splits", "2"}, {"pieces", "3"}});
  check_on(frame_of(scattered(2100, 14)), op, {{"C", 8}}, schedule);
}

TEST_CASE("pooling, depthwise layers and reductions over all voxels") {
  const Op op = voxel_op(", Q: voxels[U] = strided(P, size = 2, stride = 2), W: T[27, C]",
                         "M: T[U, C], D: T[V, C], N: f32[V, C], top: f32[C], n: f32[V]", R"(
      M[q, c] = max(u in window(Q, q): X[u, c])
      D[v, c] = sum(u, tap in window(P, v, size = 3): X[u, c] * W[tap, c])
      N[v, c] = X[v, c] - mean(w: X[w, c])
      top[c] = max(v: X[v, c], empty = -1) + U
      n[v] = sum(u in window(P, v, size = [5, 1, 3]): 1) / V)");
  check_on(cloud(), op, {{"C", 12}});
  CHECK(check_on(frame_of({}), op, {{"C", 12}}).outputs.at("top").get(0) == -1.0);
}

TEST_CASE("pooling and depthwise layers gather whole vectors, and only those that exist") {
  const auto [value, taps] = GENERATE(table<std::string, unsigned>(
      {{"sum(u, tap in window(P, v, size = 3): X[u, c] * W[tap, c]) + X[v, c]", 27},
       {"mean(u in window(P, v, size = [5, 5, 3], dilation = 2): X[u, c] - X[v, c])", 75},
       {"max(u, t in inverse_window(P, v, size = 3): where(u == v, -inf, X[u, c] + t), empty = c)",
        27}}));
  const auto [type, channels] = GENERATE(table<ScalarType, int>({{f16, 64}, {f32, 6}, {f64, 3}}));
  CAPTURE(value, type);
  const Op op = voxel_op(", W: T[27, C]", "Y: T[V, C]", "Y[v, c] = " + value);
  const Outcome outcome = check_on(cloud(), op, {{"T", type}, {"C", channels}});
  if (!is_simulated()) return skip("only the simulator has counters");
  // A thread for each element would take over ten instructions for each tap.
  if (type == f16) CHECK(outcome.counters.at("warp_instructions") * 32 < 7 * taps * 150 * channels);
}

TEST_CASE("a window's reduction in an output that lies on a pattern") {
  const Op op =
      voxel_op(", A: sparse f32[M, N]", "Y: f32[V, C] like A",
               "Y[i, j, v, c] = max(u, tap in window(P, v, size = 3): X[u, c] * A[i, j] + tap)");
  check_on(cloud(), op, {{"C", 4}, {"A", pattern_of(3, {{0, 2}, {1}})}});
}

TEST_CASE("an Inf reaches only its neighbours") {
  HostArray x = harness::random_array(f16, {150, 8}, 1);
  x.set(70, HUGE_VAL);
  check_on(cloud(), submanifold(), {{"C", 8}, {"F", 8}}, {}, {{"X", x}});
}

TEST_CASE("the gradients of every kind of layer") {
  const auto [type, channels, features] =
      GENERATE(table<ScalarType, int, int>({{f16, 72, 16}, {f32, 5, 34}}));
  const Bindings layer{{"T", type}, {"C", channels}, {"F", features}};
  Bindings strided = layer;
  strided.insert({{"K", 3}, {"S", 2}, {"A", 1}});
  for (const std::string kind : {"submanifold", "strided", "inverse"}) {
    const Outcome outcome = check_on(cloud(), builtin(kind + "_conv_backward").op(),
                                     kind == "submanifold" ? layer : strided);
    for (const StepReport& step : outcome.report.steps) CHECK(step.schedule[0].second == "tiles");
  }
}

TEST_CASE("a weight gradient over many voxels, in mixed types", "[sanitize]") {
  const Op op = voxel_op(", D: f32[V, F]", "G: f32[3, C, F], L: f32[F, C]", R"(
      G[t, c, f] = sum(v: D[v, f] * sum(u in window(P, v, size = [1, 1, 3])[t]: X[u, c]) / 2)
      L[f, c] = sum(v: X[v, c] * D[v, f]))");
  const Outcome outcome = check_on(frame_of(scattered(1500, 10)), op, {{"C", 16}, {"F", 8}});
  CHECK(outcome.statistic("parts") > 1);
}

TEST_CASE("random layers and schedules agree with the reference") {
  std::mt19937 random(1);
  const auto pick = [&](const std::vector<int>& choices) {
    return choices[random() % choices.size()];
  };
  for (int trial = 0; trial < 8; ++trial) {
    const Op op = builtin(trial % 2 == 0 ? "strided_conv" : "inverse_conv").op();
    const Bindings layer{
        {"K", pick({1, 2, 3, 4})}, {"S", pick({1, 2, 3})},
        {"A", pick({0, 1, 2})},    {"C", pick({1, 6, 32, 40})},
        {"F", pick({1, 10, 48})},  {"T", static_cast<ScalarType>(pick({0, 1, 2}))}};
    const Settings schedule{{"reorder", pick({0, 1}) == 0 ? "mask" : "similarity"},
                            {"splits", std::to_string(pick({1, 2, 3, 9}))},
                            {"pieces", std::to_string(pick({1, 2, 8}))},
                            {"voxels", std::to_string(pick({32, 64, 128}))},
                            {"skip", std::to_string(pick({8, 16, 32}))}};
    CAPTURE(trial);
    check_on(frame_of(scattered(pick({5, 33, 70}), 5, -2, trial)), op, layer, schedule);
  }
}

TEST_CASE("an activation within a convolution runs as it would in a let") {
  const auto run = [](const std::string& let, const std::string& input) {
    const Op op =
        voxel_op(", s: f32[C], gate: f32[V], W: T[F, 27, C]", "Y: T[V, F]",
                 let + " Y[v, f] = sum(u, tap in window(P, v, size = 3): sum(c: " + input +
                     " * W[f, tap, c]))");
    return check_on(cloud(), op, {{"C", 16}, {"F", 16}}).report;
  };
  const Report named = run("let h[v, c] = relu(X[v, c] * s[c]) * gate[v]", "h[u, c]");
  const Report within = run("", "relu(X[u, c] * s[c]) * gate[u]");
  REQUIRE(within.steps.size() == named.steps.size());
  CHECK(within.steps.back().schedule == named.steps.back().schedule);
}
