#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "simulator/kernel.hpp"

namespace spartile::sim {

/// Watches one block's shared memory, thread by thread, so that lanes which happen to run in
/// lockstep hide nothing. Two accesses race if one writes, they are not both strong, and no barrier
/// or `bar.warp.sync` orders them. Every method that checks throws the fault through `warp`.
class RaceChecker {
 public:
  RaceChecker(const Kernel& kernel, size_t shared_bytes, size_t warps);

  void start_block();
  void synchronize_block();
  void synchronize_lanes(int warp, Mask lanes);

  /// The `bytes` that each of `lanes` touches.
  struct Touch {
    const Warp& warp;
    const Instruction& instruction;
    const Lanes<uint64_t>& addresses;
    Mask lanes;
    int bytes;
  };

  void read(const Touch& touch);
  /// Threads that store the value which is already there do not race with its writer.
  void write(const Touch& touch, Mask changed);
  /// An asynchronous copy owns its target from when it starts until its thread waits for it.
  void start_copy(const Touch& touch);
  void land_copy(const Touch& touch);

  // wgmma (race_checker_products.cpp). It reads runs of 16 bytes, which are given by number.

  /// A product sees a write only after this fence in the thread that wrote.
  void fence_proxy(const Warp& warp, Mask lanes);
  void start_product(const Warp& warp, const Instruction& product, std::span<const uint32_t> runs);
  void end_product(const Warp& warp, std::span<const uint32_t> runs);

 private:
  static constexpr int run_shift = 4;

  struct Event {
    uint32_t time = 0;
    uint32_t thread : 10 = 0;
    uint32_t strong : 1 = 0;
    uint32_t in_flight : 1 = 0;
    uint32_t pc : 20 = 0;
  };

  /// Two reads stand for all: the latest, and one that nothing orders before it, from another warp
  /// if there is one.
  struct Cell {
    Event write;
    Event latest_read;
    Event rival_read;
  };

  struct WarpClock {
    uint32_t whole = 0;  ///< When all its lanes last met.
    /// `[a][b]`: what lane b did before this time is ordered before what lane a does now.
    Lanes<Lanes<uint32_t>> pairs{};
  };

  struct Run {
    Event latest_read;
    uint32_t waited = 0;        ///< When a warp last waited for a product that read it.
    Mask waiters = 0;           ///< The warps that did so between the same two barriers.
    uint32_t products = 0;      ///< That are reading it.
    bool is_published = false;  ///< Any warp's product may read it, until the next write.
  };

  /// The times of a thread's proxy fences.
  struct ProxyFences {
    uint32_t latest = 0;
    uint32_t before_barrier = 0;
  };

  /// Returns whether the run is published.
  bool check_product_reads(const Touch& touch, uint32_t run, Event read) const;
  [[gnu::noinline]] void check_products_are_done(const Touch& touch);

  template <class Visit>
  void for_each_cell(const Touch& touch, Visit visit);
  bool ordered(Event earlier, Event later) const;
  bool races(Event earlier, Event later) const;
  void check_write(const Touch& touch, const Cell& cell, Event write, bool changed) const;
  // The checks are flattened for speed, which must not pull in the formatting of messages.
  [[noreturn, gnu::noinline]] void report_unwritten(const Touch& touch, const Cell& cell,
                                                    Event read) const;
  [[noreturn, gnu::noinline]] void report(const Touch& touch, const Cell& cell, Event later,
                                          std::string_view verb, Event earlier,
                                          std::string_view earlier_verb) const;

  const Kernel& kernel_;
  int cell_shift_;  ///< A cell is as large as the kernel's smallest shared access.
  std::vector<Cell> cells_;
  std::vector<WarpClock> warp_clocks_;
  // These two are empty in a kernel without wgmma.
  std::vector<Run> runs_;
  std::vector<ProxyFences> proxy_fences_;
  // Time moves on at each synchronisation, and never back, so a new block need not clear anything.
  uint32_t now_ = 0;
  uint32_t block_start_ = 0;
  uint32_t last_barrier_ = 0;
};

}  // namespace spartile::sim
