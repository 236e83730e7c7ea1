// The gradients of seeded random specs. SPARTILE_TEST_SEEDS=FIRST:COUNT draws others.
#include <fmt/core.h>

#include <random>

#include "tests/gradient/checks.hpp"
#include "tests/support/seeds.hpp"

using namespace spartile;
using namespace spartile::test;

namespace {

using Words = std::vector<std::string>;

struct Scope {
  Words nodes;     // Indices over M,
  Words features;  // and over N.
  Words entries;   // The ends of A's entries, such as "i, k".
};

class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  std::string spec() {
    const Scope dense{{"i"}, {"n"}};
    const Scope sampled{{"i", "k"}, {"n"}, {"i, k"}};
    std::string body = fmt::format("let h[i < M, n < N] = {}\n", expression(dense, 3));
    matrices_.emplace_back("h");
    const std::string score = expression(sampled, 3);
    body += fmt::format("let p[i, k in A[i], n < N] = {}({})\n", one_of({"softmax", ""}), score);
    blocks_.emplace_back("p");
    body += fmt::format("Y[i, n] = {}\n", reduction(dense, 4));
    matrices_.emplace_back("Y");
    body += fmt::format("P[i, k] = {}\n", expression({{"i", "k"}, {}, {"i, k"}}, 3));
    return fmt::format(R"(
      op drawn(A: sparse f64[M, M], G: sparse[M, M], X: f64[M, N], W: f64[N, N], D: f64[M, M],
               E: f64[N] like A, w: f64[M], s: f64, id: index[M][M], kind: index[N] like A) -> (Y: f64[M, N], P: f64 like A) {{ {} }})",
                       body);
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  std::string one_of(const Words& choices) { return choices[below(choices.size())]; }

  std::string leaf(const Scope& scope) {
    const std::string node = one_of(scope.nodes);
    Words leaves{"s", "0.5", "w[" + scope.nodes.back() + "]",
                 fmt::format("D[{}, {}]", node, one_of(scope.nodes))};
    const std::string entry = scope.entries.empty() ? "" : one_of(scope.entries);
    if (!entry.empty()) leaves.insert(leaves.end(), 2, "A[" + entry + "]");
    if (below(4) == 0) return computed_read(scope, entry);
    if (scope.features.empty()) return one_of(leaves);
    const std::string feature = one_of(scope.features);
    leaves.push_back(fmt::format("W[{}, {}]", feature, one_of(scope.features)));
    leaves.insert(leaves.end(), 4, fmt::format("{}[{}, {}]", one_of(matrices_), node, feature));
    if (entry.empty()) return one_of(leaves);
    leaves.insert(leaves.end(), 3, fmt::format("{}[{}, {}]", one_of(blocks_), entry, feature));
    return one_of(leaves);
  }

  std::string computed_read(const Scope& scope, const std::string& entry) {
    const std::string node = one_of(scope.nodes), other = one_of(scope.nodes);
    const std::string row =
        fmt::format(fmt::runtime(one_of({"id[{0}]", "({0} + 2) % M", "{0} / 2", "M - 1 - {0}",
                                         "({0} * {1}) % M", "id[id[{1}]]", "0"})),
                    node, other);
    const std::string feature = scope.features.empty() ? "1" : one_of(scope.features);
    const std::string column = one_of({feature, feature, "(" + feature + " - 1) % N",
                                       entry.empty() ? "0" : "kind[" + entry + "]"});
    const std::string matrix = one_of(matrices_);
    return one_of(
        {fmt::format("{}[{}, {}]", matrix, row, column),
         fmt::format("{}[{}, {}]", matrix, node, column),
         fmt::format("where({1} >= {2}, {0}[{1} - {2}, {3}], s)", matrix, node, other, feature),
         fmt::format("D[{}, {}]", row, other), fmt::format("A[{}, {}]", row, other),
         fmt::format("w[argmax(t < M: D[{}, t])]", node),
         entry.empty() ? "w[" + row + "]"
                       : fmt::format("{}[{}, {}]", one_of(blocks_), entry, column)});
  }

  std::string expression(const Scope& scope, int depth) {
    if (depth == 0 || below(8) == 0) return leaf(scope);
    if (below(3) == 0) return reduction(scope, depth);
    const std::string form = one_of(
        {"({0} + {1})", "({0} - {1})", "({0} * {1})", "({0} * {1})", "max({0}, {1})", "tanh({0})",
         "sigmoid({0})", "relu({0} + 0.1)", "({0} / (2 + sin({1})))", "where(w[{2}] > 0, {0}, {1})",
         one_of(
             {"gelu({0})", "erf({0})", "softplus({0})", "silu({0})", "atan2({0}, 2 + cos({1}))"})});
    const std::string first = expression(scope, depth - 1);
    const std::string second = expression(scope, depth - 1);
    return fmt::format(fmt::runtime(form), first, second, one_of(scope.nodes));
  }

  std::string reduction(const Scope& scope, int depth) {
    const std::string index = fmt::format("j{}", depth);
    const std::string anchor = one_of(scope.nodes);
    const int form = below(10);
    Scope inner = scope;
    (form >= 8 ? inner.features : inner.nodes).push_back(index);
    if (form < 3) inner.entries.push_back(form < 2 ? anchor + ", " + index : index + ", " + anchor);
    const Words domains{"in A[{}]",
                        "in A[{}]",
                        "in A[:, {}]",
                        "in G[{}]",
                        "< M in {0} - 1 .. {0} + 2",
                        "in inverse(id, {})",
                        "< M in id[{}] .. M - 1",
                        "< M",
                        "< N",
                        "< N"};
    const std::string reducer = one_of({"sum", "sum", "mean", "min", "max", "logsumexp", "prod"});
    std::string message = expression(inner, depth - 1);
    if (reducer == "prod") message = "tanh(" + message + ")";
    return fmt::format("{}({} {}: {}{})", reducer, index,
                       fmt::format(fmt::runtime(domains[form]), anchor), message,
                       below(4) == 0 || reducer == "logsumexp" ? ", empty = " + leaf(scope) : "");
  }

  std::mt19937 random_;
  Words matrices_{"X"};
  Words blocks_{"E"};
};

template <class Check>
void for_each_spec(unsigned count, const Check& check) {
  for (const unsigned seed : seeds_to_draw(count)) {
    CAPTURE(seed);
    check(parse(Draw(seed).spec()).op(),
          Bindings{{"A", small_pattern(6, 6, seed)}, {"G", small_pattern(6, 6, ~seed)}, {"N", 3}});
  }
}

}  // namespace

TEST_CASE("random specs agree with finite differences") {
  for_each_spec(200, [](const Op& op, const Bindings& sizes) { check_by_differences(op, sizes); });
}

TEST_CASE("random specs' gradients run on the cpu") {
  const Runtime cpu({.device = Device::cpu});
  for_each_spec(200,
                [&](const Op& op, const Bindings& sizes) { check_gradient_on(cpu, op, sizes); });
}

TEST_CASE("random specs' gradients run on the device") {
  for_each_spec(
      3, [](const Op& op, const Bindings& sizes) { check_gradient_on(device(), op, sizes); });
}
