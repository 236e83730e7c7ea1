#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

Expr wide(double number) { return {Number{number, true}, {}, 0, Kind::wide}; }

Expr wide_call(Function function, const Expr& left, const Expr& right) {
  return {function, {converted(left, Kind::wide), right}, left.where, Kind::wide};
}

class Expander {
 public:
  Expander(Op& op, const Statement& statement, std::vector<Statement>& earlier)
      : op_(op), may_store_(!statement.iterates()), earlier_(earlier) {}

  void visit(Expr& expr, const Loops& loops) {
    for (Expr& operand : expr.operands) visit(operand, loops_of(expr, operand, loops));
    auto* reduction = std::get_if<Reduction>(&expr.node);
    if (!reduction || !gives_index(reduction->reducer)) return;
    Domain& domain = reduction->domain;
    name_tap(op_, domain);
    store_if_summed(expr.operands[0], nested(loops, domain));
    const Expr term = expr.operands[0];
    const Expr is_best =
        integer_call(Function::either, integer_call(Function::equal, term, best_term(expr)),
                     integer_call(Function::not_equal, term, term));

    // The least key wins. Its high half is the term's position, and its low half the index.
    const auto biased = [](const Expr& index) {
      return wide_call(Function::add, index, wide(0x1p31));
    };
    const Expr key = wide_call(
        Function::add, wide_call(Function::multiply, term_position(op_, domain), wide(0x1p32)),
        biased(of_index(domain.index)));
    reduction->reducer = Reducer::min;
    expr.kind = Kind::wide;
    expr.operands[0] = {
        Function::where, {is_best, key, wide(0x1p63 - 0x1p31)}, expr.where, Kind::wide};
    expr.operands[1] = biased(expr.operands[1]);
    expr = converted(wide_call(Function::subtract,
                               wide_call(Function::remainder, expr, wide(0x1p32)), wide(0x1p31)),
                     Kind::integer);
  }

 private:
  // Two kernels might round a sum differently, and then no term would equal the best.
  void store_if_summed(Expr& term, const Loops& loops) {
    const std::optional<Storage> storage = storage_for(free_indices(term), loops);
    if (!may_store_ || !storage || !has_reduction(term)) return;
    const Statement& let =
        earlier_.emplace_back(let_of(op_, "terms", storage->indices, term, storage->pattern));
    op_.tensors[let.target].is_typed = true;
    term = target_of(let);
  }

  Expr best_term(Expr search) {
    auto& [reducer, domain] = std::get<Reduction>(search.node);
    reducer = reducer == Reducer::argmin ? Reducer::min : Reducer::max;
    search.kind = search.operands[0].kind;
    search.operands[1] = {Number{0, true}, {}, 0, search.kind};
    for (const IndexId index : domain.bound())
      rename_indices(search, {index}, {op_.add_index(op_.indices[index])});
    return search;
  }

  Op& op_;
  const bool may_store_;
  std::vector<Statement>& earlier_;
};

}  // namespace

void expand_best_indices(Op& op) {
  rewrite_statements(op, [&](Statement& statement, std::vector<Statement>& earlier) {
    Expander(op, statement, earlier).visit(statement.value, op.loops_of(statement));
  });
}

}  // namespace spartile::compiler
