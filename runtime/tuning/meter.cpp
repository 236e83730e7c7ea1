#include "runtime/tuning/meter.hpp"

#include <array>

#include "compiler/hardware.hpp"
#include "runtime/internals.hpp"
#include "runtime/runtime_state.hpp"

// CUDA 13's headers map this to a second version, which drivers before 12.8 lack.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

namespace spartile::runtime {
namespace {

class Counter final : public Meter {
 public:
  explicit Counter(Runtime runtime) : runtime_(std::move(runtime)) {}

  double cost(const Task& task) override {
    using namespace compiler::h100;
    constexpr double wavefront_bytes = 128;
    constexpr double mma_flops_per_cycle = 4800;
    if (task.reset) task.reset();
    runtime_.take_counters();
    task.enqueue();
    runtime_.synchronize();
    const auto counters = runtime_.take_counters();
    const auto count = [&](const char* name) { return static_cast<double>(counters.at(name)); };
    const double l2 =
        (count("block_load_bytes") + count("global_store_bytes")) / l2_bytes_per_cycle;
    const double l1 = count("global_load_bytes") / wavefront_bytes + count("shared_wavefronts");
    const double issue = count("warp_instructions") / instructions_per_cycle +
                         count("mma_flops") / mma_flops_per_cycle;
    const double spread =
        (l2 + l1 + issue + count("global_atomics")) / runtime_.device().multiprocessors;
    return std::max(spread, count("busiest_block_instructions") / 2) +
           cycles_per_launch * count("launches");
  }

  double noise() const override { return 0; }

 private:
  Runtime runtime_;
};

// What only timing needs, and the simulator lacks.
struct EventApi {
  SharedLibrary library;
  SPARTILE_IMPORT(cuEventCreate);
  SPARTILE_IMPORT(cuEventDestroy);
  SPARTILE_IMPORT(cuEventElapsedTime);
  SPARTILE_IMPORT(cuEventRecord);
  SPARTILE_IMPORT(cuEventSynchronize);
};

class Event {
 public:
  Event(const Context& context, const EventApi& api) : context_(context), api_(api) {
    const Context::Entered entered(context);
    context.driver.check(api.cuEventCreate(&handle_, CU_EVENT_DEFAULT), "create an event");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() {
    release_quietly(context_, [&] { api_.cuEventDestroy(handle_); });
  }

  void record() const {
    context_.driver.check(api_.cuEventRecord(handle_, nullptr), "record an event");
  }

  /// Waits for this one.
  double microseconds_since(const Event& start) const {
    float milliseconds = 0;
    context_.driver.check(api_.cuEventSynchronize(handle_), "run a candidate");
    context_.driver.check(api_.cuEventElapsedTime(&milliseconds, start.handle_, handle_),
                          "time a candidate");
    return 1e3 * milliseconds;
  }

 private:
  const Context& context_;
  const EventApi& api_;
  CUevent handle_ = nullptr;
};

class Stopwatch final : public Meter {
 public:
  explicit Stopwatch(const std::shared_ptr<Context>& context)
      : context_(context),
        api_{context->driver.library},
        start_(*context, api_),
        stop_(*context, api_),
        ballast_(context, ballast_bytes) {}

  double cost(const Task& task) override {
    // Events resolve about half a microsecond, and a long run needs no second opinion.
    constexpr double sample_microseconds = 200;
    constexpr double long_microseconds = 50'000;
    constexpr double most_calls = 16;
    const Context::Entered entered(*context_);
    const double rough = sample(task, 1);
    if (rough > long_microseconds) return rough;
    const double calls =
        task.reset ? 1 : std::clamp(sample_microseconds / std::max(rough, 1.0), 1.0, most_calls);
    std::array<double, 5> samples{};
    for (double& time : samples) time = sample(task, static_cast<int>(calls));
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
  }

  double noise() const override { return 0.01; }

 private:
  // Filling it takes any GPU longer than the host takes for that call and for a launch.
  static constexpr std::size_t ballast_bytes = std::size_t{64} << 20;
  static constexpr int most_fills = 64;

  // The fills hold the stream back while the host enqueues, or short kernels would all take the
  // time of a launch. The first call then warms the caches that the fills have flushed.
  double sample(const Task& task, int calls) const {
    const int fills = std::min(most_fills, 2 + (1 + calls) * task.launches);
    for (int fill = 0; fill < fills; ++fill) {
      context_->driver.check(
          context_->driver.cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(ballast_.data()), 1,
                                           ballast_bytes, nullptr),
          "hold the stream back");
    }
    if (task.reset) task.reset();
    task.enqueue();
    if (task.reset) task.reset();
    start_.record();
    for (int call = 0; call < calls; ++call) task.enqueue();
    stop_.record();
    return stop_.microseconds_since(start_) / calls;
  }

  std::shared_ptr<Context> context_;
  EventApi api_;
  Event start_;
  Event stop_;
  DeviceMemory ballast_;
};

}  // namespace

std::unique_ptr<Meter> Meter::of(const Runtime& runtime) {
  if (runtime.device().device == Device::sim) return std::make_unique<Counter>(runtime);
  return std::make_unique<Stopwatch>(Internals::of(runtime).context);
}

}  // namespace spartile::runtime
