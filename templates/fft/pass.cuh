// One pass of a transform over memory. A block owns a tile: whole lines, or a factor of long ones,
// along one or more axes. A thread owns a few butterflies at a time.
//
// The first stage loads straight into registers and the last stores straight from them. Those
// between work in place in shared memory, so each needs one barrier, and a tile may be far larger
// than the registers. Nothing is ever reordered there: the last stage's addresses do that.
#pragma once

#include "common/point.cuh"
#include "common/reducers.cuh"
#include "common/totals.cuh"
#include "fft/actions.cuh"
#include "fft/ends.cuh"

namespace spartile {

// For the reductions that ride along: each `sharing` neighbouring blocks make one result.
struct TotalsPlan {
  void* partials;
  unsigned* tickets;
  int sharing;
};
namespace fft {

template <class Config, class Op, int BatchRank>
struct Block {
  using Value = Complex<typename Config::Real>;
  static constexpr unsigned threads = Config::threads;
  static constexpr unsigned members = Config::members;
  static constexpr bool has_totals = !is_same<typename Config::Totals, NoTotals>;

  const Op& op;
  const Batch<BatchRank>& batch;
  const void* tables;
  Place origin;
  unsigned member;
  mutable typename Config::Totals totals;

  // Neighbouring blocks have the same tile of each member, since those often read the same tensors.
  __device__ Block(const Op& op, const Batch<BatchRank>& batch, const void* tables, unsigned number)
      : op(op), batch(batch), tables(tables), origin{}, member(number % members) {
    Config::Grid::template locate<0>(number / members, origin);
  }

  // Calls `visit` with this block's `Member`.
  template <int First = 0, class Visit>
  __device__ __forceinline__ void for_member(Visit visit) const {
    if constexpr (First + 1 < members) {
      if (member != First) return for_member<First + 1>(visit);
    }
    visit(Member<First>{});
  }

  __device__ bool is_in_batch(const Place& place) const {
    return !Config::checks_batch || place.time[0] < batch.size();
  }

  template <class Volume>
  __device__ Subscripts subscripts(const Element& element) const {
    const auto along = [&](int axis) {
      return Stepped{int(Volume::coordinate(element.base, axis)),
                     int(Volume::coordinate(element.step, axis))};
    };
    const Point in_batch = batch.locate(element.base.time[0]);
    Subscripts at{.feature = along(last_axis)};
#pragma unroll
    for (int index = 0; index < Config::rank - 1; ++index) {
      const int axis = index + axes - Config::rank;
      at.batch[index] = axis >= axes - Config::axes ? along(axis) : stepped(in_batch.batch[index]);
    }
    return at;
  }
};

// Takes every butterfly of the tile from the volume `Entry` to `Exit`. A thread has the
// loads of its `Held` butterflies in flight at once.
template <class Points, class Lanes, class Held, class Entry, class Exit, class... Actions>
struct Stage {
  template <class Block>
  __device__ __forceinline__ static void run(const Block& block, const auto& from, const auto& to) {
#pragma unroll 1
    for (unsigned round = 0; round < rounds<Block>; ++round) {
      Place firsts[Held::count];
      // Butterflies that share a number are live only if the first is, so one test serves them all.
      if (Held::numbers == 1 && !start(block, round, 0, firsts[0])) continue;

      // Left undefined for idle lanes, these would seem to ptxas to be live through every stage.
      typename Block::Value v[Held::count][Points::points]{};
      bool is_live[Held::count];
#pragma unroll
      for (int b = 0; b < Held::count; ++b) is_live[b] = start(block, round, b, firsts[b]);
      from.for_member(block, [&](auto member) {
#pragma unroll
        for (int b = 0; b < Held::count; ++b) {
          if (is_live[b]) gather(block, member, from, firsts[b], v[b]);
        }
      });
#pragma unroll
      for (int b = 0; b < Held::count; ++b) {
        if (!is_live[b]) continue;
        (Actions::template apply<Points>(v[b], firsts[b], block), ...);
        to.for_member(block, [&](auto member) { scatter(block, member, to, firsts[b], v[b]); });
      }
    }
  }

  // Asks L2 for all that `run` would load.
  template <class Block>
  __device__ __forceinline__ static void prefetch(const Block& block, const auto& from) {
    from.for_member(block, [&](auto member) {
#pragma unroll 1
      for (unsigned turn = 0; turn < rounds<Block> * Held::count; ++turn) {
        Place first;
        if (!start(block, turn / Held::count, turn % Held::count, first)) continue;
#pragma unroll
        for (int j = 0; j < Points::points; ++j) {
          const Element at = Points::element(first, j);
          if (Entry::holds(at, Points::axis)) from.template prefetch<Entry>(block, member, at);
        }
      }
    });
  }

 private:
  template <class Block>
  static constexpr unsigned rounds = (Lanes::size - 1) / (Held::numbers * Block::threads) + 1;

  // Finds the first point of one of a thread's butterflies, and says whether there is one.
  template <class Block>
  __device__ __forceinline__ static bool start(const Block& block, unsigned round, int b,
                                               Place& first) {
    constexpr unsigned stride = Held::numbers * Block::threads;
    const unsigned number = round * stride + b % Held::numbers * Block::threads + threadIdx.x;
    first = block.origin;
    Held::shift(first, b);
    return (Lanes::size % stride == 0 || number < Lanes::size) &
           Lanes::template locate<Lanes::size + stride>(number, first) & is_inside(block, first);
  }

  __device__ static bool is_inside(const auto& block, const Place& first) {
    bool inside = block.is_in_batch(first) & Points::starts_at(first);
#pragma unroll
    for (int axis = 1; axis < axes; ++axis) {
      inside &= axis == Points::axis || Entry::holds({first, {}}, axis);
    }
    return inside;
  }

  template <class Value>
  __device__ __forceinline__ static void gather(const auto& block, auto member, const auto& from,
                                                const Place& first, Value (&v)[Points::points]) {
#pragma unroll
    for (int j = 0; j < Points::points; ++j) {
      const Element at = Points::element(first, j);
      // Unlike adding 0, adding -0 changes nothing, and so the compiler drops it.
      v[j] = -Value{};
      if (Entry::holds(at, Points::axis)) v[j] = from.template load<Entry>(block, member, at);
    }
  }

  template <class Value>
  __device__ __forceinline__ static void scatter(const auto& block, auto member, const auto& to,
                                                 const Place& first, Value (&v)[Points::points]) {
#pragma unroll
    for (int j = 0; j < Points::points; ++j) {
      const Element at = Points::element(first, j);
      if (Exit::holds(at, Points::axis) && !Points::is_repeat(first, j)) {
        to.template store<Exit>(block, member, at, v[j]);
      }
    }
  }
};

template <class First, class... Others>
struct Stages {
  using Front = First;

  // `then` is called once the first stage is done.
  __device__ __forceinline__ static void run(const auto& block, const auto& from, const auto& to,
                                             auto then) {
    if constexpr (sizeof...(Others) == 0) {
      First::run(block, from, to);
    } else {
      First::run(block, from, SharedMemory{});
      then();
      __syncthreads();
      Stages<Others...>::run(block, SharedMemory{}, to, [] {});
    }
  }
};

}  // namespace fft

// The generated `Config` spells out its stages in these terms.
using namespace fft;

// Once a block has its own tile, it may have L2 fetch that of the block `ahead` of it, which will
// take about its place. So memory stays busy while it computes.
template <class Config, class Op, int BatchRank>
__device__ __forceinline__ void fft_pass(const Op& op, const Batch<BatchRank>& batch,
                                         const void* tables, const auto& from, const auto& to,
                                         const TotalsPlan& totals, unsigned ahead) {
  __builtin_assume(threadIdx.x < Config::threads);
  using Block = Block<Config, Op, BatchRank>;
  const Block block(op, batch, tables, blockIdx.x);
  Config::Pass::run(block, from, to, [&] {
    if constexpr (Config::prefetches) {
      if (ahead == 0 || blockIdx.x + ahead >= gridDim.x) return;
      Config::Pass::Front::prefetch(Block(op, batch, tables, blockIdx.x + ahead), from);
    }
  });
  if constexpr (Block::has_totals) {
    using Totals = typename Config::Totals;
    const long long result = blockIdx.x / totals.sharing;
    const TotalsTree<Totals> tree{
        static_cast<Totals*>(totals.partials) + result * totals_partials(totals.sharing),
        totals.tickets + result * totals_tickets(totals.sharing)};
    Totals all = block.totals;
    if (tree.template merge<Config::threads>(all, &dynamic_shared<Totals>(),
                                             blockIdx.x % totals.sharing, totals.sharing) &&
        lane_id() == 0) {
      if (block.is_in_batch(block.origin)) op.finish(batch.locate(block.origin.time[0]), all);
    }
  }
}

}  // namespace spartile
