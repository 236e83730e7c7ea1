// Which taps a group of voxels has between them, in each order. The implicit GEMM does a tap's work
// for a whole group if any of its voxels has a neighbour there.
#pragma once

#include "compiler/problem.hpp"

namespace spartile::compiler {

class TapUsage {
 public:
  /// With no sample, `capacity` voxels are taken to lie on surfaces, and in no order.
  TapUsage(const MapSample* sample, const Window& window, std::int64_t capacity);

  struct Live {
    double mean = 0;                ///< Over all of its splits.
    std::map<int, double> lengths;  ///< For each count of taps, the splits of a group that have it.
  };
  /// The taps of a group of so many voxels.
  const Live& live(Reorder order, int splits, int group) const;

  bool is_measured() const { return is_measured_; }
  double voxels() const { return voxels_; }
  double mean_neighbours() const { return mean_neighbours_; }
  /// Distinct neighbours ÷ pairs, among voxels that lie side by side in the caller's order.
  double distinct_share() const { return distinct_share_; }

 private:
  using Masks = std::vector<std::vector<std::uint64_t>>;  // A bit for each tap: [word][voxel].

  void assume_surfaces();
  bool has_tap(std::size_t voxel, int tap) const { return masks_[tap / 64][voxel] >> tap % 64 & 1; }
  // For each split, the masks of its own taps in its own order.
  const std::vector<Masks>& sorted(Reorder order, int splits) const;

  Window window_;
  bool is_measured_;
  double voxels_;
  double mean_neighbours_ = 0;
  double distinct_share_ = 1;
  Masks masks_;
  mutable std::map<std::pair<Reorder, int>, std::vector<Masks>> sorted_;
  mutable std::map<std::tuple<Reorder, int, int>, Live> live_;
};

}  // namespace spartile::compiler
