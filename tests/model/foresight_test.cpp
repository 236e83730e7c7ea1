// What each family foresees, against what the model makes of the simulator's counters. A change to
// a template that fails here needs the same change in its family's counts of instructions.
// SPARTILE_TEST_SEEDS=FIRST:COUNT draws other cases.
#include <ranges>

#include "base/text.hpp"
#include "harness/generators.hpp"
#include "tests/model/support.hpp"
#include "tests/support/random_specs.hpp"

namespace spartile::test {
namespace {

void check_foreseen(const Counted& counted) {
  std::string details;
  for (const StepReport& step : counted.report.steps) {
    details += settings_text(step.schedule) + "\n";
    for (const Counters& launch : step.foreseen) {
      details += fmt::format("  foreseen: {} instructions, {} in one warp, {} bytes loaded\n",
                             launch.at("warp_instructions"), launch.at("busiest_warp_instructions"),
                             launch.at("global_load_bytes"));
    }
  }
  for (const LaunchReport& launch : counted.launches) {
    details += fmt::format("{}: {} instructions, {} in one warp, {} bytes loaded\n", launch.kernel,
                           launch.counters.at("warp_instructions"),
                           launch.counters.at("busiest_warp_instructions"),
                           launch.counters.at("global_load_bytes"));
  }
  INFO(details);
  const double ratio = counted.report.estimate->us / counted.estimate.us;
  CAPTURE(counted.estimate.us, counted.estimate.bound_by);
  CHECK(ratio >= 3.0 / 4);
  CHECK(ratio <= 4.0 / 3);
}

std::string draw_graph(Draw& draw) {
  const int rows = 300 + draw.below(2000);
  return draw.one_of({fmt::format("gen:uniform:{}:{}", rows, 2 + draw.below(30)),
                      fmt::format("gen:powerlaw:{}:{}", rows, 4 + draw.below(20)),
                      fmt::format("gen:fem:{}", 4 + draw.below(4)),
                      fmt::format("gen:road:{}", 20 + draw.below(40))});
}

}  // namespace

TEST_CASE("random specs on patterns are foreseen within a third") {
  for (const unsigned seed : seeds_to_draw(18)) {
    Draw draw(seed);
    const bool is_scored = seed % 3 == 2;
    const std::string path =
        draw.one_of({"auto", "auto", "rows", "dynamic", "tiles", is_scored ? "tiles" : "segments"});
    const bool is_product = path == "tiles" || draw.below(3) == 0;
    const std::string text = is_scored ? draw.scored_spec(is_product) : draw.spec(is_product);
    const std::string type = draw.one_of({"f16", "bf16", "f32"});
    const std::string graph = draw_graph(draw);
    const int width = std::stoi(draw.one_of({"1", "3", "8", "24", "32", "64"}));
    const int batch = 1 + draw.below(2);
    CAPTURE(seed, path, text, type, graph, width, batch);
    check_foreseen(count(
        parse(text).op(),
        {{"A", generated(graph)}, {"N", width}, {"B", batch}, {"T", *scalar_type_named(type)}},
        {{"path", path}}));
  }
}

TEST_CASE("matrix products are foreseen within a third") {
  const std::string statement = GENERATE(
      "(Y: f16[M, C]) { Y[i, f] = sum(c: X[i, c] * W[c, f]) }",
      "(Y: f32[C, C]) { Y[c, f] = sum(i: X[i, c] * tanh(X[i, f])) }",
      "(Y: f16[M, C]) { Y[i, f] = max(j in A[i]: sum(c: W[f, c] * relu(X[i, c] + X[j, c]))) }",
      "(Y: f16[C] like A) { Y[i, j, f] = sum(c: W[f, c] * max(X[i, c], X[j, c])) }",
      "(Y: f32[C, C]) { Y[c, f] = sum(i: sum(j in A[i]: relu(X[i, c] + X[j, c]) * max(X[i, f], "
      "X[j, f]))) }",
      "(Y: f16[M, C, C]) { Y[i, c, f] = sum(j in A[i]: X[j, c] * X[j, f]) }",
      "(Y: f32[M]) { Y[i] = sum(c: X[i, c] * X[i, c]) }");
  CAPTURE(statement);
  check_foreseen(
      count(parse("op f(A: sparse[M, M], X: f16[M, C], W: f16[C, C]) -> " + statement).op(),
            {{"A", generated("gen:uniform:2000:12")}, {"C", 64}}, {{"cores", "tensor"}}));
}

TEST_CASE("a hub is foreseen on every path") {
  for (const char* path : {"rows", "tiles", "segments", "dynamic"}) {
    CAPTURE(path);
    check_foreseen(count(builtin("spmm").op(),
                         {{"A", hub(6000)}, {"N", 32}, {"T", ScalarType::f32}}, {{"path", path}}));
  }
}

TEST_CASE("a loop in each thread is foreseen") {
  const Op op =
      parse(R"(op edge_conv(A: sparse[M, M], X: f32[M, C], W: f32[C, N]) -> (Y: f32[M, N]) {
    Y[i, n] = max(k in A[i]: relu(sum(c: tanh(X[k, c] - X[i, c]) * W[c, n])))
  })")
          .op();
  for (const int channels : {4, 48}) {
    CAPTURE(channels);
    check_foreseen(count(op, {{"A", generated("gen:uniform:400:6")}, {"C", channels}, {"N", 16}}));
  }
}

TEST_CASE("convolutions and their gradients are foreseen within a third") {
  for (const unsigned seed : seeds_to_draw(6)) {
    Draw draw(seed);
    const std::string name =
        draw.one_of({"submanifold_conv", "submanifold_conv", "submanifold_conv_backward"});
    const int voxels = 500 + draw.below(2500);
    const int side = 14 + draw.below(14);
    const bool is_scan = draw.below(2) == 0;
    const int channels = std::stoi(draw.one_of({"4", "16", "32", "48", "64"}));
    const int features = std::stoi(draw.one_of({"16", "32", "64"}));
    const std::string type = draw.one_of({"f16", "f16", "f32"});
    const std::string order = draw.one_of({"auto", "auto", "none", "similarity"});
    CAPTURE(seed, name, voxels, side, is_scan, channels, features, type, order);
    const HostArray frame = is_scan ? harness::generate_lidar(voxels, seed)
                                    : frame_of(scattered(voxels, side, 0, seed));
    check_foreseen(count(builtin(name).op(),
                         {{"C", channels}, {"F", features}, {"T", *scalar_type_named(type)}},
                         {{"reorder", order}}, {{"P", frame}}));
  }
}

TEST_CASE("transforms are foreseen within a third") {
  for (const unsigned seed : seeds_to_draw(5)) {
    Draw draw(seed);
    const std::string name = draw.one_of({"fft3", "spectral_filter"});
    const std::array sides{2 + draw.below(60), 2 + draw.below(60), 2 + draw.below(140)};
    CAPTURE(seed, name, sides);
    check_foreseen(count(builtin(name).op(), {{"X", sides[0]}, {"Y", sides[1]}, {"Z", sides[2]}}));
  }
}

TEST_CASE("a search from the busiest vertex is foreseen within a third") {
  for (const unsigned seed : seeds_to_draw(6)) {
    Draw draw(seed);
    const std::string graph = draw_graph(draw);
    CAPTURE(seed, graph);
    const SparseMatrix matrix = harness::generate_matrix(graph, seed);
    const double start = std::ranges::max(std::views::iota(0, matrix.csr.row_count()), {},
                                          [&](int row) { return matrix.csr.length(row); });
    check_foreseen(count(builtin("bfs").op(), {{"G", matrix.pattern()}}, {},
                         {{"source", array_of(ScalarType::i32, {}, {start})}}));
  }
}

}  // namespace spartile::test
