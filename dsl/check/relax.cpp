#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/check/check.hpp"
#include "dsl/messages.hpp"

namespace spartile::dsl {
namespace {

void check_relax(const Op& op, const Statement& statement) {
  const auto* reduction = statement.value.as<Reduction>();
  const Tensor& target = op.tensors[statement.target];
  if (target.on_pattern()) {
    op.source->fail(statement.where, "'relax' takes values on vertices, and '{}' lies on entries",
                    target.name);
  }
  Access sender{statement.target, statement.indices};
  std::ranges::replace(sender.indices, reduction->domain.anchor(), reduction->domain.index);
  std::vector<std::string> names;
  names.reserve(sender.indices.size());
  for (const IndexId index : sender.indices) names.push_back(op.indices[index].name);
  const auto refuse = [&](const Expr& place) {
    op.source->fail(place.where,
                    "a message is made from its sender's value, so it reads {0}[{1}] and no "
                    "other part of '{0}'",
                    target.name, join(names));
  };
  const Expr& message = statement.value.operands[0];
  if (!tensors_read(message).contains(statement.target)) refuse(message);
  walk(message, [&](const Expr& part) {
    const auto* access = part.as<Access>();
    if (access && access->tensor == statement.target && *access != sender) refuse(part);
    const auto* loop = part.as<Reduction>();
    if (part.as<Gather>() && tensors_read(part).contains(statement.target)) refuse(part);
    if (loop && loop->domain.as<Domain::Inverse>() &&
        loop->domain.as<Domain::Inverse>()->keys == statement.target)
      refuse(part);
  });
}

}  // namespace

void add_relax(Op& op, Statement statement) {
  const Expr whole = std::move(statement.value);
  const bool is_pair = whole.is(Function::min) || whole.is(Function::max);
  const std::span parts = is_pair ? std::span(whole.operands) : std::span(&whole, 1);
  const auto* first = parts.front().as<Reduction>();
  const bool is_max = is_pair ? whole.is(Function::max) : first && first->reducer == Reducer::max;
  for (const Expr& part : parts) {
    const auto* reduction = part.as<Reduction>();
    if (reduction == nullptr || !reduction->domain.is_sparse() ||
        reduction->reducer != (is_max ? Reducer::max : Reducer::min) ||
        reduction->domain.anchor() != first->domain.anchor()) {
      op.source->fail(part.where,
                      "'relax' takes one 'min' or 'max' over the entries of a row or column, or "
                      "the same of two such at one vertex");
    }
    statement.value = part;
    check_relax(op, statement);
    op.statements.push_back(statement);
    statement.form = Statement::Relax{true, parents_of(statement)};
  }
}

}  // namespace spartile::dsl
