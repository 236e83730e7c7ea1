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

// Costs are in elements that are loaded or stored. These are the multiply-adds in the time of one.
constexpr double cuda_core_rate = 4;
constexpr double tensor_core_rate = 32;

// Nested sums of products, as one sum of one product.
struct Contraction {
  struct Term {
    Factor factor;
    std::set<IndexId> within;  // The sums that it was written in.
    std::set<IndexId> masked;  // The indices of its masks, whose sums it must not leave.
  };

  std::vector<Expr> sums;  // For their reducers, domains and places.
  std::vector<Term> terms;
  double let_cost = 0;  // Its share of the `let`s that it has taken in.
};

class Regrouper {
 public:
  explicit Regrouper(Instance& instance) : instance_(instance), op_(instance.op), sizes_(instance) {
    for (const Statement& statement : op_.statements) {
      walk(statement.value, [&](const Expr& part) {
        if (part.as<Access>()) ++reads_[part.as<Access>()->tensor];
      });
    }
  }

  void visit(Expr& expr, const Loops& loops) {
    if (is_plain_sum(expr)) {
      auto [other, cost] = best_form(expr, loops);
      if (cost * least_gain < cost_of(expr, loops)) expr = std::move(other);
    }
    for (Expr& operand : expr.operands) visit(operand, loops_of(expr, operand, loops));
  }

 private:
  // With its cost, less that of the `let`s that it saves.
  std::pair<Expr, double> best_form(const Expr& sum, const Loops& loops) const {
    std::pair best(sum, cost_of(sum, loops));
    Contraction all;
    flatten({{sum}}, all);
    std::vector<std::size_t> order(all.sums.size());
    std::iota(order.begin(), order.end(), 0);
    do {
      std::optional<Expr> other = eliminate(all, order);
      const double cost = other ? cost_of(*other, loops) - all.let_cost / least_gain : best.second;
      if (cost < best.second) best = {std::move(*other), cost};
    } while (std::ranges::next_permutation(order).found);

    // A term that adds two parts gives a sum for each, within the same masks. No product is
    // multiplied out, since the parts of a difference may be much larger than it is.
    Loops inner = loops;
    std::vector<Factor> factors = factors_of(innermost_term(sum, inner), /*opens_masks=*/true);
    const Expr term = factors.front().value;
    if ((!term.is(Function::add) && !term.is(Function::subtract)) ||
        !std::ranges::all_of(std::span(factors).subspan(1), &Factor::is_mask)) {
      return best;
    }
    std::pair apart(term, 0.0);
    for (Expr& part : apart.first.operands) {
      Expr own = sum;
      factors.front().value = part;
      innermost_term(own, inner) = multiply_out(factors);
      auto [form, cost] = best_form(own, loops);
      part = std::move(form);
      apart.second += cost;
    }
    return apart.second * least_gain < best.second ? apart : best;
  }

  void flatten(Contraction::Term term, Contraction& all) const {
    const Expr& value = term.factor.value;
    const bool may_open = term.factor.role == Factor::Role::multiplies &&
                          all.sums.size() < most_sums && term.masked.empty();
    const auto is_namesake = [&](const Expr& other) {
      return other.as<Reduction>()->domain.index == value.as<Reduction>()->domain.index;
    };
    if (may_open && is_plain_sum(value) && std::ranges::none_of(all.sums, is_namesake)) {
      all.sums.push_back({value.node, {{}, value.operands[1]}, value.where, value.kind});
      term.within.insert(value.as<Reduction>()->domain.index);
      flatten_product(value.operands[0], term, all);
    } else if (const Statement* let = may_open ? sum_named_by(value) : nullptr) {
      Expr named = value;
      substitute(named, *let);
      all.let_cost += cost_of(let->value, op_.loops_of(*let)) / reads_.at(let->target);
      flatten_product(named, term, all);
    } else {
      all.terms.push_back(std::move(term));
    }
  }

  // In `where(c, x, 0) * y` the mask holds back `x`, and not `y`.
  void flatten_product(const Expr& product, const Contraction::Term& around,
                       Contraction& all) const {
    for (const Factor& factor : factors_of(product, /*opens_masks=*/false)) {
      const bool opens = factor.role == Factor::Role::multiplies;
      flatten_masked(opens ? factors_of(factor.value, true) : std::vector{factor}, around, all);
    }
  }

  // A mask that no sum has a part in holds nothing back.
  void flatten_masked(const std::vector<Factor>& factors, Contraction::Term around,
                      Contraction& all) const {
    const auto is_summed = [&](IndexId index) { return around.within.contains(index); };
    for (const Factor& factor : factors) {
      if (!factor.is_mask()) continue;
      std::ranges::copy_if(free_indices(factor.value),
                           std::inserter(around.masked, around.masked.end()), is_summed);
    }
    for (const Factor& factor : factors)
      flatten({factor, around.within, factor.is_mask() ? std::set<IndexId>{} : around.masked}, all);
  }

  // The `let` that `read` reads, if that names a sum and the schedule does not name it.
  const Statement* sum_named_by(const Expr& read) const {
    const auto* access = read.as<Access>();
    if (!access || !op_.tensors[access->tensor].is_plain_let()) return nullptr;
    const auto let = std::ranges::find(op_.statements, access->tensor, &Statement::target);
    const auto is_its_key = [&](const auto& setting) {
      return split_key(setting.first).first == op_.tensors[access->tensor].name;
    };
    const bool may_move = !reads_updated(op_, read) && !reads_updated(op_, let->value) &&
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
      Contraction::Term total;
      std::erase_if(all.terms, [&](Contraction::Term& term) {
        if (!depends_on(term.factor.value, domain.index) && !term.masked.contains(domain.index))
          return false;
        inside.push_back(term.factor);
        total.within.insert(term.within.begin(), term.within.end());
        total.masked.insert(term.masked.begin(), term.masked.end());
        return true;
      });
      // An empty line gives 0, even if a factor that has left it is Inf or NaN.
      const auto has_left = [&](const auto& term) {
        return term.within.contains(domain.index) && !term.factor.is_mask();
      };
      if (domain.is_sparse() && std::ranges::any_of(all.terms, has_left))
        all.terms.push_back({{has_entries(sum), Factor::Role::keeps}});

      sum.operands[0] = multiply_out(inside);
      if (sum.operands[0].kind != sum.kind) sum.operands[1] = zero_of(sum.operands[0].kind);
      sum.kind = sum.operands[0].kind;
      total.factor = {std::move(sum)};
      all.terms.push_back(std::move(total));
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

  // What stands within a function, such as a score in a sigmoid, costs the same in every form, and
  // would hide the gain. But `has_entries` is a comparison that only some forms have.
  double cost_of(const Expr& expr, const Loops& loops) const {
    using enum Function;
    constexpr std::array arithmetic{add, subtract, multiply, divide, negate, where, greater};
    if (expr.as<Function>() && !contains(arithmetic, *expr.as<Function>())) return 0;
    Loops inner = loops;
    if (const std::optional<Product> product = as_product(instance_, expr, loops)) {
      const Expr& term = innermost_term(expr, inner);
      std::set<IndexId> indices = free_indices(term);
      if (product->entries) indices.insert({product->entries->row, product->entries->column});
      return sizes_.volume(free_indices(expr), loops) + reading(product->left, inner, indices) +
             reading(product->right, inner, product->is_outer ? indices : std::set<IndexId>{}) +
             sizes_.volume(indices, inner) / tensor_core_rate + cost_of(term, inner);
    }
    double cost = 0;
    if (const auto* reduction = expr.as<Reduction>()) {
      std::set<IndexId> indices = free_indices(expr);
      cost += sizes_.volume(indices, loops);
      indices.insert(reduction->domain.index);
      inner.push_back(reduction->domain);
      // A sum for each entry has no vector of features to spread its loads over.
      const std::optional<Storage> storage = storage_for(free_indices(expr), loops);
      const bool is_for_entries =
          storage && storage->pattern != no_id && storage->indices.size() > 2;
      cost += sizes_.volume(indices, inner) / (is_for_entries ? 1 : cuda_core_rate);
      // Factors with the same indices count once, as they do in a product's operand.
      std::map<std::set<IndexId>, double> reads;
      for (const Factor& factor : factors_of(expr.operands[0], true))
        reads[free_indices(factor.value)] = reading(factor.value, inner, indices);
      for (const auto& read : reads) cost += read.second;
    }
    for (const Expr& operand : expr.operands)
      cost += cost_of(operand, loops_of(expr, operand, loops));
    return cost;
  }

  // What lies at an entry's far end is read for each entry, if the kernel has both ends.
  double reading(const Expr& operand, const Loops& loops, const std::set<IndexId>& others) const {
    std::set<IndexId> indices = free_indices(operand);
    for (const Domain& loop : loops) {
      if (loop.is_sparse() && indices.contains(loop.index) && others.contains(loop.anchor()))
        indices.insert(loop.anchor());
    }
    return sizes_.volume(indices, loops);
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
