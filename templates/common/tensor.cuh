// The caller's tensors, and the short vectors in which a lane reads and writes them.
#pragma once

#include "common/scalar.cuh"

namespace spartile {

// The alignment that lets `bytes` move in the fewest instructions.
constexpr int vector_alignment(int bytes) { return bytes % 16 == 0 ? 16 : bytes & -bytes; }

// `Count` neighbouring elements as they lie in memory. Reading one widens it.
template <class T, int Count>
struct alignas(vector_alignment(sizeof(T) * Count)) Vector {
  T items[Count];

  __device__ auto operator[](int e) const { return widen(items[e]); }

  template <class Element>
  __device__ static Vector from(Element element) {
    Vector result;
#pragma unroll
    for (int e = 0; e < Count; ++e) result.items[e] = convert<T>(element(e));
    return result;
  }
};

// 16-bit elements stay in pairs, or each would take a register and an instruction to unpack.
template <class T, int Count>
requires(sizeof(T) == 2 && Count > 1) struct alignas(vector_alignment(2 * Count)) Vector<T, Count> {
  unsigned pairs[Count / 2];

  __device__ float operator[](int e) const { return widen_from_pair<T>(pairs[e / 2], e % 2); }

  template <class Element>
  __device__ static Vector from(Element element) {
    Vector result;
#pragma unroll
    for (int e = 0; e < Count; e += 2) {
      result.pairs[e / 2] = convert_pair<T>(element(e), element(e + 1));
    }
    return result;
  }
};

// NVRTC repeats inline PTX at each use, and leaves it to ptxas to merge. Widening a whole vector
// once keeps the PTX, which the simulator counts, as short as the machine code.
template <class T, int Count>
__device__ inline auto widen(const Vector<T, Count>& narrow) {
  Vector<decltype(narrow[0]), Count> wide;
#pragma unroll
  for (int e = 0; e < Count; ++e) {
    if constexpr (is_same<T, Half> && Count > 1) {
      if (e % 2 == 0) widen_pair(narrow.pairs[e / 2], wide.items[e], wide.items[e + 1]);
    } else {
      wide.items[e] = narrow[e];
    }
  }
  return wide;
}

// Keeps a computed subscript within its axis. A negative one goes to the far end.
__device__ inline int clamped(unsigned subscript, int extent) {
  return min(subscript, unsigned(max(extent, 1) - 1));
}

// An index `base + step`, where `step` is a compile-time constant. Elements with the same `base`
// share their address arithmetic.
struct Stepped {
  int base;
  int step;

  __device__ operator int() const { return base + step; }
};

__device__ inline Stepped stepped(int index) { return {index, 0}; }
__device__ inline Stepped stepped(Stepped index) { return index; }

// Offsets are 64-bit. In a `Regular` tensor the last axis is contiguous and the other strides are
// below 4 GiB, so that an index costs a single widening multiply-add.
template <class T, int Rank, bool Regular>
struct Tensor {
  char* data;
  long long byte_strides[Rank > 0 ? Rank : 1];

  // The last axis comes first, so that a loop over the rows keeps a lane's part of the address.
  template <class... Indices>
  __device__ T& operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank);
    const Stepped index[] = {stepped(indices)..., {}};
    unsigned long long address = __cvta_generic_to_global(data);
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; --axis) advance(address, axis, index[axis].base);
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; --axis) {
      if (index[axis].step != 0) advance(address, axis, index[axis].step);
    }
    return *static_cast<T*>(__cvta_global_to_generic(address));
  }

  template <int Count, class... Indices>
  __device__ Vector<T, Count>& vector(Indices... indices) const {
    static_assert(Regular || Count == 1);
    return reinterpret_cast<Vector<T, Count>&>((*this)(indices...));
  }

 private:
  __device__ void advance(unsigned long long& address, int axis, unsigned index) const {
    if constexpr (!Regular) {
      address += index * byte_strides[axis];
    } else if (axis == Rank - 1) {
      address += index * sizeof(T);
    } else {
      // Written in C++, this would be reassociated, and every gather would add the lane's offset
      // again. ptxas makes one instruction of the pair, where it makes three of a `mad.wide`.
      asm("{ .reg .u64 offset; mul.wide.u32 offset, %1, %2; add.u64 %0, offset, %3; }"
          : "=l"(address)
          : "r"(index), "r"(unsigned(byte_strides[axis])), "l"(address));
    }
  }
};

}  // namespace spartile
