// Voxels on the host, by the definitions in docs/convolution.md and with no thought for speed.
#pragma once

#include <map>
#include <vector>

#include "base/cloud.hpp"
#include "spartile/tensor.hpp"

namespace spartile::reference {

/// The batch, then the coordinates.
using Voxel = std::array<std::int32_t, 4>;

/// Reads rows of three coordinates, or of a batch and three coordinates.
std::vector<Voxel> voxels_in(const TensorView& coordinates);

/// The voxels of a strided cloud, in the order in which its parent's rows and taps reach them.
std::vector<Voxel> strided_voxels(const std::vector<Voxel>& parent, const Cloud& cloud);

class VoxelSet {
 public:
  explicit VoxelSet(std::vector<Voxel> voxels);

  const Voxel& at(std::int64_t row) const { return voxels_[row]; }

  /// A voxel's row, or -1.
  std::int32_t find(const std::optional<Voxel>& voxel) const;

  /// For each voxel and tap, the row of `other` that it reads, or if `inverse` that reads it.
  std::vector<std::int32_t> neighbours(const VoxelSet& other, const Window& window,
                                       bool inverse) const;

 private:
  std::vector<Voxel> voxels_;
  std::map<Voxel, std::int32_t> rows_;
};

}  // namespace spartile::reference
