// What a `relax` can be shown to do, from its messages alone. Each finding allows a quicker method.
#pragma once

#include "dsl/op.hpp"

namespace spartile::dsl {

/// A *mask* is a `where` whose condition does not read the target, and one of whose branches sends
/// nothing.
struct Messages {
  /// `ways` has a statement for each of the reductions.
  explicit Messages(std::span<const Statement> ways);

  /// What every edge that is not masked offers, if that depends on its sender's value alone.
  std::optional<Expr> step;
  bool is_masked = false;
  bool counts_hops = false;  ///< `step` adds a constant.
  bool may_gain = false;     ///< Some message may be better than its sender's value.
  /// `step` is the sender's value itself, every batch index has the same edges, and all of them
  /// lie on one pattern.
  bool joins_components = false;
  bool is_undirected = false;  ///< It joins components, and each entry leads both ways.
};

/// The statements of the `relax` that `statements` starts with.
std::span<const Statement> ways_of(std::span<const Statement> statements);

inline const Domain::Sparse& line_of(const Statement& relax) {
  return *relax.value.as<Reduction>()->domain.as<Domain::Sparse>();
}

inline TensorId parents_of(const Statement& relax) { return relax.as<Statement::Relax>()->parents; }

}  // namespace spartile::dsl
