#include "cpu/fft/line_transform.hpp"

#include <algorithm>
#include <numbers>
#include <span>

namespace spartile::cpu {
namespace {

// None if the length has a prime factor above `largest`.
std::vector<int> radices_of(std::int64_t length, int largest) {
  std::vector<int> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int factor = 2; factor <= largest; ++factor) {
    for (; length % factor == 0; length /= factor) radices.push_back(factor);
  }
  return length == 1 ? radices : std::vector<int>{};
}

template <class Real>
std::complex<Real> root_of_unity(std::int64_t power, std::int64_t order) {
  return std::complex<Real>(std::polar(
      1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order)));
}

// With `conjugates`, each point is conjugated afterwards.
template <class Real>
void multiply(const LineBatch<Real>& batch, const std::vector<std::complex<Real>>& factors,
              bool conjugates) {
  Real* re = batch.points;
  Real* im = re + batch.imaginary;
  const Real sign = conjugates ? -1 : 1;
  for (const std::complex<Real> factor : factors) {
    for (std::int64_t line = 0; line < batch.lines; ++line, ++re, ++im) {
      const Real real = *re * factor.real() - *im * factor.imag();
      *im = sign * (*re * factor.imag() + *im * factor.real());
      *re = real;
    }
  }
}

}  // namespace

template <class Real>
LineTransform<Real>::LineTransform(std::int64_t length, const Loops& loops)
    : run_stage_(loops.stage(sizeof(Real) == 4 ? ScalarType::f32 : ScalarType::f64)),
      room_(length) {
  const bool is_direct = length == 1 || !radices_of(length, largest_radix).empty();
  if (!is_direct) {
    for (room_ = 2 * length - 1; radices_of(room_, 5).empty();) ++room_;
  }
  std::int64_t left = room_;
  for (const int radix : radices_of(room_, largest_radix)) {
    Stage& stage = stages_.emplace_back(Stage{radix});
    for (int k = 0; k < radix; ++k) stage.roots.push_back(root_of_unity<Real>(k, radix));
    for (std::int64_t p = 0; p < left / radix; ++p) {
      for (int k = 1; k < radix; ++k) stage.twiddles.push_back(root_of_unity<Real>(p * k, left));
    }
    left /= radix;
  }
  if (is_direct) return;

  std::vector<Real> memory(4 * room_);
  LineBatch<Real> response{memory.data(), memory.data() + 2 * room_, 1, room_};
  for (std::int64_t n = 0; n < length; ++n) {
    chirp_.push_back(root_of_unity<Real>(n * n % (2 * length), 2 * length));
    for (const std::int64_t at : {n, (room_ - n) % room_}) {
      response.points[at] = chirp_[n].real() / static_cast<Real>(room_);
      response.points[at + room_] = -chirp_[n].imag() / static_cast<Real>(room_);
    }
  }
  run_stages(response);
  for (std::int64_t k = 0; k < room_; ++k)
    response_.emplace_back(response.points[k], response.points[k + room_]);
}

template <class Real>
void LineTransform<Real>::run_stages(LineBatch<Real>& batch) const {
  std::int64_t groups = room_;
  for (std::int64_t stride = batch.lines; const Stage& stage : stages_) {
    groups /= stage.radix;
    run_stage_({stage.radix, groups, stride, batch.imaginary, stage.roots.data(),
                stage.twiddles.data(), batch.points, batch.spare});
    std::swap(batch.points, batch.spare);
    stride *= stage.radix;
  }
}

template <class Real>
void LineTransform<Real>::apply(LineBatch<Real>& batch) const {
  if (chirp_.empty()) return run_stages(batch);
  const std::int64_t used = std::ssize(chirp_) * batch.lines;
  multiply(batch, chirp_, false);
  for (Real* parts : {batch.points, batch.points + batch.imaginary}) {
    std::fill(parts + used, parts + room_ * batch.lines, 0);
  }
  run_stages(batch);
  // Between two conjugations, a forward transform is the inverse.
  multiply(batch, response_, true);
  run_stages(batch);
  for (Real& part : std::span(batch.points + batch.imaginary, used)) part = -part;
  multiply(batch, chirp_, false);
}

template <class Real>
RealUnmixer<Real>::RealUnmixer(std::int64_t length) {
  for (std::int64_t k = 0; 2 * k <= length; ++k) {
    const std::complex<Real> root = root_of_unity<Real>(k, length);
    cosines_.push_back(root.real());
    sines_.push_back(root.imag());
  }
}

// With a and b the points k and half − k, point k becomes ((a + b*) − i w^k (a − b*)) / 2.
template <class Real>
void RealUnmixer<Real>::apply(LineBatch<Real>& batch, bool goes_back) const {
  const std::int64_t half = std::ssize(cosines_) - 1;
  const std::int64_t lines = batch.lines;
  Real* __restrict const re = batch.points;
  Real* __restrict const im = re + batch.imaginary;
  Real* __restrict const new_re = batch.spare;
  Real* __restrict const new_im = new_re + batch.imaginary;
  for (std::int64_t line = 0; line < lines; ++line) {
    const std::int64_t last = half * lines + line;
    if (goes_back) {
      im[line] = im[last] = 0;
    } else {
      re[last] = re[line], im[last] = im[line];
    }
  }
  const auto unmix = [&](std::int64_t k, std::int64_t a, std::int64_t b) {
    const Real x = re[a] - re[b];
    const Real y = im[a] + im[b];
    new_re[a] = (re[a] + re[b] + cosines_[k] * y + sines_[k] * x) / 2;
    new_im[a] = (im[a] - im[b] + sines_[k] * y - cosines_[k] * x) / 2;
  };
  // Each is a loop that the compiler can vectorise.
  if (lines == 1) {
#pragma GCC ivdep
    for (std::int64_t k = 0; k <= half; ++k) unmix(k, k, half - k);
  }
  for (std::int64_t k = 0; lines > 1 && k <= half; ++k) {
#pragma GCC ivdep
    for (std::int64_t line = 0; line < lines; ++line)
      unmix(k, k * lines + line, (half - k) * lines + line);
  }
  std::swap(batch.points, batch.spare);
}

template class RealUnmixer<float>;
template class RealUnmixer<double>;
template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace spartile::cpu
