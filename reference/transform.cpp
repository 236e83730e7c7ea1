// Fourier transforms in extended precision, by the plainest methods that take n log n time.
#include "reference/transform.hpp"

#include <bit>
#include <numbers>

namespace spartile::reference {
namespace {

using Wide = std::complex<long double>;

// exp(-2πi × numerator ÷ denominator)
Wide root(std::size_t numerator, std::size_t denominator) {
  return std::polar(1.0L,
                    -2 * std::numbers::pi_v<long double> * (numerator % denominator) / denominator);
}

// The forward transform of one length: by halving for a power of two, and for any other as a
// convolution with a chirp.
class LineTransform {
 public:
  explicit LineTransform(std::size_t length)
      : size_(std::has_single_bit(length) ? length : std::bit_ceil(2 * length)) {
    for (std::size_t k = 0; k < size_ / 2; ++k) roots_.push_back(root(k, size_));
    if (size_ == length) return;
    response_.resize(size_);
    for (std::size_t n = 0; n < length; ++n) {
      chirp_.push_back(root(n * n, 2 * length));
      response_[n] = response_[(size_ - n) % size_] = std::conj(chirp_[n]);
    }
    halve(response_);
  }

  void apply(std::vector<Wide>& line) const {
    if (chirp_.empty()) return halve(line);
    std::vector<Wide> padded(size_);
    for (std::size_t n = 0; n < line.size(); ++n) padded[n] = line[n] * chirp_[n];
    halve(padded);
    for (std::size_t k = 0; k < size_; ++k) padded[k] *= response_[k];
    halve(padded);
    for (std::size_t k = 0; k < line.size(); ++k) {
      line[k] = padded[(size_ - k) % size_] * chirp_[k] / static_cast<long double>(size_);
    }
  }

 private:
  void halve(std::vector<Wide>& line) const {
    std::vector<Wide> next(size_);
    for (std::size_t run = 1; run < size_; run *= 2) {
      for (std::size_t first = 0; first < size_ / 2; first += run) {
        for (std::size_t at = first; at < first + run; ++at) {
          next[at + first] = line[at] + line[at + size_ / 2];
          next[at + first + run] = (line[at] - line[at + size_ / 2]) * roots_[first];
        }
      }
      line.swap(next);
    }
  }

  std::size_t size_;
  std::vector<Wide> roots_;
  std::vector<Wide> chirp_;
  std::vector<Wide> response_;
};

// An array seen along one axis, which has `held` elements that lie `stride` apart.
struct Lines {
  std::vector<Value> values;
  std::size_t held;
  std::size_t stride;
};

// A line shorter than `length` is half of a real signal's spectrum. The first `kept` results stay.
std::vector<Value> transform_axis(const Lines& lines, std::size_t length, std::size_t kept,
                                  bool inverse) {
  const LineTransform transform(length);
  const std::size_t count = lines.values.size() / lines.held;
  std::vector<Value> result(count * kept);
  std::vector<Wide> line(length);
  for (std::size_t number = 0; number < count; ++number) {
    const auto at = [&](std::size_t extent, std::size_t n) {
      return (number / lines.stride * extent + n) * lines.stride + number % lines.stride;
    };
    for (std::size_t n = 0; n < length; ++n) {
      line[n] = n < lines.held ? Wide(lines.values[at(lines.held, n)]) : conj(line[length - n]);
    }
    transform.apply(line);
    for (std::size_t k = 0; k < kept; ++k) {
      result[at(kept, k)] =
          Value(inverse ? line[(length - k) % length] / static_cast<long double>(length) : line[k]);
    }
  }
  return result;
}

}  // namespace

bool run_transform(const dsl::Instance& instance, const dsl::Statement& statement,
                   std::vector<Array>& arrays) {
  const dsl::Transform* transform = nullptr;
  walk(statement.value, [&](const dsl::Expr& part) {
    if (part.as<dsl::Transform>()) transform = part.as<dsl::Transform>();
  });
  if (transform == nullptr) return false;

  const std::vector<std::int64_t> lengths = instance.lengths_of(*transform);
  std::vector<Value> values(instance.element_count(transform->input));
  for (std::int64_t at = 0; at < std::ssize(values); ++at) {
    values[at] = arrays[transform->input].get(at);
  }
  const std::size_t length = lengths.back();
  const std::size_t bins = transform->real ? length / 2 + 1 : length;
  if (!transform->inverse)
    values = transform_axis({std::move(values), length, 1}, length, bins, false);
  std::size_t stride = bins;
  for (std::size_t axis = lengths.size() - 1; axis-- > 0; stride *= lengths[axis]) {
    const std::size_t extent = lengths[axis];
    values =
        transform_axis({std::move(values), extent, stride}, extent, extent, transform->inverse);
  }
  const bool is_real = transform->real && transform->inverse;
  // A real signal has no imaginary part in the bins that are their own mirror images.
  for (std::size_t first = 0; is_real && first < values.size(); first += bins) {
    values[first].imag(0);
    if (length % 2 == 0) values[first + length / 2].imag(0);
  }
  if (transform->inverse)
    values = transform_axis({std::move(values), bins, 1}, length, length, true);

  for (std::int64_t at = 0; at < std::ssize(values); ++at) {
    arrays[statement.target].set(at, is_real ? values[at].real() : values[at]);
  }
  return true;
}

}  // namespace spartile::reference
