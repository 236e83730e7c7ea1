// One warpgroup's products, from CuTe's wgmma atoms. CuTe lays the factors out in shared memory and
// derives the descriptors, so the results pin every swizzle mode, both ways round.
#include <cute/tensor.hpp>

using namespace cute;
using namespace cute::SM90::GMMA;

constexpr int terms = 64;

template <class T, int Rows, class Atom>
__device__ auto stage(const float* source, T* target) {
  const Tensor staged =
      make_tensor(make_smem_ptr(target), tile_to_shape(Atom{}, Shape<Int<Rows>, Int<terms>>{}));
#pragma unroll 1
  for (int index = threadIdx.x; index < Rows * terms; index += 128) {
    staged(index / terms, index % terms) = T(source[index]);
  }
  return staged;
}

/// c = a × bᵀ, all row-major.
template <class Operation, template <class> class LeftAtom, template <class> class RightAtom>
__device__ void multiply(const float* a, const float* b, float* c) {
  TiledMMA mma = make_tiled_mma(Operation{});
  using T = typename decltype(mma)::ValTypeB;
  constexpr int n = size<1>(typename decltype(mma)::AtomShape_MNK{});
  __shared__ alignas(1024) T staged[(64 + n) * terms];
  const Tensor left = stage<T, 64, LeftAtom<T>>(a, staged);
  const Tensor right = stage<T, n, RightAtom<T>>(b, staged + 64 * terms);
  tma_store_fence();
  __syncthreads();

  const Tensor result = make_tensor(make_gmem_ptr(c), Shape<_64, Int<n>>{}, LayoutRight{});
  const ThrMMA mine = mma.get_slice(threadIdx.x);
  Tensor left_fragment = mine.partition_fragment_A(left);
  const Tensor right_fragment = mine.partition_fragment_B(right);
  Tensor sums = mine.partition_fragment_C(result);
  if constexpr (is_same_v<typename decltype(mma)::FrgTypeA, T>) {
    copy(mine.partition_A(left), left_fragment);
    Tensor words = recast<uint32_t>(left_fragment);
    warpgroup_fence_operand(words);
  }

  fill(sums, 1000.0f);  // The first step is told to drop this.
  mma.accumulate_ = ScaleOut::Zero;
  warpgroup_fence_operand(sums);
  warpgroup_arrive();
#pragma unroll
  for (int step = 0; step < size<2>(right_fragment); ++step) {
    gemm(mma, left_fragment(_, _, step), right_fragment(_, _, step), sums);
    mma.accumulate_ = ScaleOut::One;
  }
  warpgroup_commit_batch();
  warpgroup_wait<0>();
  warpgroup_fence_operand(sums);
  copy(sums, mine.partition_C(result));
}

#define PRODUCT(name, ...)                                                    \
  extern "C" __global__ void name(const float* a, const float* b, float* c) { \
    multiply<__VA_ARGS__>(a, b, c);                                           \
  }

constexpr Major k = Major::K, mn = Major::MN;
constexpr ScaleIn plus_one = ScaleIn::One, minus_one = ScaleIn::Neg;

PRODUCT(f16_64, MMA_64x64x16_F32F16F16_SS<k, k>, Layout_K_SW128_Atom, Layout_K_SW128_Atom)
PRODUCT(f16_128, MMA_64x128x16_F32F16F16_SS<mn, mn>, Layout_MN_SW128_Atom, Layout_MN_INTER_Atom)
PRODUCT(f16_256, MMA_64x256x16_F32F16F16_SS<k, mn>, Layout_K_SW64_Atom, Layout_MN_SW128_Atom)
PRODUCT(bf16_64, MMA_64x64x16_F32BF16BF16_SS<mn, k, minus_one>, Layout_MN_SW64_Atom,
        Layout_K_INTER_Atom)
PRODUCT(bf16_128, MMA_64x128x16_F32BF16BF16_SS<k, mn>, Layout_K_SW32_Atom, Layout_MN_SW32_Atom)
PRODUCT(bf16_256, MMA_64x256x16_F32BF16BF16_RS<k, mn, plus_one, minus_one>, Layout_K_INTER_Atom,
        Layout_MN_SW64_Atom)
PRODUCT(tf32_8, MMA_64x8x8_F32TF32TF32_RS_TN<>, Layout_K_INTER_Atom, Layout_K_SW64_Atom)
