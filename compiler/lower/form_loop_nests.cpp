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

// A range that is no pattern is a loop in each thread.
bool lanes_can_share(const std::vector<Expr*>& reductions) {
  return !reductions.empty() && !reductions.front()->as<Reduction>()->domain.as<Domain::Range>();
}

bool same_space(const Op& op, const Statement& first, const Statement& second) {
  const auto same_range = [&](IndexId a, IndexId b) {
    return op.indices[a].range == op.indices[b].range;
  };
  return op.tensors[first.target].pattern == op.tensors[second.target].pattern &&
         std::ranges::equal(first.indices, second.indices, same_range);
}

std::optional<LoopNest> fuse(const Op& op, LoopNest nest, Statement statement) {
  const Statement& first = nest.statements.front();
  if (nest.statements.size() == most_fused_statements || !same_space(op, first, statement)) {
    return {};
  }
  if (first.form.index() != statement.form.index() || first.is_product() || statement.is_product())
    return {};
  if (nest.on_voxels || is_on_voxels(op, statement)) return {};
  if (softmax_in(statement.value)) return {};
  if (transform_in(first.value) || transform_in(statement.value)) return {};
  for (const Statement& earlier : nest.statements) {
    if (op.inverse_of(earlier.target) != no_id ||
        tensors_read(statement.value).contains(earlier.target) ||
        tensors_read(earlier.value).contains(statement.target)) {
      return {};
    }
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
    const auto joins = [&](const Expr* reduction) { return is_statistic_of(nest, *reduction); };
    if (!std::ranges::all_of(outermost_reductions(nest.statements.back().value), joins)) return {};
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
      has_feature = statement.indices.back() != nest.row && !statement.is_relax() &&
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

std::vector<LoopNest> form_loop_nests(Op& op) {
  std::vector<LoopNest> nests;
  for (const Statement& statement : op.statements) {
    const auto add_assignment = [&](const auto& /*assignment*/) {
      auto fused = nests.empty() ? std::nullopt : fuse(op, nests.back(), statement);
      if (!fused) return nests.push_back(start_nest(op, statement));
      nests.back() = std::move(*fused);
    };
    const auto add_relax = [&](const Statement::Relax& relax) {
      if (!relax.joins_previous) return nests.push_back(start_nest(op, statement));
      nests.back().second = std::make_shared<const LoopNest>(start_nest(op, statement));
    };
    const auto add_rider = [&](const Statement::Rider&) {
      nests.back().statements.push_back(statement);
    };
    std::visit(Overloaded{add_assignment, add_relax, add_rider}, statement.form);
  }
  for (LoopNest& nest : nests) find_scores(op, nest);
  return nests;
}

}  // namespace spartile::compiler
