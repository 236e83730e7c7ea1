// A product's options are its blocks. Each is weighed against what CUDA cores would do.
#include "compiler/families/gemm/product/product.hpp"

#include "compiler/families/gemm/product/methods.hpp"

namespace spartile::compiler {
namespace keys {

inline const Key<int> block_rows{"block_rows", {"16", "32", "64", "128"}};
inline const Key<int> block_features{"block_features", {"16", "32", "64", "128"}};

}  // namespace keys

namespace {

// The `block_rows` that stands for a warp to each line.
constexpr int warp_rows = 16;

struct ProductSchedule {
  std::optional<Path> path;
  std::optional<Cores> cores;
  std::optional<Precision> precision;
  std::optional<int> rows;
  std::optional<int> features;

  static void for_each_key(auto& self, auto visit) {
    visit(keys::path, self.path);
    visit(keys::cores, self.cores);
    visit(keys::precision, self.precision);
    visit(keys::block_rows, self.rows);
    visit(keys::block_features, self.features);
  }
};

class ProductPlanner {
 public:
  using Schedule = ProductSchedule;

  static bool matches(const dsl::Op& /*op*/, const LoopNest& nest) {
    return nest.statements.front().is_product();
  }

  ProductPlanner(const StepProblem& step, const Schedule& asked)
      : step_(step), space_(step.problem, step.nest, true), asked_(asked) {
    if (asked.path == Path::tiles && space_.product.entries)
      step.decision.why_not[&keys::path] = "";
  }

  std::vector<Option<Schedule>> schedules() const {
    std::vector<Option<Schedule>> options;
    if (space_.product.is_outer) {
      if (space_.product.is_grouped() && asked_.rows.value_or(warp_rows) == warp_rows)
        options.push_back({{.rows = warp_rows}, "a warp for each line"});
      if (options.empty() || !asked_.rows) options.push_back({{.rows = 64}, "outer products"});
      return options;
    }
    const int widest = power_of_two_within(space_.value(Product::features), 16, 128);
    for (const int rows : {32, 64, 128}) {
      for (const int features : keys::block_features.values) {
        const bool is_usual = rows >= 64 || space_.product.is_grouped();
        const bool suits = features <= widest && features >= std::min(widest, 64);
        if (!(asked_.rows ? rows == std::max(*asked_.rows, 32) : is_usual) ||
            !(asked_.features ? features == asked_.features : suits)) {
          continue;
        }
        const Schedule block{.rows = rows, .features = features};
        options.push_back(
            {block, fmt::format("blocks {}x{}", rows, features), tiled(space_, block).why_not()});
      }
    }
    return options;
  }

  static std::vector<Schedule> variations(const Schedule& /*option*/) { return {}; }

  StepWork work(const Schedule& option) const {
    if (!space_.product.is_outer) return {tiled(space_, option).work()};
    return {option.rows == warp_rows ? LineProducts(space_, asked_.precision).work()
                                     : OuterProduct(space_, asked_.precision).work()};
  }

  Emitted<Schedule> emit(Program& program, const Schedule& option) const {
    const ProductSpace general(step_.problem, step_.nest, false);
    Step step;
    if (option.rows == warp_rows) {
      step.push_back(LineProducts(space_, asked_.precision).write(program));
      if (step_.problem.any_layout)
        step.push_back(LineProducts(general, asked_.precision).write(program));
    } else if (space_.product.is_outer) {
      const OuterProduct first(space_, asked_.precision), last(general, asked_.precision);
      const BufferId partials =
          program.add_scratch(std::max(first.partial_bytes(), last.partial_bytes()));
      step.push_back(first.write(program, partials));
      if (step_.problem.any_layout) step.push_back(last.write(program, partials));
    } else {
      step.push_back(tiled(space_, option).write(program));
      if (step_.problem.any_layout)
        step.push_back(tiled(general, {.rows = 64, .features = 32}).write(program));
    }
    describe(step_.decision.notes);
    return {step,
            {.path = Path::tiles,
             .precision = asked_.precision.value_or(Precision::exact),
             .rows = option.rows,
             .features = option.features}};
  }

 private:
  TiledProduct tiled(const ProductSpace& space, const Schedule& block) const {
    return {space,
            step_.nest,
            {.voxels = block.rows, .slice = block.features, .precision = asked_.precision}};
  }

  void describe(StepReport& notes) const {
    const dsl::Op& op = step_.problem.op;
    const Product& product = space_.product;
    std::string what = "a matrix product";
    if (product.entries) {
      what += fmt::format(product.is_outer ? fmt::runtime(" over the entries of {}")
                                           : fmt::runtime(" for each entry of {}"),
                          op.tensors[product.entries->pattern].name);
    }
    if (const auto lines = space_.lines()) {
      what +=
          fmt::format(", {} each {}", space_.whole.reduction ? "reduced over" : "with a matrix for",
                      lines->by_column ? "column" : "row");
    }
    notes.summary = fmt::format("{}: {}", output_names(op, step_.nest), what);
    notes.statistics = {{"batch", space_.value(Product::batch)},
                        {"product_rows", space_.value(Product::rows)},
                        {"features", space_.value(Product::features)},
                        {"depth", space_.value(Product::depth)}};
  }

  const StepProblem step_;
  const ProductSpace space_;
  const Schedule asked_;
};

}  // namespace

Family product_family() {
  Family family = Family::of<ProductPlanner>();
  family.has_rival = true;
  return family;
}

}  // namespace spartile::compiler
