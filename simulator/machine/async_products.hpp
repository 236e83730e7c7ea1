#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "simulator/kernel.hpp"

namespace spartile::sim {

/// A warp's `wgmma` products that are under way. Each owns its accumulators, its fragments of A and
/// its runs of shared memory until the wait that covers it. Every check throws through `warp`.
class AsyncProducts {
 public:
  /// Starts a block. With no rows, nothing is watched.
  void reset(size_t register_rows);
  bool is_watching() const { return !rows_.empty(); }

  /// Checks and notes the registers of any instruction but a product.
  void touch_registers(const Warp& warp, const Instruction& instruction, Mask lanes);

  void fence() { ++fences_; }
  void start(const Warp& warp, const Instruction& product, std::span<const Operand> fragments,
             std::vector<uint32_t> runs);
  void commit_group() { ++open_group_; }
  /// Ends all that were committed, except the `newest` groups.
  void wait(const Warp& warp, uint32_t newest);

 private:
  struct RowUse {
    const Instruction* product = nullptr;  ///< The latest to take the row.
    uint32_t group = 0;
    bool accumulates = false;
    const Instruction* toucher = nullptr;  ///< The latest other instruction.
    uint32_t fences = 0;                   ///< That came before the toucher.
  };

  struct Reading {
    uint32_t group;
    std::vector<uint32_t> runs;
  };

  bool is_owned(const RowUse& row) const { return row.product && row.group >= ended_groups_; }
  void take(const Warp& warp, const Instruction& product, const Operand& operand, bool accumulates);
  [[noreturn]] static void report_owned(const Warp& warp, int lane, const RowUse& row);

  std::vector<RowUse> rows_;
  std::vector<Reading> readings_;
  uint32_t fences_ = 0;
  uint32_t open_group_ = 0;
  uint32_t ended_groups_ = 0;
};

}  // namespace spartile::sim
