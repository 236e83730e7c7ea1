// Seeded random specs: those that the kernels are tested on, and nests of reductions whose tensors
// have their axes in any order, so that every choice of lanes and loops is met.
// SPARTILE_TEST_SEEDS=FIRST:COUNT draws others.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "tests/cpu/check.hpp"
#include "tests/support/random_specs.hpp"

using namespace spartile;
using namespace spartile::test;

namespace {

class NestDraw : public Draw {
 public:
  using Draw::Draw;

  std::string nest() {
    const bool on_pattern = below(4) == 0;
    std::vector<std::string> shape;
    std::vector<std::string> subscripts;
    if (on_pattern) {
      subscripts = {open("M"), open("M")};
      entries_.push_back(join(subscripts));
    }
    for (int axis = below(on_pattern ? 3 : 4); axis > 0; --axis) {
      subscripts.push_back(open(shape.emplace_back(one_of({"M", "N", "N", "B"}))));
    }
    const std::string value = "1 + " + reduced(3);
    const std::string type = shape.empty() ? "f32" : fmt::format("f32[{}]", join(shape));
    const std::string target = subscripts.empty() ? "Y" : fmt::format("Y[{}]", join(subscripts));
    return fmt::format("op f<T>(A: sparse T[M, M], n: T[N], b: T[B]{}) -> (Y: {}{}) {{ {} = {} }}",
                       parameters_, type, on_pattern ? " like A" : "", target,
                       on_pattern && below(3) == 0 ? "softmax(tanh(" + value + "))" : value);
  }

 private:
  struct Index {
    std::string name;
    std::string range;
  };

  std::string open(const std::string& range) {
    return scope_.emplace_back(Index{fmt::format("i{}", opened_++), range}).name;
  }

  std::string leaf() {
    if (tensors_ == 40 || below(10) == 0) return one_of({"0.5", "N / 9", "-1"});
    if (!entries_.empty() && below(6) == 0) return "A[" + one_of(entries_) + "]";
    if (!scope_.empty() && below(12) == 0)
      return "cos(" + scope_[below(std::ssize(scope_))].name + ")";
    const bool on_pattern = !entries_.empty() && below(5) == 0;
    std::vector<std::string> shape;
    std::vector<std::string> subscripts;
    if (on_pattern) subscripts.push_back(one_of(entries_));
    for (int axis = scope_.empty() ? 0 : below(3) + !on_pattern; axis > 0; --axis) {
      const Index& index = below(3) == 0 ? scope_.back() : scope_[below(std::ssize(scope_))];
      shape.push_back(index.range);
      subscripts.push_back(index.name);
    }
    const std::string name = fmt::format("t{}", tensors_++);
    parameters_ +=
        fmt::format(", {}: {}{}{}", name, one_of({"T", "T", "f32"}),
                    shape.empty() ? "" : "[" + join(shape) + "]", on_pattern ? " like A" : "");
    return subscripts.empty() ? name : fmt::format("{}[{}]", name, join(subscripts));
  }

  std::string term(int depth) {
    if (depth > 0 && below(2) == 0) return reduced(depth);
    if (below(3) == 0) return leaf();
    const std::string form = one_of(
        {"{0} * {1}", "{0} * {1}", "{1} * {0}", "({0} + {1})", "max({0}, {1})", "tanh({0}) * {1}"});
    const std::string first = depth > 0 && below(2) == 0 ? term(depth - 1) : leaf();
    return fmt::format(fmt::runtime(form), first, leaf());
  }

  std::string reduced(int depth) {
    std::vector<std::string> anchors;
    for (const Index& index : scope_) {
      if (index.range == "M") anchors.push_back(index.name);
    }
    const std::string empty = below(5) == 0 ? ", empty = " + leaf() : "";
    const std::size_t entries = entries_.size();
    std::string binder;
    if (anchors.empty() || below(2) == 0) {
      const std::string range = one_of({"M", "N", "N", "B"});
      binder = open(range) + " < " + range;
    } else {
      const std::string anchor = one_of(anchors);
      const std::string index = open("M");
      const bool by_column = below(3) == 0;
      binder = fmt::format("{} in A[{}{}]", index, by_column ? ":, " : "", anchor);
      entries_.push_back(by_column ? index + ", " + anchor : anchor + ", " + index);
    }
    const std::string message = term(depth - 1);
    scope_.pop_back();
    entries_.resize(entries);
    return fmt::format("{}({}: {}{})", one_of({"sum", "sum", "sum", "mean", "min", "max"}), binder,
                       message, empty);
  }

  std::vector<Index> scope_;
  std::vector<std::string> entries_;
  std::string parameters_;
  int opened_ = 0;
  int tensors_ = 0;
};

}  // namespace

TEST_CASE("random nests agree with the reference") {
  for (const unsigned seed : seeds_to_draw(1000)) {
    NestDraw draw(seed);
    const std::string text = draw.nest();
    const int size = 1 + draw.below(9);
    Rows rows(size);
    for (auto& row : rows) {
      row.resize(draw.below(5));
      std::ranges::generate(row, [&] { return draw.below(size); });
    }
    const Bindings bindings{{"A", pattern_of(size, rows)},
                            {"N", std::stoi(draw.one_of({"1", "2", "5", "9", "17"}))},
                            {"B", draw.below(4)},
                            {"T", *scalar_type_named(draw.one_of({"f16", "f32", "f32", "f64"}))}};
    CAPTURE(seed, text);
    // A single sum may cancel, and so lose more than one of many would.
    check_cpu(op_of(text), bindings, {}, 1e-4);
  }
}

TEST_CASE("random specs agree with the reference") {
  for (const unsigned seed : seeds_to_draw(150)) {
    Draw draw(seed);
    const bool is_product = draw.below(2) == 0;
    const std::string text = seed % 3 == 2 ? draw.scored_spec(is_product) : draw.spec(is_product);
    const int size = 1 + draw.below(60);
    const Bindings bindings{{"A", ragged(size, size, seed)},
                            {"N", std::stoi(draw.one_of({"1", "2", "3", "8", "12", "33"}))},
                            {"B", 1 + draw.below(2)},
                            {"T", *scalar_type_named(draw.one_of({"f16", "bf16", "f32", "f64"}))}};
    CAPTURE(seed, text);
    check_cpu(op_of(text), bindings);
  }
}
