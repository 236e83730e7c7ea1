#include "spartile/scalar.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace spartile {
namespace {

struct Traits {
  std::string_view name;
  std::size_t size;
};

constexpr std::array<Traits, 9> traits{{{"f16", 2},
                                        {"bf16", 2},
                                        {"f32", 4},
                                        {"f64", 8},
                                        {"i32", 4},
                                        {"c64", 8},
                                        {"c128", 16},
                                        {"i64", 8},
                                        {"bool", 1}}};

// An IEEE-style 16-bit format. It converts straight from f64: by way of f32 it would round twice.
template <int FractionBits>
struct Float16 {
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;
  static constexpr int hidden_bit = 1 << FractionBits;
  static constexpr int infinity = 0x8000 - hidden_bit;

  static double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
  }

  static double decode(std::uint16_t bits) {
    const int magnitude = bits & 0x7fff;
    if (magnitude > infinity) return NAN;
    const int exponent = std::max(magnitude >> FractionBits, 1);
    const int significand = magnitude - (exponent - 1) * hidden_bit;
    const double value = magnitude == infinity
                             ? HUGE_VAL
                             : significand * power_of_two(exponent - bias - FractionBits);
    return bits & 0x8000 ? -value : value;
  }

  static std::uint16_t encode(double value) {
    if (std::isnan(value)) return 0x7fff;
    const int sign = std::signbit(value) ? 0x8000 : 0;
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    if (exponent > bias) return sign | infinity;
    // A significand that rounds up to the next power of two carries into the exponent field.
    const auto significand = std::lrint(std::abs(value) * power_of_two(FractionBits - exponent));
    return sign | ((exponent + bias - 1) * hidden_bit + significand);
  }
};

using Half = Float16<10>;
using BrainFloat = Float16<7>;

template <class T>
T read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write(void* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

template <class Integer>
Integer saturate(long double value) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(value) ? 0
                           : Integer(std::clamp<long double>(value, Limits::min(), Limits::max()));
}

}  // namespace

std::string_view name_of(ScalarType type) { return traits.at(static_cast<int>(type)).name; }

std::size_t size_of(ScalarType type) { return traits.at(static_cast<int>(type)).size; }

std::optional<ScalarType> scalar_type_named(std::string_view name) {
  const auto* found = std::ranges::find(traits, name, &Traits::name);
  if (found == traits.end()) return std::nullopt;
  return static_cast<ScalarType>(found - traits.begin());
}

std::complex<double> load_scalar(ScalarType type, const void* address) {
  switch (type) {
    case ScalarType::f16:
      return Half::decode(read<std::uint16_t>(address));
    case ScalarType::bf16:
      return BrainFloat::decode(read<std::uint16_t>(address));
    case ScalarType::f32:
      return read<float>(address);
    case ScalarType::f64:
      return read<double>(address);
    case ScalarType::i32:
      return read<std::int32_t>(address);
    case ScalarType::i64:
      return static_cast<double>(read<std::int64_t>(address));
    case ScalarType::boolean:
      return read<std::uint8_t>(address) != 0;
    case ScalarType::c64:
      return read<std::complex<float>>(address);
    case ScalarType::c128:
      return read<std::complex<double>>(address);
  }
  throw Error(Error::Kind::input, "not a scalar type");
}

void store_scalar(ScalarType type, void* address, std::complex<double> value) {
  switch (type) {
    case ScalarType::f16:
      return write(address, Half::encode(value.real()));
    case ScalarType::bf16:
      return write(address, BrainFloat::encode(value.real()));
    case ScalarType::f32:
      return write(address, static_cast<float>(value.real()));
    case ScalarType::f64:
      return write(address, value.real());
    case ScalarType::i32:
      return write(address, saturate<std::int32_t>(value.real()));
    case ScalarType::i64:
      return write(address, saturate<std::int64_t>(value.real()));
    case ScalarType::boolean:
      return write(address, value != 0.0);
    case ScalarType::c64:
      return write(address, std::complex<float>(value));
    case ScalarType::c128:
      return write(address, value);
  }
}

}  // namespace spartile
