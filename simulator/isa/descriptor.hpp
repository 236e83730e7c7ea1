// How `wgmma` finds a matrix in shared memory.
#pragma once

#include <array>
#include <cstdint>

namespace spartile::sim {

/// A matrix is made of *runs* of 16 bytes. A run lies along k, or if the matrix is transposed along
/// m or n. Up to 8 runs make a *line*, and lines go in groups of 8.
class Descriptor {
 public:
  static constexpr uint32_t run_bytes = 16;

  explicit Descriptor(uint64_t bits)
      : start_(field(bits, 0)),
        leading_(field(bits, 16)),
        stride_(field(bits, 32)),
        line_runs_(std::to_array<uint32_t>({1, 8, 4, 2})[bits >> 62]),
        has_base_offset_((bits >> 49 & 7) != 0) {}

  bool has_base_offset() const { return has_base_offset_; }

  // These return the address of a run, counted in runs.

  /// One half of the depth, at one place along m or n.
  uint32_t along_k(uint32_t place, uint32_t half) const {
    return locate(place, stride_, half * (line_runs_ == 1 ? leading_ : 1));
  }

  /// Run `number` along m or n, at one step of the depth.
  uint32_t across_k(uint32_t number, uint32_t step) const {
    if (line_runs_ == 1) return locate(step, leading_, number * stride_);
    return locate(step, stride_, number / line_runs_ * leading_ + number % line_runs_);
  }

 private:
  static uint32_t field(uint64_t bits, int lowest) { return bits >> lowest & 0x3fff; }

  /// The swizzle goes by the address, and not by the place in the matrix.
  uint32_t locate(uint32_t line, uint32_t group_stride, uint32_t offset) const {
    const uint32_t plain = start_ + line / 8 * group_stride + line % 8 * line_runs_ + offset;
    return plain ^ (plain / 8 & (line_runs_ - 1));
  }

  uint32_t start_;
  uint32_t leading_;
  uint32_t stride_;
  uint32_t line_runs_;
  bool has_base_offset_;
};

}  // namespace spartile::sim
