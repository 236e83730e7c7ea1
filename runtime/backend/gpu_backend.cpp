// The back end of `cuda` and `sim`, which differ only in their driver.
#include "runtime/backend/gpu_backend.hpp"

#include <functional>

#include "compiler/report.hpp"
#include "runtime/api/internals.hpp"
#include "runtime/api/log.hpp"
#include "runtime/api/runtime_state.hpp"
#include "runtime/cuda/gpu_executable.hpp"
#include "runtime/voxels/gpu_cloud.hpp"

namespace spartile::runtime {
namespace {

Report compiled_report(const compiler::Program& program, const Binaries& binaries) {
  Report report = compiler::report_of(program);
  for (std::size_t number = 0; number < binaries.size(); ++number) {
    KernelReport& kernel = report.kernels[number];
    kernel.ptx = binaries[number]->ptx;
    kernel.registers = binaries[number]->registers;
    kernel.spill_bytes = binaries[number]->spill_bytes;
    kernel.stack_bytes = binaries[number]->stack_bytes;
    kernel.shared_bytes = binaries[number]->static_shared_bytes;
  }
  compiler::for_each_launch(program.steps, [&](const compiler::Launch& launch) {
    report.kernels[launch.kernel].shared_bytes =
        binaries[launch.kernel]->static_shared_bytes + launch.shared_bytes;
  });
  return report;
}

template <class Get>
Counters read_counters(const Get& get) {
  Counters counters;
  const char* name = nullptr;
  unsigned long long value = 0;
  for (int index = 0; get(index, &name, &value) == CUDA_SUCCESS; ++index) counters[name] = value;
  return counters;
}

compiler::Program choose_program(const PlanRequest& request) {
  return Internals::of(request.runtime).program_for(request.op, request.problem, request.options);
}

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(std::shared_ptr<Context> context)
      : context_(std::move(context)), faults_(FaultMonitor::create(context_)) {}

  const DeviceInfo& info() const override { return context_->info(); }
  std::shared_ptr<Context> context() const override { return context_; }

  Report inspect(PlanRequest& request) const override {
    measure_maps(request.runtime, request.problem, request.clouds);
    return compiler::report_of(choose_program(request));
  }

  std::unique_ptr<Executable> make_executable(PlanRequest& request) const override {
    // Held until the plan has them too, so that they are not built twice.
    const Structures maps = measure_maps(request.runtime, request.problem, request.clouds);
    compiler::Program program = choose_program(request);
    for (const compiler::Decision& step : program.decisions) {
      if (!step.notes.warning.empty()) log(LogLevel::warning, "{}", step.notes.warning);
    }
    return load(request.runtime, request.problem, request.clouds, std::move(program),
                request.options);
  }

  std::unique_ptr<Executable> load(const Runtime& runtime, const dsl::Instance& instance,
                                   const Clouds& clouds, compiler::Program program,
                                   const PlanOptions& options) const {
    Arguments arguments(instance, /*wide_outputs=*/false);
    const Binaries binaries = Internals::of(runtime).binaries_for(program);
    Report report = compiled_report(program, binaries);
    GpuExecutable::Shared shared{context_, faults_, require_structures(program, clouds, binaries),
                                 frame_faults(program.instance.op, clouds)};
    return std::make_unique<GpuExecutable>(std::move(shared), std::move(arguments),
                                           std::move(program), binaries, std::move(report),
                                           options);
  }

  std::shared_ptr<CloudStorage> make_cloud(const Runtime& runtime,
                                           std::shared_ptr<const Cloud> cloud,
                                           CloudStorage* parent) const override {
    return std::make_shared<GpuCloud>(runtime, faults_, std::move(cloud),
                                      static_cast<GpuCloud*>(parent));
  }

  std::unique_ptr<Allocation> allocate(std::size_t bytes) const override {
    return std::make_unique<DeviceMemory>(context_, bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) const override {
    context_->copy(to, from, bytes);
  }

  void set_bytes(void* device, unsigned char value, std::size_t bytes) const override {
    context_->set_bytes(device, value, bytes);
  }

  void read(void* host, const void* device, std::size_t bytes, Stream stream,
            const char* purpose) const override {
    context_->read(host, device, bytes, stream, purpose);
  }

  Pattern read_pattern(const PatternView& view, Stream stream) const override {
    const std::size_t offset_count = view.offsets.size() / view.index_bytes;
    if (std::max<std::size_t>(offset_count - 1, view.entries()) > INT32_MAX) {
      reject(
          "a pattern has from 0 to {} rows and entries, but these arrays have {} and {} elements",
          INT32_MAX, offset_count, view.entries());
    }
    const auto fetch = [&](std::span<const std::byte> device) {
      std::vector<std::byte> host(device.size());
      read(host.data(), device.data(), host.size(), stream, "read a pattern from the device");
      return host;
    };
    const std::vector<std::byte> offsets = fetch(view.offsets);
    const std::vector<std::byte> column_indices = fetch(view.column_indices);
    PatternView on_host = view;
    on_host.offsets = offsets;
    on_host.column_indices = column_indices;
    return pattern_of(on_host);
  }

  void synchronize() const override {
    const ContextGuard guard(*context_);
    context_->driver.check(context_->driver.cuCtxSynchronize(), "finish the work on the device");
    faults_->throw_pending();
  }

  Counters take_counters() const override {
    const Driver& driver = context_->driver;
    if (!driver.simulator) return {};
    const ContextGuard guard(*context_);
    Counters counters = read_counters(driver.simulator->spartile_sim_get_counter);
    driver.check(driver.simulator->spartile_sim_reset_counters(), "reset the counters");
    return counters;
  }

  std::vector<LaunchReport> launches() const override {
    const auto& simulator = context_->driver.simulator;
    if (!simulator) return {};
    const ContextGuard guard(*context_);
    std::vector<LaunchReport> all;
    spartile_sim_launch launch{};
    for (int number = 0; simulator->spartile_sim_get_launch(number, &launch) == CUDA_SUCCESS;
         ++number) {
      all.push_back(
          {launch.kernel, static_cast<std::int64_t>(launch.blocks), launch.threads,
           launch.registers, launch.shared_bytes,
           read_counters(std::bind_front(simulator->spartile_sim_get_launch_counter, number))});
    }
    return all;
  }

 private:
  std::shared_ptr<Context> context_;
  std::shared_ptr<FaultMonitor> faults_;
};

}  // namespace

std::unique_ptr<Backend> gpu_backend(std::shared_ptr<Context> context) {
  return std::make_unique<GpuBackend>(std::move(context));
}

Plan load_program(const Runtime& runtime, const dsl::Instance& instance, const Clouds& clouds,
                  compiler::Program program, const PlanOptions& options) {
  const auto& backend = static_cast<const GpuBackend&>(*Internals::of(runtime).backend);
  return Internals::make_plan(instance, clouds,
                              backend.load(runtime, instance, clouds, std::move(program), options));
}

}  // namespace spartile::runtime
