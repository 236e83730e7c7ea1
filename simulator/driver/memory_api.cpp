// The Driver API calls that allocate, copy and fill memory.
#include <vector>

#include "simulator/driver/context.hpp"
#include "simulator/driver/entry_point.hpp"
#include "simulator/machine/poison.hpp"

using namespace spartile::sim;

namespace {

void check_host_pointer(const void* pointer) {
  if (!pointer || GlobalMemory::is_device_address(reinterpret_cast<uintptr_t>(pointer))) {
    fail(CUDA_ERROR_INVALID_VALUE, "{} is not a host address", pointer);
  }
}

/// Runs `work` on the current context's memory, unless there are no bytes to work on.
template <class Work>
CUresult on_stream(CUstream stream, size_t count, Work work) {
  return entry_point([&] {
    const Context& context = current_context();
    context.check_stream(stream);
    if (count > 0) work(context.memory);
  });
}

CUresult upload(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return on_stream(stream, bytes, [&](const GlobalMemory& memory) {
    check_host_pointer(from);
    copy_to_cells(memory.cells(to, bytes), from, bytes);
  });
}

CUresult download(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return on_stream(stream, bytes, [&](const GlobalMemory& memory) {
    check_host_pointer(to);
    copy_from_cells(to, memory.cells(from, bytes), bytes);
    current_context().counters.bytes_to_host += bytes;
  });
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return on_stream(stream, bytes, [&](const GlobalMemory& memory) {
    const std::byte* const source = memory.cells(from, bytes);
    std::byte* const target = memory.cells(to, bytes);
    std::vector<std::byte> plain(bytes);  // the two sides may be out of step with the poison
    copy_from_cells(plain.data(), source, bytes);
    copy_to_cells(target, plain.data(), bytes);
  });
}

template <class Bits>
CUresult fill(CUdeviceptr start, Bits value, size_t count, CUstream stream) {
  return on_stream(stream, count, [&](const GlobalMemory& memory) {
    if (start % sizeof value != 0 || count > SIZE_MAX / sizeof value) {
      fail(CUDA_ERROR_INVALID_VALUE, "cannot fill {} elements of {} bytes at {:#x}", count,
           sizeof value, start);
    }
    std::byte* const cells = memory.cells(start, count * sizeof value);
    for (size_t index = 0; index < count; ++index) store_cell(cells + index * sizeof value, value);
  });
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return entry_point([&] {
    GlobalMemory& memory = current_context().memory;
    if (bytes == 0) fail(CUDA_ERROR_INVALID_VALUE, "an allocation cannot be empty");
    CUdeviceptr& result = required(address);
    result = memory.allocate(bytes);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return entry_point([&] {
    if (!current_context().memory.release(address) && address != 0) {
      fail(CUDA_ERROR_INVALID_VALUE, "{:#x} is not the start of a live allocation of this context",
           address);
    }
  });
}

CUresult cuMemGetInfo(size_t* available, size_t* total) {
  return entry_point([&] {
    const Context& context = current_context();
    required(available) = context.memory.available();
    required(total) = context.device.memory_bytes;
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return upload(to, from, bytes, nullptr);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return upload(to, from, bytes, stream);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return download(to, from, bytes, nullptr);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return download(to, from, bytes, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy(to, from, bytes, nullptr);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(to, from, bytes, stream);
}

CUresult cuMemsetD8(CUdeviceptr start, unsigned char value, size_t count) {
  return fill(start, value, count, nullptr);
}

CUresult cuMemsetD8Async(CUdeviceptr start, unsigned char value, size_t count, CUstream stream) {
  return fill(start, value, count, stream);
}

CUresult cuMemsetD32(CUdeviceptr start, unsigned value, size_t count) {
  return fill(start, value, count, nullptr);
}

CUresult cuMemsetD32Async(CUdeviceptr start, unsigned value, size_t count, CUstream stream) {
  return fill(start, value, count, stream);
}
