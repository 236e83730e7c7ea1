#include "compiler/lower/lower.hpp"
#include "dsl/loops.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

// Past so many, indices are compared only in the order that they have.
constexpr std::size_t most_permuted = 5;

// The indices of `let` by which `earlier` holds its value, if it does.
std::optional<std::vector<IndexId>> subscripts_in(const Op& op, const Statement& earlier,
                                                  const Statement& let) {
  const Tensor& held = op.tensors[earlier.target];
  const Tensor& wanted = op.tensors[let.target];
  if (!held.is_plain_let() || held.pattern != wanted.pattern || held.type != wanted.type ||
      tensors_read(earlier.value) != tensors_read(let.value) ||
      reads_updated(op, target_of(earlier))) {
    return std::nullopt;
  }
  std::vector<IndexId> indices = let.indices;
  const std::span dense = std::span(indices).subspan(held.on_pattern() ? 2 : 0);
  do {
    if (same_value(op, let.value, indices, earlier.value, earlier.indices)) return indices;
    std::ranges::next_permutation(dense);
  } while (dense.size() <= most_permuted && indices != let.indices);
  return std::nullopt;
}

}  // namespace

void share_lets(Op& op) {
  for (auto let = op.statements.begin(); let != op.statements.end();) {
    std::optional<Statement> alias;
    // One that the spec names may be a step that the schedule names.
    const bool may_go = op.tensors[let->target].is_added && let->as<Statement::Assign>() &&
                        is_substitutable(op, let->target) && !reads_updated(op, let->value);
    for (auto earlier = op.statements.begin(); may_go && !alias && earlier != let; ++earlier) {
      if (const auto indices = subscripts_in(op, *earlier, *let))
        alias = {let->target, let->indices, target_of({earlier->target, *indices, let->value})};
    }
    let = alias ? op.statements.erase(let) : let + 1;
    for (auto later = let; alias && later != op.statements.end(); ++later)
      substitute(later->value, *alias);
  }
}

}  // namespace spartile::compiler
