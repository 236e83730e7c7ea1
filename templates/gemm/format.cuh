// What the host and the implicit GEMM both know. It multiplies gathered rows by a matrix for each
// tap. In a convolution the rows are voxels, and they keep that name in any other product.
#pragma once

namespace spartile {

// A *tile* is some neighbouring voxels of an order. This is a tap that at least one of them has.
template <int Voxels>
struct alignas(16) TileTap {
  int tap;
  unsigned groups;                     // A bit for each 8 voxels of which any has it.
  alignas(16) int neighbours[Voxels];  // -1 where there is none.
};

constexpr int tile_tap_bytes(int voxels) { return 16 + 4 * voxels; }

// What one block of the implicit GEMM does: all of a tile's taps, or one of several pieces of them.
struct alignas(16) TileTask {
  int split;
  int tile;
  int first_tap;  // Among those that the tile has.
  int taps;
  int piece;
  int pieces;
  int first_partial;  // The pieces' totals lie from here on.
};

// The most taps that a task gets. Cutting a tile into `pieces` pays only as long as it would
// otherwise hold up the rest, and so no task need be shorter than a share of all the taps.
constexpr int task_taps(int split_taps, int pieces, int all_taps, int shares) {
  const int piece = (split_taps + pieces - 1) / pieces;
  const int share = (all_taps + shares - 1) / shares;
  return share <= piece ? piece : share < split_taps ? share : split_taps;
}

// A block keeps so many of its taps in shared memory at once.
constexpr int staged_taps = 32;

// Its shared memory: the ring, each voxel's row, and the taps.
constexpr int gemm_shared_bytes(int ring_bytes, int voxels, int taps) {
  return ring_bytes + 4 * voxels + taps * tile_tap_bytes(voxels);
}

// A step of a sum of outer products takes so many pairs, and its ring has so many stages.
constexpr int step_pairs = 64;
constexpr int outer_stages = 3;

// After the ring, each warp has a list of the pairs that it fetches next.
constexpr int outer_shared_bytes(int pair_bytes, int warps, int list_bytes) {
  return outer_stages * step_pairs * pair_bytes + warps * list_bytes;
}

// The pairs of all taps are dealt out evenly to `parts`, in whole steps.
constexpr unsigned pairs_of_part(unsigned pairs, unsigned parts) {
  const unsigned steps = (pairs + step_pairs - 1) / step_pairs;
  return (steps < parts ? 1 : (steps + parts - 1) / parts) * step_pairs;
}

}  // namespace spartile
