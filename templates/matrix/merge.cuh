// Joins the pieces of split work without a second launch, like the fix-up of a split-K GEMM. Each
// piece stores its partial totals and increments a counter. The last to arrive adds them all up in
// the order of the pieces, so the result is deterministic.
#pragma once

#include "matrix/slab.cuh"
#include "scheduler/ordering.cuh"

namespace spartile {

struct MergeSpace {
  const Split* splits;
  int split_count;
  int piece_count;
  void* partials;     // [slab][piece][place] totals
  unsigned* tickets;  // [slab][split], zero between launches
};

enum class Owner { warp, block };

// One piece's part in one split. The piece belongs to a warp or a block, and has `Places` totals.
template <class Totals, int Places, Owner Who = Owner::warp>
class Merge {
 public:
  __device__ Merge(const MergeSpace& space, unsigned long long slab, int split_number)
      : Merge(space, slab, split_number, space.splits[split_number]) {}

  __device__ Merge(const MergeSpace& space, unsigned long long slab, int split_number, Split cut)
      : split(cut),
        partials_(static_cast<Totals*>(space.partials) +
                  (slab * space.piece_count + split.first_task) * Places),
        ticket_(space.tickets + slab * space.split_count + split_number) {}

  __device__ void store_partial(int task, int place, const Totals& totals) const {
    partials_[(long long)(task - split.first_task) * Places + place] = totals;
  }

  // The first barrier puts all the owner's stores before one thread's release, and the second
  // puts that thread's acquire before all the owner's reads.
  __device__ bool is_last() const {
    if constexpr (Who == Owner::block) {
      return block_arrives_last(ticket_, split.pieces);
    } else {
      sync_warp();
      const bool last = lane_id() == 0 && arrives_last(ticket_, split.pieces);
      sync_warp();
      return any_lane(last);
    }
  }

  // With about so many bytes of them in flight, for which the kernel must have registers to spare.
  template <int Bytes = 128>
  __device__ Totals merge_partials(int place, int first_piece = 0, int step = 1) const {
    constexpr int at_once = 4 * sizeof(Totals) <= Bytes ? 4 : 2 * sizeof(Totals) <= Bytes ? 2 : 1;
    const Totals* next = partials_ + (first_piece * Places + place);
    Totals totals;
#pragma unroll 1
    for (int piece = first_piece; piece < split.pieces; piece += at_once * step) {
      Totals partials[at_once];
#pragma unroll
      for (int p = 0; p < at_once; ++p, next += step * Places) {
        if (piece + p * step < split.pieces) partials[p] = *next;
      }
#pragma unroll
      for (const Totals& partial : partials) totals.merge(partial);
    }
    return totals;
  }

  const Split split;

 private:
  Totals* const partials_;
  unsigned* const ticket_;
};

}  // namespace spartile
