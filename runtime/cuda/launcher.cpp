#include "runtime/cuda/launcher.hpp"

#include <cstring>

#include "base/utility.hpp"

namespace spartile::runtime {

namespace argument = compiler::argument;

void Launcher::load(compiler::Launch& launch, const compiler::Program& program,
                    const Binaries& binaries) {
  const std::shared_ptr<const Binary>& binary = binaries[launch.kernel];
  CUfunction function = context_->load(binary, program.kernels[launch.kernel].name);
  // A bundle's code for an older GPU lacks the wait. Graphs take such launches from CUDA 12.3 on.
  kernels_.resize(binaries.size());
  kernels_[launch.kernel] = {
      function, binary->architecture >= 90 && context_->info().driver_version >= 12030};
  parameters_.resize(std::max(parameters_.size(), launch.arguments.size()));
  addresses_.resize(parameters_.size());
  if (!launch.is_cooperative) return;

  const Driver& driver = context_->driver;
  const ContextGuard guard(*context_);
  int resident = 0;
  driver.check(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                   &resident, function, launch.threads, launch.shared_bytes),
               "find a kernel's occupancy");
  // If no block fits, the driver refuses the launch and says why.
  resident = std::max(resident * context_->target().multiprocessors, 1);
  launch.blocks.factor = std::min<std::int64_t>(launch.blocks.factor, resident);
}

void Launcher::enqueue(const compiler::Launch& launch, const LaunchValues& values, Stream stream) {
  const dsl::ExtentValues no_extents;
  const dsl::ExtentValues& extents = values.run ? values.run->instance().extents : no_extents;
  const std::int64_t blocks = launch.blocks.evaluate(extents);
  if (blocks == 0) return;
  for (std::size_t position = 0; position < launch.arguments.size(); ++position) {
    auto& words = parameters_[position].words;
    void* const address = addresses_[position] = words.data();
    const auto put = [&](auto value) {
      std::memcpy(address, static_cast<const void*>(&value), sizeof value);
    };
    std::visit(
        Overloaded{[&](const argument::Integer& extent) {
                     put(static_cast<std::int32_t>(extent.evaluate(extents)));
                   },
                   [&](const argument::Pointer& pointer) {
                     put(pointer.buffer == dsl::no_id ? nullptr : values.buffers[pointer.buffer]);
                   },
                   [&](const argument::Shared& shared) {
                     put(shared.structure == dsl::no_id
                             ? nullptr
                             : values.structures[shared.structure][shared.buffer]);
                   },
                   [&](const argument::Frame&) {
                     // It is too large for `words`, and the driver only reads it.
                     addresses_[position] = const_cast<std::byte*>(values.frame.data());
                   },
                   [&](const argument::ErrorSources&) { put(values.error_sources); },
                   [&](const argument::PatternPart& part) {
                     const PatternView& view = values.run->pattern(part.tensor);
                     using enum argument::PatternPart::Which;
                     if (part.which == index_bytes) return put(view.index_bytes);
                     put((part.which == offsets ? view.offsets : view.column_indices).data());
                   },
                   [&](const argument::Scalar& scalar) {
                     const TensorView& held = values.run->views()[scalar.tensor];
                     store_scalar(scalar.type, address, load_scalar(held.type, held.data));
                     words[2] =
                         reinterpret_cast<std::intptr_t>(values.run->place_of(scalar.tensor));
                   },
                   [&](const argument::View& named) {
                     const TensorView& view = values.view_of(named.tensor);
                     const bool is_empty = view.shape.element_count() == 0;
                     put(is_empty ? values.stand_in : view.data);
                     for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
                       words[1 + axis] = is_empty ? 0 : byte_stride(view, axis);
                     }
                   }},
        launch.arguments[position]);
  }
  const Loaded& kernel = kernels_[launch.kernel];
  CUlaunchAttribute attribute{};
  if (launch.is_cooperative) {
    attribute = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value{.cooperative = 1}};
  } else if (kernel.may_start_early) {
    attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                 .value{.programmaticStreamSerializationAllowed = 1}};
  }
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(blocks),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(launch.threads),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(launch.shared_bytes),
                              .hStream = stream,
                              .attrs = &attribute,
                              .numAttrs = attribute.id != CU_LAUNCH_ATTRIBUTE_IGNORE};
  const Driver& driver = context_->driver;
  driver.check(driver.cuLaunchKernelEx(&config, kernel.function, addresses_.data(), nullptr),
               "launch a kernel");
}

}  // namespace spartile::runtime
