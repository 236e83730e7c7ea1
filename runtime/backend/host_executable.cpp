#include "runtime/backend/host_executable.hpp"

#include "cpu/executable.hpp"
#include "dsl/bounds.hpp"
#include "reference/evaluate.hpp"
#include "runtime/arguments/arguments.hpp"
#include "runtime/voxels/host_cloud.hpp"

namespace spartile::runtime {
namespace {

// Checks a run's arguments and frames, and throws its faults at once.
class HostExecutable : public Executable {
 public:
  HostExecutable(Device device, const PlanRequest& request)
      : arguments_(request.problem, /*wide_outputs=*/device == Device::reference),
        clouds_(request.clouds),
        asks_status_(request.options.asks_status) {}

  void bind(std::span<const Argument> arguments, Stream /*stream*/) final {
    arguments_.bind(arguments);
  }

  void run(std::span<const Argument> arguments, Stream stream) final {
    arguments_.pass(arguments);
    arguments_.read_patterns();
    arguments_.read_scalars();
    const dsl::Instance& instance = arguments_.instance();
    if (admit_frames(instance, clouds_)) compute(instance, arguments_.views(), clouds_);
    if (asks_status_) return;
    if (const auto error = status_of(instance.op, clouds_, stream)) throw Error(*error);
  }

 private:
  virtual void compute(const dsl::Instance& instance, std::span<const TensorView> views,
                       const Clouds& clouds) = 0;

  Arguments arguments_;
  Clouds clouds_;
  bool asks_status_;
};

class CpuExecutable final : public HostExecutable {
 public:
  explicit CpuExecutable(const PlanRequest& request)
      : HostExecutable(Device::cpu, request),
        cpu_(request.problem),
        tables_(request.problem.op.parameters().size()) {
    for (const auto& [id, voxels] : request.clouds) tables_[id] = &HostCloud::of(voxels).table();
  }

  const Report& report() const override { return cpu_.report(); }
  std::size_t held_bytes() const override { return cpu_.held_bytes(); }

 private:
  void compute(const dsl::Instance& instance, std::span<const TensorView> views,
               const Clouds& /*clouds*/) override {
    cpu_.run(instance, views, tables_);
  }

  cpu::Executable cpu_;
  std::vector<const cpu::VoxelTable*> tables_;  // By parameter.
};

class ReferenceExecutable final : public HostExecutable {
 public:
  explicit ReferenceExecutable(const PlanRequest& request)
      : HostExecutable(Device::reference, request) {
    // It refuses what the other devices do. Its runs rely on no proof.
    dsl::Instance proved = request.problem;
    dsl::add_bounds_checks(proved, /*proves=*/true);
  }

  const Report& report() const override { return report_; }

 private:
  void compute(const dsl::Instance& instance, std::span<const TensorView> views,
               const Clouds& clouds) override {
    dsl::Instance exact = instance;
    std::vector all(views.begin(), views.end());
    for (const auto& [id, voxels] : clouds) {
      const std::int64_t count = voxels.count();
      exact.extents.at(exact.op.tensors[id].shape[0].name()) = count;
      all[id] = voxels.coordinates();
      all[id].shape = {count, 4};
    }
    // It takes each tensor's shape from the instance, and only its strides from the view.
    reference::evaluate(std::move(exact), all);
  }

  Report report_{{{"every statement as written, in f64", {{"path", "reference"}}}}};
};

}  // namespace

std::unique_ptr<Executable> host_executable(Device device, const PlanRequest& request) {
  if (device == Device::cpu) return std::make_unique<CpuExecutable>(request);
  return std::make_unique<ReferenceExecutable>(request);
}

}  // namespace spartile::runtime
