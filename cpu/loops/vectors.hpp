// Vectors of the instruction set that this folder is being compiled for.
//
// Nothing here may call an inline function from outside the folder: the linker keeps one copy of
// each, and might give the whole program the one that was compiled for AVX-512.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define SPARTILE_INLINE [[gnu::always_inline]] inline
#define SPARTILE_UNROLL _Pragma("GCC unroll 8")

namespace spartile::cpu::SPARTILE_VECTORS {

using std::int32_t, std::int64_t, std::uint16_t, std::uint32_t;

#if defined(__AVX512BW__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

template <class T>
constexpr int lanes = vector_bytes / static_cast<int>(sizeof(T));

template <class T, int Count>
struct VectorOf {
  using Type [[gnu::vector_size(Count * sizeof(T))]] = T;
};
template <class T, int Count = lanes<T>>
using Vector = typename VectorOf<T, Count>::Type;

enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};

template <class To, class From>
SPARTILE_INLINE To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
SPARTILE_INLINE T least(T a, T b) {
  return a < b ? a : b;
}

__extension__ using Int128 = __int128;

// 64-bit integers saturate at ±(2⁶³ - 1), so that every one can be negated.
SPARTILE_INLINE int64_t saturated(Int128 value) {
  return static_cast<int64_t>(value < -INT64_MAX ? -INT64_MAX : least<Int128>(value, INT64_MAX));
}

template <class T, class Stored>
SPARTILE_INLINE T widen(Stored value) {
  if constexpr (std::is_same_v<Stored, BFloat16>) {
    return bit_cast<float>(static_cast<uint32_t>(value) << 16);
  } else if constexpr (std::is_same_v<Stored, Float16>) {
    const auto bits = static_cast<int32_t>(value);
    const int32_t size = bits & 0x7fff;
    const int32_t rebias = size >= 0x7c00 ? 224 : 112;
    const float magnitude = size < 0x400 ? static_cast<float>(size) * 0x1p-24F
                                         : bit_cast<float>((size << 13) + (rebias << 23));
    return bits == size ? magnitude : -magnitude;
  } else {
    return static_cast<T>(value);
  }
}

// Rounds to nearest even, for one f32 or a vector of them.
template <class Bits>
SPARTILE_INLINE Bits bfloat16_bits(Bits bits) {
  const Bits nearest = bits + 0x7fff + (bits >> 16 & 1);
  return ((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : nearest) >> 16;
}

template <class Stored, class T>
SPARTILE_INLINE Stored narrow(T value) {
  if constexpr (std::is_same_v<Stored, BFloat16>) {
    return static_cast<BFloat16>(bfloat16_bits(bit_cast<uint32_t>(static_cast<float>(value))));
  } else if constexpr (std::is_same_v<Stored, Float16>) {
    const auto bits = bit_cast<uint32_t>(static_cast<float>(value));
    const uint32_t size = bits & 0x7fffffff;
    // Adding a half leaves a subnormal's bits, rounded, at the bottom of the sum.
    const uint32_t subnormal = bit_cast<uint32_t>(bit_cast<float>(size) + 0.5F) - 0x3f000000;
    const uint32_t normal = (size + 0xfff + (size >> 13 & 1) - (112 << 23)) >> 13;
    const uint32_t finite = size < 0x38800000 ? subnormal : least(normal, 0x7c00U);
    return static_cast<Float16>((size > 0x7f800000 ? 0x7e00 : finite) | (bits >> 16 & 0x8000));
  } else {
    return static_cast<Stored>(value);
  }
}

// The first `bytes` of a vector. The rest are zeros, and their memory is not touched.
template <class V>
SPARTILE_INLINE V load_bytes(const void* from, int bytes) {
  V value{};
#if defined(__AVX512BW__)
  if (!__builtin_constant_p(bytes)) {
    if constexpr (sizeof(V) == 64) {
      return bit_cast<V>(_mm512_maskz_loadu_epi32((1U << (bytes >> 2)) - 1, from));
    } else {
      return bit_cast<V>(_mm256_maskz_loadu_epi16((1U << (bytes >> 1)) - 1, from));
    }
  }
#endif
  if (bytes == sizeof value) {
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }
#if defined(__AVX2__) && !defined(__AVX512BW__)
  if constexpr (sizeof(V) == 32) {
    const auto mask = Vector<int32_t>{0, 4, 8, 12, 16, 20, 24, 28} < bytes;
    return bit_cast<V>(
        _mm256_maskload_epi32(static_cast<const int*>(from), bit_cast<__m256i>(mask)));
  }
#endif
  V part{};
  __builtin_memcpy(&part, from, least<unsigned>(bytes, sizeof part));
  return part;
}

template <class V>
SPARTILE_INLINE void store_bytes(void* to, V value, int bytes) {
#if defined(__AVX512BW__)
  if (!__builtin_constant_p(bytes)) {
    if constexpr (sizeof(V) == 64) {
      return _mm512_mask_storeu_epi32(to, (1U << (bytes >> 2)) - 1, bit_cast<__m512i>(value));
    } else {
      return _mm256_mask_storeu_epi16(to, (1U << (bytes >> 1)) - 1, bit_cast<__m256i>(value));
    }
  }
#endif
  if (bytes == sizeof value) {
    __builtin_memcpy(to, &value, sizeof value);
  } else {
    const V part = value;
    __builtin_memcpy(to, &part, least<unsigned>(bytes, sizeof part));
  }
}

using Shorts = Vector<uint16_t, lanes<float>>;

// GCC 12 converts a wide vector half by half, which takes twice as long as the one instruction.
SPARTILE_INLINE Vector<uint32_t> zero_extend(Shorts bits) {
#if defined(__AVX512BW__)
  return bit_cast<Vector<uint32_t>>(_mm512_maskz_cvtepu16_epi32(0xffff, bit_cast<__m256i>(bits)));
#elif defined(__AVX2__)
  return bit_cast<Vector<uint32_t>>(_mm256_cvtepu16_epi32(bit_cast<__m128i>(bits)));
#else
  return __builtin_convertvector(bits, Vector<uint32_t>);
#endif
}

template <class T, class Stored>
SPARTILE_INLINE Vector<T> load(const Stored* from, int count = lanes<T>) {
  if constexpr (std::is_same_v<T, Stored>) {
    return load_bytes<Vector<T>>(from, count * sizeof(T));
  } else if constexpr (std::is_same_v<T, float> && std::is_same_v<Stored, BFloat16>) {
    return bit_cast<Vector<T>>(zero_extend(load_bytes<Shorts>(from, count * 2)) << 16);
#if defined(__AVX512BW__)
  } else if constexpr (std::is_same_v<T, float> && std::is_same_v<Stored, Float16>) {
    return _mm512_maskz_cvtph_ps(0xffff, bit_cast<__m256i>(load_bytes<Shorts>(from, count * 2)));
#elif defined(__AVX2__)
  } else if constexpr (std::is_same_v<T, float> && std::is_same_v<Stored, Float16>) {
    return _mm256_cvtph_ps(bit_cast<__m128i>(load_bytes<Shorts>(from, count * 2)));
#endif
  } else {
    Vector<T> value{};
    for (int lane = 0; lane < count; ++lane) value[lane] = widen<T>(from[lane]);
    return value;
  }
}

// The same where a whole vector can be read, which without masked loads is much quicker.
template <class T>
SPARTILE_INLINE Vector<T> load_padded(const T* from, int count) {
  if constexpr (vector_bytes > 16) return load<T>(from, count);
  Vector<T> lane_numbers;
  for (int lane = 0; lane < lanes<T>; ++lane) lane_numbers[lane] = lane;
  return lane_numbers < static_cast<T>(count) ? load<T>(from) : Vector<T>{};
}

template <class T, class Stored>
SPARTILE_INLINE void store(Stored* to, Vector<T> value, int count = lanes<T>) {
  if constexpr (std::is_same_v<T, Stored>) {
    store_bytes(to, value, count * sizeof(T));
  } else if constexpr (std::is_same_v<T, float> && std::is_same_v<Stored, BFloat16>) {
    const auto bits = bfloat16_bits(bit_cast<Vector<uint32_t>>(value));
    store_bytes(to, __builtin_convertvector(bits, Shorts), count * 2);
#if defined(__AVX512BW__)
  } else if constexpr (std::is_same_v<T, float> && std::is_same_v<Stored, Float16>) {
    store_bytes(to, _mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT), count * 2);
#elif defined(__AVX2__)
  } else if constexpr (std::is_same_v<T, float> && std::is_same_v<Stored, Float16>) {
    store_bytes(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT), count * 2);
#endif
  } else {
    for (int lane = 0; lane < count; ++lane) to[lane] = narrow<Stored>(T(value[lane]));
  }
}

template <class T>
SPARTILE_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

// a × b + c, in one rounding where the instruction set has that.
template <class V>
SPARTILE_INLINE V multiply_add(V a, V b, V c) {
  [[maybe_unused]] constexpr bool is_single = sizeof(a[0]) == 4;
#if defined(__AVX512BW__)
  if constexpr (is_single) return _mm512_fmadd_ps(a, b, c);
  if constexpr (!is_single) return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  if constexpr (is_single) return _mm256_fmadd_ps(a, b, c);
  if constexpr (!is_single) return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  if constexpr (is_single) return vfmaq_f32(c, a, b);
  if constexpr (!is_single) return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

// The sums of neighbouring lanes, of `a` and then of `b`.
template <class V, int... Lane>
SPARTILE_INLINE V add_pairs(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, 2 * Lane...) +
         __builtin_shufflevector(a, b, (2 * Lane + 1)...);
}

// Lane i of the result is the sum of the lanes of `vectors[i]`.
template <class T, int Count = lanes<T>>
SPARTILE_INLINE Vector<T> sum_each(const Vector<T>* vectors) {
  if constexpr (Count == 1) {
    return *vectors;
  } else {
    return add_pairs(sum_each<T, Count / 2>(vectors), sum_each<T, Count / 2>(vectors + Count / 2),
                     std::make_integer_sequence<int, lanes<T>>{});
  }
}

// These pass NaN on, and take numbers or vectors.
template <class T>
SPARTILE_INLINE T minimum(T a, T b) {
  const T lesser = a < b ? a : b;
  return a != a ? a : lesser;  // NOLINT(misc-redundant-expression)
}
template <class T>
SPARTILE_INLINE T maximum(T a, T b) {
  const T greater = a > b ? a : b;
  return a != a ? a : greater;  // NOLINT(misc-redundant-expression)
}

}  // namespace spartile::cpu::SPARTILE_VECTORS
