#include "compiler/clouds/contraction.hpp"

#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

Expr one() { return {Number{1, true}}; }
Expr inverse(const Expr& value) { return {Function::divide, {one(), value}}; }

// A voxel's channels, perhaps in groups.
bool is_row(const Op& op, const Access& access) {
  const std::vector<IndexId>& indices = access.indices;
  const auto is_voxel = [&](IndexId index) { return op.is_voxel(index); };
  return (indices.size() == 2 || (indices.size() == 3 && indices[1] != indices[2])) &&
         is_voxel(indices[0]) && std::ranges::count_if(indices, is_voxel) == 1;
}

// Nested sums of products as one sum of one product.
struct Contraction {
  Contraction(const Op& op, Statement statement) {
    const std::vector<Expr*> reductions = outermost_reductions(statement.value);
    if (reductions.empty()) return;
    sum = *reductions.front();
    if (op.working_type(sum.kind) == ScalarType::f32) flatten(op, sum);
  }

  void flatten(const Op& op, const Expr& expr) {
    const auto* access = expr.as<Access>();
    if (takes_domain(op, expr)) {
      flatten(op, expr.operands[0]);
    } else if (expr.is(Function::multiply)) {
      for (const Expr& operand : expr.operands) flatten(op, operand);
    } else if (expr.is(Function::divide) || expr.is(Function::negate)) {
      flatten(op, expr.operands[0]);
      factors.push_back(expr.is(Function::negate) ? Expr{Number{-1, true}}
                                                  : inverse(expr.operands[1]));
    } else if (access && is_row(op, *access) && expr.kind == Kind::real) {
      rows.push_back(*access);
    } else {
      factors.push_back(expr);
    }
  }

  // A mean is a sum with one factor more.
  bool takes_domain(const Op& op, const Expr& expr) {
    const auto* reduction = expr.as<Reduction>();
    if (reduction == nullptr || reduction->reducer > Reducer::mean) return false;
    const Domain& domain = reduction->domain;
    const auto* empty = expr.operands[1].as<Number>();
    const bool is_dense = domain.is_dense();
    if (!empty || empty->value != 0 || !(is_dense || (domain.as<Domain::Window>() && !window))) {
      return false;
    }
    if (is_dense) {
      dense.push_back(domain.index);
    } else {
      window = *domain.as<Domain::Window>();
      neighbour = domain.index;
    }
    if (reduction->reducer == Reducer::mean && !domain.is_lookup()) {
      const Expr count =
          is_dense ? Expr{Function::convert, {{ExtentValue{op.indices[domain.index].range}}}}
                   : Expr{Reduction{Reducer::sum, domain}, {one(), expr.operands[1]}};
      factors.push_back(inverse({Function::max, {count, one()}}));
    }
    return true;
  }

  // Removes the factors that use no other indices, and returns their product.
  Expr take_factors(const std::set<IndexId>& indices) {
    Expr product = one();
    std::erase_if(factors, [&](const Expr& factor) {
      if (!std::ranges::includes(indices, free_indices(factor))) return false;
      product = product == one() ? factor : Expr{Function::multiply, {product, factor}};
      return true;
    });
    return product;
  }

  Expr sum;
  std::vector<IndexId> dense;
  std::optional<Domain::Window> window;
  IndexId neighbour = no_id;  // The index that runs over the window.
  std::vector<Access> rows;   // The factors that are a voxel's channels.
  std::vector<Expr> factors;  // The others.
};

}  // namespace

std::optional<Convolution> as_convolution(const Op& op, const Statement& statement,
                                          std::string& why_not) {
  Contraction found(op, statement);
  const std::optional<Domain::Window>& window = found.window;
  std::vector<IndexId> output = statement.indices;
  std::stable_partition(output.begin(), output.end(),
                        [&](IndexId index) { return op.is_voxel(index); });
  const IndexId tap = window ? window->tap : no_id;
  const bool sums_taps = !window || !window->tap_is_given || std::erase(found.dense, tap) == 1;
  if (output.size() < 2 || !is_row(op, {statement.target, output})) {
    why_not = "a convolution's output has a voxel, a feature and perhaps a group, as in Y[v, g, f]";
    return std::nullopt;
  }
  if (found.dense.size() != 1 || !sums_taps || (window && window->anchor != output[0])) {
    why_not = "it is no sum over a window and one index of channels, in f16, bf16 or f32";
    return std::nullopt;
  }
  const IndexId group = output.size() == 3 ? output[1] : no_id;
  std::vector gathered{window ? found.neighbour : output[0], group, found.dense[0]};
  std::erase(gathered, no_id);
  std::erase_if(found.rows, [&](const Access& row) {
    if (row.indices == gathered) return false;
    found.factors.push_back({row});
    return true;
  });
  // Factors that do not depend on the summed indices move to the epilogue, so that 16-bit weights
  // are not rescaled.
  const Expr scale = found.take_factors({output.begin(), output.end()});
  const Expr weight = found.take_factors({group, output.back(), tap, found.dense[0]});
  if (found.rows.size() != 1 || !found.factors.empty()) {
    why_not =
        "its term is not X[u, c] times a weight that is the same for all voxels; name any other "
        "input with 'let'";
    return std::nullopt;
  }
  return Convolution{found.sum,     window,        output[0], group,
                     output.back(), found.rows[0], weight,    scale};
}

std::optional<WeightGradient> as_weight_gradient(const Op& op, const Statement& statement,
                                                 std::string& why_not) {
  Contraction found(op, statement);
  const std::optional<Domain::Window>& window = found.window;
  why_not = "it is no sum over all voxels of X[u, c] times D[v, f], in f16, bf16 or f32";
  if (found.dense.size() != 1 || found.rows.size() != 2 || (window && !window->tap_is_given)) {
    return std::nullopt;
  }
  const IndexId voxel = found.dense[0];
  if (found.rows[0].indices[0] != voxel) std::swap(found.rows[0], found.rows[1]);
  const Access& outer = found.rows[0];
  const Access& inner = found.rows[1];
  const IndexId group = outer.indices[1] == inner.indices[1] ? outer.indices[1] : no_id;
  std::vector output(outer.indices.begin() + 1, outer.indices.end());
  if (group != inner.indices.back()) output.push_back(inner.indices.back());
  if (window) output.push_back(window->tap);
  const Expr scale = found.take_factors({output.begin(), output.end()});
  if (outer.indices.size() != inner.indices.size() ||
      (group == no_id && outer.indices.size() > 2) || outer.indices[0] != voxel ||
      inner.indices[0] != (window ? found.neighbour : voxel) ||
      (window && window->anchor != voxel) ||
      !std::ranges::is_permutation(output, statement.indices) || !found.factors.empty()) {
    return std::nullopt;
  }
  why_not.clear();
  return WeightGradient{found.sum, window, group, outer, inner, scale};
}

VoxelSum::VoxelSum(const dsl::Op& op, const dsl::Statement& statement) {
  if (std::ranges::any_of(statement.indices,
                          [&](dsl::IndexId index) { return op.is_voxel(index); })) {
    convolution = as_convolution(op, statement, why_not);
  } else {
    gradient = as_weight_gradient(op, statement, why_not);
  }
}

}  // namespace spartile::compiler
