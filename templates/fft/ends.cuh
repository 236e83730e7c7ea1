// What a stage loads from and stores to: `Statements`, a `Workspace`, or `SharedMemory`.
#pragma once

#include "common/async_copy.cuh"
#include "common/streaming.cuh"
#include "fft/place.cuh"

namespace spartile::fft {

// What `Op` takes in place of a `Point`.
struct Subscripts {
  Stepped batch[7];
  Stepped feature;
};

// Tags one of the statements that share a launch. `Op` has its functions for each.
template <int Number>
struct Member {};

// These go through `Op`, whose elements may be real, or pairs of reals that make one complex point.
enum class Elements { complex, real, real_pairs };

template <Elements Kind, int Vector = 1>
struct Statements {
  __device__ __forceinline__ static void for_member(const auto& block, auto visit) {
    block.for_member(visit);
  }

  template <class Volume, class Block>
  __device__ __forceinline__ auto load(const Block& block, auto member,
                                       const Element& element) const {
    using Value = typename Block::Value;
    const auto first = block.op.load(member, sample<Volume>(block, element, 0));
    if constexpr (Kind != Elements::real_pairs) {
      return convert<Value>(first[0]);
    } else if constexpr (Vector == 2) {
      return Value{first[0], first[1]};
    } else {
      return Value{first[0], block.op.load(member, sample<Volume>(block, element, 1))[0]};
    }
  }

  template <class Volume>
  __device__ __forceinline__ void prefetch(const auto& block, auto member,
                                           const Element& element) const {
    block.op.prefetch(member, sample<Volume>(block, element, 0));
  }

  template <class Volume, class Block, class Real>
  __device__ __forceinline__ void store(const Block& block, auto member, const Element& element,
                                        Complex<Real> value) const {
    const auto put = [&](int which, const auto* values) {
      const Subscripts at = sample<Volume>(block, element, which);
      if constexpr (Block::has_totals) block.op.add_result(at, values, block.totals);
      block.op.store(member, at, values);
    };
    if constexpr (Kind == Elements::complex) {
      put(0, &value);
    } else {
      const Real samples[] = {value.re, value.im};
#pragma unroll
      for (int e = 0; e < (Kind == Elements::real ? 1 : 2); e += Vector) put(e, samples + e);
    }
  }

 private:
  template <class Volume>
  __device__ static Subscripts sample(const auto& block, const Element& element, int which) {
    Subscripts at = block.template subscripts<Volume>(element);
    if (Kind == Elements::real_pairs)
      at.feature = {2 * at.feature.base, 2 * at.feature.step + which};
    return at;
  }
};

// The plan's own scratch memory. Its strides are constants, so the steps become immediate offsets.
// The members' volumes lie side by side, for each transform of the batch.
template <class Real, unsigned long long... Strides>
struct Workspace {
  Complex<Real>* data;

  __device__ __forceinline__ static void for_member(const auto&, auto visit) { visit(Member<0>{}); }

  template <class Volume>
  __device__ Complex<Real>& load(const auto& block, auto, const Element& element) const {
    Place base = element.base;
    base.time[0] = base.frequency[0] = base.time[0] * block.members + block.member;
    return data[offset<Volume>(base) + offset<Volume>(element.step)];
  }
  template <class Volume>
  __device__ void prefetch(const auto& block, auto member, const Element& element) const {
    prefetch_to_l2(&load<Volume>(block, member, element));
  }
  template <class Volume>
  __device__ void store(const auto& block, auto member, const Element& element,
                        Complex<Real> value) const {
    load<Volume>(block, member, element) = value;
  }

 private:
  template <class Volume>
  __device__ static unsigned long long offset(const Place& place) {
    int axis = 0;
    unsigned long long sum = 0;
    ((sum += Volume::coordinate(place, axis++) * Strides), ...);
    return sum;
  }
};

struct SharedMemory {
  __device__ __forceinline__ static void for_member(const auto&, auto visit) { visit(Member<0>{}); }

  template <class Volume, class Block>
  __device__ auto& load(const Block&, auto, const Element& element) const {
    return (&dynamic_shared<typename Block::Value>() + element.base.slot)[element.step.slot];
  }
  template <class Volume>
  __device__ void store(const auto& block, auto member, const Element& element, auto value) const {
    load<Volume>(block, member, element) = value;
  }
};

}  // namespace spartile::fft
