#include "compiler/codegen/stencil.hpp"

#include "base/utility.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

bool is_shifted(const LoopNest& nest, IndexId index) {
  const auto shifts = [&](const Expr& subscript) {
    return !subscript.as<IndexValue>() && is_static(subscript) && depends_on(subscript, index);
  };
  bool found = false;
  for (const Statement& statement : nest.statements)
    walk(statement.value, [&](const Expr& part) {
      found |= part.as<Gather>() && std::ranges::any_of(part.operands, shifts);
    });
  return found;
}

}  // namespace

std::optional<StencilTile> StencilTile::of(const Problem& problem, const LoopNest& nest, int vector,
                                           int threads) {
  const auto shifted = [&](IndexId index) { return is_shifted(nest, index); };
  if (nest.pattern != no_id || nest.on_voxels || std::ranges::none_of(nest.batch, shifted))
    return std::nullopt;
  const Extent width = width_of(problem.op, nest);
  const std::vector<Extent> batch = batch_extents(problem.op, nest);
  const int lanes = power_of_two_within(problem.value_of(width) / vector, 1, warp_size);
  StencilTile tile{lanes, threads / lanes};
  // An extent that has a name is taken to be long, so that the kernel does not depend on it.
  if (batch.back().name().empty() && batch.back().symbol() == 0 &&
      batch.back().number() < tile.rows)
    return std::nullopt;

  for (int axis = 0; axis + 1 < std::ssize(batch); ++axis)
    tile.walked = shifted(nest.batch[axis]) ? axis : tile.walked;
  tile.blocks.terms = {{width, lanes * vector}};
  for (const Extent& extent : batch) tile.blocks.terms.push_back({extent});
  tile.blocks.terms.back().step = tile.rows;
  if (tile.walked < 0) return tile;
  // A longer walk shares more planes, and leaves fewer blocks to fill the GPU.
  constexpr int blocks_per_multiprocessor = 8;
  const std::int64_t planes = tile.blocks.evaluate(problem.extents) /
                              problem.target.multiprocessors / blocks_per_multiprocessor;
  tile.steps = tile.blocks.terms[1 + tile.walked].step =
      static_cast<int>(std::clamp<std::int64_t>(planes, 4, 16));
  return tile;
}

void StencilTile::finish(KernelWriter& kernel, Variant& variant, const LoopNest& nest) const {
  kernel.constant("lanes", lanes);
  kernel.constant("walked", walked);
  kernel.finish(variant,
                {kernel.integer("width", variant.width),
                 batch_argument(kernel, batch_extents(kernel.problem.op, nest)),
                 kernel.integer("steps", steps)},
                blocks);
}

}  // namespace spartile::compiler
