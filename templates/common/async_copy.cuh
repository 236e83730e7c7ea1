// Copies from global to shared memory that bypass registers.
#pragma once

namespace spartile {

template <class T>
__device__ inline T& dynamic_shared() {
  extern __shared__ __align__(128) char shared_memory[];
  return *reinterpret_cast<T*>(shared_memory);
}

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// The same number, hidden from the optimiser so that it stays in a register. Otherwise it is
// computed again at each use.
__device__ inline unsigned opaque(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

// What lies so many bytes further on in shared memory, with 32-bit arithmetic.
template <class T>
__device__ inline T& shared_at(const void* base, unsigned bytes) {
  return *static_cast<T*>(__cvta_shared_to_generic(shared_address(base) + bytes));
}

template <class T>
__device__ inline T* opaque_address(T* shared) {
  return static_cast<T*>(__cvta_shared_to_generic(opaque(shared_address(shared))));
}

template <class T>
__device__ inline T* opaque_global(T* global) {
  unsigned long long address = __cvta_generic_to_global(global);
  asm volatile("" : "+l"(address));
  return static_cast<T*>(__cvta_global_to_generic(address));
}

// Through L1, for data that neighbouring warps may want too. cp.async moves at least 4 bytes, so a
// 2-byte copy is an ordinary one, which the same wait and barrier make visible.
template <class T>
__device__ inline void copy_async(T& to, const T& from) {
  if constexpr (alignof(T) < 4) {
    to = from;
  } else {
    constexpr int bytes = alignof(T) < 16 ? alignof(T) : 16;
#pragma unroll
    for (int offset = 0; offset < sizeof(T); offset += bytes) {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(&to) + offset),
                   "l"(__cvta_generic_to_global(&from) + offset), "n"(bytes)
                   : "memory");
    }
  }
}

// Predicated on `wanted`. Behind a branch, ptxas would compute every address from scratch.
template <class T>
__device__ inline void copy_async(T& to, const T& from, bool wanted) {
  if constexpr (alignof(T) < 4) {
    if (wanted) to = from;
  } else {
    static_assert(sizeof(T) == alignof(T));
    asm volatile(
        "{ .reg .pred p; setp.ne.s32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], %2; }" ::
            "r"(shared_address(&to)),
        "l"(__cvta_generic_to_global(&from)), "n"(int{sizeof(T)}), "r"(int{wanted})
        : "memory");
  }
}

// Copies 16 bytes and bypasses L1, for data that is read once.
__device__ inline void copy_async_cg(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)),
               "l"(__cvta_generic_to_global(from))
               : "memory");
}

__device__ inline void copy_async_cg(void* to, const void* from, bool wanted) {
  asm volatile(
      "{ .reg .pred p; setp.ne.s32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }" ::"r"(
          shared_address(to)),
      "l"(__cvta_generic_to_global(from)), "r"(int{wanted})
      : "memory");
}

// The same, but unless `exists` it writes zeros and does not read `from`.
__device__ inline void copy_async_cg_zfill(void* to, const void* from, bool exists) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
               "l"(__cvta_generic_to_global(from)), "r"(exists ? 16 : 0)
               : "memory");
}

// For a gather: if `row` is negative, it writes zeros and does not read `from`. ptxas makes one
// predicate of this test, and three instructions of the same in C++.
template <class T, class From>
__device__ inline void copy_async_or_zeros(T& to, const From& from, int row) {
  static_assert(sizeof(T) == sizeof(From));
  if constexpr (sizeof(T) == 16) {
    asm volatile(
        "{ .reg .pred p; .reg .b32 bytes; setp.ge.s32 p, %2, 0; selp.b32 bytes, 16, 0, p;"
        "  cp.async.cg.shared.global [%0], [%1], 16, bytes; }" ::"r"(shared_address(&to)),
        "l"(__cvta_generic_to_global(&from)), "r"(row)
        : "memory");
  } else {
    if (row < 0) to = {};
    copy_async(to, from, row >= 0);
  }
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until at most `Pending` of this thread's groups of copies are in flight. Other threads see
// the data only after a barrier.
template <int Pending>
__device__ inline void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

}  // namespace spartile
