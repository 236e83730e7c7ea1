// What the instructions of a warp's and of a warpgroup's tensor cores have in common.
#pragma once

#include <bit>
#include <cstdint>

#include "simulator/kernel.hpp"

namespace spartile::sim {

class Decoder;

/// Takes `.sync.aligned`, and has `complete` run once the warp's lanes have met.
void whole_warp(Decoder& decoder, Handler complete);
/// Faults unless `lanes`, which have met, are all 32.
void require_whole_warp(const Warp& warp, Mask lanes);

/// Tensor cores multiply exactly, and truncate the sum. A double holds each product exactly.
inline float truncate_to_f32(double sum) {
  constexpr uint64_t f32_precision = ~uint64_t{0} << (52 - 23);
  return static_cast<float>(std::bit_cast<double>(std::bit_cast<uint64_t>(sum) & f32_precision));
}

}  // namespace spartile::sim
