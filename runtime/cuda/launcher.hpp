#pragma once

#include "compiler/program.hpp"
#include "runtime/arguments/arguments.hpp"
#include "runtime/cuda/context.hpp"
#include "templates/common/error_check_format.cuh"

namespace spartile::runtime {

/// What a launch's arguments stand for. A launch reads only the fields that its arguments name.
struct LaunchValues {
  const TensorView& view_of(dsl::TensorId id) const {
    return id < std::ssize(run->views()) ? run->views()[id] : intermediates.at(id);
  }

  const Arguments* run = nullptr;  ///< Extents, tensors and patterns. A structure has none.
  std::map<dsl::TensorId, TensorView> intermediates;
  std::vector<void*> buffers;
  std::vector<std::vector<void*>> structures;  ///< The buffers of each.
  ErrorSources error_sources{};
  void* stand_in = nullptr;          ///< What a kernel is given for an empty tensor.
  std::span<const std::byte> frame;  ///< Passed to the kernel as it is.
};

/// 0 for an axis of one element, whose stride is never used and so may be anything.
inline std::int64_t byte_stride(const TensorView& view, std::size_t axis) {
  return view.shape[axis] > 1 ? view.strides[axis] * static_cast<std::int64_t>(size_of(view.type))
                              : 0;
}

/// Packs kernels' parameters and launches them, for one thread at a time.
class Launcher {
 public:
  explicit Launcher(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  /// Loads one of the program's kernels, and cuts a cooperative grid to what can be resident.
  void load(compiler::Launch& launch, const compiler::Program& program, const Binaries& binaries);

  /// Never allocates. The launch must be loaded, and the context current.
  void enqueue(const compiler::Launch& launch, const LaunchValues& values, Stream stream);

 private:
  struct Loaded {
    CUfunction function = nullptr;
    bool may_start_early = false;  // See `await_previous_launch` in the templates.
  };

  // The largest is a view: a pointer and its strides.
  struct alignas(16) Parameter {
    std::array<std::int64_t, 1 + Shape::max_rank> words;
  };

  std::shared_ptr<Context> context_;
  std::vector<Loaded> kernels_;
  std::vector<Parameter> parameters_;
  std::vector<void*> addresses_;  // Of the parameters, which is how the driver takes them.
};

}  // namespace spartile::runtime
