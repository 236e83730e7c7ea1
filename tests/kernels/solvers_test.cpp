// Sparse products, sweeps, scalar statements that take no launch, and scalars on the device.
#include "tests/support/solvers.hpp"

#include <numeric>
#include <set>

#include "tests/support/plans.hpp"

using namespace spartile;
using namespace spartile::test;
using enum ScalarType;

namespace {

std::uint64_t launches_of(const Op& op, const Bindings& bindings) {
  check(op, bindings);
  std::uint64_t launches = 0;
  for (const StepReport& step : device().inspect(op, bindings).steps)
    launches += step.foreseen.size();
  return launches;
}

// The results in several orders of blocks, twice on each plan.
std::size_t distinct_results(const Op& op, const Bindings& bindings, const Settings& schedule) {
  std::set<std::vector<std::byte>> results;
  for (int seed = 0; seed < 4; ++seed) {
    RuntimeOptions options = like_device();
    options.simulator_seed = seed;
    const Runtime runtime(options);
    Plan plan = runtime.plan(op, bindings, {schedule, true});
    for (int run = 0; run < 2; ++run)
      results.insert(require_right(runtime, plan, op, bindings).begin()->second.bytes);
  }
  return results.size();
}

}  // namespace

TEST_CASE("a product's pattern is sorted, has no repeats, and can be asked for") {
  const Pattern a = pattern_of(3, {{2, 0, 2}, {}, {1}}), b = pattern_of(4, {{3, 1}, {}, {1, 0, 1}});
  const Pattern both = builtin("spgemm").op().pattern("S", {{"A", a}, {"B", b}});
  CHECK(std::ranges::equal(both.offsets(), std::vector{0, 3, 3, 3}));
  CHECK(std::ranges::equal(both.column_indices(), std::vector{0, 1, 3}));
  CHECK_THAT(refusal([&] { product(b, a); }), contains("3 by 4 cannot multiply one of 3 by 3"));
}

TEST_CASE("each pair of repeats counts") {
  const Op op = builtin("spgemm").op();
  const Bindings bindings{{"A", pattern_of(3, {{2, 0, 2}})},
                          {"B", pattern_of(4, {{3, 1}, {}, {1, 0, 1}})}};
  const harness::Arrays inputs{{"A", array_of(f32, {3}, {1, 2, 3})},
                               {"B", array_of(f32, {5}, {10, 20, 30, 40, 50})}};
  for (const char* matches : {"merged", "listed"}) {
    const Outcome outcome = check(op, bindings, {{"matches", matches}}, inputs);
    CHECK(outcome.setting("matches") == matches);
    require_close(outcome.outputs.at("C"), array_of(f32, {3}, {160, 360, 20}));
  }
}

TEST_CASE("a product is right however its matches are found", "[sanitize]") {
  const Op op = parse(galerkin).op();
  const Bindings bindings{{"A", ragged(90, 90)}, {"P", ragged(90, 40, 2)}};
  CHECK(check(op, bindings).setting("matches") == "listed");
  check(op, bindings, {{"matches", "merged"}});
  check(op, bindings, {{"path", "dynamic"}});
  check(op.gradient(), bindings);
}

TEST_CASE("hubs are shared out, and give the same bits in any order") {
  Rows rows(3000, {0, 1});
  for (const int hub : {0, 1, 1500}) {
    rows[hub].resize(rows.size());
    std::iota(rows[hub].begin(), rows[hub].end(), 0);
  }
  const Op op = parse(R"(op f(G: sparse f32[V, V]) -> (t: f32 like G) {
      t[i, j] = sum(k in G[i] & G[j]: G[i, k] * G[j, k]) })")
                    .op();
  const Bindings bindings{{"G", pattern_of(3000, rows)}};
  for (const char* matches : {"merged", "listed"}) {
    CHECK(distinct_results(op, bindings, {{"matches", matches}}) == 1);
    if (!is_simulated()) continue;
    // One thread would take some 20 instructions for each of 3,000 matches.
    const Outcome outcome = check(op, bindings, {{"matches", matches}});
    CHECK(outcome.counters.at("busiest_warp_instructions") < 10000);
  }
}

TEST_CASE("a product past the limit on entries is refused before it is allocated") {
  constexpr int side = 47000;
  const Pattern column = pattern_of(1, Rows(side, {0}));
  CHECK_THAT(refusal([&] { product(column, column.transposed()); }),
             contains("over 2147483647 entries"));
}

TEST_CASE("each form of sweep agrees with the reference", "[sanitize]") {
  for (const char* text : sweeps) {
    CAPTURE(text);
    const Op op = parse(text).op();
    const Bindings bindings = sweep_bindings(op, ragged(70, 70));
    check(op, bindings);
    check(op, bindings, {{"team", "1"}});
    check(op, bindings, {{"path", "dynamic"}});
  }
}

TEST_CASE("a sweep along a chain is one launch, in any order of blocks") {
  constexpr int length = 1500;
  Rows rows(length);
  for (int row = 0; row < length; ++row) rows[row] = {(row + 1) % length, std::max(row - 1, 0)};
  const Op op = parse(sweeps.front()).op();
  const Bindings bindings{{"A", pattern_of(length, rows)}};
  CHECK(distinct_results(op, bindings, {}) == 1);
  CHECK(distinct_results(op, bindings, {{"path", "dynamic"}}) == 1);
  CHECK(launches_of(op, bindings) == 2);
  CHECK(check(op, bindings).statistic("levels") == length);
}

TEST_CASE("a sweep passes on NaN and zero, and takes no rows at all") {
  const Op op = builtin("triangular_solve").op();
  const Pattern a = pattern_of(3, {{0}, {1, 0}, {1, 2}});
  const auto solved = [&](double first) {
    return check(op, {{"A", a}}, {},
                 {{"A", array_of(f32, {5}, {1, 1, 1, 1, 2})},
                  {"b", array_of(f32, {3}, {first, 0, 6})}})
        .outputs.at("x");
  };
  CHECK(solved(0).get(2) == 3.0);
  CHECK(std::isnan(solved(NAN).get(2).real()));
  CHECK(check(op, {{"A", pattern_of(0, {})}}).outputs.at("x").size() == 0);
}

TEST_CASE("products and sweeps run from a bundle") {
  const Op sweep = parse(sweeps.front()).op(), spgemm = builtin("spgemm").op();
  const Runtime runtime(
      only_from(precompile({{sweep}, {spgemm}}, {{device().device().architecture}})));
  const Pattern a = ragged(60, 60);
  for (const auto& [op, bindings] :
       {std::pair(sweep, Bindings{{"A", a}}), {spgemm, {{"A", a}, {"B", a}}}}) {
    Plan plan = runtime.plan(op, bindings);
    require_right(runtime, plan, op, bindings);
  }
}

TEST_CASE("an iteration of preconditioned conjugate gradients is three launches", "[sanitize]") {
  const Op op = parse(R"(op f(A: sparse f64[M, M], scale: f64[M])
      -> (inout x: f64[M], inout r: f64[M], inout p: f64[M], inout rz: f64, rr: f64) {
    let q[i] = sum(k in A[i]: A[i, k] * p[k])
    let alpha = rz / sum(j: p[j] * q[j])
    x[i] = x[i] + alpha * p[i]
    r[i] = r[i] - alpha * q[i]
    let next = sum(j: r[j] * scale[j] * r[j])
    rr = sum(j: r[j] * r[j])
    p[i] = scale[i] * r[i] + next / rz * p[i]
    rz = next })")
                    .op();
  for (const Pattern& a : {generated("gen:fem:5"), ragged(700, 700), hub(9000)}) {
    CHECK(launches_of(op, {{"A", a}}) == 3);
    CHECK(distinct_results(op, {{"A", a}}, {}) == 1);
  }
  check(op, {{"A", ragged(300, 300)}}, {{"path", "dynamic"}});
}

TEST_CASE("totals climb a tree of blocks, and have a value where there is no element") {
  const Op op = parse(R"(op f(x: f32[N]) -> (y: f32[N], most: f32, count: i32) {
      y[n] = 2 * x[n]
      most = max(n: y[n], empty = 7) + 1
      count = sum(n: y[n] > 0) })")
                    .op();
  for (const int length : {0, 5, 400001}) CHECK(launches_of(op, {{"N", length}}) == 1);
}

TEST_CASE("a scalar is read where another op left it") {
  const Runtime runtime({.device = GENERATE(Device::cpu, Device::reference, like_device().device)});
  const Spec spec = parse(R"(op total(x: f16[N]) -> (sum: f16) { sum = sum(n: x[n]) }
                             op share(x: f16[N], whole: f16) -> (y: f32[N]) { y[n] = x[n] / whole })");
  const Bindings bindings{{"N", 2}};
  const harness::Arrays inputs{{"x", array_of(f16, {2}, {1, 3})},
                               {"whole", array_of(f16, {}, {8})}};
  const harness::DeviceTensors first(runtime, spec.op("total"), bindings, inputs);
  const harness::DeviceTensors second(runtime, spec.op("share"), bindings, inputs);
  Plan total = runtime.plan(spec.op("total"), bindings);
  Plan share = runtime.plan(spec.op("share"), bindings);
  const auto run = [&](const TensorView& whole) {
    share.run({{"x", second.view("x")}, {"whole", whole}, {"y", second.view("y")}});
  };
  total.run(first.arguments());
  run(first.view("sum"));
  require_close(second.download_outputs().at("y"), array_of(f32, {2}, {0.25, 0.75}));
  share.run(second.arguments());
  require_close(second.download_outputs().at("y"), array_of(f32, {2}, {0.125, 0.375}));

  CHECK_THAT(refusal([&] { run({first.view("sum").data, f32, {}}); }), contains("is f32"));
  CHECK_THAT(refusal([&] { run(first.view("x")); }), contains("'whole'"));
  CHECK_THAT(refusal([&] { run({second.view("y").data, f16, {}}); }), contains("overlap"));
}

TEST_CASE("totals of different sizes go together") {
  const Op op =
      parse(
          R"(op f(A: sparse c64[M, M], x: c64[M]) -> (y: c64[M], size: f32[M], dot: c64, norm: f32, count: i64) {
      y[i] = sum(k in A[i]: A[i, k] * x[k])
      size[i] = max(k in A[i]: abs(x[k]))
      norm = sum(j: abs(y[j]))
      dot = sum(j: conj(y[j]) * y[j])
      count = sum(j: (size[j] > 0) * 1000003 * j) })")
          .op();
  CHECK(launches_of(op, {{"A", hub(9000)}}) == 1);
}
