#pragma once

#include "compiler/schedule/schedule.hpp"

namespace spartile::compiler {

enum class Buckets { none, adaptive };
enum class Direction { push, both };

namespace keys {

inline const Key<Buckets> buckets{"buckets", {"none", "adaptive"}};
inline const Key<Direction> direction{"direction", {"push", "both"}};

}  // namespace keys

struct TraversalSchedule {
  std::optional<Path> path;
  std::optional<Buckets> buckets;
  std::optional<Direction> direction;
  std::optional<int> spawn;  ///< A node with more edges spawns blocks, each for twice as many.
  std::optional<int> threads;
  std::optional<int> blocks;
  std::optional<int> queue;

  static void for_each_key(auto& self, auto visit) {
    visit(keys::path, self.path);
    visit(keys::buckets, self.buckets);
    visit(keys::direction, self.direction);
    visit(keys::spawn, self.spawn);
    visit(keys::threads, self.threads);
    visit(keys::blocks, self.blocks);
    visit(keys::queue, self.queue);
  }
};

}  // namespace spartile::compiler
