// The only places where blocks of one launch wait for, or hand data to, each other.
//
// The simulator shows every store to every thread at once, so it cannot test what follows. The
// argument is in the terms of the PTX memory model. A thread's write W must precede another block's
// read R in causality order, and each primitive makes this chain:
//
//   W ── block or warp barrier ──▶ release by one thread ── observed ──▶ acquire by one thread
//     ── block or warp barrier ──▶ R
//
// 1. A barrier synchronises its threads, and causality order is transitive across scopes.
// 2. Every change to the shared word is an atomic read-modify-write at .gpu scope. Observation
//    order passes through those, so whoever reads the last arrival has observed all before it.
// 3. A release and an acquire that observes it synchronise when both have .gpu scope. A strong read
//    followed by a fence is an acquire too.
//
// So W and R can be plain accesses. What changes *between* two such points is touched only by
// atomics and relaxed accesses. Nothing that a launch writes is read through a `__restrict__`
// pointer or `ld.global.nc`, which the model does not cover.
#pragma once

#include "common/warp.cuh"

namespace spartile {

__device__ inline unsigned load_relaxed(const unsigned* address) {
  unsigned value;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];"
               : "=r"(value)
               : "l"(__cvta_generic_to_global(address))
               : "memory");
  return value;
}

__device__ inline unsigned long long load_relaxed(const unsigned long long* address) {
  unsigned long long value;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
               : "=l"(value)
               : "l"(__cvta_generic_to_global(address))
               : "memory");
  return value;
}

__device__ inline void store_relaxed(unsigned* address, unsigned value) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(address)),
               "r"(value)
               : "memory");
}

__device__ inline void store_relaxed(unsigned long long* address, unsigned long long value) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(address)),
               "l"(value)
               : "memory");
}

// Returns the word that was there, or 0 if it is not `wanted`. Several of these issue together.
__device__ inline unsigned exchange_if(bool wanted, unsigned* address, unsigned value) {
  unsigned before = 0;
  asm volatile(
      "{ .reg .pred p; setp.ne.s32 p, %3, 0; @p atom.relaxed.gpu.global.exch.b32 %0, [%1], %2; }"
      : "+r"(before)
      : "l"(__cvta_generic_to_global(address)), "r"(value), "r"(int{wanted})
      : "memory");
  return before;
}

// An arrival counter: one thread calls this for each of `expected` participants, and the last gets
// true and wraps the count back to zero. Only the last acquires, since that empties the whole L1.
__device__ inline bool arrives_last(unsigned* count, unsigned expected) {
  unsigned ticket;
  asm volatile("atom.release.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(ticket)
               : "l"(__cvta_generic_to_global(count)), "r"(expected - 1)
               : "memory");
  const bool is_last = ticket == expected - 1;
  if (is_last) asm volatile("fence.acq_rel.gpu;" ::: "memory");
  return is_last;
}

// The same for whole blocks. The first barrier puts all of a block's stores before its release, and
// the second puts its acquire before all of its reads.
__device__ inline bool block_arrives_last(unsigned* count, unsigned expected) {
  __syncthreads();
  return __syncthreads_or(threadIdx.x == 0 && arrives_last(count, expected));
}

// Waits for every thread of a cooperative launch, whose blocks are all resident.
//
// The arrivals add up to 2^31, so the last of them flips the top bit and restores the others, which
// start as zeros. The bit cannot flip back unseen, as that needs this block to arrive again.
__device__ inline void sync_grid(unsigned* word) {
  constexpr unsigned top_bit = 1u << 31;
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned before;
    asm volatile("atom.release.gpu.global.add.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(__cvta_generic_to_global(word)),
                   "r"(blockIdx.x == 0 ? top_bit - (gridDim.x - 1) : 1)
                 : "memory");
    for (unsigned now = before; ((now ^ before) & top_bit) == 0;) {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                   : "=r"(now)
                   : "l"(__cvta_generic_to_global(word))
                   : "memory");
    }
  }
  __syncthreads();
}

}  // namespace spartile
