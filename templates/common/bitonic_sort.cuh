// Sorts one number for each thread of a block, with shuffles while partners share a warp.
#pragma once

#include "common/warp.cuh"

namespace spartile {

// Thread t gets the t-th least. A barrier must come between two calls.
template <int Threads, class T>
__device__ T sort_block(T own) {
  __shared__ T exchange[2][Threads];  // Used in turn, so that a stage needs only one barrier.
  int side = 0;
#pragma unroll
  for (int sorted = 2; sorted <= Threads; sorted *= 2) {
    // Each merge begins with the mirror image, so that every run ascends.
#pragma unroll
    for (int distance = sorted / 2; distance > 0; distance /= 2) {
      const int partner = 2 * distance == sorted ? sorted - 1 : distance;
      T other;
      if (distance < warp_size) {
        other = shuffle_xor(own, partner);
      } else {
        exchange[side][threadIdx.x] = own;
        __syncthreads();
        other = exchange[side][threadIdx.x ^ partner];
        side ^= 1;
      }
      if ((other < own) == ((threadIdx.x & distance) == 0)) own = other;
    }
  }
  return own;
}

}  // namespace spartile
