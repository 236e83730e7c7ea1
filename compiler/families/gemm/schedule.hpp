#pragma once

#include "compiler/schedule/schedule.hpp"

namespace spartile::compiler {

namespace keys {

inline const Key<int> splits{"splits", {"1", "2", "3", "4", "6", "9"}};
inline const Key<int> pieces{"pieces", {"1", "2", "3", "4", "6", "8", "16", "32"}};
inline const Key<int> voxels{"voxels", {"32", "64", "128", "256"}};
inline const Key<int> skip{"skip", {"8", "16", "32", "64", "128"}};

}  // namespace keys

struct ConvSchedule {
  std::optional<Path> path;
  std::optional<Mma> mma;
  std::optional<Reorder> reorder;
  std::optional<int> splits;  ///< Of the taps, each with its own order.
  std::optional<int> pieces;  ///< The most into which a tile's taps are cut: split-K.
  std::optional<int> voxels;
  std::optional<int> slice;
  std::optional<int> skip;
  std::optional<Precision> precision;
  std::optional<int> threads;
  std::optional<int> stages;

  static void for_each_key(auto& self, auto visit) {
    visit(keys::path, self.path);
    visit(keys::mma, self.mma);
    visit(keys::reorder, self.reorder);
    visit(keys::splits, self.splits);
    visit(keys::pieces, self.pieces);
    visit(keys::voxels, self.voxels);
    visit(keys::slice, self.slice);
    visit(keys::skip, self.skip);
    visit(keys::precision, self.precision);
    visit(keys::threads, self.threads);
    visit(keys::stages, self.stages);
  }
  bool operator==(const ConvSchedule&) const = default;
};

}  // namespace spartile::compiler
