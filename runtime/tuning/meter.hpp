#pragma once

#include <functional>
#include <memory>

#include "spartile/runtime.hpp"

namespace spartile::runtime {

/// Something to enqueue on the default stream, any number of times.
struct Task {
  std::function<void()> enqueue;
  int launches = 1;  ///< About how many that makes.
  /// If there is one, it must come before each `enqueue`, and costs nothing.
  std::function<void()> reset;
};

/// Says what a task costs: see `Tuning::is_measured`.
class Meter {
 public:
  static std::unique_ptr<Meter> of(const Runtime& runtime);
  virtual ~Meter() = default;

  /// Runs the task at least once, and waits for it.
  virtual double cost(const Task& task) = 0;

  /// The share by which two costs may differ by chance.
  virtual double noise() const = 0;
};

}  // namespace spartile::runtime
