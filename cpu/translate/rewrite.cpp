#include "cpu/translate/rewrite.hpp"

#include <cmath>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "cpu/translate/idioms.hpp"
#include "dsl/limits.hpp"

namespace spartile::cpu {
namespace {

using namespace dsl;

Expr number(double value) { return {Number{value, false}}; }

Expr call(Function function, std::vector<Expr> operands, Kind kind = Kind::real) {
  return {function, std::move(operands), 0, kind};
}

Expr unless_equal(const Expr& value, double special, double substitute) {
  const Expr is_special = call(Function::equal, {value, number(special)}, Kind::boolean);
  return call(Function::where, {is_special, number(substitute), value});
}

// The loops reduce a complex number's parts apart, as a product can its size and its angle.
void take_polar_product(Expr& expr) {
  if (!expr.as<Reduction>() || expr.as<Reduction>()->reducer != Reducer::prod ||
      expr.kind != Kind::complex)
    return;
  const Expr& term = expr.operands[0];
  const auto over_terms = [&](Reducer reducer, Expr message) {
    Expr total = expr;
    std::get<Reduction>(total.node).reducer = reducer;
    total.kind = Kind::real;
    total.operands[0] = std::move(message);
    total.operands[1] = number(0);
    return total;
  };
  const Expr size = over_terms(Reducer::prod, call(Function::abs, {term}));
  const Expr angle = over_terms(
      Reducer::sum,
      call(Function::atan2, {call(Function::imag, {term}), call(Function::real, {term})}));
  const Expr turn =
      call(Function::complex, {call(Function::cos, {angle}), call(Function::sin, {angle})},
           Kind::complex);
  const Expr has_terms =
      call(Function::convert, {over_terms(Reducer::max, number(1))}, Kind::boolean);
  expr = call(Function::where,
              {has_terms, call(Function::multiply, {size, turn}, Kind::complex), expr.operands[1]},
              Kind::complex);
}

class Rewriter {
 public:
  explicit Rewriter(Instance& instance) : instance_(instance), op_(instance.op) {}

  std::set<TensorId> run() {
    for (Statement& statement : op_.statements) walk(statement.value, take_polar_product);
    for (const auto pass :
         {&Rewriter::narrow_check, &Rewriter::expand_softmax, &Rewriter::split_sums,
          &Rewriter::pack_matrices, &Rewriter::isolate_transform}) {
      for (Statement& statement : std::exchange(op_.statements, {})) {
        if (!statement.iterates()) (this->*pass)(statement);
        op_.statements.push_back(std::move(statement));
      }
    }
    return std::move(outer_products_);
  }

 private:
  // Each pass changes a statement, and adds those that must come before it.

  // A check's values are stored before they are looked at, so all but two of its indices are
  // reduced.
  void narrow_check(Statement& statement) {
    while (statement.as<Statement::Forbid>() && statement.indices.size() > 2) {
      statement.value = {Reduction{Reducer::max, {statement.indices.back()}},
                         {statement.value, zero(Kind::integer)},
                         0,
                         Kind::integer};
      statement.indices.pop_back();
      op_.tensors[statement.target].shape.pop_back();
    }
  }

  void expand_softmax(Statement& statement) {
    if (!statement.value.is(Function::softmax)) return;
    const Expr own{Access{statement.target, statement.indices}};
    const auto update = [&](Expr value) {
      op_.statements.push_back({statement.target, statement.indices, std::move(value)});
    };
    std::vector<IndexId> by_row = statement.indices;
    by_row.erase(by_row.begin() + 1);
    const Domain row = Domain::over_row(op_.tensors[statement.target].pattern, statement.indices[0],
                                        statement.indices[1]);
    const auto across_row = [&](Reducer reducer) {
      return Expr{Reduction{reducer, row}, {own, number(0)}};
    };
    update(statement.value.operands[0]);
    const Expr peak = let("peak", by_row, unless_equal(across_row(Reducer::max), -HUGE_VAL, 0));
    update(call(Function::exp, {call(Function::subtract, {own, peak})}));
    const Expr total = let("total", by_row, unless_equal(across_row(Reducer::sum), 0, 1));
    statement.value = call(Function::divide, {own, total});
  }

  void split_sums(Statement& statement) {
    if (op_.tensors[statement.target].on_pattern() || statement.indices.size() == limits::rank) {
      return;
    }
    for (Expr* expr : compiler::outermost_reductions(statement.value)) {
      const Reduction& reduction = *expr->as<Reduction>();
      const bool is_sum = reduction.reducer == Reducer::sum || reduction.reducer == Reducer::mean;
      if (is_sum && reduction.domain.is_dense()) split_sum(statement.indices, *expr);
    }
  }

  void split_sum(std::vector<IndexId> indices, Expr& expr) {
    const Reduction reduction = *expr.as<Reduction>();
    Expr part{Reduction{Reducer::sum, reduction.domain},
              {expr.operands[0], zero(expr.kind)},
              0,
              expr.kind};
    const bool is_outer = move_outer_indices_last(part, indices);
    // Enough items to share among threads, where a row or a whole matrix is one item.
    double splits = is_outer ? 128 : 1024;
    for (std::size_t axis = 0; axis + (is_outer ? 2 : 1) < indices.size(); ++axis) {
      splits /= std::max<std::int64_t>(planned_range(instance_, indices[axis]), 1);
    }
    double elements = 1;
    for (const IndexId index : indices) elements *= planned_range(instance_, index);
    const double terms = planned_range(instance_, reduction.domain.index);
    splits = std::min({splits, terms / 256, (1 << 20) / std::max(elements, 1.0)});
    if (!is_outer && (splits < 2 || reduces_along_lanes(instance_, expr))) return;

    const IndexId share = op_.add_index({"share", Extent(std::max<std::int64_t>(splits, 1))});
    indices.insert(indices.begin(), share);
    part.node = Reduction{Reducer::sum, {reduction.domain.index, Domain::Share{share}}};
    const Expr partials = let("shares", indices, part);
    if (is_outer) outer_products_.insert(partials.as<Access>()->tensor);

    const Expr count{ExtentValue{op_.indices[reduction.domain.index].range}, {}, 0, Kind::integer};
    Expr total{
        Reduction{Reducer::sum, {.index = share}}, {partials, zero(expr.kind)}, 0, expr.kind};
    if (reduction.reducer == Reducer::mean) {
      total = call(Function::divide, {total, call(Function::convert, {count})}, expr.kind);
    }
    const Expr has_terms = call(Function::convert, {count}, Kind::boolean);
    expr = call(Function::where, {has_terms, total, expr.operands[1]}, expr.kind);
  }

  static bool move_outer_indices_last(const Expr& sum, std::vector<IndexId>& indices) {
    for (auto right = indices.rbegin(); right != indices.rend(); ++right) {
      for (auto left = right + 1; left != indices.rend(); ++left) {
        if (!as_outer_products(sum, *left, *right)) continue;
        for (const IndexId index : {*left, *right}) {
          std::erase(indices, index);
          indices.push_back(index);
        }
        return true;
      }
    }
    return false;
  }

  void pack_matrices(Statement& statement) {
    const std::size_t taken = op_.tensors[statement.target].on_pattern() ? 2 : 0;
    if (statement.indices.size() == taken || outer_products_.contains(statement.target)) return;
    const IndexId lane = statement.indices.back();
    if (planned_range(instance_, lane) < 2 || !can_vectorize(statement.value, lane)) return;
    walk(statement.value, [&](Expr& expr) {
      const std::optional<int> side = matrix_operand(instance_, expr, lane);
      if (!side) return;
      Expr& matrix = expr.operands[0].operands[*side];
      const Access& access = *matrix.as<Access>();
      if (access.indices.back() == lane && has_working_type(access.tensor, Kind::real)) return;
      const IndexId depth = expr.as<Reduction>()->domain.index;
      std::vector<IndexId> indices;
      for (const IndexId index : access.indices) {
        if (index != depth && index != lane) intern(indices, index);
      }
      indices.insert(indices.end(), {depth, lane});
      matrix = let("matrix", indices, matrix);
    });
  }

  void isolate_transform(Statement& statement) {
    Expr* value = &statement.value;
    while (value->is(Function::convert)) value = value->operands.data();
    auto* transform = std::get_if<Transform>(&value->node);
    if (transform == nullptr) return;
    const Kind given = kind_of(op_.tensors[transform->input].type);
    const Kind wanted = transform->real && !transform->inverse ? Kind::real : Kind::complex;
    if (!has_working_type(transform->input, wanted)) {
      const std::vector<IndexId> indices = indices_over(transform->input);
      const Expr input{Access{transform->input, indices}, {}, 0, given};
      transform->input =
          let("signal", indices, call(Function::convert, {input}, wanted)).as<Access>()->tensor;
    }
    if (has_working_type(statement.target, value->kind)) return;
    statement.indices = indices_over(statement.target);
    *value = let("transformed", statement.indices, *value);
  }

  // Adds a statement, and returns the expression that reads it.
  Expr let(std::string_view stem, const std::vector<IndexId>& indices, const Expr& value) {
    const TensorId id = compiler::add_intermediate(op_, stem, indices, value);
    op_.statements.push_back({id, indices, value});
    return {Access{id, indices}, {}, 0, value.kind};
  }

  static Expr zero(Kind kind) { return {Number{0, true}, {}, 0, kind}; }

  std::vector<IndexId> indices_over(TensorId id) {
    std::vector<IndexId> indices;
    for (const Extent& extent : op_.tensors[id].shape)
      indices.push_back(op_.add_index({"axis", extent}));
    return indices;
  }

  bool has_working_type(TensorId id, Kind kind) const {
    return op_.tensors[id].type == op_.working_type(kind);
  }

  Instance& instance_;
  Op& op_;
  std::set<TensorId> outer_products_;
};

}  // namespace

std::set<TensorId> rewrite(Instance& instance) {
  compiler::simplify(instance, /*proves=*/true);
  compiler::separate_intersections(instance.op);
  compiler::hoist_reductions(instance, /*keeps_totals=*/false);
  compiler::name_gathered(instance.op);
  compiler::share_lets(instance.op);
  return Rewriter(instance).run();
}

}  // namespace spartile::cpu
