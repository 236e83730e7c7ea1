#include <numeric>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "compiler/lower/product.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

// Every order of them is tried.
constexpr std::size_t most_sums = 5;

// The sizes are only typical, so what the user wrote stays unless another order is clearly better.
constexpr double least_gain = 2;

// The multiply-adds that tensor cores do in the time of one that gathers its operand.
constexpr double tensor_core_gain = 32;

// Nested sums of products, as one sum of one product.
struct Contraction {
  struct Term {
    Factor factor;
    std::set<IndexId> within;  // The sums that it was written in.
  };

  std::vector<Expr> sums;  // For their reducers, domains and places.
  std::vector<Term> terms;
  double let_cost = 0;  // Of the `let`s that it has taken in.
};

class Regrouper {
 public:
  explicit Regrouper(Instance& instance) : instance_(instance), op_(instance.op), sizes_(instance) {
    for (const Statement& statement : op_.statements) {
      walk(statement.value, [&](const Expr& part) {
        if (part.as<Access>()) ++reads_[part.as<Access>()->tensor];
        if (part.as<Transform>()) reads_[part.as<Transform>()->input] += 2;
      });
      if (statement.is_relax()) reads_[statement.target] += 2;
    }
  }

  void visit(Expr& expr, const Loops& loops) {
    if (is_plain_sum(expr)) regroup(expr, loops);
    for (Expr& operand : expr.operands) visit(operand, loops_of(expr, operand, loops));
  }

 private:
  void regroup(Expr& sum, const Loops& loops) const {
    Contraction all;
    flatten({sum}, {}, all);
    std::vector<std::size_t> order(all.sums.size());
    std::iota(order.begin(), order.end(), 0);
    double least = (cost_of(sum, loops) + all.let_cost) / least_gain;
    do {
      std::optional<Expr> other = eliminate(all, order);
      const double cost = other ? cost_of(*other, loops) : least;
      if (cost >= least) continue;
      least = cost;
      sum = std::move(*other);
    } while (std::ranges::next_permutation(order).found);
  }

  void flatten(const Factor& factor, std::set<IndexId> within, Contraction& all) const {
    const Expr& value = factor.value;
    const bool has_room = factor.role == Factor::Role::multiplies && all.sums.size() < most_sums;
    const auto is_namesake = [&](const Expr& other) {
      return other.as<Reduction>()->domain.index == value.as<Reduction>()->domain.index;
    };
    if (has_room && is_plain_sum(value) && std::ranges::none_of(all.sums, is_namesake)) {
      all.sums.push_back({value.node, {{}, value.operands[1]}, value.where, value.kind});
      within.insert(value.as<Reduction>()->domain.index);
      for (const Factor& inner : factors_of(value.operands[0], false)) flatten(inner, within, all);
    } else if (const Statement* let = has_room ? sum_named_by(value) : nullptr) {
      Expr named = value;
      substitute(named, *let);
      all.let_cost += cost_of(let->value, op_.loops_of(*let));
      for (const Factor& inner : factors_of(named, false)) flatten(inner, within, all);
    } else {
      all.terms.push_back({factor, within});
    }
  }

  // The `let` that `read` alone reads, if that names a sum and the schedule does not name it.
  const Statement* sum_named_by(const Expr& read) const {
    const auto* access = read.as<Access>();
    if (!access || !op_.tensors[access->tensor].is_plain_let()) return nullptr;
    const auto let = std::ranges::find(op_.statements, access->tensor, &Statement::target);
    const auto is_its_key = [&](const auto& setting) {
      return split_key(setting.first).first == op_.tensors[access->tensor].name;
    };
    const bool may_move = reads_.at(access->tensor) == 1 && !reads_updated(op_, let->value) &&
                          !is_on_voxels(op_, *let) && !softmax_in(let->value) &&
                          std::ranges::none_of(op_.schedule.settings, is_its_key);
    const auto is_sum = [](const Factor& factor) { return is_plain_sum(factor.value); };
    return may_move && std::ranges::any_of(factors_of(let->value, false), is_sum) ? &*let : nullptr;
  }

  // Takes the sums in this order, the innermost first, each over only the factors that vary with
  // it. Nothing if that takes a line's anchor before the line.
  static std::optional<Expr> eliminate(Contraction all, const std::vector<std::size_t>& order) {
    std::set<IndexId> done;
    for (const std::size_t number : order) {
      Expr sum = all.sums[number];
      const Domain domain = sum.as<Reduction>()->domain;
      if (done.contains(domain.anchor())) return std::nullopt;
      done.insert(domain.index);

      std::vector<Factor> inside;
      std::set<IndexId> within;
      std::erase_if(all.terms, [&](const Contraction::Term& term) {
        if (!depends_on(term.factor.value, domain.index)) return false;
        inside.push_back(term.factor);
        within.insert(term.within.begin(), term.within.end());
        return true;
      });
      // An empty line gives 0, even if a factor that has left it is Inf or NaN.
      const auto has_left = [&](const auto& term) {
        return term.within.contains(domain.index) && term.factor.role <= Factor::Role::divides;
      };
      if (domain.is_sparse() && std::ranges::any_of(all.terms, has_left))
        all.terms.push_back({{has_entries(sum), Factor::Role::keeps}});

      sum.operands[0] = multiply_out(inside);
      if (sum.operands[0].kind != sum.kind) sum.operands[1] = zero_of(sum.operands[0].kind);
      sum.kind = sum.operands[0].kind;
      all.terms.push_back({{std::move(sum)}, within});
    }
    std::vector<Factor> rest;
    rest.reserve(all.terms.size());
    for (Contraction::Term& term : all.terms) rest.push_back(std::move(term.factor));
    return multiply_out(rest);
  }

  static Expr has_entries(const Expr& sum) {
    const Expr count{Reduction{Reducer::sum, sum.as<Reduction>()->domain},
                     {{Number{1, true}}, zero_of(Kind::real)},
                     sum.where};
    return {Function::greater, {count, zero_of(Kind::real)}, sum.where, Kind::boolean};
  }

  // In multiply-adds on CUDA cores. Loading or storing an element counts as one.
  double cost_of(const Expr& expr, const Loops& loops) const {
    double cost = 0;
    if (const std::optional<Product> product = as_product(instance_, expr, loops)) {
      Loops inner = loops;
      const Expr& term = innermost_term(expr, inner);
      for (const Expr* operand : {&product->left, &product->right, &expr})
        cost += sizes_.volume(free_indices(*operand), inner);
      return cost + sizes_.volume(free_indices(term), inner) / tensor_core_gain +
             cost_of(term, inner);
    }
    if (const auto* reduction = expr.as<Reduction>()) {
      std::set<IndexId> indices = free_indices(expr);
      cost += sizes_.volume(indices, loops);
      indices.insert(reduction->domain.index);
      cost += sizes_.volume(indices, nested(loops, reduction->domain));
    }
    for (const Expr& operand : expr.operands)
      cost += cost_of(operand, loops_of(expr, operand, loops));
    return cost;
  }

  const Instance& instance_;
  const Op& op_;
  const Sizes sizes_;
  std::map<TensorId, int> reads_;
};

}  // namespace

void regroup_sums(Instance& instance) {
  Regrouper regrouper(instance);
  for (Statement& statement : instance.op.statements) {
    if (!statement.as<Statement::Assign>() || is_on_voxels(instance.op, statement)) continue;
    regrouper.visit(statement.value, instance.op.loops_of(statement));
  }
  inline_lets(instance.op);
}

}  // namespace spartile::compiler
