#include "compiler/clouds/structures.hpp"

#include "base/fail.hpp"
#include "compiler/clouds/pass.hpp"

namespace spartile::compiler {
namespace {

constexpr int wide_threads = 512;

void add_frame_passes(Program& program, const Problem& problem, const Cloud& cloud,
                      Structure& structure, int self) {
  const std::int64_t blocks = blocks_for(problem, cloud.capacity);
  Pass load(program, problem, "frame.cuh", "load_frame");
  load.add_to(structure,
              {load.cloud("cloud", self), load.frame(), load.integer("capacity", cloud.capacity)},
              blocks);
  if (cloud.holds_points) return;
  Pass hash(program, problem, "frame.cuh", "hash_frame");
  hash.add_to(structure, {hash.cloud("cloud", self), hash.grid(cloud.bounds, farthest_coordinate)},
              blocks);
}

// Fills the map that has a row for each voxel of `from`.
void add_map_pass(Program& program, const Problem& problem, Structure& structure,
                  argument::Shared map, std::int64_t entries, int from, int to,
                  const Window& window, bool is_inverse) {
  Pass pass(program, problem, "map.cuh", "map_neighbours", wide_threads);
  pass.add_to(structure,
              {pass.cloud("from", from), pass.cloud("to", to), pass.window(window),
               pass.integer("is_inverse", is_inverse), pass.shared("int", "map", map)},
              blocks_for(problem, entries, wide_threads));
}

void add_strided_passes(Program& program, const Problem& problem, const Cloud& cloud,
                        Structure& structure, int self, int parent) {
  const std::int64_t blocks = blocks_for(problem, cloud.parent->capacity);
  const argument::Shared claims{self, structure.add(structure.buffers[cloud_table].bytes)};
  const argument::Shared tallies{self, structure.add(blocks * sizeof(std::int32_t))};
  for (const std::string step : {"clear", "claim", "tally", "list"}) {
    Pass pass(program, problem, "strided.cuh", step + "_outputs");
    std::vector arguments{
        "Striding" + Pass::braced({pass.cloud("parent", parent), pass.cloud("cloud", self),
                                   pass.window(cloud.window), pass.grid(cloud.bounds, INT32_MAX),
                                   pass.integer("capacity", cloud.capacity),
                                   pass.shared("Slot", "claims", claims),
                                   pass.shared("int", "tallies", tallies)})};
    if (step == "clear") arguments.push_back(pass.integer("reach", reach_of(cloud.window)));
    pass.add_to(structure, arguments, blocks);
  }
  if (!cloud.is_voxelized()) return;
  const std::int64_t points = cloud.parent->capacity;
  add_map_pass(program, problem, structure, {self, structure.add(points * sizeof(std::int32_t))},
               points, parent, self, cloud.window, true);
}

}  // namespace

int cloud_structure(Program& program, const Problem& problem, dsl::TensorId owner,
                    const Cloud& cloud) {
  const int parent = cloud.parent ? cloud_structure(program, problem, owner, *cloud.parent) : -1;
  return add_structure(program, owner, cloud.key(), [&](Structure& structure, int self) {
    structure.add(sizeof(CloudHeader));
    structure.add(cloud.capacity * 4LL * sizeof(std::int32_t));
    structure.add(table_slots(cloud.holds_points ? 0 : cloud.capacity) * sizeof(std::uint64_t));
    if (cloud.parent) return add_strided_passes(program, problem, cloud, structure, self, parent);
    add_frame_passes(program, problem, cloud, structure, self);
  });
}

Program cloud_program(const Cloud& cloud, const Target& target) {
  Program program;
  cloud_structure(program, Problem{{}, target}, 0, cloud);
  return program;
}

Map map_structure(Program& program, const Problem& problem, const dsl::Domain::Window& window) {
  const dsl::WindowShape& shape = problem.op.windows[window.window];
  const bool is_inverse = window.is_inverse && shape.inputs != shape.outputs;
  Map map{is_inverse ? shape.inputs : shape.outputs, problem.window(window.window),
          window.is_inverse && !is_inverse};
  const Cloud& from = *problem.clouds.at(map.from);
  const Cloud& to = *problem.clouds.at(window.cloud);
  const std::int64_t entries = std::int64_t{from.capacity} * map.window.taps();
  if (entries > INT32_MAX) {
    reject("a window of {} taps takes at most {} voxels, and '{}' has room for {}",
           map.window.taps(), INT32_MAX / map.window.taps(), problem.op.tensors[map.from].name,
           from.capacity);
  }
  const int source = cloud_structure(program, problem, map.from, from);
  const int target = cloud_structure(program, problem, map.from, to);
  const std::string key =
      fmt::format("map({}; {}; {})", from.key(), to.key(), describe(map.window));
  map.structure = add_structure(program, map.from, key, [&](Structure& structure, int self) {
    structure.add(entries * sizeof(std::int32_t));
    add_map_pass(program, problem, structure, {self, 0}, entries, source, target, map.window,
                 is_inverse);
  });
  return map;
}

const MapSample* measure_map(Program& program, const Problem& problem, const Map& map) {
  const Cloud& cloud = *problem.clouds.at(map.from);
  const int source = cloud_structure(program, problem, map.from, cloud);
  const std::string key = "statistics of " + program.structures[map.structure].key;
  add_structure(program, map.from, key, [&](Structure& structure, int self) {
    structure.counted_map = {map.structure, map.window.taps()};
    Pass pass(program, problem, "map.cuh", "count_map");
    pass.add_to(
        structure,
        {pass.shared("MapStatistics", "statistics", {self, structure.add(sizeof(MapStatistics))}),
         pass.header(source), pass.shared("const int", "map", map.rows()),
         pass.integer("taps", map.window.taps())},
        blocks_for(problem, cloud.capacity));
  });
  const auto found = problem.map_samples.find({map.from, key});
  return found != problem.map_samples.end() && found->second.pairs > 0 ? &found->second : nullptr;
}

}  // namespace spartile::compiler
