#include "compiler/lower/lower.hpp"
#include "compiler/lower/product.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

const Expr* first_read(const Expr& expr, TensorId tensor) {
  const Expr* found = nullptr;
  walk(expr, [&](const Expr& part) {
    if (!found && part.as<Access>() && part.as<Access>()->tensor == tensor) found = &part;
  });
  return found;
}

bool join_reader(const Instance& instance, const Statement& let, Statement& reader) {
  if (reader.is_product() || !reader.as<Statement::Assign>()) return false;
  Statement joined = reader;
  substitute(joined.value, let);
  joined.form = Statement::Assign{true};
  const std::optional<ProductStatement> whole = as_product(instance, joined);
  if (whole && whole->product.sum.where == let.value.where) reader = std::move(joined);
  return reader.is_product();
}

// The largest parts of `expr` that are element-wise functions of the `let`, and read none of
// `later`.
void find_epilogues(const Op& op, TensorId let, const std::set<TensorId>& later, Expr& expr,
                    std::vector<Expr*>& found) {
  const Expr* read = first_read(expr, let);
  if (read == nullptr) return;
  bool is_epilogue = expr.kind == Kind::real && free_indices(expr) == free_indices(*read) &&
                     !reads_updated(op, expr);
  walk(expr, [&](const Expr& part) {
    is_epilogue &= !part.as<Reduction>() && !part.is(Function::softmax) &&
                   (part == *read || !later.contains(tensor_of(part)));
  });
  if (is_epilogue || read == &expr) return found.push_back(&expr);
  for (Expr& operand : expr.operands) find_epilogues(op, let, later, operand, found);
}

// `statements` run from the `let` to its reader.
void take_epilogue(const Op& op, std::span<Statement> statements) {
  Statement& let = statements.front();
  std::set<TensorId> later;
  for (const Statement& statement : statements) later.insert(statement.target);
  std::vector<Expr*> found;
  find_epilogues(op, let.target, later, statements.back().value, found);
  Expr value = *found.front();
  const Expr read = *first_read(value, let.target);
  const auto is_same = [&](const Expr* other) { return *other == value; };
  if (!std::ranges::all_of(found, is_same) || free_indices(read).size() < let.indices.size())
    return;
  rename_indices(value, read.as<Access>()->indices, let.indices);
  substitute(value, let);
  let.value = std::move(value);
  for (Expr* epilogue : found) *epilogue = read;
}

}  // namespace

void join_products(Instance& instance) {
  std::vector<Statement>& statements = instance.op.statements;
  for (auto let = statements.begin(); let != statements.end();) {
    const auto reads_it = [&](const Statement& other) {
      return tensors_read(other.value).contains(let->target);
    };
    if (let->is_product() && instance.op.tensors[let->target].is_added &&
        is_substitutable(instance.op, let->target) &&
        std::ranges::count_if(statements, reads_it) == 1) {
      const auto reader = std::ranges::find_if(statements, reads_it);
      if (join_reader(instance, *let, *reader)) {
        let = statements.erase(let);
        continue;
      }
      take_epilogue(instance.op, {let, reader + 1});
    }
    ++let;
  }
}

}  // namespace spartile::compiler
