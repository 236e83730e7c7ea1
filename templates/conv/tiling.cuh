// Cuts an order into tiles, copies their part of the map into the form that the implicit GEMM
// streams, and lists its tasks. A warp owns 32 places, and has a lane for each tap.
#pragma once

#include "common/bitonic_sort.cuh"
#include "common/tensor.cuh"
#include "conv/order.cuh"
#include "gemm/tiles.cuh"

namespace spartile {

struct Tiling {
  Ordering order;
  Tiles tiles;
  int voxels;  // Of a tile.
  int pieces;
  int shares;
  int* tap_counts;  // [split][tile]

  __device__ int tile_count() const { return (order.cloud->count + voxels - 1) / voxels; }
};

__device__ inline void list_taps(const Tiling& plan, const Run& run, int row) {
  __shared__ unsigned groups_of_warp[order_run / warp_size][warp_size];
  const int warp = warp_id(), tile_warps = plan.voxels / warp_size, own = warp % tile_warps;
  const int tile = run.place() / plan.voxels;
  int listed = 0;
#pragma unroll 1
  for (int first = run.first_tap; first < run.end_tap; first += warp_size) {
    const int tap = first + lane_id();
    Vector<int, 4> others[warp_size / 4];
    unsigned groups = 0;
#pragma unroll
    for (int v = 0; v < warp_size; ++v) {
      const int voxel = shuffle<warp_size>(row, v);
      others[v / 4].items[v % 4] =
          voxel >= 0 && tap < run.end_tap ? plan.order.neighbours.at(voxel, tap) : -1;
    }
#pragma unroll
    for (int group = 0; group < warp_size / 8; ++group) {
      int all = -1;
#pragma unroll
      for (int v = 0; v < 8; ++v) all &= others[2 * group + v / 4][v % 4];
      groups |= (all >= 0) << group;
    }
    __syncthreads();
    groups_of_warp[warp][lane_id()] = groups << own * warp_size / 8;
    __syncthreads();
    groups = 0;
    for (int other = 0; other < tile_warps; ++other) {
      groups |= groups_of_warp[warp - own + other][lane_id()];
    }

    const unsigned live = ballot(groups != 0);
    if (groups != 0) {
      auto& to = *static_cast<TileTap<warp_size>*>(
          plan.tiles.tap(plan.voxels, run.split, tile, listed + rank_among(live)));
      if (own == 0) to.tap = tap, to.groups = groups;
      auto* const quads = reinterpret_cast<Vector<int, 4>*>(to.neighbours) + own * warp_size / 4;
#pragma unroll
      for (int quad = 0; quad < warp_size / 4; ++quad) quads[quad] = others[quad];
    }
    listed += __popc(live);
  }
  if (own == 0 && lane_id() == 0 && tile < plan.tile_count()) {
    plan.tap_counts[run.split * plan.tile_count() + tile] = listed;
  }
}

// The longest come first, so that the last to start end soon. Their order is otherwise the
// atomics', which changes no result.
__device__ inline void list_tasks(const Tiling& plan) {
  __shared__ int next_of_length[warp_size];
  __shared__ int next_partial;
  const int tiles = plan.tile_count();
  const auto for_each_tile = [&](auto visit) {
    for (int at = threadIdx.x; at < plan.order.splits * tiles; at += order_run) {
      visit(at, plan.tap_counts[at]);
    }
  };
  if (threadIdx.x < warp_size) next_of_length[threadIdx.x] = 0;
  if (threadIdx.x == 0) next_partial = 0;
  int all_taps = 0;
  for_each_tile([&](int, int taps) { all_taps += taps; });
  const int longest = task_taps(plan.tiles.split_taps, plan.pieces,
                                scan_block<order_run>(all_taps).total, plan.shares);
  const auto pieces_of = [&](int taps) { return max((taps + longest - 1) / longest, 1); };
  const auto take_places = [&](int taps) {
    const int pieces = pieces_of(taps);
    return atomicAdd(&next_of_length[(longest - taps / pieces) * (warp_size - 1) / longest],
                     pieces);
  };

  for_each_tile([&](int, int taps) { take_places(taps); });
  __syncthreads();
  if (threadIdx.x < warp_size) {
    const PrefixSum scanned = scan_warp(next_of_length[threadIdx.x]);
    next_of_length[threadIdx.x] = scanned.before;
    if (threadIdx.x == 0) *plan.tiles.task_count = scanned.total;
  }
  __syncthreads();
  for_each_tile([&](int at, int taps) {
    TileTask* const tasks = plan.tiles.tasks + take_places(taps);
    const int pieces = pieces_of(taps);
    const int first_partial = pieces > 1 ? atomicAdd(&next_partial, pieces) : 0;
    for (int piece = 0; piece < pieces; ++piece) {
      const int first = taps * piece / pieces, end = taps * (piece + 1) / pieces;
      tasks[piece] = {at / tiles, at % tiles, first, end - first, piece, pieces, first_partial};
    }
  });
}

template <class Config>
__device__ void tile_voxels(const Tiling& plan, const Bucketed& from, unsigned* ticket) {
  plan.order.for_each_run([&](const Run& run) {
    const KeyedRow voxel = from.voxel(plan.order, run);
    int row = voxel.row;
    if (from.rows != nullptr) {
      row = sort_block<order_run>(__builtin_bit_cast(unsigned long long, voxel));
    }
    plan.tiles.rows[(long long)run.split * plan.order.places + run.place()] = row;
    list_taps(plan, run, row);
  });
  if (block_arrives_last(ticket, gridDim.x)) list_tasks(plan);
}

}  // namespace spartile
