#include "tests/cpu/check.hpp"
#include "tests/support/traversals.hpp"

using namespace spartile;
using namespace spartile::test;

TEST_CASE("the cpu device takes every form of relax") {
  for (const std::string& body : relax_bodies) {
    CAPTURE(body);
    check_cpu(relax_op(body), {{"G", ragged(120, 120, 2)}, {"S", 3}});
  }
}

TEST_CASE("the built-in traversals on the cpu device") {
  const Op op =
      builtin(GENERATE("bfs", "shortest_paths", "widest_paths", "connected_components")).op();
  for (const Pattern& graph :
       {generated("gen:road:60"), generated("gen:powerlaw:3000"), hub(3000), pattern_of(1, {{}})}) {
    harness::Arrays inputs{{"G", harness::random_array(ScalarType::f32, {graph.entries()}, 1)},
                           {"source", array_of(ScalarType::i32, {}, {0})}};
    HostArray& lengths = inputs.at("G");
    for (std::int64_t at = 0; at < lengths.size(); ++at) lengths.set(at, std::abs(lengths.get(at)));
    check_cpu(op, {{"G", graph}}, inputs);
  }
}

TEST_CASE("the cpu device reports values that do not converge, and messages that reverse") {
  const Bindings ring{{"G", pattern_of(3, {{1}, {2}, {0}})}};
  const auto error_of = [&](const std::string& type, const std::string& message, double length,
                            Error::Kind kind) {
    const Op op = op_of(
        "op f(G: sparse " + type + "[V, V]) -> (d: " + type +
        "[V]) { d[v] = where(v == 0, 1, inf) relax d[v] = min(u in G[:, v]: " + message + ") }");
    const harness::Arrays inputs{
        {"G", array_of(*scalar_type_named(type), {3}, {length, length, length})}};
    return refusal([&] { run_on_cpu(op, ring, inputs); }, kind);
  };
  CHECK_THAT(error_of("f32", "d[u] + G[u, v]", -1, Error::Kind::device),
             contains("did not converge"));
  CHECK_THAT(error_of("f32", "d[u] - 1", 0, Error::Kind::device), contains("did not converge"));
  CHECK_THAT(error_of("i32", "d[u] + G[u, v]", -1.5e9, Error::Kind::device),
             contains("did not converge"));
  CHECK_THAT(error_of("f32", "d[u] * G[u, v]", -1, Error::Kind::input),
             contains("order of the run"));
}

TEST_CASE("the cpu device gives no parents where a cycle has gained") {
  const Op op = relax_op(levelling_cycle);
  const Bindings bindings{{"G", pattern_of(3, {{1}, {2}, {1}})}, {"S", 1}};
  CHECK_THAT(refusal([&] { run_on_cpu(op, bindings, complete_inputs(op, bindings)); },
                     Error::Kind::device),
             contains("did not converge"));
}
