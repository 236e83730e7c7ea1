// A step's input rows in shared memory, laid out for a `RunProduct`, and the copies that fill them.
// A team of lanes copies a row, and takes up to four neighbouring rows in turn, so that one load
// gives it their numbers and one test skips them all.
#pragma once

#include "common/warp.cuh"
#include "gemm/fill.cuh"
#include "gemm/tiles.cuh"

namespace spartile {

template <class Config>
struct GatherShape {
  using Piece = Vector<typename Config::Dense, Config::input_vector>;
  static constexpr int row_pieces = Config::chunk / Config::input_vector;
  static constexpr int lanes = row_pieces < warp_size ? row_pieces : warp_size;
  static constexpr int teams = Config::threads / lanes;
  static constexpr int team_rows = Config::voxels / teams;
  static constexpr int batch = team_rows < 1 ? 1 : team_rows < 4 ? team_rows : 4;
};

template <class Config>
struct alignas(128) GatheredRows {
  using Shape = GatherShape<Config>;
  static constexpr int run = 16 / sizeof(typename Config::Dense);
  static constexpr int row_runs = Config::chunk / run;

  Vector<typename Config::Dense, run> runs[Config::voxels * row_runs];

  // Eight lanes read the same four runs of two successive rows, or write whole rows that lie a
  // batch apart. Either must fill all the banks. The swizzle repeats with each group of 8.
  __device__ static unsigned index(unsigned row, unsigned number) {
    if (row_runs >= 8) number ^= row % 2 * 4;
    if (Shape::lanes == 4 && Shape::batch > 1) row ^= row / Shape::batch % 2;
    return row * row_runs + number;
  }
};

// The groups of 8 voxels that multiply if any of them has a tap, and `group` is one of.
template <class Config>
constexpr unsigned skipped_together(int group) {
  constexpr int groups = Config::skip / 8;
  return ((1u << groups) - 1) << group / groups * groups;
}

template <class Config>
class Gatherer {
  using Shape = GatherShape<Config>;
  using Rows = GatheredRows<Config>;
  using Piece = typename Shape::Piece;
  static constexpr int batch = Shape::batch, lanes = Shape::lanes, teams = Shape::teams;
  static constexpr int passes = Shape::team_rows < 1 ? 1 : Shape::team_rows / batch;
  static constexpr int per_run = Rows::run / Config::input_vector;

 public:
  __device__ Gatherer() {
#pragma unroll
    for (int v = 0; v < 2; ++v) {
      const unsigned run = Rows::index(first_ + v, lane_ / per_run);
      places_[v] = opaque(sizeof(Piece) * (run * per_run + lane_ % per_run));
    }
  }

  // Starts the copies of `source(row, channel)`. There are zeros from `end` on, and for a voxel
  // that lacks the tap. Groups that will not multiply are left as they are.
  template <class Source>
  __device__ void fetch(Rows& to, const TileTap<Config::voxels>& tap, int end,
                        Source source) const {
    if (teams > Config::voxels && first_ >= Config::voxels) return;
    const unsigned groups = tap.groups;
    Vector<int, batch> rows[passes];
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      rows[pass] = shared_at<Vector<int, batch>>(tap.neighbours + pass * teams * batch, 4 * first_);
    }
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      if constexpr (Config::skip > 0) {
        if ((groups & skipped_together<Config>((first_ + pass * teams * batch) / 8)) == 0) continue;
      }
      constexpr int copies = batch * Shape::row_pieces / lanes;
      fill_pieces<Piece, copies, Config::computes_input>([&](auto fill) {
#pragma unroll
        for (int copy = 0; copy < copies; ++copy) {
          const int v = copy % batch, sweep = copy / batch * lanes;
          const int channel = (sweep + lane_) * Config::input_vector;
          const int row = channel < end ? rows[pass][v] : -1;
          const unsigned place = places_[v % 2] ^ sweep * sizeof(Piece);
          fill(
              shared_at<Piece>(to.runs + (pass * teams * batch + v / 2 * 2) * Rows::row_runs,
                               place),
              [&]() -> decltype(auto) { return source(row, channel); }, row);
        }
      });
    }
  }

 private:
  const unsigned first_ = opaque(threadIdx.x / lanes * batch);
  const unsigned lane_ = threadIdx.x % lanes;
  unsigned places_[2];  // Of this lane's piece of its first two rows. The others follow in step.
};

}  // namespace spartile
