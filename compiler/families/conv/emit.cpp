#include "compiler/families/conv/emit.hpp"

#include <numeric>

namespace spartile::compiler {

using namespace dsl;

TapUsage usage_of(const Problem& problem, IndexId voxel,
                  const std::optional<Domain::Window>& window) {
  const TensorId cloud = problem.op.cloud_of(problem.op.indices[voxel].range);
  const std::int64_t capacity = problem.clouds.at(cloud)->capacity;
  if (!window) return {nullptr, Window{}, capacity};
  Program unused;
  const Map map = map_structure(unused, problem, *window);
  return {measure_map(unused, problem, map), map.window, capacity};
}

int channel_vector(const Problem& problem, const Access& access) {
  const Extent& channels = problem.op.indices[access.indices.back()].range;
  const std::int64_t widest = 16 / size_of(problem.op.tensors[access.tensor].type);
  return problem.varies(channels) ? 1 : std::gcd(problem.value_of(channels), widest);
}

void write_channels(KernelWriter& kernel, std::string_view name, const Access& access, int vector) {
  const LoopNest nest{.column = access.indices[0],
                      .feature = access.indices.back(),
                      .batch = {access.indices.begin() + 1, access.indices.end() - 1}};
  FunctionWriter function(kernel, nest, vector);
  function.add(fmt::format("return {};", function.vector(access)));
  function.define(fmt::format("const auto& {}(const Point& at)", name));
}

void Epilogue::write(KernelWriter& kernel) const {
  kernel.constant("vector", vector);
  FunctionWriter function(kernel, nest, vector,
                          [&](const Expr& expr) -> std::optional<std::string> {
                            if (expr != sum) return std::nullopt;
                            return scale == Expr{Number{1, true}}
                                       ? "totals[e]"
                                       : fmt::format("(totals[e] * {})", function.value(scale));
                          });
  function.store_outputs();
  function.define("void finish(const Point& at, const Vector<float, Config::vector>& totals)");
  kernel.with_any_layout([&] {
    FunctionWriter alone(kernel, nest, 1);
    alone.store_outputs();
    alone.define("void redo(const Point& at)");
  });
}

Packing::Packing(const Problem& problem, IndexId group, const std::vector<IndexId>& channels,
                 int most)
    : is_grouped(group != no_id), is_depthwise(contains(channels, group)) {
  if (!is_grouped) return;
  packs = groups = problem.op.indices[group].range;
  if (is_depthwise) {
    packed = most;
    packs = Extent('/', Extent('+', groups, Extent(most - 1)), Extent(most));
    return;
  }
  if (problem.varies(packs)) return;
  std::int64_t width = 1;
  for (const IndexId index : channels) {
    const Extent& range = problem.op.indices[index].range;
    width = std::max(width, problem.varies(range) ? most : problem.value_of(range));
  }
  const std::int64_t all = problem.value_of(groups);
  for (int count = 2; count * width <= most && count <= all; ++count) {
    if (all % count == 0) packed = count;
  }
  packs = Extent(all / packed);
}

void Packing::write(KernelWriter& kernel) const {
  kernel.constant("is_grouped", is_grouped);
  kernel.constant("is_depthwise", is_depthwise);
  kernel.constant("packed", packed);
}

}  // namespace spartile::compiler
