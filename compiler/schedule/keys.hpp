// The keys that several families share. Each family declares its others beside its schedule.
#pragma once

#include "compiler/schedule/key.hpp"

namespace spartile::compiler {

enum class Path { rows, tiles, segments, dynamic };
enum class Reorder { none, similarity, mask };
enum class Mma { warp, warpgroup };
enum class Precision { exact, tf32 };
enum class Cores { cuda, tensor };

namespace keys {

inline const Key<Path> path{"path", {"rows", "tiles", "segments", "dynamic"}};
inline const Key<Reorder> reorder{"reorder", {"none", "similarity", "mask"}};
inline const Key<Mma> mma{"mma", {"warp", "warpgroup"}};
inline const Key<Precision> precision{"precision", {"exact", "tf32"}};
inline const Key<Cores> cores{"cores", {"cuda", "tensor"}};
inline const Key<int> slice{"slice", {"1", "2", "4", "8", "16", "32", "64", "128", "256"}};
inline const Key<int> stages{"stages", {"2", "3", "4"}};
inline const Key<int> threads{"threads", {"32", "64", "128", "256", "512"}};

// For the work that templates/scheduler/ spreads over blocks.
inline const Key<int> spawn{"spawn", {"32", "64", "128", "256", "512", "1024"}};
inline const Key<int> blocks{"blocks"};
inline const Key<int> queue{"queue"};

}  // namespace keys

}  // namespace spartile::compiler
