#include "compiler/codegen/elementwise.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/expression_work.hpp"
#include "compiler/codegen/function_writer.hpp"
#include "compiler/codegen/stencil.hpp"

namespace spartile::compiler {
namespace {

constexpr int threads = 256;

struct EntryEnds {
  BufferId rows = dsl::no_id;
  BufferId columns = dsl::no_id;
};

// The nest's only reduction, if it is over a voxel's window, as in pooling and depthwise layers. A
// lane then takes a vector of features through one loop.
const dsl::Expr* window_reduction(const LoopNest& nest) {
  std::vector<const dsl::Expr*> found;
  for (const dsl::Statement& statement : nest.statements) {
    walk(statement.value, [&](const dsl::Expr& part) {
      if (part.as<dsl::Reduction>()) found.push_back(&part);
    });
  }
  if (found.size() != 1 || nest.pattern != dsl::no_id) return nullptr;
  const auto* window = found.front()->as<dsl::Reduction>()->domain.as<dsl::Domain::Window>();
  return window && !window->tap_is_given && contains(nest.batch, window->anchor) ? found.front()
                                                                                 : nullptr;
}

int vector_of(const Problem& problem, const LoopNest& nest) {
  return widest_vector(problem, nest, window_reduction(nest) == nullptr);
}

// Writes `Op::terms`, and returns the statement that reduces them to `totals`.
std::string write_terms(KernelWriter& kernel, const LoopNest& nest, const dsl::Expr& reduction,
                        int vector) {
  const dsl::Op& op = kernel.problem.op;
  const dsl::Domain& domain = reduction.as<dsl::Reduction>()->domain;
  const auto& window = *domain.as<dsl::Domain::Window>();
  const std::string type = cuda_type(op, reduction.kind);
  LoopNest inner = nest;
  inner.column = domain.index;
  inner.batch.push_back(window.tap);
  FunctionWriter terms(kernel, inner, vector);
  terms.begin_with(fmt::format("at.column = neighbour, at.batch[{}] = tap;", nest.batch.size()));
  terms.add(fmt::format("for (int e = 0; e < {}; ++e) to[e] = {};", vector,
                        terms.term(reduction.operands[0])));
  terms.define(fmt::format("void terms(Point at, int neighbour, int tap, {}* to)", type));
  return fmt::format(
      "const auto totals = reduce_vectors<{}, {}, {}>({}, at.batch[{}],\n"
      "        [&](int neighbour, int tap, auto* to) {{ terms(at, neighbour, tap, to); }});",
      reducer_type(op, reduction), type, vector, kernel.neighbours(window),
      std::ranges::find(nest.batch, window.anchor) - nest.batch.begin());
}

Variant write_variant(Program& program, const Problem& problem, const LoopNest& nest,
                      const EntryEnds& ends, bool regular) {
  const int vector = regular ? vector_of(problem, nest) : 1;
  Variant variant{.width = width_of(problem.op, nest), .width_multiple = vector};
  std::vector<dsl::Extent> batch = batch_extents(problem.op, nest);
  if (nest.pattern != dsl::no_id) {
    batch.insert(batch.begin(), problem.entry_count(nest.pattern));
  }
  Count blocks{.terms = {{variant.width, vector}}, .divisor = threads};
  for (const dsl::Extent& extent : batch) blocks.terms.push_back({extent});

  const std::optional<StencilTile> tile =
      regular ? StencilTile::of(problem, nest, vector, threads) : std::nullopt;
  const std::string name = tile ? "stencil" : "pointwise";
  KernelWriter kernel(program, problem, "pointwise/" + name + ".cuh", name, threads, regular);
  kernel.constant("vector", vector);
  kernel.constant("on_pattern", nest.pattern != dsl::no_id);
  // Dividing 64-bit numbers takes several times as long.
  const bool is_small = regular && blocks.evaluate(problem.extents) < UINT32_MAX / threads;
  kernel.alias("Flat", is_small ? "unsigned" : "unsigned long long");

  const dsl::Expr* const windowed = regular ? window_reduction(nest) : nullptr;
  FunctionWriter finish(
      kernel, nest, vector,
      !windowed ? Resolver() : [&](const dsl::Expr& part) -> std::optional<std::string> {
        if (part != *windowed) return std::nullopt;
        return fmt::format("totals.result(e, {})", finish.value(part.operands[1]));
      });
  if (windowed) finish.begin_with(write_terms(kernel, nest, *windowed, vector));
  finish.store_outputs();
  finish.define("void finish(const Point& at)");
  if (tile) {
    tile->finish(kernel, variant, nest);
    return variant;
  }
  kernel.finish(variant,
                {kernel.integer("width", variant.width), batch_argument(kernel, batch),
                 designated({kernel.pointer("const int", "rows", ends.rows),
                             kernel.pointer("const int", "columns", ends.columns)})},
                blocks);
  return variant;
}

// Threads count through the indices, the last fastest.
LaneMap flat_lanes(const Problem& problem, const LoopNest& nest, int vector) {
  LaneMap lanes{
      .feature = nest.feature, .vector = vector, .lists_taps = window_reduction(nest) != nullptr};
  Spread left{1.0 * warp_size * vector, 1.0 * threads * vector};
  const auto take = [&](double extent) {
    extent = std::max(extent, 1.0);
    const Spread own{std::min(left.in_warp, extent), std::min(left.in_block, extent)};
    left = {std::ceil(left.in_warp / extent), std::ceil(left.in_block / extent)};
    return own;
  };
  std::vector<dsl::IndexId> indices = nest.batch;
  if (nest.feature != dsl::no_id) indices.push_back(nest.feature);
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    lanes.indices[*index] = take(problem.value_of(problem.op.indices[*index].range));
  }
  if (nest.pattern != dsl::no_id) {
    lanes.entries = left;
    lanes.indices[nest.column] = {left.in_warp, left.in_block, true};
    const double rows = problem.value_of(problem.op.indices[nest.row].range);
    take(problem.value_of(problem.entry_count(nest.pattern)) / std::max(rows, 1.0));
    lanes.indices[nest.row] = left;
  }
  return lanes;
}

}  // namespace

Work elementwise_work(const Problem& problem, const LoopNest& nest) {
  const int vector = vector_of(problem, nest);
  ExpressionWork each(problem, flat_lanes(problem, nest, vector));
  for (const dsl::Statement& statement : nest.statements) each.add(statement);
  each.add_tail(nest);
  const double lanes = 1.0 * problem.element_count(nest.statements.front().target) / vector;
  const double warps = std::ceil(lanes / warp_size);
  constexpr double setup = 15;
  constexpr double per_index = 2.8;
  const double locating =
      setup + per_index * (nest.batch.size() + 2 * (nest.pattern != dsl::no_id));

  Work work = Work::of_grid(problem.target, std::ceil(lanes / threads), threads,
                            window_reduction(nest) ? 64 : 32);
  work.add_warps(warps, locating + each.instructions);
  work.busiest_warp_instructions = locating + each.most_instructions;
  work.global_load_bytes = warps * each.load_bytes;
  work.direct_load_bytes = warps * each.direct_bytes;
  work.block_load_bytes = std::min(work.blocks * each.block_bytes, work.global_load_bytes);
  if (const std::optional<StencilTile> tile = StencilTile::of(problem, nest, vector, threads)) {
    work.blocks = static_cast<double>(tile->blocks.evaluate(problem.extents));
    work.busiest_warp_instructions *= tile->steps;
  }
  work.global_store_bytes = warps * each.store_bytes;
  work.dram_bytes = problem.target.streamed_bytes(footprint_of(problem, nest.statements));
  return work;
}

Step elementwise_step(Program& program, const Problem& problem, const LoopNest& nest,
                      Decision& decision) {
  EntryEnds ends;
  if (nest.pattern != dsl::no_id) {
    const IndexedOn side = problem.indexed_on(nest.pattern);
    ends = {program.rows_of_entries(nest.pattern, side),
            program.lines_of(nest.pattern, false, side).indices};
  }
  Step step{write_variant(program, problem, nest, ends, true)};
  if (problem.any_layout) step.push_back(write_variant(program, problem, nest, ends, false));
  decision.label = "pointwise";
  decision.notes.summary =
      fmt::format("{}: {}", output_names(problem.op, nest),
                  nest.pattern == dsl::no_id ? "element by element" : "entry by entry");
  return step;
}

Variant general_elementwise(Program& program, const Problem& problem, const LoopNest& nest) {
  return write_variant(program, problem, nest, {}, false);
}

void add_transpose(Program& program, const Problem& problem, dsl::TensorId from, dsl::TensorId to,
                   bool swaps_axes) {
  constexpr int side = 32;
  const dsl::Tensor& source = problem.op.tensors[from];
  KernelWriter kernel(program, problem, "pointwise/transpose.cuh", "transpose", threads, false);
  kernel.constant("from_axis", swaps_axes == (source.role != dsl::Tensor::Role::let) ? 1 : 0);
  kernel.alias("Element", cuda_type(source.type));
  // The parameter's axes but the last are the rows, counted through as one.
  const bool is_forward = source.role != dsl::Tensor::Role::let;
  const std::vector<dsl::Extent>& shape = problem.op.tensors[is_forward ? from : to].shape;
  dsl::Extent rows(1);
  std::vector<std::string> extents, row;
  for (const dsl::Extent& extent : std::span(shape).first(shape.size() - 1)) {
    rows = {'*', rows, extent};
    row.push_back(fmt::format("at.batch[{}]", row.size()));
    extents.push_back(kernel.extent(extent));
  }
  const auto define = [&](std::string_view name, dsl::TensorId id, bool is_rotated) {
    kernel.define(
        fmt::format("__device__ auto& {}(unsigned r, int c) const {{\n"
                    "    const Point at = Batch<{}>{{{}}}.locate(r);\n    return {}({});\n  }}",
                    name, extents.size(), join(extents), kernel.tensor(id),
                    is_rotated ? "c, " + join(row) : join(row) + ", c"));
  };
  define("from", from, swaps_axes && !is_forward);
  define("to", to, swaps_axes && is_forward);
  Variant variant;
  kernel.finish(variant, {kernel.integer("rows", rows), kernel.integer("columns", shape.back())},
                {.terms = {{rows, side}, {shape.back(), side}}});
  const double bytes = 1.0 * problem.element_count(from) * size_of(source.type);
  Work work = Work::of_grid(problem.target,
                            variant.launches.back().blocks.evaluate(problem.extents), threads, 32);
  constexpr double per_warp = 130;
  work.add_warps(work.warps(), per_warp);
  work.add_loads(bytes);
  work.direct_load_bytes = work.global_store_bytes = bytes;
  work.shared_wavefronts = 2 * side * work.blocks;
  work.dram_bytes = problem.target.streamed_bytes(2 * bytes);
  program.add_step({variant}, {.label = "transpose",
                               .work = {work},
                               .notes = {fmt::format("{}: a transposing copy of {}",
                                                     problem.op.tensors[to].name, source.name)}});
}

}  // namespace spartile::compiler
