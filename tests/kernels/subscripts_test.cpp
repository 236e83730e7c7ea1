// Computed subscripts, gathers, scatters and ranges: that they are right, safe and fast.
#include <fmt/core.h>

#include "harness/device_tensors.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/ops.hpp"
#include "tests/support/voxels.hpp"

using namespace spartile;
using namespace spartile::test;
using enum ScalarType;

namespace {

const Runtime& any_device() {
  static const auto* cpu = new Runtime({.device = Device::cpu});
  static const auto* reference = new Runtime({.device = Device::reference});
  const int which = GENERATE(0, 1, 2);
  return which == 0 ? *cpu : which == 1 ? *reference : device();
}

harness::Arrays run_on(const Runtime& runtime, const Op& op, const Bindings& planned,
                       const Bindings& actual, const harness::Arrays& given = {}) {
  const harness::DeviceTensors tensors(runtime, op, actual, complete_inputs(op, actual, given));
  Plan plan = runtime.plan(op, planned);
  plan.run(tensors.arguments());
  runtime.synchronize();
  return tensors.download_outputs();
}

}  // namespace

TEST_CASE("each form agrees with the reference") {
  for (const char* text : forms) {
    CAPTURE(text);
    const Op op = parse(text).op();
    for (const int scale : {1, 4})
      check(op, bindings_for(op, ragged(30 * scale, 30 * scale), scale));
  }
}

TEST_CASE("an index from data fails the run with its line, and leaves no tensor") {
  const Runtime& runtime = any_device();
  const Op op =
      parse(R"(op f(id: index[V][N], E: f32[V, C], x: f32[N]) -> (Y: f32[N, C], t: f32[V]) {
      Y[n, c] = where(x[n] > 0, E[id[n], c], 0)
      t[v] = sum(n in inverse(id, v): x[n]) })",
            "{braces}.spt")
          .op();
  const Bindings bindings{{"V", 3}, {"N", 2}, {"C", 4}, {"id.type", i64}};
  for (const double stray : {-1.0, 3.0, 0x1p32, -0x1p62}) {
    const auto message_for = [&](double second) {
      return refusal([&] {
        run_on(runtime, op, bindings, bindings,
               {{"id", array_of(i64, {2}, {1, stray})}, {"x", array_of(f32, {2}, {1, second})}});
      });
    };
    CHECK_THAT(message_for(1),
               Catch::Contains("{braces}.spt:2") &&
                   Catch::Contains("subscript 1 of 'E' is negative, or not below V"));
    CHECK_THAT(message_for(-1),
               Catch::Contains("{braces}.spt:3") && Catch::Contains("an index in 'id'"));
  }
}

TEST_CASE("a subscript that the extents put out of range is refused before any run") {
  const Runtime& runtime = any_device();
  const Op op =
      parse("op f(u: f32[X]) -> (v: f32[Y]) { v[a] = where(a > 0, u[2 * a - 1], 0) }").op();
  runtime.plan(op, {{"X", 8}, {"Y", 5}});
  CHECK_THAT(refusal([&] {
               runtime.plan(op, {{"X", 7}, {"Y", 5}});
             }),
             Catch::Contains("is 7 where a = 4, but that axis has 7 elements"));
  const Bindings few_heads{{"S", 4}, {"W", 2}, {"H", 2}, {"G", 4}, {"D", 8}};
  CHECK_THAT(
      refusal([&] { run_on(runtime, builtin("window_attention").op(), few_heads, few_heads); }),
      Catch::Contains("divides by H / G, which is 0"));
  const Bindings varying{{"X", UpTo{9}}, {"Y", UpTo{9}}};
  run_on(runtime, op, varying, {{"X", 8}, {"Y", 5}});
  CHECK_THAT(refusal([&] {
               run_on(runtime, op, varying, {{"X", 7}, {"Y", 5}});
             }),
             Catch::Contains("subscript 1 of 'u'"));
}

TEST_CASE("an empty tensor is never read, though a discarded branch names it") {
  const Runtime& runtime = any_device();
  const Op op =
      parse(R"(op f(id: i32[N], E: f32[V, C], W: f32[V, C, C]) -> (Y: f32[N, C], t: f32[V]) {
      Y[n, f] = where(id[n] < V, E[id[n], f] + sum(c: E[0, c] * W[id[n], c, f]), 2)
      t[v] = sum(n in inverse(id, v): 1) })")
          .op();
  const Bindings empty{{"N", 40}, {"V", 0}, {"C", 32}};
  for (const Bindings& planned : {empty, Bindings{{"N", 40}, {"V", UpTo{5}}, {"C", 32}}})
    CHECK(run_on(runtime, op, planned, empty).at("Y").get(40 * 32 - 1) == 2.0);
  const Bindings no_places{{"N", 0}, {"V", 3}, {"C", 32}};
  CHECK(run_on(runtime, op, no_places, no_places).at("t").get(2) == 0.0);
}

TEST_CASE("one plan inverts keys of any number") {
  const Runtime& runtime = any_device();
  const Op op = builtin("embedding_bag").op().gradient();
  for (const auto& [bags, rows] : {std::pair(90, 300), {7, 2}, {0, 5}}) {
    const Bindings actual{{"B", bags}, {"L", 3}, {"V", rows}, {"C", 8}};
    const harness::Arrays inputs = complete_inputs(op, actual);
    const harness::Arrays outputs = run_on(
        runtime, op, {{"B", UpTo{90}}, {"L", UpTo{4}}, {"V", UpTo{300}}, {"C", 8}}, actual, inputs);
    require_close(outputs.at("grad_E"), harness::exact_outputs(op, actual, inputs).at("grad_E"));
  }
}

TEST_CASE("keys may lie on voxels, or pick them") {
  const Op op =
      parse(R"(op f(P: voxels[V], X: f32[V, C], label: index[L][V], owner: i32[N], F: f32[N, C])
      -> (pooled: f32[L, C], filled: f32[V, C]) {
    pooled[l, c] = max(v in inverse(label, l): X[v, c])
    filled[v, c] = mean(n in inverse(owner, v): F[n, c]) + pooled[label[v], c] })")
          .op();
  const harness::Arrays frame{{"P", frame_of(scattered(8, 4))}};
  check(op, harness::with_voxels(device(), op, {{"C", 8}, {"L", 3}, {"N", 50}}, frame), {}, frame);
}

TEST_CASE("a traversal's message may gather") {
  check(parse(R"(op f(G: graph[V, V], kind: index[R] like G, cost: f32[R]) -> (d: f32[V]) {
      d[v] = where(v == 0, 0, inf)
      relax d[v] = min(u in G[:, v]: d[u] + abs(cost[kind[u, v]])) })")
            .op(),
        {{"G", ragged(90, 90)}, {"R", 5}});
}

TEST_CASE("a stencil moves little more than its least bytes") {
  if (!is_simulated()) return skip("only the simulator has counters");

  const auto bytes_per_point = [](const std::string& shape, const std::string& statement) {
    const Outcome outcome = check(
        parse(fmt::format("op f(u: f32[{0}]) -> (v: f32[{0}]) {{ {1} }}", shape, statement)).op(),
        {});
    CHECK(outcome.counters.at("launches") == 1);
    return static_cast<double>(outcome.counters.at("block_load_bytes") +
                               outcome.counters.at("global_store_bytes")) /
           static_cast<double>(outcome.outputs.at("v").size());
  };
  CHECK(bytes_per_point("64, 1024",
                        "v[a, b] = sum(p < 3, q < 3: u[(a + p - 1) % 64, (b + q - 1) % 1024])") <
        1.5 * 8);
  CHECK(bytes_per_point(
            "16, 32, 256",
            R"(v[a, b, c] = sum(s < 3: u[(a + s - 1) % 16, b, c] + u[a, (b + s - 1) % 32, c]
                                                             + u[a, b, (c + s - 1) % 256]))") <
        1.5 * 8);
}

TEST_CASE("relations and windows run on tensor cores, with their gradients") {
  const auto steps_with = [](const Report& report, const std::string& key,
                             const std::string& value) {
    return std::ranges::count_if(report.steps, [&](const StepReport& step) {
      return std::ranges::count(step.schedule, Settings::value_type{key, value}) > 0;
    });
  };
  const Op rgcn = builtin("rgcn").op();
  const Bindings graph{{"A", generated("gen:powerlaw:20000:8")}, {"R", 20}, {"C", 64}, {"F", 64}};
  CHECK(steps_with(device().inspect(rgcn, graph), "cores", "tensor") == 2);
  const Report backward = device().inspect(rgcn.gradient({"X", "W"}), graph);
  CHECK(steps_with(backward, "cores", "tensor") == 3);
  CHECK(steps_with(backward, "path", "indexing") == 1);

  const Op attention = builtin("window_attention").op();
  const Bindings sequence{{"S", 2048}, {"W", 128}, {"H", 8}, {"G", 2}, {"D", 64}};
  CHECK(device().inspect(attention, sequence).steps.size() == 1);
  CHECK(steps_with(device().inspect(attention, sequence), "path", "tiles") == 1);
  CHECK(steps_with(device().inspect(attention.gradient(), sequence), "path", "tiles") == 4);
}

TEST_CASE("padding and cropping join a transform's launches") {
  const Op op = parse(R"(op f(x: f32[X, Y], gain: c64[2 * X, Y + 1]) -> (y: f32[X, Y]) {
      let padded[a < 2 * X, b < 2 * Y] = where(a < X && b < Y, x[a, b], 0)
      let s = rfft(padded, axes = 2)
      let t[a, b] = s[a, b] * gain[a, b]
      let whole = irfft(t, axes = 2, length = 2 * Y)
      y[a < X, b < Y] = whole[a + X / 2, b + Y / 2] + x[a, b] })")
                    .op();
  CHECK(check(op, {{"X", 150}, {"Y", 96}}).report.steps.size() == 1);
}

TEST_CASE("a table's gradient writes the table once, and reads in proportion to the indices") {
  if (!is_simulated()) return skip("only the simulator has counters");

  constexpr int rows = 20000, width = 64, table_bytes = 4 * rows * width;
  const Outcome outcome = check(builtin("embedding_bag").op().gradient({"E"}),
                                {{"V", rows}, {"C", width}, {"B", 50}, {"L", 10}});
  CHECK(outcome.counters.at("global_store_bytes") < 1.1 * table_bytes);
  CHECK(outcome.counters.at("block_load_bytes") < 0.2 * table_bytes);
}
