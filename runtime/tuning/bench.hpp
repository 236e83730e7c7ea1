#pragma once

#include "runtime/tuning/meter.hpp"
#include "runtime/tuning/workload.hpp"
#include "runtime/voxels.hpp"

namespace spartile::runtime {

/// A candidate on the device.
struct Runner {
  Plan plan;
  int launches;
  /// What each frame of voxels would rebuild for this candidate, beyond what any needs.
  Structures structures;
  int structure_launches;
};

/// Loads one problem's candidates, and runs them all on the same tensors.
class Bench {
 public:
  /// Surveys the problem's voxels. The problem must outlive it.
  Bench(const Runtime& runtime, const Op& op, const Bindings& bindings, compiler::Problem& problem,
        std::span<const Argument> arguments, bool bind_inputs);

  Runner load(compiler::Program program);

  /// Afterwards the workload has the candidate's results.
  double cost(Runner& runner);

  double noise() const { return meter_->noise(); }
  Workload& workload() { return workload_; }

 private:
  bool is_common(const std::shared_ptr<Structure>& structure) const;

  Runtime runtime_;
  const compiler::Problem& problem_;
  bool bind_inputs_;
  Clouds clouds_;
  Structures surveyed_;
  Workload workload_;
  std::unique_ptr<Meter> meter_;
};

}  // namespace spartile::runtime
