// The simulator under the name of NVIDIA's driver, with events, and an NVRTC whose cubins are PTX.
// Whatever is not defined here comes from those two libraries.
//
// Its clock gives a launch 3 µs with 256 threads to a block, and otherwise 5. STAND_IN_FAULT says
// what goes wrong with blocks of 64: wrong, spill, refuse, crash or interrupt.
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

#undef cuEventElapsedTime
#define ORIGINAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

struct CUevent_st {
  std::optional<double> microseconds;
  bool is_awaited = false;
};

namespace {

double clock_microseconds = 0;
bool has_crashed = false;
thread_local bool spills = false;

bool fault_is(std::string_view name) {
  const char* fault = std::getenv("STAND_IN_FAULT");
  return fault != nullptr && fault == name;
}

CUresult context_state() {
  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return has_crashed ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  if ((flags & CU_EVENT_DISABLE_TIMING) != 0) return CUDA_ERROR_INVALID_VALUE;
  *event = new CUevent_st;
  return context_state();
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return context_state();
}

CUresult cuEventRecord(CUevent event, CUstream /*stream*/) {
  *event = {clock_microseconds};
  return context_state();
}

CUresult cuEventSynchronize(CUevent event) {
  event->is_awaited = true;
  return context_state();
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (!start->microseconds || !end->microseconds) return CUDA_ERROR_INVALID_HANDLE;
  if (!end->is_awaited) return CUDA_ERROR_NOT_READY;
  *milliseconds = static_cast<float>((*end->microseconds - *start->microseconds) / 1e3);
  return context_state();
}

CUresult cuCtxSynchronize() { return context_state(); }

CUresult cuMemsetD8Async(CUdeviceptr start, unsigned char value, size_t count, CUstream stream) {
  clock_microseconds += 20;
  return count > 1 << 20 ? context_state() : ORIGINAL(cuMemsetD8Async)(start, value, count, stream);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  clock_microseconds += threads == 256 ? 3 : 5;
  if (threads == 64) {
    if (fault_is("interrupt")) std::raise(SIGKILL);
    if (fault_is("refuse")) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    has_crashed = fault_is("crash");
    if (fault_is("wrong")) --grid_x;
  }
  return ORIGINAL(cuLaunchKernel)(function, grid_x, grid_y, grid_z, threads, block_y, block_z,
                                  shared_bytes, stream, arguments, extra);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int count, const char* const* headers, const char* const* names) {
  spills = fault_is("spill") && std::strstr(source, "threads = 64") != nullptr;
  return ORIGINAL(nvrtcCreateProgram)(program, source, name, count, headers, names);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  const nvrtcResult result = ORIGINAL(nvrtcGetProgramLog)(program, log);
  if (char* figure = std::strstr(log, "0 bytes spill stores"); figure && spills) *figure = '8';
  return result;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return nvrtcGetPTXSize(program, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) { return nvrtcGetPTX(program, image); }

}  // extern "C"
