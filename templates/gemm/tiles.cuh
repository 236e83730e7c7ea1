// A map in the form that the implicit GEMM reads, and a block's way through it.
#pragma once

#include "common/async_copy.cuh"
#include "common/tensor.cuh"
#include "gemm/format.cuh"

namespace spartile {

struct Tiles {
  int* rows;   // [split][place], and -1 past the last voxel.
  char* taps;  // [split][tile][split_taps], of which those that a tile has come first.
  TileTask* tasks;
  int* task_count;
  int places;
  int split_taps;

  __device__ void* tap(int voxels, int split, int tile, int number) const {
    const long long tiles_before = split * (places / voxels) + tile;
    return taps + (tiles_before * split_taps + number) * tile_tap_bytes(voxels);
  }
};

// The end of a block's shared memory. Only as many of `taps` exist as a split has.
template <int Voxels>
struct alignas(16) StagedTile {
  int rows[Voxels];
  TileTap<Voxels> taps[staged_taps];
  static_assert(sizeof(TileTap<Voxels>) == tile_tap_bytes(Voxels));

  // These need a barrier before anything is read.
  template <int Threads>
  __device__ void fetch(const Tiles& tiles, const TileTask& task, int first, int count) {
    const auto copy = [](void* to, const void* from, int bytes) {
#pragma unroll 1
      for (int at = 16 * threadIdx.x; at < bytes; at += 16 * Threads) {
        copy_async_cg(static_cast<char*>(to) + at, static_cast<const char*>(from) + at);
      }
    };
    copy(rows, tiles.rows + ((long long)task.split * tiles.places + task.tile * Voxels),
         sizeof rows);
    copy(taps, tiles.tap(Voxels, task.split, task.tile, task.first_tap + first),
         count * sizeof taps[0]);
    commit_copies();
    wait_for_copies<0>();
  }

  // For a linear layer, whose one tap reads the voxel itself.
  template <int Threads>
  __device__ void fill(int tile, int count) {
    for (int v = threadIdx.x; v < Voxels; v += Threads) {
      rows[v] = taps[0].neighbours[v] = tile * Voxels + v < count ? tile * Voxels + v : -1;
    }
    if (threadIdx.x == 0) taps[0].tap = 0, taps[0].groups = ~0u;
  }
};

// Goes through each chunk of the channels of each staged tap.
template <class Config>
struct StepCursor {
  const TileTap<Config::voxels>* tap;
  int chunk = 0;

  __device__ void advance(int chunks) {
    if (!Config::is_one_chunk && ++chunk < chunks) return;
    chunk = 0;
    tap = &shared_at<TileTap<Config::voxels>>(tap, sizeof *tap);
  }
};

}  // namespace spartile
