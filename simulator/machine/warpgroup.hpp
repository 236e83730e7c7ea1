#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "simulator/kernel.hpp"

namespace spartile::sim {

constexpr int warpgroup_warps = 4;

/// Checks that four warps run the same `wgmma` instructions with the same descriptors. They need
/// not wait for each other there, so the foremost leaves a trail that the others must follow.
class Warpgroup {
 public:
  using Descriptors = std::array<uint64_t, 2>;

  void take_step(const Warp& warp, const Instruction& instruction, Descriptors descriptors);
  /// For a barrier and the block's end, which no warp may reach with steps left to take.
  void check_none_is_behind() const;

 private:
  struct Step {
    const Warp* leader;
    const Instruction* instruction;
    Descriptors descriptors;
  };

  std::vector<Step> trail_;  ///< Empty whenever all four are level.
  std::array<size_t, warpgroup_warps> taken_{};
};

}  // namespace spartile::sim
