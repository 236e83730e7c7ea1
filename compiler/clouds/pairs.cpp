#include "compiler/clouds/pairs.hpp"

#include <cmath>

#include "compiler/clouds/pass.hpp"

namespace spartile::compiler {

int pairs_structure(Program& program, const Problem& problem, const Map& map) {
  const Cloud& cloud = *problem.clouds.at(map.from);
  const int source = cloud_structure(program, problem, map.from, cloud);
  const std::int64_t taps = map.window.taps();
  const std::string key = "pairs of " + program.structures[map.structure].key;
  return add_structure(program, map.from, key, [&](Structure& structure, int self) {
    structure.add(cloud.capacity * taps * sizeof(VoxelPair));
    structure.add((taps + 1) * sizeof(std::int32_t));
    const int places =
        structure.add(ceil_div(cloud.capacity, order_run) * taps * sizeof(std::int32_t));
    const int ticket = structure.add(sizeof(std::uint32_t));
    const std::int64_t blocks = blocks_for(problem, cloud.capacity, order_run);
    const auto pairing = [&](Pass& pass) {
      return "Pairing" + Pass::braced({pass.header(source), pass.map(map),
                                       pass.shared("int", "places", {self, places})});
    };
    Pass count(program, problem, "pairs.cuh", "count_pairs", order_run);
    count.add_to(structure,
                 {pairing(count), count.shared("int", "starts", {self, pairs_starts}),
                  count.shared("unsigned", "ticket", {self, ticket})},
                 blocks);
    Pass list(program, problem, "pairs.cuh", "list_pairs", order_run);
    list.add_to(structure, {pairing(list), list.shared("VoxelPair", "pairs", {self, pairs_list})},
                blocks);
  });
}

std::vector<Work> pairs_work(const Target& target, double voxels, int taps, double pairs) {
  constexpr double counting = 450;
  constexpr double listing = 200;
  const double words = std::ceil(1.0 * taps / warp_size);
  Work count = Work::of_grid(target, std::max(std::ceil(voxels / order_run), 1.0), order_run, 64);
  count.add_loads(count.direct_load_bytes = 4 * voxels * taps);
  Work list = count;
  count.add_warps(count.warps(), counting * words);
  list.add_warps(list.warps(), (counting + listing) * words);
  list.global_store_bytes = pairs * sector_bytes;
  return {count, list};
}

}  // namespace spartile::compiler
