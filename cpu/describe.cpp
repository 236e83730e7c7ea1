#include "cpu/describe.hpp"

#include <fmt/core.h>

#include "base/utility.hpp"
#include "cpu/threads.hpp"

namespace spartile::cpu {

StepReport describe_routine(const dsl::Op& op, const dsl::Statement& statement,
                            const Routine& routine) {
  const auto lane = [&](LevelId id) { return op.indices[routine.levels[id].lane].name; };
  StepReport step{
      fmt::format("{}: {} vectors {}, on up to {} thread{}", op.tensors[statement.target].words(),
                  routine.loops->name,
                  routine.levels[0].lane == no_id ? "where they fit" : "along " + lane(0),
                  thread_count(), thread_count() == 1 ? "" : "s"),
      {{"path", "cpu"}}};
  const auto reason_for = Overloaded{
      [&](const ReduceTerms& reduction) {
        const ReduceTerms::Part& part = reduction.parts[0];
        return fmt::format("The reduction over {} reads its {}terms {}.",
                           op.indices[routine.levels[reduction.inner].domain.index].name,
                           part.weights == no_id ? "" : "weighted ",
                           part.rows.tensor == no_id
                               ? "from tiles"
                               : "straight from " + op.tensors[part.rows.tensor].name);
      },
      [&](const GatherDots& dots) {
        return fmt::format("The reduction over {} is a sparse matrix times a vector.",
                           op.indices[routine.levels[dots.inner].domain.index].name);
      },
      [&](const ReduceLanes& reduction) {
        return fmt::format("The reduction over {} runs along vectors{}.", lane(reduction.inner),
                           reduction.parts[0].b.source == no_id ? "" : ", as dot products");
      },
      [&](const Contract& product) {
        return fmt::format("The sum over {} is a matrix product.", lane(product.inner));
      },
      [&](const OuterProducts& products) {
        return fmt::format("The sums are matrix products, of {} by {}.", lane(products.left_level),
                           lane(products.right_level));
      },
      [](const auto&) { return std::string(); }};
  for (const Level& level : routine.levels) {
    for (const Instruction& instruction : level.instructions) {
      const std::string reason = std::visit(reason_for, instruction.operation);
      if (!reason.empty()) intern(step.reasons, reason);
    }
  }
  return step;
}

StepReport describe_transform(const dsl::Op& op, const dsl::Statement& statement) {
  const int axes = statement.value.as<dsl::Transform>()->axes;
  return {fmt::format("{}: a transform in {} pass{}", op.tensors[statement.target].name, axes,
                      axes == 1 ? "" : "es"),
          {{"path", "cpu"}}};
}

StepReport describe_traversal(const Traversal& traversal) {
  return {
      fmt::format("{}: {}", traversal.name,
                  traversal.messages.is_undirected ? "components, by a union-find"
                                                   : "relaxed in rounds, the best values first"),
      {{"path", "cpu"}}};
}

}  // namespace spartile::cpu
