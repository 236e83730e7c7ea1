// A captured CUDA graph. A real host calls cudaStreamBeginCapture and the rest. This one looks up
// the driver's functions, so that it builds without CUDA and also runs on the simulator.
#pragma once

#include <dlfcn.h>
#include <spartile/spartile.hpp>

#include <functional>
#include <stdexcept>
#include <string>

class Graph {
 public:
  Graph(const spartile::Runtime& runtime, const std::function<void(spartile::Stream)>& enqueue)
      : driver_(dlopen(runtime.device().device == spartile::Device::sim ? "libspartile_sim.so"
                                                                        : "libcuda.so.1",
                       RTLD_NOW)) {
    void* context = nullptr;
    call("cuDevicePrimaryCtxRetain", &context, 0);
    call("cuCtxSetCurrent", context);
    call("cuStreamCreate", &stream_, 0U);
    call("cuStreamBeginCapture_v2", stream_, 0);
    enqueue(stream_);
    call("cuStreamEndCapture", stream_, &graph_);
    call("cuGraphInstantiateWithFlags", &executable_, graph_, 0ULL);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    find<void*>("cuGraphExecDestroy")(executable_);
    find<void*>("cuGraphDestroy")(graph_);
    find<spartile::Stream>("cuStreamDestroy_v2")(stream_);
    find<int>("cuDevicePrimaryCtxRelease_v2")(0);
  }

  void launch() const { call("cuGraphLaunch", executable_, stream_); }

 private:
  template <class... Arguments>
  int (*find(const char* name) const)(Arguments...) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(driver_, name));
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const int status = find<Arguments...>(name)(arguments...))
      throw std::runtime_error(name + (" failed with " + std::to_string(status)));
  }

  void* driver_;
  spartile::Stream stream_ = nullptr;
  void* graph_ = nullptr;
  void* executable_ = nullptr;
};
