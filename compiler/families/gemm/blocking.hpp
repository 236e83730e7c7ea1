// The blocks that the implicit GEMM can have, for a layer's rows and channels.
#pragma once

#include "compiler/clouds/tap_usage.hpp"
#include "compiler/clouds/tiling.hpp"
#include "compiler/families/gemm/schedule.hpp"
#include "compiler/family.hpp"

namespace spartile::compiler {

constexpr int most_registers = 255;
constexpr int least_chunk_bytes = 64;

struct Layer {
  TapUsage usage;
  bool has_window;
  int taps;
  std::int64_t packs;
  std::int64_t channels;  ///< Of one pack, as are the features.
  std::int64_t features;
  int input_bytes;  ///< That a lane copies at once.
  bool is_grouped;
  int dense_bytes;
  int weight_bytes;
  bool promotes;  ///< Its 16-bit sums are too long for one accumulator.
  std::string why_not_warpgroups;
  bool packs_weights;            ///< In each run.
  double epilogue_instructions;  ///< For each result.
  int output_bytes;
  bool computes_input = false;
  bool has_short_weights = false;  ///< They have 16 bits, though they are packed as f32.
};

struct GemmConfig : TileShape {
  int slice;
  int skip;
  int threads;
  int stages;
  bool exact;
  int chunk;
  int warp_features;
  bool by_warpgroups;
  double cost;

  int stage_bytes(const Layer& layer) const;
  int shared_bytes(const Layer& layer) const;
  int registers(const Layer& layer) const;
  /// For what goes into the kernel, which serves every window.
  int usual_shared_bytes(const Layer& layer) const;
  ConvSchedule schedule() const;
};

/// Every block that agrees with `asked` and can run, the cheapest first. If none can, it says why.
std::vector<GemmConfig> rank_gemms(const Target& target, const Layer& layer,
                                   const ConvSchedule& asked, std::string& why_not);

}  // namespace spartile::compiler
