// A set of voxels on the device, and the loops over it that a spec can write.
#pragma once

#include "conv/format.cuh"

namespace spartile {

struct alignas(16) Voxel {
  int batch;
  int at[3];

  // With `&&`, each word would be loaded only after the one before it had been compared.
  __device__ bool operator==(const Voxel& other) const {
    return ((batch ^ other.batch) | (at[0] ^ other.at[0]) | (at[1] ^ other.at[1]) |
            (at[2] ^ other.at[2])) == 0;
  }
};

// Coordinates lie from `least` up to `ends`.
struct Grid {
  int least;
  int ends[3];

  __device__ bool holds(const Voxel& voxel) const {
    bool inside = voxel.batch >= 0;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      inside &= voxel.at[axis] >= least && voxel.at[axis] < ends[axis];
    }
    return inside;
  }
};

// A slot of a hash table with linear probing: 32 bits of a voxel's hash, above a number, such as
// its row, from which its coordinates can be found.
using Slot = unsigned long long;
constexpr Slot empty_slot = ~0ull;

// A position in a voxel's probe sequence. Four neighbours along the last axis start in neighbouring
// slots, so that a window's look-ups share memory sectors.
struct Probe {
  unsigned slot;
  unsigned tag;

  __device__ explicit Probe(const Voxel& voxel) {
    unsigned long long hash = 0;
    const int words[] = {voxel.batch, voxel.at[0], voxel.at[1], voxel.at[2] >> 2};
#pragma unroll
    for (const unsigned word : words) {
      hash = (hash + word) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 29;
    }
    slot = unsigned(hash >> 32) + (voxel.at[2] & 3);
    tag = unsigned(hash) + (voxel.at[2] & 3);
  }

  __device__ Slot holding(int number) const { return Slot{tag} << 32 | unsigned(number); }
  __device__ bool matches(Slot held) const { return held >> 32 == tag; }
};

struct Cloud {
  CloudHeader* header;
  Voxel* voxels;
  Slot* table;

  // Its row, or -1.
  __device__ int find(const Voxel& voxel) const {
    const unsigned mask = header->slot_mask;
    if (header->count == 0) return -1;
    for (Probe probe(voxel);; ++probe.slot) {
      const Slot held = table[probe.slot & mask];
      if (held == empty_slot) return -1;
      if (probe.matches(held) && voxels[int(held)] == voxel) return int(held);
    }
  }
};

// A kernel does nothing unless its tensors have a row for every voxel.
__device__ inline bool has_rows(CloudHeader* cloud, int rows) {
  if (cloud->count > rows) cloud->scarce_rows = 1 + rows;
  return cloud->count <= rows;
}

// For each voxel and tap, the row of its neighbour or -1. Within one cloud, a window's inverse has
// the same map with the taps flipped.
struct Neighbours {
  const int* map;
  int taps;
  bool is_flipped;

  __device__ int at(int row, int tap) const {
    return map[row * taps + (is_flipped ? taps - 1 - tap : tap)];
  }
};

template <class Reducer, class Empty, class Term>
__device__ inline Empty reduce_serially(const Neighbours& neighbours, int row, Empty empty,
                                        Term term) {
  Reducer total;
  int count = 0;
  for (int tap = 0; tap < neighbours.taps; ++tap) {
    if (const int other = neighbours.at(row, tap); other >= 0) {
      total.add(term(other, tap));
      ++count;
    }
  }
  return count > 0 ? total.result(count) : empty;
}

// The totals of a window's reduction, for a lane's features.
template <class Reducer, int Features>
struct WindowTotals {
  Reducer items[Features];
  int count = 0;

  template <class Empty>
  __device__ Empty result(int e, Empty empty) const {
    return count > 0 ? items[e].result(count) : empty;
  }
};

// For pooling and depthwise layers. `terms(neighbour, tap, to)` gives a term for each feature. The
// taps that exist are listed first, so that a round asks for all of its rows before it uses any.
template <class Reducer, class Term, int Features, class Terms>
__device__ inline auto reduce_vectors(const Neighbours& neighbours, int row, Terms terms) {
  WindowTotals<Reducer, Features> totals;
#pragma unroll 1
  for (int first = 0; first < neighbours.taps; first += 32) {
    unsigned present = 0;
#pragma unroll 9
    for (int tap = 0; tap < min(neighbours.taps - first, 32); ++tap) {
      present |= unsigned(neighbours.at(row, first + tap) >= 0) << tap;
    }
    totals.count += __popc(present);
#pragma unroll 1
    for (int left = __popc(present); left > 0; left -= window_gathers) {
      int taps[window_gathers], rows[window_gathers];
#pragma unroll
      for (int g = 0; g < window_gathers; ++g, present &= present - 1) {
        // Past the end it loads the first again, which is cheaper than a branch.
        taps[g] = g == 0 || g < left ? first + __ffs(present) - 1 : taps[0];
        rows[g] = neighbours.at(row, taps[g]);
      }
#pragma unroll
      for (int g = 0; g < window_gathers; ++g) {
        Term own[Features];
        terms(rows[g], taps[g], own);
#pragma unroll
        for (int e = 0; e < Features; ++e) {
          // Added to a copy, so that a product can fuse with its sum.
          Reducer next = totals.items[e];
          next.add(own[e]);
          totals.items[e] = g < left ? next : totals.items[e];
        }
      }
    }
  }
  return totals;
}

// The voxel in a cell or under one tap, or -1.
struct Occupant {
  int row;
};

template <class Reducer, class Empty, class Term>
__device__ inline Empty reduce_serially(Occupant occupant, Empty empty, Term term) {
  return occupant.row >= 0 ? term(occupant.row) : empty;
}

// One thread's strided part of a reduction over all voxels.
struct Share {
  int first, step, end;
};

template <class Reducer, class Empty, class Term>
__device__ inline Empty reduce_serially(Share share, Empty, Term term) {
  Reducer total;
  for (int row = share.first; row < share.end; row += share.step) total.add(term(row));
  return total.result(1);
}

}  // namespace spartile
