#include "compiler/families/gemm/conv/emit.hpp"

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
  function.add(fmt::format("return {};", function.vector({access})));
  function.define(fmt::format("const auto& {}(const Point& at)", name));
}

}  // namespace spartile::compiler
