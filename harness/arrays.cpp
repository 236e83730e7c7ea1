#include "harness/arrays.hpp"

#include <cmath>
#include <random>

#include "base/fail.hpp"
#include "base/tolerance.hpp"

namespace spartile::harness {

Converted convert(const HostArray& array, ScalarType type, const std::string& origin) {
  if (array.type == type) return {array};
  if (is_complex(array.type) && !is_complex(type)) {
    reject("{} holds complex numbers, but {} is wanted; declare or bind the type c64 or c128",
           origin, name_of(type));
  }
  Converted result{{type, array.shape}};
  double largest = 0;
  double worst = 0;
  for (std::int64_t at = 0; at < array.size(); ++at) {
    const std::complex<double> value = array.get(at);
    result.array.set(at, value);
    const std::complex<double> stored = result.array.get(at);
    if (is_integer(type) && stored != value) {
      reject("{} holds {}, but {} is wanted", origin, value.real(), name_of(type));
    }
    result.overflows += is_finite(value) && !is_finite(stored);
    result.underflows += value != 0.0 && stored == 0.0;
    if (!is_finite(stored)) continue;
    largest = std::max(largest, std::abs(value));
    worst = std::max(worst, std::abs(stored - value));
  }
  // Even the largest is then subnormal, and has lost most of its bits.
  result.underflows += worst > 10 * tolerance_of(type) * largest;
  return result;
}

HostArray random_array(ScalarType type, const Shape& shape, std::uint64_t seed,
                       std::int64_t bound) {
  if (bound == 0) bound = type == ScalarType::boolean ? 2 : 10;
  HostArray array(type, shape);
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  for (std::int64_t at = 0; at < array.size(); ++at) {
    const double real = is_integer(type) ? static_cast<double>(random() % bound) : normal(random);
    array.set(at, {real, is_complex(type) ? normal(random) : 0});
  }
  return array;
}

}  // namespace spartile::harness
