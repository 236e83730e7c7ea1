// A matrix product as a convolution with one tap. A block owns a *tile* of rows and one slice of
// the features. It gathers or computes the left operand, and the right one is packed beforehand.
//
// Where each line of a pattern has its own matrix, the line is the tap, and no tile has two lines.
#pragma once

#include "common/search.cuh"
#include "gemm/warp_gemm.cuh"
#include "product/space.cuh"

namespace spartile {

template <class Config, class Op>
__device__ void pack_right(const Op& op, const Space<Config>& space, const WeightsPlan& plan) {
  struct Weights {
    const Op& op;
    const Space<Config>& space;

    __device__ float weight(const Point& packed) const {
      if (Config::by_lines && packed.batch[1] >= space.lines) return 0;
      Point at =
          space.template with<batch_axis>(space.with_line({}, packed.batch[1]), packed.batch[0]);
      at = space.template with<depth_axis>(at, packed.batch[2]);
      return op.right(space.template along<feature_axis>(at, packed.feature));
    }
  };
  pack_weights<Config>(Weights{op, space}, space.template dense_size<feature_axis>(),
                       space.template dense_size<depth_axis>(), plan);
}

// To `WarpGemm` it is an `Op` whose rows count from the tile's first.
template <class Config, class Op>
class ProductTile {
 public:
  __device__ ProductTile(const Op& op, const Space<Config>& space, const GemmPlan& plan)
      : op_(op), space_(space), plan_(plan) {
    Digits digits{blockIdx.x};
    slice = digits.next(plan.slices);
    pack = Config::first_row > 0 ? digits.next(plan.packs) : 0;
    unsigned end = plan.partials.rows;
    first = digits.rest * Config::voxels;
    if constexpr (Config::by_lines) {
      // A line's tiles are numbered from that of its start, with one more for each line before it.
      const auto start = [&](int line) {
        return space.starts[line] * space.template dense_size<row_axis>();
      };
      const auto first_tile = [&](int line) { return start(line) / Config::voxels + line; };
      line_ = search_by_warp(space.lines - 1,
                             [&](int line) { return first_tile(line + 1) <= digits.rest; });
      first = start(line_) + (digits.rest - first_tile(line_)) * Config::voxels;
      end = start(line_ + 1);
    }
    count = first < end ? min(end - first, Config::voxels) : 0;
  }

  __device__ static ListedEntry* entries() {
    return &shared_at<ListedEntry>(&dynamic_shared<char>(), Config::entries_at);
  }

  __device__ Point row_at(int row) const {
    const Point at =
        space_.template with<row_axis>(space_.template with<batch_axis>({}, pack), first + row);
    return Config::listed_axis == row_axis ? space_.with_entry(at, entries()[row]) : at;
  }

  __device__ Point result_at(const Point& own) const {
    return space_.template along<feature_axis>(row_at(own.row), own.feature);
  }

  __device__ decltype(auto) input(const Point& own) const {
    const int channel =
        Config::computes_input ? min(own.feature, depth_ - Config::input_vector) : own.feature;
    return op_.left(space_.template along<depth_axis>(row_at(max(own.column, 0)), channel));
  }

  // `entry_at(row)` is what to keep of a row's entry. `results` has `finish` and `redo`.
  template <class EntryAt, class Results>
  __device__ void multiply(EntryAt entry_at, const Results& results) const {
    WarpGemm<Config, ProductTile> gemm(*this, plan_, depth_, slice);
    gemm.tile().template fill<Config::threads>(0, count);
    if (threadIdx.x == 0) {
      gemm.tile().taps[0].tap = line_;
      gemm.tile().taps[0].groups = ~0u >> (32 - (count + 7) / 8);
    }
    if constexpr (Config::listed_axis == row_axis) {
      for (int row = threadIdx.x; row < count; row += Config::threads)
        entries()[row] = entry_at(row);
    }
    __syncthreads();
    if (depth_ > 0) gemm.add_taps(1);

    if constexpr (Config::is_scaled) {
      gemm.template for_each_result<true>(plan_.partials.features, [&](const Point& own,
                                                                       auto total) {
        const auto scaled = op_.scaled(result_at(own), Vector<float, Config::vector>::from(total));
#pragma unroll
        for (int e = 0; e < Config::vector; ++e) total(e) = scaled[e];
      });
    }
    if (Results::reuses_ring) __syncthreads();
    store_results<Config>(results, plan_.partials, 0, gemm);
  }

  int slice;
  int pack;
  unsigned first;
  int count;

 private:
  const Op& op_;
  const Space<Config>& space_;
  const GemmPlan& plan_;
  const int depth_ = space_.template dense_size<depth_axis>();
  int line_ = 0;
};

template <class Config, class Op>
struct StoredProducts {
  static constexpr bool reuses_ring = false;
  const Op& op;
  const ProductTile<Config, Op>& tile;

  __device__ void finish(const Point& own, const Vector<float, Config::vector>& totals) const {
    op.finish(tile.result_at(own), totals);
  }
  __device__ void redo(const Point& own) const { op.redo(tile.result_at(own)); }
};

template <class Config, class Op>
__device__ void multiply(const Op& op, const Space<Config>& space, const GemmPlan& plan) {
  if (plan.partials.rows == 0) return;
  const ProductTile<Config, Op> tile(op, space, plan);
  if (tile.count == 0) return;
  tile.multiply([&](auto row) { return space.entry_at(tile.first + row); },
                StoredProducts<Config, Op>{op, tile});
}

}  // namespace spartile
