#include <algorithm>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// More would cost more in registers than they save in gathers.
constexpr std::size_t most_fused_reductions = 4;
constexpr std::size_t most_fused_statements = 8;

// Has the statement's own reductions use the nest's index, so that equal ones compare equal.
void adopt(LoopNest& nest, Statement statement) {
  if (nest.domain) {
    std::vector<Expr*> reductions = outermost_reductions(statement.value);
    for (Expr* reduction : reductions) {
      rename_indices(reduction->operands[0], {reduction->as<Reduction>()->domain.index},
                     {nest.column});
      std::get<Reduction>(reduction->node).domain = *nest.domain;
    }
    for (const Expr* reduction : reductions) intern(nest.reductions, *reduction);
  }
  nest.statements.push_back(std::move(statement));
}

// Whether `index` picks among the heads of a softmax or of dot products, whose lanes lie along the
// depth and not along it.
bool is_head(const Op& op, const Expr& reduction, IndexId index) {
  const IndexId column = reduction.as<Reduction>()->domain.index;
  bool found = false;
  walk(reduction.operands[0], [&](const Expr& part) {
    found |= part.is(Function::softmax) && depends_on(part, index);
    if (!is_dot(op, part, column)) return;
    walk(part, [&](const Expr& vector) {
      found |= tensor_of(vector) != no_id && depends_on(vector, column) &&
               depends_on(vector, index) && depends_on(vector, part.as<Reduction>()->domain.index);
    });
  });
  return found;
}

// A softmax rescales all of its kernel's totals, so only its own statistics can join it.
bool is_statistic_of(const LoopNest& nest, const Expr& reduction) {
  return nest.feature == no_id && is_softmax_statistic(reduction.as<Reduction>()->reducer) &&
         reduction.operands[0] == nest.softmax()->operands[0];
}

// An intersection, or a range that is no pattern, is a loop in each thread.
bool lanes_can_share(const std::vector<Expr*>& reductions) {
  const Domain* domain =
      reductions.empty() ? nullptr : &reductions.front()->as<Reduction>()->domain;
  return domain && !domain->as<Domain::Range>() && !domain->as<Domain::Intersection>();
}

// Its reductions over the swept line are the nest's, and any others are loops in one thread.
LoopNest sweep_nest(Op& op, Statement statement) {
  const Domain::Sparse line = statement.as<Statement::Sweep>()->line;
  const IndexId row = statement.indices.front();
  const Domain domain{op.add_index(op.indices[row]),
                      Domain::Sparse{line.pattern, row, line.by_column}};
  LoopNest nest{.domain = domain,
                .pattern = line.pattern,
                .row = row,
                .column = domain.index,
                .batch = {statement.indices.begin() + 1, statement.indices.end()}};
  std::vector<Expr*> own = outermost_reductions(statement.value);
  std::erase_if(own, [&](const Expr* reduction) {
    return reduction->as<Reduction>()->domain.form != domain.form;
  });
  // One may stand in another's `empty`, so all are renamed first.
  for (Expr* reduction : own)
    rename_indices(*reduction, {reduction->as<Reduction>()->domain.index}, {domain.index});
  for (const Expr* reduction : own) intern(nest.reductions, *reduction);
  nest.statements = {std::move(statement)};
  return nest;
}

bool same_space(const Op& op, const Statement& first, const Statement& second) {
  const auto same_range = [&](IndexId a, IndexId b) {
    return op.indices[a].range == op.indices[b].range;
  };
  return op.tensors[first.target].pattern == op.tensors[second.target].pattern &&
         std::ranges::equal(first.indices, second.indices, same_range);
}

std::optional<LoopNest> fuse(const Op& op, LoopNest nest, Statement statement, bool joins) {
  const Statement& first = nest.statements.front();
  if (!nest.tail.empty() || intersection_in(first) || intersection_in(statement)) return {};
  if (nest.statements.size() == most_fused_statements || !same_space(op, first, statement)) {
    return {};
  }
  if (first.form.index() != statement.form.index() || first.is_product() || statement.is_product())
    return {};
  if (nest.on_voxels || is_on_voxels(op, statement)) return {};
  if (softmax_in(statement.value)) return {};
  if (transform_in(first.value) || transform_in(statement.value)) return {};
  // A thread can pass its own elements from one statement to the next.
  const auto is_element_wise = [](const Statement& each) { return !has_reduction(each.value); };
  const bool passes = joins && nest.pattern == no_id && is_element_wise(statement) &&
                      std::ranges::all_of(nest.statements, is_element_wise);
  const auto is_in_the_way = [&](const Statement& reader, const Statement& writer) {
    return passes ? !reads_only_in_place(reader, writer.target)
                  : tensors_read(reader.value).contains(writer.target);
  };
  for (const Statement& earlier : nest.statements) {
    if (op.inverse_of(earlier.target) != no_id || is_in_the_way(statement, earlier) ||
        is_in_the_way(earlier, statement))
      return {};
  }
  rename_indices(statement.value, statement.indices, first.indices);
  statement.indices = first.indices;

  const std::vector<Expr*> reductions = outermost_reductions(statement.value);
  const bool has_domain = !op.tensors[statement.target].on_pattern() && lanes_can_share(reductions);
  if (has_domain != nest.domain.has_value()) return {};
  if (has_domain && !same_entries(op, *nest.domain, reductions.front()->as<Reduction>()->domain)) {
    return {};
  }

  adopt(nest, std::move(statement));
  if (nest.softmax()) {
    const auto belongs = [&](const Expr* reduction) { return is_statistic_of(nest, *reduction); };
    if (!std::ranges::all_of(outermost_reductions(nest.statements.back().value), belongs))
      return {};
    return nest;
  }
  const auto is_alone = [&](const Expr& reduction) { return reduces_alone(op, reduction); };
  const std::size_t most =
      std::ranges::any_of(nest.reductions, is_alone) ? 1 : most_fused_reductions;
  if (nest.reductions.size() > most) return {};
  return nest;
}

}  // namespace

LoopNest start_nest(Op& op, Statement statement) {
  if (statement.as<Statement::Sweep>()) return sweep_nest(op, std::move(statement));
  LoopNest nest{.pattern = op.tensors[statement.target].pattern,
                .on_voxels = is_on_voxels(op, statement)};
  std::vector<IndexId> rest = statement.indices;
  const auto take = [&](IndexId index) {
    std::erase(rest, index);
    return index;
  };

  const std::vector<Expr*> reductions = outermost_reductions(statement.value);
  bool has_feature = !rest.empty();
  if (nest.pattern != no_id) {
    has_feature = rest.size() > 2;
    nest.row = take(statement.indices[0]);
    nest.column = take(statement.indices[1]);
  } else if (lanes_can_share(reductions) && (!nest.on_voxels || statement.is_relax())) {
    nest.domain = reductions.front()->as<Reduction>()->domain;
    nest.column = nest.domain->index = op.add_index(op.indices[nest.domain->index]);
    if (const auto* line = nest.domain->as<Domain::Sparse>()) {
      nest.pattern = line->pattern;
      nest.row = take(line->anchor);
      has_feature = statement.indices.back() != nest.row && !statement.iterates() &&
                    !is_head(op, *reductions.front(), statement.indices.back());
    } else {
      has_feature = has_feature && gathers_along(*reductions.front(), rest.back());
      if (rest.size() > has_feature) nest.row = take(rest.front());
    }
  }
  if (has_feature) nest.feature = take(rest.back());
  nest.batch = rest;
  adopt(nest, std::move(statement));
  return nest;
}

std::vector<LoopNest> form_loop_nests(Instance& instance, bool joins) {
  Op& op = instance.op;
  std::vector<LoopNest> nests;
  const auto joins_tail = [&](const Statement& statement) {
    return joins && !nests.empty() && join_tail(instance, nests.back(), statement);
  };
  const auto add = [&](const Statement& statement) {
    const auto* relax = statement.as<Statement::Relax>();
    if (statement.is_rider()) return nests.back().statements.push_back(statement);
    if (relax && relax->joins_previous) {
      nests.back().second = std::make_shared<const LoopNest>(start_nest(op, statement));
      return;
    }
    auto fused = nests.empty() || statement.iterates() ? std::nullopt
                                                       : fuse(op, nests.back(), statement, joins);
    if (fused) {
      nests.back() = std::move(*fused);
    } else if (!joins_tail(statement)) {
      nests.push_back(start_nest(op, statement));
    }
  };
  for (const Statement& statement : std::exchange(op.statements, {})) {
    const bool is_scalar = joins && is_scalar_statement(op, statement);
    if (is_scalar && joins_tail(statement)) {
      op.statements.push_back(statement);
      continue;
    }
    for (const Statement& part :
         is_scalar ? hoist_reductions(instance, statement) : std::vector{statement})
      add(op.statements.emplace_back(part));
  }
  for (LoopNest& nest : nests) find_scores(op, nest);
  return nests;
}

}  // namespace spartile::compiler
