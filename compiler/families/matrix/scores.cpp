#include "compiler/families/matrix/scores.hpp"

#include "base/utility.hpp"
#include "compiler/codegen/expression_work.hpp"
#include "compiler/codegen/loader.hpp"

namespace spartile::compiler {

using namespace dsl;

std::vector<DotScore> as_dots(const Op& op, const LoopNest& nest, std::string& why_not) {
  if (nest.scores.empty() || nest.scores.size() > 2) {
    why_not = "tensor cores need one or two dot products for each entry";
    return {};
  }
  const LoopNest scoring = nest.scoring();
  std::vector<DotScore> dots;
  for (const Expr& score : nest.scores) {
    const std::optional<Factors> factors = factorise(op, scoring, score, "score", why_not);
    if (!factors) return {};
    dots.push_back({factors->by_feature, factors->gathered, factors->by_entry,
                    operand_type(op, factors->by_feature, factors->gathered)});
  }
  if (held_type(op, dots.front().right) != held_type(op, dots.back().right)) {
    why_not = "the dot products gather rows of different types";
    return {};
  }
  if (dots.front().left_type != dots.back().left_type) {
    for (DotScore& dot : dots) dot.left_type = ScalarType::f32;
  }
  return dots;
}

Scoring::Scoring(const Problem& problem, const LoopNest& nest)
    : problem_(problem),
      nest_(nest.scoring()),
      depth_(problem.value_of(depth_extent())),
      vector_(widest_vector(problem, nest_)) {
  // A run checks only one extent for divisibility, which is the width if there is one.
  const bool is_checked = nest.is_sampled() || depth_extent() == width_of(problem.op, nest);
  if (problem.varies(depth_extent()) && !is_checked) vector_ = 1;
  for (const Expr& score : nest_.reductions) {
    walk(score.operands[0], [&](const Expr& part) {
      if (nest_.is_vector(part) && nest_.is_closed(part))
        intern(depends_on(part, nest_.column) ? right_ : left_, part);
    });
  }
}

int Scoring::bytes_of(const std::vector<Expr>& accesses) const {
  int bytes = 0;
  for (const Expr& access : accesses) bytes += size_of(held_type(problem_.op, access));
  return bytes;
}

bool Scoring::gathers(TensorId tensor) const {
  return std::ranges::any_of(right_, [&](const Expr& each) { return tensor_of(each) == tensor; });
}

double Scoring::instructions() const {
  std::vector<Expr> loaded = left_;
  loaded.insert(loaded.end(), right_.begin(), right_.end());
  ExpressionWork terms(problem_, {.feature = nest_.feature, .vector = vector_}, loaded);
  double per_element = 0;
  for (const Expr& score : nest_.reductions) {
    terms.add(score.operands[0]);
    per_element += combining_instructions(score);
  }
  for (const Expr& access : loaded) {
    per_element += size_of(held_type(problem_.op, access)) == 2 ? widening_instructions : 0;
  }
  constexpr double per_load = 3.5;
  return terms.instructions + per_element * vector_ + per_load * loaded.size();
}

void Scoring::write(KernelWriter& kernel, int vector) const {
  const Op& op = problem_.op;
  kernel.constant("depth_vector", vector);
  kernel.constant("batch_rank", nest_.batch.size());
  kernel.constant("scores_read_entries", reads_entries(op, nest_.reductions));
  kernel.define(fmt::format("using Scores = {};", reductions_type(op, nest_.reductions)));
  kernel.define(
      fmt::format("__device__ int depth() const {{ return {}; }}", kernel.extent(depth_extent())));
  const auto write_side = [&](const std::vector<Expr>& accesses, std::string_view type,
                              std::string_view name) {
    Loader loader(kernel, nest_, vector);
    for (const Expr& access : accesses) loader.add_vector(access);
    loader.define(type, fmt::format("{} load_{}(const Point& at)", type, name));
  };
  write_side(left_, "Left", "left");
  write_side(right_, "Right", "right");
  write_score(kernel, vector);
}

void Scoring::write_score(KernelWriter& kernel, int vector) const {
  FunctionWriter function(
      kernel, nest_, vector, [&](const Expr& expr) -> std::optional<std::string> {
        const bool is_left = contains(left_, expr);
        const auto x = position_in(is_left ? left_ : right_, expr);
        if (!x) return std::nullopt;
        return working_value(problem_.op, fmt::format("{}.x{}[e]", is_left ? "left" : "right", *x),
                             tensor_of(expr));
      });
  std::vector<std::string> terms;
  terms.reserve(nest_.reductions.size());
  for (const Expr& score : nest_.reductions) terms.push_back(function.term(score.operands[0]));
  function.add("#pragma unroll");
  function.add(
      fmt::format("for (int e = 0; e < Config::depth_vector; ++e) scores.add({});", join(terms)));
  function.define("void score(Scores& scores, const Point& at, Left left, Right right)");
}

void Scoring::write_dots(KernelWriter& kernel, std::span<const DotScore> dots, int slice) const {
  const Op& op = problem_.op;
  kernel.alias("Left", cuda_type(dots.front().left_type));
  kernel.alias("Right", cuda_type(held_type(op, dots.front().right)));
  kernel.constant("dots", dots.size());
  kernel.constant("depth_slice", slice);
  kernel.constant("whole_slices",
                  !problem_.varies(depth_extent()) && depth_ > 0 && depth_ % slice == 0);

  FunctionWriter left(kernel, nest_, vector_);
  left.return_nth(dots, [&](const DotScore& dot) {
    if (nest_.is_vector(dot.left) && held_type(op, dot.left) == dot.left_type)
      return left.vector(dot.left);
    return fmt::format("Vector<Config::Left, {}>::from([&](int e) {{ return {}; }})", vector_,
                       left.value(dot.left));
  });
  left.define("auto left(const Point& at, int n)");

  FunctionWriter right(kernel, nest_, vector_);
  right.return_nth(dots, [&](const DotScore& dot) { return right.vector(dot.right); });
  right.define("const auto& right(const Point& at, int n)");

  FunctionWriter scores(kernel, nest_, 1);
  scores.add("Scores scores;");
  for (std::size_t n = 0; n < dots.size(); ++n) {
    scores.add(
        fmt::format("scores.value({0}) = {1} * dots[{0}];", n, scores.value(dots[n].factor)));
  }
  scores.add("return scores;");
  scores.define("Scores scores(const Point& at, const float* dots)");
}

Resolver resolve_scores(KernelWriter& kernel, const LoopNest& nest) {
  return [&kernel, &nest](const Expr& expr) -> std::optional<std::string> {
    if (expr.is(Function::softmax)) return "softmax";
    const auto which = position_in(nest.scores, expr);
    if (!which) return std::nullopt;
    const std::string depth = kernel.extent(kernel.problem.op.indices[nest.depth].range);
    std::string total = fmt::format("scores.result<{}>({})", *which, depth);
    if (is_zero_when_empty(expr)) return total;
    return fmt::format("({} > 0 ? {} : {})", depth, total,
                       FunctionWriter(kernel, nest, 1).value(expr.operands[1]));
  };
}

}  // namespace spartile::compiler
