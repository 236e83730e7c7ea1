// For each tap, the sum of the outer products of its *pairs* of vectors, as in the gradient of a
// convolution's weights. `Pairs` finds and fetches them:
//
//   Held look_up(pair, exists)         What a lane needs of one, some steps ahead of its vectors.
//   List, list(List&, Held)            The same for a warp's 16 pairs, in shared memory.
//   ids<Side>(list)                    A number for each of those.
//   row<Side>(list, id)                Negative if that pair does not exist.
//   vector<Side>(list, id, at)         Its outer vector for side 0, and its inner one for 1.
//
// A block owns one slice of each side's channels, and one *part* of the list of all taps' pairs.
// The parts are equally long, as in stream-K, so a common tap gets many blocks and a rare one few.
// For each tap that it meets, a block stores a partial result. A second launch adds those up.
#pragma once

#include "common/mma_format.cuh"
#include "common/search.cuh"
#include "gemm/fill.cuh"
#include "gemm/format.cuh"
#include "gemm/groups.cuh"
#include "gemm/parts.cuh"
#include "matrix/tile_product.cuh"

namespace spartile {

// What `DenseTile` and `TileProduct` take as their `Config`.
template <class T, int Vector, int Slice, class W = T, int Rows = 0, bool Exact = true>
struct TileShape {
  using Dense = T;
  using Weight = W;
  static constexpr int vector = Vector;
  static constexpr int lanes = Slice / Vector;
  static constexpr int sweeps = 1;
  static constexpr int tile_rows = Rows;
  static constexpr bool exact = Exact;
  static constexpr bool promotes = false;  // The block does so itself, and less often.
};

struct OuterPlan {
  const int* starts;  // Of each tap's pairs, and then their end. If it is null, they are 0, 1, ...
  int repeats;        // The pairs for which each of those stands.
  int taps;
  int parts;
  int groups;
  int packs;
  int outers;  // The channels of one group.
  int inners;
  int outer_slices;
  int inner_slices;
  float* partials;  // [part + tap][pack][outer slice][inner slice][outer][inner]

  __device__ unsigned start(int tap) const { return (starts ? starts[tap] : tap) * repeats; }
  __device__ unsigned part_length() const { return pairs_of_part(start(taps), parts); }
  __device__ unsigned slices() const { return packs * outer_slices * inner_slices; }
};

template <class Config, class Pairs>
class OuterBlock {
  using Outer = TileShape<typename Config::Outer, Config::outer_vector, Config::outer_slice>;
  using Inner = TileShape<typename Config::Inner, Config::inner_vector, Config::inner_slice>;
  using Weight = typename Config::Weight;
  static constexpr int warps = Config::threads / warp_size;
  static constexpr int depth = step_pairs / tile_columns;
  static constexpr int warp_outers = Config::outer_slice / 2;
  static constexpr int warp_inners = Config::inner_slice / (warps / 2);
  static constexpr int totals = warp_outers * warp_inners / warp_size;

  // A warp's own product, in which the inner channels take the place of a panel's rows.
  using Own = TileShape<typename Config::Outer, 1, warp_outers, Weight, warp_inners, Config::exact>;

  struct Stage {
    DenseTile<Outer> outer[depth];
    DenseTile<Inner> inner[depth];
  };

  struct Shared {
    Stage ring[outer_stages];
    typename Pairs::List lists[warps];  // Of the tiles that each warp fills next.
  };
  static_assert(sizeof(Shared) == outer_shared_bytes(sizeof(Stage) / step_pairs, warps,
                                                     sizeof(typename Pairs::List)));

 public:
  __device__ OuterBlock(const Pairs& pairs, const OuterPlan& plan, int pack, int outer, int inner)
      : pairs_(pairs),
        plan_(plan),
        pack_(pack),
        firsts_{outer * Config::outer_slice, inner * Config::inner_slice} {}

  __device__ void sum(unsigned begin, unsigned end, float* partial) {
    constexpr int ahead = outer_stages - 1;
    const int steps = (end - begin + step_pairs - 1) / step_pairs;
    typename Pairs::Held held[outer_stages];
#pragma unroll
    for (int step = 0; step <= ahead; ++step) held[step] = look_up(begin + step * step_pairs, end);
    __syncthreads();  // Every warp is done with the previous tap.
#pragma unroll
    for (int step = 0; step < ahead; ++step) {
      if (step < steps) fetch(shared_.ring[step], held[step]);
      commit_copies();
    }

    float sums[totals]{};
    int full = 0, vacant = ahead;
#pragma unroll 1
    for (int step = 0; step < steps;) {
      product_.clear();
#pragma unroll 1
      for (const int stop = min(step + chain_steps, steps); step < stop; ++step) {
        wait_for_copies<ahead - 1>();
        __syncthreads();
        if (step + ahead < steps) fetch(shared_.ring[vacant], held[ahead]);
        commit_copies();
        held[ahead] = look_up(begin + (step + ahead + 1) * step_pairs, end);
#pragma unroll
        for (int tile = 0; tile < depth; ++tile) {
          product_.add(shared_.ring[full].outer[tile], as_weights(shared_.ring[full].inner[tile]));
        }
        vacant = full;
        full = full == ahead ? 0 : full + 1;
      }
      int next = 0;
      product_.for_each([&](int, int, float total) { sums[next++] += total; });
    }
    store(sums, partial + first_outer_ * Config::inner_slice + first_inner_);
  }

 private:
  static constexpr int chain_steps = longest_chain / step_pairs;

  __device__ auto look_up(unsigned first, unsigned end) const {
    const unsigned pair = first + warp_ % depth * tile_columns + lane_id() % tile_columns;
    return pairs_.look_up(pair, pair < end);
  }

  __device__ void fetch(Stage& stage, const typename Pairs::Held& held) const {
    sync_warp();
    pairs_.list(shared_.lists[warp_], held);
    sync_warp();
    if (warps == depth || warp_ < depth)
      fill<0, Config::computes_outer>(outer_filler_, stage.outer[warp_ % depth], plan_.outers);
    if (warps == depth || warp_ >= depth)
      fill<1, Config::computes_inner>(inner_filler_, stage.inner[warp_ % depth], plan_.inners);
  }

  // Lanes past the last channel repeat it, and what comes of them is never read.
  template <int Side, bool IsComputed, class Shape>
  __device__ void fill(const DenseFiller<Shape>& filler, DenseTile<Shape>& tile, int width) const {
    const int channel =
        min(firsts_[Side] + filler.own_feature(), Config::packed * width - Shape::vector);
    Point at = in_group<Config>({.feature = channel}, pack_, width);
    if (Config::is_depthwise) at.feature = min(at.feature, plan_.groups - Shape::vector);
    const auto& list = shared_.lists[warp_];
    using Piece = Vector<typename Shape::Dense, Shape::vector>;
    fill_pieces<Piece, tile_columns * Shape::lanes / warp_size, IsComputed>([&](auto fill) {
      filler.fill(tile, pairs_.template ids<Side>(list), [&](Piece& piece, int id, int) {
        fill(
            piece, [&]() -> decltype(auto) { return pairs_.template vector<Side>(list, id, at); },
            pairs_.template row<Side>(list, id));
      });
    });
  }

  __device__ TileWeights<Own> as_weights(const DenseTile<Inner>& tile) const {
    TileWeights<Own> weights;
#pragma unroll
    for (int r = 0; r < warp_inners / 8; r += sizeof(Weight) == 2 ? 2 : 1) {
      if constexpr (sizeof(Weight) == 2) {
        const auto two = load_transposed<Weight>(&tile.template at<8>(weights_place_, 0, 8 * r));
        weights.blocks[r] = {two.words[0], two.words[1]};
        weights.blocks[r + 1] = {two.words[2], two.words[3]};
      } else {
        weights.blocks[r] = Vector<float, 4>::from([&](int e) {
          return tile.template read<1>(weights_place_, e % 2 + e / 2 * 8, 8 * r)[0];
        });
      }
    }
    return weights;
  }

  // A lane's totals come in twos, of neighbouring inner channels.
  __device__ void store(const float (&sums)[totals], float* to) const {
    int next = 0;
    product_.for_each([&](int inner, int outer, float) {
      if (next % 2 == 0) {
        __stcg(reinterpret_cast<float2*>(to + outer * Config::inner_slice + inner),
               {sums[next], sums[next + 1]});
      }
      ++next;
    });
  }

  const Pairs& pairs_;
  const OuterPlan& plan_;
  const int pack_;
  const int firsts_[2];
  const unsigned warp_ = warp_id();
  const unsigned first_outer_ = warp_ % 2 * warp_outers;
  const unsigned first_inner_ = warp_ / 2 * warp_inners;
  const DenseFiller<Outer> outer_filler_{};
  const DenseFiller<Inner> inner_filler_{};
  const unsigned weights_place_ =
      sizeof(Weight) == 2
          ? DenseTile<Inner>::place(lane_id() % 16, first_inner_ + lane_id() / 16 * 8)
          : DenseTile<Inner>::place(lane_id() % 4 * 2, first_inner_ + lane_id() / 4);
  Shared& shared_ = dynamic_shared<Shared>();
  TileProduct<Own, DenseTile<Outer>> product_{first_outer_};
};

// Blocks with the same pairs are neighbours, so that they share them through L2.
template <class Config, class Pairs>
__device__ void sum_outer_products(const Pairs& source, const OuterPlan& plan) {
  const unsigned slice = blockIdx.x % plan.slices(), part = blockIdx.x / plan.slices();
  const unsigned length = plan.part_length(), pairs = plan.start(plan.taps);
  if ((unsigned long long)part * length >= pairs || plan.outers == 0 || plan.inners == 0) return;
  const unsigned begin = part * length, end = min(begin + length, pairs);
  OuterBlock<Config, Pairs> block(source, plan, slice / plan.inner_slices / plan.outer_slices,
                                  slice / plan.inner_slices % plan.outer_slices,
                                  slice % plan.inner_slices);
  int tap = search_by_warp(plan.taps, [&](int other) { return plan.start(other + 1) <= begin; });
#pragma unroll 1
  for (unsigned first = begin; first < end; ++tap) {
    const unsigned last = min(plan.start(tap + 1), end);
    const long long number = (long long)(part + tap) * plan.slices() + slice;
    if (first < last) {
      block.sum(first, last, plan.partials + number * Config::outer_slice * Config::inner_slice);
    }
    first = last;
  }
}

// `Config::lanes` lanes own one vector of the output, and each adds every so many of its partials.
template <class Config, class Op>
__device__ void add_outer_parts(const Op& op, const OuterPlan& plan, bool is_flipped) {
  using Totals = Vector<float, Config::vector>;
  constexpr int tile = Config::outer_slice * Config::inner_slice,
                across = warp_size / Config::lanes;
  const unsigned long long thread = (unsigned long long)blockIdx.x * Config::threads + threadIdx.x;
  Digits digits{unsigned(thread / warp_size * across + thread % across)};
  const int inner = digits.next(plan.inners / Config::vector) * Config::vector;
  const int outer = digits.next(plan.outers), member = digits.next(Config::packed);
  const int pack = digits.next(plan.packs), tap = min(digits.rest, plan.taps - 1);

  const unsigned row = member * plan.outers + outer, column = member * plan.inners + inner;
  const unsigned slice =
      (pack * plan.outer_slices + row / Config::outer_slice) * plan.inner_slices +
      column / Config::inner_slice;
  const float* const first = plan.partials + ((long long)tap * plan.slices() + slice) * tile +
                             row % Config::outer_slice * Config::inner_slice +
                             column % Config::inner_slice;
  const unsigned begin = plan.start(tap), end = plan.start(tap + 1), length = plan.part_length();
  const int parts = begin < end ? (end - 1) / length + 1 : 0;
  Totals totals{};
#pragma unroll 4
  for (int part = begin / length + lane_id() / across; part < parts; part += Config::lanes) {
    const auto own = reinterpret_cast<const Totals&>(first[(long long)part * plan.slices() * tile]);
#pragma unroll
    for (int e = 0; e < Config::vector; ++e) totals.items[e] += own[e];
  }
#pragma unroll
  for (float& total : totals.items) total = group_sum<warp_size, across>(total);
  if (digits.rest >= plan.taps || lane_id() >= across) return;

  Point at = in_group<Config>({.row = outer, .feature = int(column)}, pack, plan.inners);
  if (Config::is_depthwise && at.feature >= plan.groups) return;
  at.batch[1] = is_flipped ? plan.taps - 1 - tap : tap;
  if (!are_finite(totals.items)) return redo_vector<Config>(op, at);
  op.finish(at, totals);
}

}  // namespace spartile
