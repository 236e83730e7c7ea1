#include "runtime/timing/expected.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/parallel.hpp"
#include "base/tolerance.hpp"
#include "base/utility.hpp"

namespace spartile::runtime {
namespace {

using Value = std::complex<double>;

struct Magnitudes {
  void add(Value value) {
    largest = std::max({largest, std::abs(value.real()), std::abs(value.imag())});
    squares += std::norm(value);
  }

  double largest = 0;
  double squares = 0;
};

// Of `value_at(offset)` for each element, on all cores, since outputs may be gigabytes.
template <class ValueAt>
Magnitudes magnitudes_of(std::size_t bytes, ScalarType type, const ValueAt& value_at) {
  constexpr std::size_t part_bytes = 1 << 20;
  const std::size_t step = size_of(type);
  std::vector<Magnitudes> parts(ceil_div(bytes, part_bytes));
  in_parallel(parts.size(), 0, [&](std::size_t number) {
    Magnitudes part;
    const std::size_t end = std::min(bytes, (number + 1) * part_bytes);
    for (std::size_t at = number * part_bytes; at < end; at += step) part.add(value_at(at));
    parts[number] = part;
  });
  Magnitudes all;
  for (const Magnitudes& part : parts) {
    all = {std::max(all.largest, part.largest), all.squares + part.squares};
  }
  return all;
}

}  // namespace

Expected::Expected(ScalarType type, std::vector<std::byte> bytes)
    : type_(type), bytes_(std::move(bytes)) {
  const Magnitudes finite = magnitudes_of(bytes_.size(), type, [&](std::size_t at) {
    const Value value = load_scalar(type, &bytes_[at]);
    return is_finite(value) ? value : 0;
  });
  largest_ = finite.largest;
  norm_ = std::sqrt(finite.squares);
}

// Both results are rounded, so they may be twice as far from each other as from the truth.
std::string Expected::difference(const std::vector<std::byte>& bytes, double tolerance) const {
  if (bytes == bytes_) return "";
  const Magnitudes error = magnitudes_of(bytes.size(), type_, [&](std::size_t at) -> Value {
    const Value got = load_scalar(type_, &bytes[at]);
    const Value wanted = load_scalar(type_, &bytes_[at]);
    if (is_finite(got) && is_finite(wanted)) return got - wanted;
    const bool are_nan = std::isnan(got.real() + got.imag()) && !is_finite(wanted) &&
                         std::isnan(wanted.real() + wanted.imag());
    return got == wanted || are_nan ? 0 : HUGE_VAL;
  });
  if (error.largest == HUGE_VAL) return "in where it is finite";
  const double allowed = is_integer(type_) ? 0 : 2 * tolerance;
  if (std::sqrt(error.squares) <= allowed * norm_ && error.largest <= 10 * allowed * largest_)
    return "";
  return fmt::format("by up to {:.2g}, in values up to {:.2g}", error.largest, largest_);
}

}  // namespace spartile::runtime
