#include "runtime/timing/peers/matching.hpp"

#include "base/fail.hpp"
#include "dsl/subscripts.hpp"
#include "runtime/timing/peers/terms.hpp"

namespace spartile::runtime {
namespace {

using namespace dsl;

// Takes the accesses of a term one by one.
class Factors {
 public:
  Factors(const dsl::Op& op, const Workload& workload, std::vector<Access> accesses)
      : op_(op), workload_(workload), left_(std::move(accesses)) {}

  bool are_all_taken() const { return left_.empty(); }

  std::optional<TensorView> take_values(TensorId pattern) {
    const auto found = std::ranges::find_if(left_, [&](const Access& access) {
      return op_.tensors[access.tensor].pattern == pattern && access.indices.size() == 2;
    });
    return found == left_.end() ? std::nullopt : std::optional(take(found));
  }

  // At the entry of a line that `index` is at.
  std::optional<TensorView> take_values(const Domain::Sparse& line, IndexId index) {
    const std::vector ends =
        line.by_column ? std::vector{index, line.anchor} : std::vector{line.anchor, index};
    const auto found = std::ranges::find_if(left_, [&](const Access& access) {
      return op_.tensors[access.tensor].pattern == line.pattern && access.indices == ends;
    });
    return found == left_.end() ? std::nullopt : std::optional(take(found));
  }

  // With `row` as its first axis, wherever the spec has that. `column` may be `no_id`.
  std::optional<TensorView> take_matrix(IndexId row, IndexId column) {
    for (auto access = left_.begin(); access != left_.end(); ++access) {
      if (op_.tensors[access->tensor].on_pattern()) continue;
      if (column == no_id && access->indices == std::vector{row}) {
        const TensorView view = take(access);
        return TensorView(view.data, view.type, {view.shape[0], 1}, {view.strides[0], 1});
      }
      if (access->indices == std::vector{row, column}) return take(access);
      if (access->indices == std::vector{column, row}) {
        TensorView view = take(access);
        std::swap(view.shape[0], view.shape[1]);
        std::swap(view.strides[0], view.strides[1]);
        return view;
      }
    }
    return std::nullopt;
  }

 private:
  TensorView take(std::vector<Access>::iterator access) {
    const TensorView view = workload_.view(access->tensor);
    left_.erase(access);
    return view;
  }

  const dsl::Op& op_;
  const Workload& workload_;
  std::vector<Access> left_;
};

bool is_parameter(const dsl::Op& op, TensorId id) {
  return op.tensors[id].role != Tensor::Role::let;
}

std::shared_ptr<const Csr> planned(const Instance& instance, TensorId pattern) {
  if (!instance.patterns.contains(pattern)) reject("cuSPARSE is timed only on a planned pattern");
  return instance.patterns.at(pattern);
}

std::optional<Term> only_term(const Instance& instance, const Workload& workload,
                              const Expr& expr) {
  const std::optional<Terms> terms = expand(instance, workload, expr);
  return terms && terms->size() == 1 ? std::optional(terms->front()) : std::nullopt;
}

bool has_indices(const Expr& expr, const std::vector<IndexId>& indices) {
  return std::ranges::equal(expr.operands, indices, [](const Expr& operand, IndexId index) {
    return without_conversions(operand).node == of_index(index).node;
  });
}

// The gain, if the statement multiplies each bin of `spectrum` by one.
std::optional<TensorId> gain_in(const Instance& instance, const Workload& workload,
                                const Statement& statement, TensorId spectrum) {
  const std::optional<Term> term = only_term(instance, workload, statement.value);
  if (!term) return std::nullopt;
  auto [scale, factors, sums] = *term;
  if (scale != 1.0 || !sums.empty() || factors.size() != 2 ||
      std::erase(factors, Access{spectrum, statement.indices}) != 1 ||
      factors[0].indices != statement.indices || !is_parameter(instance.op, factors[0].tensor)) {
    return std::nullopt;
  }
  return factors[0].tensor;
}

const Transform* transform_of(const Statement& statement) {
  const Expr& value = statement.value;
  return (value.is(Function::convert) ? value.operands[0] : value).as<Transform>();
}

}  // namespace

std::optional<SparseProduct> as_sparse_product(const Instance& instance, const Workload& workload) {
  const dsl::Op& op = instance.op;
  if (op.statements.size() != 1 || op.statements[0].iterates()) return std::nullopt;
  const Statement& statement = op.statements[0];
  const std::vector<IndexId>& at = statement.indices;
  std::optional<Terms> terms = expand(instance, workload, statement.value);
  if (!terms || at.empty() || at.size() > 2) return std::nullopt;

  SparseProduct product;
  const Access result{statement.target, at};
  std::erase_if(*terms, [&](const Term& term) {
    const bool is_old = term.sums.empty() && term.factors == std::vector{result};
    if (is_old) product.beta += term.scale;
    return is_old;
  });
  if (terms->size() != 1 || terms->front().sums.size() != 1) return std::nullopt;
  const Domain& domain = terms->front().sums[0];
  product.alpha = terms->front().scale;

  Factors factors(op, workload, terms->front().factors);
  TensorId pattern = op.tensors[statement.target].pattern;
  std::optional<TensorView> right;
  if (pattern != no_id && domain.is_dense()) {
    product.left = factors.take_matrix(at[0], domain.index);
    if (product.left) right = factors.take_matrix(at[1], domain.index);
    product.result = workload.view(statement.target);
  } else if (pattern == no_id && domain.is_sparse()) {
    const IndexId feature = at.size() == 1 ? no_id : at[at[0] == domain.anchor()];
    pattern = domain.as<Domain::Sparse>()->pattern;
    product.sparse.is_transposed = domain.is_column();
    right = factors.take_matrix(domain.index, feature);
    product.result = *Factors(op, workload, {result}).take_matrix(domain.anchor(), feature);
  }
  product.sparse.values = factors.take_values(pattern);
  if (!right || !factors.are_all_taken() ||
      (product.left && product.sparse.values && product.beta != 0.0)) {
    return std::nullopt;
  }
  product.sparse.pattern = planned(instance, pattern);
  product.right = *right;
  return product;
}

std::optional<TwoSparse> as_two_sparse(const Instance& instance, const Workload& workload) {
  const dsl::Op& op = instance.op;
  const Statement& statement = op.statements.front();
  const TensorId pattern = op.tensors[statement.target].pattern;
  const std::optional<Term> term = only_term(instance, workload, statement.value);
  if (op.statements.size() != 1 || pattern == no_id || statement.indices.size() != 2 || !term ||
      term->sums.size() != 1 || !term->sums[0].as<Domain::Intersection>() ||
      op.tensors[pattern].factors.empty()) {
    return std::nullopt;
  }
  const auto [first, second] = *term->sums[0].as<Domain::Intersection>();
  Factors factors(op, workload, term->factors);
  TwoSparse product{.result = workload.view(statement.target), .alpha = term->scale};
  for (const int side : {0, 1}) {
    const auto [factor, is_transposed] = op.tensors[pattern].factors[side];
    const Domain::Sparse line{factor, statement.indices[side], is_transposed != (side == 1)};
    if (line != first && line != second) return std::nullopt;
    product.factors[side] = {planned(instance, factor), is_transposed,
                             factors.take_values(line, term->sums[0].index)};
  }
  return factors.are_all_taken() ? std::optional(product) : std::nullopt;
}

// `sweep x[i] = (b[i] - sum(k in A[i]: where(k < i, A[i, k] * x[k], 0))) / A[i, i]`
std::optional<TriangularSolve> as_triangular_solve(const Instance& instance,
                                                   const Workload& workload) {
  const std::vector<Statement>& statements = instance.op.statements;
  const Statement& statement = statements.back();
  const bool only_clears = statements.size() == 2 && statements[0].target == statement.target &&
                           tensors_read(statements[0].value).empty();
  const auto* sweep = statement.as<Statement::Sweep>();
  const Expr& value =
      statement.value.is(Function::convert) ? statement.value.operands[0] : statement.value;
  if ((statements.size() != 1 && !only_clears) || !sweep || statement.indices.size() != 1 ||
      !value.is(Function::divide) || !value.operands[0].is(Function::subtract)) {
    return std::nullopt;
  }
  const IndexId row = statement.indices[0];
  const Expr &given = value.operands[0].operands[0], &known = value.operands[0].operands[1];
  const Expr& diagonal = value.operands[1];
  const auto* sum = known.as<Reduction>();
  if (!given.as<Access>() || !sum || sum->reducer != Reducer::sum ||
      !known.operands[0].is(Function::where) || !diagonal.as<Gather>() ||
      !has_indices(diagonal, {row, row})) {
    return std::nullopt;
  }
  const IndexId column = sum->domain.index;
  const auto& branches = known.operands[0].operands;
  const auto [low, high] = sweep->is_down ? std::pair(row, column) : std::pair(column, row);
  const bool is_half = (branches[0].is(Function::less) && has_indices(branches[0], {low, high})) ||
                       (branches[0].is(Function::greater) && has_indices(branches[0], {high, low}));
  const std::optional<Term> term = only_term(instance, workload, branches[1]);
  const std::optional<Terms> otherwise = expand(instance, workload, branches[2]);
  if (!is_half || !term || term->scale != 1.0 || !term->sums.empty() || !otherwise ||
      !otherwise->empty())
    return std::nullopt;

  std::vector<Access> accesses = term->factors;
  const bool reads_target =
      std::erase(accesses, Access{statement.target, {sum->domain.index}}) == 1;
  if (!reads_target || accesses.size() != 1 || accesses[0].tensor != diagonal.as<Gather>()->tensor)
    return std::nullopt;
  return TriangularSolve{{planned(instance, sweep->line.pattern), sweep->line.by_column,
                          workload.view(accesses[0].tensor)},
                         sweep->is_down,
                         workload.view(tensor_of(given)),
                         workload.view(statement.target)};
}

std::optional<Transforms> as_transforms(const Instance& instance, const Workload& workload) {
  const std::vector<Statement>& statements = instance.op.statements;
  const Transform* first = transform_of(statements.front());
  const Transform* last = transform_of(statements.back());
  if (!first || !last) return std::nullopt;
  Transforms transforms{.lengths = instance.lengths_of(*first),
                        .is_real = first->real,
                        .is_inverse = first->inverse,
                        .input = workload.view(first->input),
                        .output = workload.view(statements.back().target)};
  if (statements.size() == 1) return transforms;

  const bool is_filter =
      statements.size() == 3 && !first->inverse && last->inverse && last->real == first->real &&
      instance.lengths_of(*last) == transforms.lengths && last->input == statements[1].target &&
      !is_parameter(instance.op, statements[0].target) && !is_parameter(instance.op, last->input);
  const std::optional<TensorId> gain =
      is_filter ? gain_in(instance, workload, statements[1], statements[0].target) : std::nullopt;
  if (!gain) return std::nullopt;
  transforms.gain = workload.view(*gain);
  return transforms;
}

}  // namespace spartile::runtime
