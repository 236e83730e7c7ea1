// A map's voxels in order and cut into tiles, with the tasks of an implicit GEMM on them. See
// templates/conv/order.cuh and tiling.cuh.
#pragma once

#include "base/utility.hpp"
#include "compiler/clouds/structures.hpp"
#include "compiler/codegen/kernel_writer.hpp"
#include "compiler/schedule/keys.hpp"

namespace spartile::compiler {

struct TileShape {
  Reorder reorder;
  int splits;  ///< Of the taps, each with its own order.
  int pieces;  ///< The most into which a tile's taps are cut.
  int voxels;

  int split_taps(int taps) const { return static_cast<int>(ceil_div(taps, splits)); }
  /// About as many tasks as the GPU runs at once. This bounds the tasks that cutting adds.
  int shares(const Target& target) const { return target.multiprocessors * 256 / voxels; }
  std::int64_t most_added_tasks(const Target& target, std::int64_t capacity) const;
  std::int64_t most_tasks(const Target& target, std::int64_t capacity) const;
  /// The pieces of the tiles that are cut.
  std::int64_t most_partials(const Target& target, std::int64_t capacity) const;
};

/// Returns the `Tiles` of that map, for a kernel of the program.
std::string tiles_argument(KernelWriter& kernel, Program& program, const Map& map,
                           const TileShape& shape);

/// The launches that they take for each frame.
std::vector<Work> tiling_work(const Target& target, double voxels, int taps, double live_taps,
                              const TileShape& shape);

/// For each tap, the bits that it sets in a voxel's mask for its split.
std::vector<std::uint32_t> bits_of_taps(const Window& window, Reorder reorder, int splits);

}  // namespace spartile::compiler
