#include <numeric>
#include <random>

#include "harness/generators.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/traversals.hpp"

using namespace spartile;
using namespace spartile::test;

namespace {

constexpr double unreached = INT32_MAX;

HostArray scalar(double value) { return array_of(ScalarType::i32, {}, {value}); }

HostArray weights(const Pattern& pattern, double least, double most, unsigned seed = 1) {
  std::mt19937 random(seed);
  HostArray values(ScalarType::f32, {pattern.entries()});
  for (std::int64_t at = 0; at < values.size(); ++at) {
    values.set(at, std::floor(std::uniform_real_distribution(least, most)(random)));
  }
  return values;
}

Rows chain(int length) {
  Rows rows(length);
  for (int vertex = 0; vertex + 1 < length; ++vertex) rows[vertex] = {vertex + 1};
  return rows;
}

// Vertex 0 leads to `hubs` others, and each of those to leaves of its own.
Pattern stars(int hubs, int leaves) {
  Rows rows(1 + hubs + hubs * leaves);
  for (int hub = 0; hub < hubs; ++hub) {
    rows[0].push_back(1 + hub);
    rows[1 + hub].resize(leaves);
    std::iota(rows[1 + hub].begin(), rows[1 + hub].end(), 1 + hubs + hub * leaves);
  }
  return pattern_of(std::ssize(rows), rows);
}

std::vector<double> values_of(const HostArray& array) {
  std::vector<double> values(array.size());
  for (std::int64_t at = 0; at < array.size(); ++at) values[at] = array.get(at).real();
  return values;
}

// The error of one run, and how many rounds that took.
std::pair<std::string, std::uint64_t> failure_of(const Op& op, const Bindings& bindings,
                                                 const harness::Arrays& inputs) {
  const harness::DeviceTensors tensors(device(), op, bindings, inputs);
  Plan plan = device().plan(op, bindings);
  plan.bind(tensors.inputs());
  plan.run(tensors.outputs());
  const std::optional<Error> error = plan.status();
  CHECK_FALSE(plan.status());
  return {error ? error->what() : "", plan.tallies().at("rounds")};
}

Op whole_lengths() {
  return parse(R"(
    op lengths(G: sparse i32[V, V]) -> (d: i32[V]) {
      d[v] = where(v == 0, 0, inf)
      relax d[v] = min(u in G[:, v]: d[u] + G[u, v])
    })")
      .op();
}

}  // namespace

TEST_CASE("the built-in traversals give what a worked example does") {
  const Pattern graph = pattern_of(5, {{1, 2}, {2, 3}, {3}, {}, {0}});
  const harness::Arrays inputs{{"G", array_of(ScalarType::f32, {6}, {1, 5, 2, 9, 4, 7})},
                               {"source", scalar(0)}};
  const auto result = [&](const std::string& name) {
    return values_of(check(builtin(name).op(), {{"G", graph}}, {}, inputs).outputs.begin()->second);
  };
  CHECK(result("bfs") == std::vector{0., 1., 1., 2., unreached});
  CHECK(result("shortest_paths") == std::vector{0., 1., 3., 7., HUGE_VAL});
  CHECK(result("widest_paths") == std::vector{HUGE_VAL, 1., 5., 4., -HUGE_VAL});
  CHECK(result("connected_components") == std::vector{0., 0., 0., 0., 0.});
}

TEST_CASE("traversals are right on stars, long paths, roads and graphs with no edges",
          "[sanitize]") {
  const Op op =
      builtin(GENERATE("bfs", "shortest_paths", "widest_paths", "connected_components")).op();
  CAPTURE(op.name());
  for (const Pattern& graph : {stars(1, 3000), pattern_of(300, chain(300)),
                               generated("gen:road:24"), generated("gen:powerlaw:600"),
                               ragged(200, 200), pattern_of(40, Rows(40)), pattern_of(1, {{0}})}) {
    const Outcome outcome =
        check(op, {{"G", graph}}, {}, {{"G", weights(graph, 0, 100)}, {"source", scalar(0)}});
    if (is_simulated()) CHECK(outcome.counters.at("launches") <= 3);
  }
  check(builtin("connected_components").op(), {{"G", pattern_of(0, {})}});
}

TEST_CASE("a traversal loses nothing to a small queue or a single block") {
  const Pattern graph = stars(3, 300);
  const harness::Arrays inputs{{"G", weights(graph, 1, 9)}, {"source", scalar(0)}};
  for (const char* name : {"bfs", "shortest_paths"}) {
    for (const char* queue : {"0", "1", "3"}) {
      for (const char* blocks : {"1", "5", "100000"}) {
        if (std::string(blocks).size() > 1 && queue[0] != '3') continue;
        const Outcome outcome =
            check(builtin(name).op(), {{"G", graph}},
                  {{"queue", queue}, {"blocks", blocks}, {"threads", "32"}, {"direction", "push"}},
                  inputs);
        CHECK(outcome.tallies.at("edges_relaxed") == 903);
      }
    }
  }
}

TEST_CASE("a star's edges are shared among blocks") {
  const auto busiest = [](const char* queue) {
    return check(builtin("bfs").op(), {{"G", stars(1, 20000)}},
                 {{"queue", queue}, {"blocks", "16"}, {"direction", "push"}},
                 {{"source", scalar(0)}})
        .counters["busiest_block_instructions"];
  };
  CHECK(busiest("1") * 4 <= busiest("0"));
}

TEST_CASE("a traversal gives the same result in any order of blocks and warps") {
  const Op op = builtin("shortest_paths").op();
  const Bindings bindings{{"G", ragged(150, 150, 5)}};
  for (int seed = 0; seed < 24; ++seed) {
    RuntimeOptions options = like_device();
    options.simulator_seed = seed;
    const Runtime runtime(options);
    Plan plan = runtime.plan(op, bindings,
                             {{{"threads", "32"},
                               {"blocks", std::to_string(1 + seed % 7)},
                               {"queue", std::to_string(seed % 4)},
                               {"buckets", seed % 3 ? "adaptive" : "none"}}});
    CHECK(require_right(runtime, plan, op, bindings).begin()->second.bytes ==
          require_right(runtime, plan, op, bindings).begin()->second.bytes);
  }
}

TEST_CASE("only changed vertices send, and buckets keep a road's work near Dijkstra's") {
  const SparseMatrix road = harness::generate_matrix("gen:road:100", 1);
  harness::Arrays inputs{{"G", weights(road.pattern(), 1, 1000)}, {"source", scalar(5050)}};
  // Lengths that span many orders of magnitude, as well as even ones.
  const bool is_skewed = GENERATE(false, true);
  for (std::int64_t at = 0; is_skewed && at < inputs.at("G").size(); ++at) {
    inputs.at("G").set(at, std::exp(inputs.at("G").get(at).real() / 50));
  }
  const Outcome search = check(builtin("bfs").op(), {{"G", road.pattern()}}, {}, inputs);
  std::uint64_t reachable = 0;
  for (int vertex = 0; vertex < road.csr.row_count(); ++vertex) {
    if (search.outputs.at("level").get(vertex) != unreached) reachable += road.csr.length(vertex);
  }
  REQUIRE(reachable > 20000);
  CHECK(search.tallies.at("edges_relaxed") == reachable);
  for (const char* name : {"shortest_paths", "widest_paths", "connected_components"}) {
    CAPTURE(name);
    CHECK(
        check(builtin(name).op(), {{"G", road.pattern()}}, {}, inputs).tallies.at("edges_relaxed") <
        4 * reachable);
  }
}

TEST_CASE("a wide frontier is pulled from, and a hub's long search is shared out", "[sanitize]") {
  const Op op = builtin("bfs").op();
  const Bindings social{{"G", generated("gen:uniform:3000:16")}};
  const auto edges = [&](const char* direction) {
    return check(op, social, {{"direction", direction}}, {{"source", scalar(0)}})
        .tallies.at("edges_relaxed");
  };
  CHECK(2 * edges("both") < edges("push"));

  // The last vertex hears from all the leaves, and only then from the frontier.
  Rows rows(2002);
  for (int vertex = 1; vertex <= 1000; ++vertex) {
    rows[0].push_back(1000 + vertex);
    rows[1000 + vertex] = {vertex, 1 + vertex % 1000};
    rows[vertex] = {2001};
  }
  rows[2000].push_back(2001);
  for (const char* queue : {"0", "9"}) {
    check(op, {{"G", pattern_of(2002, rows)}},
          {{"queue", queue}, {"blocks", "3"}, {"threads", "64"}}, {{"source", scalar(0)}});
  }
}

TEST_CASE("a small frontier takes no grid barrier") {
  if (!is_simulated()) return skip("only the simulator has counters");
  for (const char* name : {"bfs", "shortest_paths"}) {
    const Pattern path = pattern_of(300, chain(300));
    const Outcome outcome = check(builtin(name).op(), {{"G", path}}, {{"blocks", "4"}},
                                  {{"G", weights(path, 1, 9)}, {"source", scalar(0)}});
    CHECK(outcome.tallies.at("rounds") >= 299);
    CHECK(outcome.counters.at("grid_barriers") < 6);
  }
}

TEST_CASE("components take one pass wherever every edge leads both ways") {
  const Op one_way = parse(R"(op f(G: sparse[V, V]) -> (c: i32[V]) {
    c[v] = v
    relax c[v] = max(u in G[v]: c[u]) })")
                         .op();
  const Pattern road = generated("gen:road:40");
  CHECK(check(builtin("connected_components").op(), {{"G", road}}).tallies.at("rounds") == 1);
  CHECK(check(one_way, {{"G", road}}).tallies.at("rounds") == 1);
  CHECK(check(one_way, {{"G", pattern_of(50, chain(50))}}).tallies.at("rounds") > 1);
}

TEST_CASE("parents form a tree where edges of length 0 form a cycle") {
  const Op op = parse(R"(op f(G: graph f32[V, V], source: index[V]) -> (d: f32[V], parent: i32[V]) {
    d[v] = where(v == source, 0, inf)
    relax d[v], parent[v] = min(u in G[:, v]: d[u] + G[u, v]) })")
                    .op();
  const harness::Arrays inputs{{"G", array_of(ScalarType::f32, {5}, {0, 0, 0, 1, 1})},
                               {"source", scalar(3)}};
  const Outcome outcome =
      check(op, {{"G", pattern_of(5, {{1}, {0}, {0}, {1, 2}, {}})}}, {}, inputs);
  CHECK(values_of(outcome.outputs.at("parent")) == std::vector{1., 3., 3., -1., -1.});
}

TEST_CASE("relax takes any min or max update") {
  for (const std::string& body : relax_bodies) {
    CAPTURE(body);
    check(relax_op(body), {{"G", ragged(120, 120, 2)}, {"S", 3}});
  }
}

TEST_CASE("a message that may fall as its sender rises is refused") {
  const auto op_with = [](const std::string& message) {
    return parse(
               "op f(G: sparse f32[V, V]) -> (d: f32[V]) { d[v] = where(v == 0, 1, inf) "
               "relax d[v] = min(u in G[:, v]: " +
               message + ") }")
        .op();
  };
  for (const char* message : {"G[u, v] - d[u]", "-2 * d[u]", "1 / d[u]", "sin(d[u])",
                              "where(d[u] == 3, 0, d[u])", "d[u] + (d[u] < 3)"}) {
    CHECK_THAT(refusal([&] { op_with(message); }, Error::Kind::spec), contains("order of the run"));
  }
  const Bindings path{{"G", pattern_of(3, chain(3))}};
  for (const char* message : {"d[u] * G[u, v]", "d[u] / G[u, v]", "abs(d[u] + G[u, v])",
                              "where(d[u] < 9, d[u] + 1, 20 * G[u, v])", "pow(d[u], G[u, v])"}) {
    CAPTURE(message);
    const Op op = op_with(message);
    check(op, path, {}, {{"G", array_of(ScalarType::f32, {2}, {2, 5})}});
    const harness::Arrays negative{{"G", array_of(ScalarType::f32, {2}, {2, -5})}};
    const std::string error = failure_of(op, path, negative).first;
    CHECK_THAT(error, contains("order of the run"));
    CHECK(refusal([&] { harness::exact_outputs(op, path, negative); }) == error);
  }
}

TEST_CASE("a cycle that rounding hides is hidden on every device") {
  const Outcome outcome =
      check(builtin("shortest_paths").op(), {{"G", pattern_of(3, {{1}, {2}, {1}})}}, {},
            {{"G", array_of(ScalarType::f32, {3}, {1e8, 1, -2})}, {"source", scalar(0)}});
  CHECK(values_of(outcome.outputs.at("distance")) == std::vector{0., 1e8, 1e8});
}

TEST_CASE("a negative cycle is an error, long before as many rounds as there are vertices") {
  const Op op = builtin("shortest_paths").op();
  const auto [graph, most_rounds] =
      GENERATE(table<Pattern, unsigned>({{pattern_of(1, {{0}}), 9},
                                         {pattern_of(2, {{1}, {0}}), 9},
                                         {generated("gen:road:60"), 150}}));
  const harness::Arrays inputs{{"G", weights(graph, -9, 0)}, {"source", scalar(0)}};
  const auto [error, rounds] = failure_of(op, {{"G", graph}}, inputs);
  CHECK_THAT(error, contains("'distance' did not converge"));
  CHECK(rounds <= most_rounds);
  CHECK(refusal(
            [&, pattern = graph] {
              harness::exact_outputs(op, {{"G", pattern}}, inputs);
            },
            Error::Kind::device) == error);
}

TEST_CASE("a cycle that gains and levels off leaves no tree of parents") {
  const Op op = relax_op(levelling_cycle);
  const Bindings bindings{{"G", pattern_of(3, {{1}, {2}, {1}})}, {"S", 1}};
  CHECK_THAT(failure_of(op, bindings, complete_inputs(op, bindings)).first,
             contains("did not converge"));
  CHECK_THAT(refusal([&] { harness::exact_outputs(op, bindings, complete_inputs(op, bindings)); },
                     Error::Kind::device),
             contains("did not converge"));
}

TEST_CASE("a negative zero is less than zero") {
  const Op op = parse(R"(op f(G: graph[V, V], start: f32[V]) -> (d: f32[V], parent: i32[V]) {
    d[v] = start[v]
    relax d[v], parent[v] = min(u in G[:, v]: d[u]) })")
                    .op();
  const Outcome outcome = check(op, {{"G", pattern_of(2, chain(2))}}, {},
                                {{"start", array_of(ScalarType::f32, {2}, {-0.0, 0.0})}});
  CHECK(values_of(outcome.outputs.at("parent")) == std::vector{-1., 0.});
}

TEST_CASE("negative edges on a path as long as the graph are no cycle") {
  Rows ring = chain(200);
  ring.back() = {0};
  const Pattern graph = pattern_of(200, ring);
  HostArray lengths = weights(graph, -1, 0);
  const auto error_with = [&](double closing) {
    lengths.set(199, closing);
    return failure_of(builtin("shortest_paths").op(), {{"G", graph}},
                      {{"G", lengths}, {"source", scalar(0)}})
        .first;
  };
  CHECK(error_with(199).empty());
  CHECK_THAT(error_with(198), contains("did not converge"));
}

TEST_CASE("whole numbers in a message do not wrap") {
  const Op op = whole_lengths();
  const auto both = [](double length) {
    return harness::Arrays{{"G", array_of(ScalarType::i32, {2}, {length, length})}};
  };
  CHECK(values_of(check(op, {{"G", pattern_of(3, chain(3))}}, {}, both(1.5e9)).outputs.at("d")) ==
        std::vector{0., 1.5e9, unreached});
  for (const Pattern& graph : {pattern_of(3, chain(3)), pattern_of(5, {{1}, {0}, {}, {}, {}})}) {
    const std::string error = failure_of(op, {{"G", graph}}, both(-1.5e9)).first;
    CHECK_THAT(error, contains("did not converge"));
    CHECK(refusal(
              [&] {
                harness::exact_outputs(op, {{"G", graph}}, both(-1.5e9));
              },
              Error::Kind::device) == error);
  }
}

TEST_CASE("a value that saturates while cycles are sought strands no block at the barrier") {
  const Op op = whole_lengths();
  const Bindings bindings{{"G", pattern_of(12, chain(12))}};
  // Cycles are first sought in the eighth round.
  for (int seed = 1; seed <= 60; ++seed) {
    RuntimeOptions options = like_device();
    options.simulator_seed = seed;
    const Runtime runtime(options);
    std::vector<std::complex<double>> lengths(11, -1);
    lengths[0] = lengths[6 + seed % 3] = -1.5e9;
    const harness::DeviceTensors tensors(runtime, op, bindings,
                                         {{"G", array_of(ScalarType::i32, {11}, lengths)}});
    Plan plan =
        runtime.plan(op, bindings, {{{"threads", "32"}, {"blocks", "6"}, {"buckets", "none"}}});
    plan.bind(tensors.inputs());
    plan.run(tensors.outputs());
    const std::optional<Error> error = plan.status();
    CHECK_THAT(error ? error->what() : "", contains("did not converge"));
  }
}

TEST_CASE("a source out of range is refused") {
  for (const int source : {-1, 4}) {
    CHECK_THAT(refusal([&] {
                 check(builtin("bfs").op(), {{"G", hub(4)}}, {}, {{"source", scalar(source)}});
               }),
               contains("must lie from 0 to 3"));
  }
}
