#pragma once

#include <complex>
#include <vector>

#include "cpu/loops/loops.hpp"

namespace spartile::cpu {

/// Some lines of points, side by side: point n of line l is at n × `lines` + l.
template <class Real>
struct LineBatch {
  Real* points;
  Real* spare;  ///< As much memory again, which a transform swaps with `points`.
  std::int64_t lines;
  std::int64_t imaginary;  ///< The distance from a real part to its imaginary one.
};

/// The forward Fourier transform of one length, in n log n time.
template <class Real>
class LineTransform {
 public:
  LineTransform(std::int64_t length, const Loops& loops);

  /// The points that each line needs room for.
  std::int64_t room() const { return room_; }

  void apply(LineBatch<Real>& batch) const;

 private:
  using Factors = std::vector<std::complex<Real>>;

  struct Stage {
    int radix;
    Factors roots, twiddles;
  };

  void run_stages(LineBatch<Real>& batch) const;

  Loops::Stage run_stage_;
  std::int64_t room_;
  std::vector<Stage> stages_;
  // For Bluestein's algorithm, which turns a length with large prime factors into a convolution
  // with a chirp, of a length that has none. Otherwise they are empty.
  Factors chirp_, response_;
};

/// A real line of even length is a complex one of half that length, whose spectrum has those of its
/// even and odd points mixed. This turns that into the real line's half spectrum, or back.
template <class Real>
class RealUnmixer {
 public:
  explicit RealUnmixer(std::int64_t length);

  /// Going back, it takes and gives conjugates, as the forward transform that follows needs.
  void apply(LineBatch<Real>& batch, bool goes_back) const;

 private:
  std::vector<Real> cosines_, sines_;
};

}  // namespace spartile::cpu
