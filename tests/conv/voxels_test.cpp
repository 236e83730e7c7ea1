// Clouds that change from frame to frame, and what is reported of a bad one.
#include "tests/support/voxels.hpp"

#include <fmt/core.h>

using namespace spartile;
using namespace spartile::test;
using enum ScalarType;

namespace {

const Window halving{{3, 3, 3}, {2, 2, 2}, {1, 1, 1}};

Op counting(const std::string& window) {
  return parse("op count(P: voxels[V]) -> (n: f32[V]) { n[v] = sum(u in window(P, v, " + window +
               "): 1) }")
      .op();
}

std::string status_of(const Voxels& voxels) {
  const std::optional<Error> error = voxels.status();
  return error ? error->what() : "";
}

void update(const Runtime& runtime, Voxels& voxels, const std::vector<Voxel>& frame) {
  const Uploaded coordinates(runtime, frame_of(frame));
  voxels.update(coordinates.view);
  runtime.synchronize();
}

}  // namespace

TEST_CASE("one plan serves a hundred frames of differing sizes") {
  const Op op =
      parse(R"(op f(P: voxels[V], Q: voxels[U] = strided(P, size = 3, stride = 2, padding = 1),
                              X: f16[V, 4], W: f16[4, 27, 4]) -> (Y: f32[V, 4]) {
    let h[q, f] = sum(u, tap in window(Q, q): sum(c: X[u, c] * W[f, tap, c]))
    Y[v, f] = sum(q in inverse_window(Q, v): h[q, f]) })")
          .op();
  Voxels voxels = device().voxels(60);
  Plan plan = device().plan(op, {{"P", voxels}, {"U", 200}},
                            {{{"reorder", "similarity"}, {"splits", "3"}, {"pieces", "1"}}});
  const int compiled = device().compilations();
  for (int number = 0; number < 100; ++number) {
    const int count = number * 37 % 61;
    const harness::Arrays inputs{{"P", frame_of(scattered(count, 6, -2, number))},
                                 {"X", harness::random_array(f16, {count, 4}, number)},
                                 {"W", harness::random_array(f16, {4, 27, 4}, number)}};
    const Uploaded frame(device(), inputs.at("P"));
    const Uploaded x(device(), inputs.at("X"));
    const Uploaded w(device(), inputs.at("W"));
    const Uploaded y(device(), HostArray(f32, {count, 4}));
    voxels.update(frame.view);
    plan.run({{"X", x.view}, {"W", w.view}, {"Y", y.view}});
    REQUIRE(!plan.status());
    require_close(y.download(), harness::exact_outputs(op, {}, inputs).at("Y"));
  }
  CHECK(device().compilations() == compiled);
}

TEST_CASE("layers share a map only if they have the same window, and only while they live") {
  if (!is_simulated()) return skip("only the simulator has counters");
  Voxels voxels = device().voxels(3);
  const auto launches = [&] {
    device().take_counters();
    update(device(), voxels, {{0, 0, 0, 0}, {0, 0, 0, 1}, {0, 0, 0, 2}});
    return device().take_counters().at("launches");
  };
  const auto first_count = [&](Plan& plan) {
    const Uploaded n(device(), HostArray(f32, {3}));
    plan.run({{"n", n.view}});
    return n.download().get(0).real();
  };
  const auto bare = launches();
  Plan near = device().plan(counting("size = 3"), {{"P", voxels}});
  const Plan layer = device().plan(builtin("submanifold_conv_backward").op(),
                                   {{"P", voxels}, {"C", 8}, {"F", 8}}, {{{"reorder", "none"}}});
  constexpr int tiling = 1;
  constexpr int pairing = 2;
  const auto with_one_map = bare + 1 + tiling + pairing;
  CHECK(launches() == with_one_map);
  {
    Plan wide = device().plan(counting("size = 5"), {{"P", voxels}});
    Plan dilated = device().plan(counting("size = 3, dilation = 3"), {{"P", voxels}});
    CHECK(first_count(near) == 2);
    CHECK(first_count(wide) == 3);
    CHECK(first_count(dilated) == 1);
    CHECK(launches() == with_one_map + 2);
  }
  CHECK(launches() == with_one_map);
}

TEST_CASE("a frame, its map and their order take five launches") {
  if (!is_simulated()) return skip("only the simulator has counters");
  Voxels voxels = device().voxels(100);
  const Plan layer =
      device().plan(builtin("submanifold_conv").op(), {{"P", voxels}, {"C", 8}, {"F", 8}},
                    {{{"reorder", "similarity"}}});
  device().take_counters();
  update(device(), voxels, scattered(100, 6));
  CHECK(device().take_counters().at("launches") == 5);
}

TEST_CASE("a bad frame is reported by name, and the next is not affected") {
  const Runtime runtime = GENERATE(true, false) ? device() : Runtime({.device = Device::cpu});
  Voxels voxels = runtime.voxels(100, Axes{50, 50, 50});
  const Voxels coarse = voxels.strided(halving, 20);
  Plan plan = runtime.plan(counting("size = 3"), {{"P", voxels}}, {.asks_status = true});
  const Uploaded n(runtime, HostArray(f32, {2}));
  const auto status_after = [&](const std::vector<Voxel>& frame) {
    update(runtime, voxels, frame);
    plan.run({{"n", n.view}});
    return status_of(coarse);
  };
  CHECK_THAT(status_after(scattered(101, 9)),
             contains("has 101 voxels, which is over the capacity of 100"));
  CHECK_THAT(plan.status()->what(), contains("in 'P', the frame has 101"));
  CHECK(voxels.count() == 0);
  CHECK_THAT(status_after({{0, 1, 2, 3}, {0, 1, 2, 3}}),
             contains("(1, 2, 3) of batch 0, in row 1, is a duplicate"));
  CHECK_THAT(status_after({{0, 1, 2, 3}, {0, 7, 50, 3}}),
             contains("(7, 50, 3) of batch 0, in row 1, is out of range"));
  CHECK_THAT(status_after({{-1, 1, 2, 3}, {0, INT32_MIN, INT32_MAX, 0}}), contains("out of range"));
  CHECK_THAT(status_after(scattered(3, 2)), contains("had tensors of only 2 rows"));
  update(runtime, voxels, scattered(100, 50));
  CHECK_THAT(status_of(coarse), contains("more than the capacity of 20"));
  CHECK(status_of(voxels).empty());
  CHECK(status_after({{0, 1, 2, 3}, {1, 1, 2, 3}}).empty());
  CHECK(n.download().get(1) == 1.0);

  Voxels unbounded = runtime.voxels(1);
  update(runtime, unbounded, {{0, 1 << 30, 0, 0}});
  CHECK_THAT(status_of(unbounded), contains("from -1073741824 to 1073741823"));

  // Arithmetic that wrapped round would give each of these several outputs, and fill the table.
  Voxels many = runtime.voxels(100);
  const Voxels thirds = many.strided({{3, 3, 3}, {3, 3, 3}, {2, 2, 2}, {2, 2, 2}});
  std::vector<Voxel> strays(21, {0, INT32_MIN, INT32_MIN, 0});
  for (int row = 0; row < 21; ++row) strays[row][3] = 9 * row;
  update(runtime, many, strays);
  CHECK_THAT(status_of(thirds), contains("out of range"));
}

TEST_CASE("a frame may have strides and a count on the device, and strided clouds nest") {
  const std::vector<Voxel> all = scattered(2500, 20);
  HostArray columns(i32, {3, 2500});
  for (int at = 0; at < columns.size(); ++at) {
    columns.set(at, all[at % 2500][1 + at / 2500] + (at < 2500) * 99 * all[at % 2500][0]);
  }
  const auto coarsest = [&](const Runtime& runtime) {
    const Uploaded frame(runtime, columns);
    const Uploaded count(runtime, array_of(i32, {1}, {2000}));
    Voxels voxels = runtime.voxels(2100);
    const Voxels quarter = voxels.strided(halving).strided({{2, 2, 2}, {2, 2, 2}});
    voxels.update({frame.view.data, i32, {2500, 3}, {1, 2500}}, nullptr,
                  static_cast<const std::int32_t*>(count.view.data));
    CHECK(voxels.count() == 2000);
    return quarter.download();
  };
  const std::vector<Voxel> expected = coarsest(Runtime({.device = Device::cpu}));
  CHECK(expected.size() > 300);
  CHECK(coarsest(device()) == expected);
}

TEST_CASE("features may lie beyond 4 GiB, and rows past the frame's are left alone") {
  const Op op = builtin("submanifold_conv").op();
  const harness::Arrays inputs{{"P", frame_of({{0, 0, 0, 0}, {0, 0, 0, 1}, {0, 0, 1, 1}})},
                               {"X", harness::random_array(f16, {3, 8}, 1)},
                               {"W", harness::random_array(f16, {8, 27, 8}, 2)}};
  const Bindings bindings = harness::with_voxels(device(), op, {{"C", 8}, {"F", 8}}, inputs);
  constexpr std::int64_t stride = 1200'000'000;
  const Buffer wide = device().allocate(2 * (3 * stride + 8));
  const TensorView x(wide.data(), f16, {4, 8}, {stride, 1});
  const Op copy = parse("op copy(x: f16[M, N]) -> (y: f16[M, N]) { y[i, n] = x[i, n] }").op();
  const Uploaded packed(device(), inputs.at("X"));
  device()
      .plan(copy, {{"x", packed.view}})
      .run({{"x", packed.view}, {"y", TensorView(x.data, f16, {3, 8}, x.strides)}});

  Bindings roomy = bindings;
  roomy.at("V") = 4;
  const Uploaded w(device(), inputs.at("W"));
  const Uploaded y(device(), array_of(f16, {4, 8}, std::vector<std::complex<double>>(32, 77)));
  device().plan(op, roomy).run({{"X", x}, {"W", w.view}, {"Y", y.view}});
  HostArray result = y.download();
  CHECK(result.get(31) == 77.0);
  result.shape = {3, 8};
  require_close(result, harness::exact_outputs(op, bindings, inputs).at("Y"));
}

TEST_CASE("voxels and windows beyond the limits are refused") {
  Voxels voxels = device().voxels(10, Axes{2, 9, 9});
  const auto planning = [&](const Op& op, Bindings bindings = {}) {
    bindings.emplace("P", voxels);
    return refusal([&] { device().plan(op, bindings); });
  };
  CHECK_THAT(planning(counting("size = 33")), contains("from 1 to 31"));
  CHECK_THAT(planning(counting("size = [3, 2, 3]")), contains("odd and not 2"));
  CHECK_THAT(planning(counting("size = K")), contains("K shapes a window"));
  CHECK_THAT(planning(counting("size = 3"), {{"P", 4}}), contains("Runtime::voxels"));
  CHECK_THAT(planning(counting("size = 3"), {{"P", Runtime(like_device()).voxels(1)}}),
             contains("another runtime"));
  const Bindings strided{{"K", 2}, {"S", 2}, {"A", 0},
                         {"C", 1}, {"F", 1}, {"Q", voxels.strided(halving)}};
  CHECK_THAT(planning(builtin("strided_conv").op(), strided),
             contains("'Q' must be what a window of size 2x2x2"));
  CHECK_THAT(refusal([&] { voxels.strided({{3, 3, 3}}); }), contains("too small"));
  CHECK_THAT(refusal([&] { device().voxels(1 << 29); }), contains("room for 0 to"));
  CHECK_THAT(refusal([&] { voxels.update({nullptr, f32, {0, 3}}); }), contains("not f32[0, 3]"));
  CHECK_THAT(refusal([&] {
               voxels.strided(halving).update({nullptr, i32, {0, 3}});
             }),
             contains("take no frames"));
}
