#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// Each takes a register or two in every thread.
constexpr std::size_t most_totals = 8;

// The element-wise kernels can, and the rows path where it gives one number for each row of a
// planned pattern, or one in all.
bool can_have_tail(const Instance& instance, const LoopNest& nest) {
  const Op& op = instance.op;
  const Statement& first = nest.statements.front();
  const auto is_plain = [&](const Statement& statement) {
    return statement.as<Statement::Assign>() && !statement.is_product() &&
           !transform_in(statement.value) && !softmax_in(statement.value) &&
           op.inverse_of(statement.target) == no_id;
  };
  if (nest.on_voxels || !std::ranges::all_of(nest.statements, is_plain)) return false;
  if (!nest.domain)
    return std::ranges::none_of(
        nest.statements, [](const Statement& statement) { return has_reduction(statement.value); });
  if (!nest.is_sparse()) return first.indices.empty();
  const auto leaves_rows = [](const auto& setting) {
    const std::string key = split_key(setting.first).second;
    return key == keys::mma.name || (key == keys::path.name && setting.second.value != "rows" &&
                                     setting.second.value != "auto");
  };
  const auto has_scores = [](const Expr& reduction) {
    return has_reduction(reduction.operands[0]);
  };
  return first.indices.size() == 1 && !instance.is_unseen(nest.pattern) &&
         std::ranges::none_of(op.schedule.settings, leaves_rows) &&
         std::ranges::none_of(nest.reductions, has_scores);
}

// Has a total run over the nest's own indices, if it can.
bool adopt_total(const Instance& instance, const LoopNest& nest, Expr& total) {
  const Op& op = instance.op;
  const Statement& host = nest.statements.front();
  const Chain chain(total);
  const auto range = [&](IndexId index) { return op.indices[index].range; };
  if (op.tensors[host.target].on_pattern() ||
      !std::ranges::equal(chain.indices, host.indices, {}, range, range) ||
      instance.element_count(host.target) > INT32_MAX) {
    return false;
  }
  rename_indices(total, chain.indices, host.indices);
  const Statement terms{host.target, host.indices, *chain.term};
  return std::ranges::all_of(
             nest.statements,
             [&](const Statement& own) { return reads_only_in_place(terms, own.target); }) &&
         std::ranges::none_of(nest.tail, [&](const Statement& earlier) {
           return tensors_read(terms.value).contains(earlier.target);
         });
}

}  // namespace

bool is_scalar_statement(const Op& op, const Statement& statement) {
  Expr value = statement.value;
  const auto is_total = [](Expr* reduction) {
    const Chain chain(*reduction);
    bool has_one_empty = true;
    for (const Expr* part = reduction; part != chain.term; part = part->operands.data())
      has_one_empty &= part->operands[1] == reduction->operands[1];
    return !chain.indices.empty() && !has_reduction(*chain.term) && has_one_empty;
  };
  return statement.as<Statement::Assign>() && statement.indices.empty() && !transform_in(value) &&
         !is_on_voxels(op, statement) && std::ranges::all_of(outermost_reductions(value), is_total);
}

bool join_tail(const Instance& instance, LoopNest& nest, Statement statement) {
  if (!is_scalar_statement(instance.op, statement) || !can_have_tail(instance, nest)) return false;
  std::vector<Expr> totals = nest.totals;
  for (Expr* total : outermost_reductions(statement.value)) {
    if (!adopt_total(instance, nest, *total)) return false;
    intern(totals, *total);
  }
  if (totals.size() > most_totals) return false;
  nest.totals = std::move(totals);
  nest.tail.push_back(std::move(statement));
  return true;
}

}  // namespace spartile::compiler
