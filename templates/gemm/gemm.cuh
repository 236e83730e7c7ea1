// Sparse convolution as an implicit GEMM. `Op` has `input(at)`, `finish(at, totals)` and
// `redo(at)`.
//
// A block owns one task (see tiling.cuh) and one slice of the output features. `Product` holds its
// totals and does its steps, on warps or on warpgroups.
#pragma once

#include "gemm/groups.cuh"
#include "gemm/parts.cuh"
#include "gemm/tiles.cuh"
#include "scheduler/ordering.cuh"

namespace spartile {

struct GemmPlan {
  int taps;
  int chunks;
  int packs;
  int slices;  // Of one pack.
  const void* weights;
  Partials partials;  // Of the splits. Its rows and features are the output's in any case.

  // A linear layer needs none of these.
  Tiles tiles;
  int most_tasks;
  float4* piece_totals;  // [partial][pack][slice][quad][thread]
  unsigned* tickets;     // [partial][pack][slice], zero between launches

  // Where a step's weights lie among the packed ones.
  __device__ int weights_at(int pack, int slice, int tap, int chunk) const {
    return ((pack * slices + slice) * taps + tap) * chunks + chunk;
  }
};

// The last of a tile's pieces to end adds up all of them, always in the same order, and gets true.
template <class Config, int Count>
__device__ bool merge_pieces(const GemmPlan& plan, const TileTask& task, float (&totals)[Count]) {
  constexpr int quads = Count / 4;
  const int slices = plan.packs * plan.slices, slice = blockIdx.x % slices;
  const auto partial = [&](int piece) {
    const long long number = (task.first_partial + piece) * slices + slice;
    return plan.piece_totals + number * quads * Config::threads + threadIdx.x;
  };
  float4* const own = partial(task.piece);
#pragma unroll
  for (int q = 0; q < quads; ++q) {
    const float* const quad = totals + 4 * q;
    own[q * Config::threads] = {quad[0], quad[1], quad[2], quad[3]};
  }
  if (!block_arrives_last(plan.tickets + task.first_partial * slices + slice, task.pieces)) {
    return false;
  }
#pragma unroll
  for (float& total : totals) total = 0;
#pragma unroll 1
  for (int piece = 0; piece < task.pieces; ++piece) {
    const float4* const other = partial(piece);
#pragma unroll
    for (int q = 0; q < quads; ++q) {
      const float4 terms = other[q * Config::threads];
      float* const quad = totals + 4 * q;
      quad[0] += terms.x, quad[1] += terms.y, quad[2] += terms.z, quad[3] += terms.w;
    }
  }
  return true;
}

template <class Config, class Op, class Product>
__device__ void store_results(const Op& op, const Partials& partials, int split, Product& product) {
  using Totals = Vector<float, Config::vector>;
  const int features = Config::packed * partials.features;
  if constexpr (Config::is_split) {
    product.template for_each_result<true>(features, [&](const Point& at, auto total) {
      reinterpret_cast<Totals&>(partials.at(split, at.row, at.feature)) = Totals::from(total);
    });
  } else if (any_lane(!are_finite(product.totals()))) {
    product.template for_each_result<false>(
        features, [&](const Point& at, auto) { redo_vector<Config>(op, at); });
  } else {
    product.template for_each_result<true>(
        features, [&](const Point& at, auto total) { op.finish(at, Totals::from(total)); });
  }
}

template <class Config, template <class, class> class Product, class Op>
__device__ void run_task(const Op& layer, int channels, const GemmPlan& plan) {
  Digits digits{blockIdx.x};
  const int slice = digits.next(plan.slices),
            pack = Config::is_grouped ? digits.next(plan.packs) : 0;
  const int number = digits.rest;
  const PackOp<Config, Op> op{layer, pack, channels, plan.partials.features};
  Product<Config, PackOp<Config, Op>> product(op, plan, Config::packed * channels, slice);
  TileTask task{};
  if constexpr (Config::has_window) {
    // Asked for together with the count, so that the block waits only once.
    task = plan.tiles.tasks[min(number, plan.most_tasks - 1)];
    if (number >= *plan.tiles.task_count) return;
#pragma unroll 1
    for (int first = 0;; first += staged_taps) {
      const int taps = min(task.taps - first, staged_taps);
      product.tile().template fetch<Config::threads>(plan.tiles, task, first, taps);
      __syncthreads();
      product.add_taps(taps);
      if (first + taps == task.taps) break;
      __syncthreads();
    }
    if (task.pieces > 1 && !merge_pieces<Config>(plan, task, product.totals())) return;
  } else {
    if (number * Config::voxels >= plan.partials.rows) return;
    product.tile().template fill<Config::threads>(number, plan.partials.rows);
    __syncthreads();
    product.add_taps(1);
  }
  store_results<Config>(op, plan.partials, task.split, product);
}

}  // namespace spartile
