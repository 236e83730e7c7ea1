#pragma once

#include "compiler/families/traversal/schedule.hpp"
#include "compiler/family.hpp"
#include "dsl/messages.hpp"

namespace spartile::compiler {

/// A `relax`, with a schedule that has every key but `blocks` and `queue`.
struct Traversal {
  /// Refuses one that is too large.
  Traversal(const StepProblem& step, const TraversalSchedule& asked);

  const dsl::Statement& statement() const { return nest.statements.front(); }
  const std::string& name() const { return problem.op.tensors[statement().target].name; }
  const dsl::Extent& vertices() const { return problem.op.indices[nest.row].range; }
  bool has_links() const { return dsl::parents_of(statement()) != dsl::no_id; }
  std::int64_t blocks() const;

  const Problem& problem;
  const LoopNest& nest;
  dsl::Messages messages;
  std::int64_t nodes;  ///< Vertices, for each batch index. So are the edges.
  std::int64_t edges;
  TraversalSchedule schedule;
};

/// Writes templates/traversal/components.cuh, relax.cuh and links.cuh, as far as they are needed.
Variant write_traversal(Program& program, const Traversal& traversal);

/// The rounds depend on values that no plan sees. These are foreseen for a start at the vertex
/// with the most edges, with weights that are all of one order.
std::vector<Work> traversal_work(const Traversal& traversal);

}  // namespace spartile::compiler
