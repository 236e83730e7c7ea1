#pragma once

#include "cpu/interpreter/routine.hpp"
#include "dsl/instance.hpp"
#include "dsl/messages.hpp"

namespace spartile::cpu {

/// A `relax`. Each batch index is a search of its own, on one thread.
struct Traversal {
  /// One of its reductions.
  struct Way {
    MessageRoutine message;
    int relation;  ///< Its edges, by their senders.
    bool is_transposed;
  };

  /// `statements` has one for each reduction. New relations join `relations`.
  Traversal(dsl::Instance& instance, std::span<const dsl::Statement> statements, const Loops& loops,
            std::vector<Relation>& relations);

  /// Throws if the values do not converge, or if a message turns out not to be monotonic.
  void run(const RunContext& context) const;

  dsl::Messages messages;
  std::vector<Way> ways;
  std::string name;
  dsl::TensorId target;
  dsl::TensorId parents;
  std::size_t vertex_axis;
  bool is_min;
  ScalarType type;  ///< Of the arithmetic.
  Loops::Gather load;
  Loops::Scatter store;
};

}  // namespace spartile::cpu
