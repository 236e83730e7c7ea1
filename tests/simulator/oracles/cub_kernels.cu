// Entry points around CUB's primitives. A block has 128 threads, and a thread 4 items.
#include <cub/agent/single_pass_scan_operators.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_scan.cuh>

constexpr int threads = 128;
constexpr int items = 4;

/// Runs `work` on this thread's items of one tile, in place.
template <class Work>
__device__ void transform_tile(int* data, int tile, Work work) {
  int mine[items];
  cub::LoadDirectBlocked(threadIdx.x, data + tile * threads * items, mine);
  work(mine);
  cub::StoreDirectBlocked(threadIdx.x, data + tile * threads * items, mine);
}

template <cub::BlockScanAlgorithm algorithm>
__device__ void block_scan(int* data) {
  using Scan = cub::BlockScan<int, threads, algorithm>;
  __shared__ typename Scan::TempStorage storage;
  transform_tile(data, blockIdx.x, [](auto& mine) { Scan(storage).InclusiveSum(mine, mine); });
}

extern "C" __global__ void scan_by_warps(int* data) {
  block_scan<cub::BLOCK_SCAN_WARP_SCANS>(data);
}

extern "C" __global__ void scan_by_raking(int* data) { block_scan<cub::BLOCK_SCAN_RAKING>(data); }

template <class T>
__device__ void block_sum(const int* data, int* sums) {
  using Reduce = cub::BlockReduce<T, threads>;
  __shared__ typename Reduce::TempStorage storage;
  T mine[items];
  cub::LoadDirectBlocked(threadIdx.x, data + blockIdx.x * threads * items, mine);
  const T sum = Reduce(storage).Sum(mine);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

extern "C" __global__ void sum_as_int(const int* data, int* sums) { block_sum<int>(data, sums); }

extern "C" __global__ void greatest_in_warp(const int* data, int* greatest) {
  using Reduce = cub::WarpReduce<int>;
  __shared__ Reduce::TempStorage storage;
  const int top = Reduce(storage).Reduce(data[threadIdx.x], cuda::maximum<>{});
  if (threadIdx.x == 0) *greatest = top;
}

extern "C" __global__ void sum_as_double(const int* data, int* sums) {
  block_sum<double>(data, sums);
}

extern "C" __global__ void radix_sort(int* data) {
  using Sort = cub::BlockRadixSort<int, threads, items>;
  __shared__ Sort::TempStorage storage;
  transform_tile(data, blockIdx.x, [](auto& mine) { Sort(storage).Sort(mine); });
}

/// Sorts each run of 32 items, with quarter warps that synchronise apart.
extern "C" __global__ void merge_sort(int* data) {
  using Sort = cub::WarpMergeSort<int, items, 8>;
  __shared__ Sort::TempStorage storage[threads / 8];
  // The merge reads one element of padding, and ignores it. That is a fault unless it was written.
  if (threadIdx.x % 8 == 0) storage[threadIdx.x / 8] = {};
  __syncwarp();
  transform_tile(data, blockIdx.x, [](auto& mine) {
    Sort(storage[threadIdx.x / 8]).Sort(mine, [](int a, int b) { return a < b; });
  });
}

/// Transposes each run of 16 items as a 4 x 4 matrix.
extern "C" __global__ void transpose(int* data) {
  using Exchange = cub::WarpExchange<int, items, 4, cub::WARP_EXCHANGE_SHUFFLE>;
  __shared__ Exchange::TempStorage storage[threads / 4];
  transform_tile(data, blockIdx.x, [](auto& mine) {
    Exchange(storage[threadIdx.x / 4]).BlockedToStriped(mine, mine);
  });
}

/// Gives each half warp the items of its thread 5.
extern "C" __global__ void broadcast(int* data) {
  using Scan = cub::WarpScan<int, 16>;
  __shared__ Scan::TempStorage storage[threads / 16];
  transform_tile(data, blockIdx.x, [](auto& mine) {
    for (int& item : mine) item = Scan(storage[threadIdx.x / 16]).Broadcast(item, 5);
  });
}

using TileState = cub::ScanTileState<int>;

extern "C" __global__ void prepare_look_back(TileState state, int tiles) {
  state.InitializeStatus(tiles);
}

/// A scan of the whole grid in one pass: each block spins on the blocks before it.
extern "C" __global__ void scan_by_look_back(int* data, TileState state) {
  using Scan = cub::BlockScan<int, threads>;
  using Prefix = cub::TilePrefixCallbackOp<int, cuda::std::plus<>, TileState>;
  __shared__ Scan::TempStorage scan_storage;
  __shared__ Prefix::TempStorage prefix_storage;
  transform_tile(data, blockIdx.x, [&](auto& mine) {
    if (blockIdx.x == 0) {
      int total;
      Scan(scan_storage).InclusiveSum(mine, mine, total);
      if (threadIdx.x == 0) state.SetInclusive(0, total);
    } else {
      Prefix prefix(state, prefix_storage, {});
      Scan(scan_storage).InclusiveSum(mine, mine, prefix);
    }
  });
}
