#include "runtime/cuda/gpu_executable.hpp"

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "runtime/arguments/overlap.hpp"

namespace spartile::runtime {
namespace {

namespace argument = compiler::argument;

// Whether the last axis is contiguous, and every row is aligned and within a 32-bit stride.
bool is_regular(const TensorView& view, int alignment) {
  if (view.shape.element_count() == 0) return true;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const std::int64_t stride = byte_stride(view, axis);
    const bool fits = axis + 1 == view.shape.size()
                          ? view.shape[axis] == 1 || view.strides[axis] == 1
                          : stride >= 0 && stride <= UINT32_MAX && stride % alignment == 0;
    if (!fits) return false;
  }
  return reinterpret_cast<std::uintptr_t>(view.data) % alignment == 0;
}

}  // namespace

GpuExecutable::GpuExecutable(Shared shared, Arguments arguments, compiler::Program program,
                             const Binaries& binaries, Report report, const PlanOptions& options)
    : shared_(std::move(shared)),
      arguments_(std::move(arguments)),
      steps_(std::move(program.steps)),
      error_check_(program.error_check),
      tallies_(program.tallies),
      intermediates_(program.intermediates),
      chosen_(steps_.size()),
      values_{.run = &arguments_},
      launcher_(shared_.context) {
  const auto load = [&](compiler::Launch& launch) { launcher_.load(launch, program, binaries); };
  compiler::for_each_launch(steps_, load);
  if (error_check_) load(*error_check_);
  for (const auto& structure : shared_.structures) {
    values_.structures.push_back(structure->buffers());
  }
  allocate_buffers(program, options.caller_workspace);
  if (error_check_ && error_check_->blocks.factor != 0) watch_faults(program, options.asks_status);
  report_ = std::move(report);
  prepare(nullptr);
  shared_.context->wait(nullptr, "prepare the plan");
}

void GpuExecutable::allocate_buffers(const compiler::Program& program, bool caller_workspace) {
  for (const compiler::Buffer& buffer : program.buffers) {
    if (buffer.is_scratch) {
      workspace_offsets_[static_cast<compiler::BufferId>(memory_.size())] = workspace_bytes_;
      workspace_bytes_ += buffer.workspace_bytes();
    }
    // A workspace of our own stays in pieces, so that memory checkers see an overrun of each.
    const std::size_t bytes = buffer.is_scratch && caller_workspace ? 0 : buffer.bytes;
    const DeviceMemory& memory = memory_.emplace_back(shared_.context, bytes);
    held_bytes_ += bytes;
    if (!buffer.is_scratch) memory.upload(buffer.contents.get());
    values_.buffers.push_back(memory.data());
  }
  if (program.stand_in != dsl::no_id) values_.stand_in = values_.buffers[program.stand_in];
  lacks_workspace_ = caller_workspace && workspace_bytes_ > 0;
  for (const auto& [id, buffer] : intermediates_) {
    values_.intermediates[id] = {values_.buffers[buffer], program.instance.op.tensors[id].type,
                                 program.instance.planned_shape(id)};
  }
}

void GpuExecutable::watch_faults(const compiler::Program& program, bool is_polled) {
  std::vector<FaultSource> sources = std::move(shared_.fault_sources);
  // The first fault is the one that is thrown. A bad pattern causes the others, and its flag is
  // the program's last.
  for (auto flag = program.error_flags.rbegin(); flag != program.error_flags.rend(); ++flag) {
    auto* const word = static_cast<unsigned*>(values_.buffers[flag->word]);
    sources.push_back(
        {{word}, word, [raised = *flag](const ErrorRecord& record) {
           return Error(raised.kind, fmt::format(fmt::runtime(raised.message), ~record.error_flag));
         }});
  }
  std::vector<ErrorSource> list;
  list.reserve(sources.size());
  for (FaultSource& source : sources) {
    fault_slots_.push_back(shared_.faults->watch(std::move(source), is_polled));
    list.push_back(fault_slots_.back()->source.on_device);
  }
  error_sources_.emplace(shared_.context, list.size() * sizeof(ErrorSource)).upload(list.data());
  values_.error_sources = {static_cast<const ErrorSource*>(error_sources_->data()),
                           shared_.faults->any_raised_on_device(), static_cast<int>(list.size())};
}

void GpuExecutable::set_workspace(void* data, std::size_t bytes) {
  if (workspace_bytes_ == 0) return;
  if (data == nullptr || bytes < workspace_bytes_) {
    reject("the workspace has {} bytes, and the plan needs {}", data ? bytes : 0, workspace_bytes_);
  }
  constexpr std::size_t workspace_alignment = compiler::Buffer::workspace_alignment;
  if (reinterpret_cast<std::uintptr_t>(data) % workspace_alignment != 0) {
    reject("a workspace starts at a multiple of {} bytes, and {} is none", workspace_alignment,
           data);
  }
  for (const auto& [buffer, offset] : workspace_offsets_) {
    values_.buffers[buffer] = static_cast<std::byte*>(data) + offset;
  }
  for (const auto& [id, buffer] : intermediates_) {
    values_.intermediates.at(id).data = values_.buffers[buffer];
  }
  const auto words = static_cast<std::int64_t>(workspace_bytes_ / sizeof(std::int32_t));
  workspace_ = TensorView(data, ScalarType::i32, {words});
  lacks_workspace_ = false;
}

void GpuExecutable::check_workspace() const {
  if (lacks_workspace_) {
    reject("the plan was promised the caller's workspace; set one of {} bytes", workspace_bytes_);
  }
  if (!workspace_) return;
  const auto tensors = arguments_.instance().op.parameters();
  for (std::size_t id = 0; id < tensors.size(); ++id) {
    if (tensors[id].has_values && !tensors[id].is_scalar_input() &&
        may_overlap(*workspace_, arguments_.views()[id])) {
      reject("the workspace overlaps '{}'", tensors[id].name);
    }
  }
}

void GpuExecutable::bind(std::span<const Argument> arguments, Stream stream) {
  arguments_.bind(arguments);
  prepare(stream);
}

void GpuExecutable::prepare(Stream stream) {
  const auto is_constant = [&](const compiler::Argument& given) {
    return std::visit(
        Overloaded{
            [&](const argument::Integer& extent) { return !arguments_.instance().varies(extent); },
            [&](const argument::Pointer& to) { return !workspace_offsets_.contains(to.buffer); },
            [&](const argument::View& view) { return arguments_.is_constant(view.tensor); },
            [&](const argument::Scalar& scalar) { return arguments_.is_constant(scalar.tensor); },
            [](const auto&) { return false; }},
        given);
  };
  const ContextGuard guard(*shared_.context);
  prepared_.clear();
  compiler::for_each_launch(steps_, [&](const compiler::Launch& launch) {
    if (!launch.prepares || !std::ranges::all_of(launch.arguments, is_constant)) return;
    launcher_.enqueue(launch, values_, stream);
    prepared_.insert(&launch);
  });
}

void GpuExecutable::run(std::span<const Argument> arguments, Stream stream) {
  arguments_.pass(arguments);
  shared_.faults->throw_pending();
  check_workspace();
  for (std::size_t step = 0; step < steps_.size(); ++step) chosen_[step] = &choose(steps_[step]);
  const ContextGuard guard(*shared_.context);
  for (const compiler::Variant* variant : chosen_) {
    for (const compiler::Launch& launch : variant->launches) {
      if (!prepared_.contains(&launch)) launcher_.enqueue(launch, values_, stream);
    }
  }
  if (error_check_) launcher_.enqueue(*error_check_, values_, stream);
}

const compiler::Variant& GpuExecutable::choose(const compiler::Step& step) const {
  const dsl::Instance& instance = arguments_.instance();
  dsl::TensorId irregular = dsl::no_id;
  for (const compiler::Variant& variant : step) {
    const auto unmet = std::ranges::find_if(variant.alignments, [&](const auto& need) {
      return !is_regular(values_.view_of(need.first), need.second);
    });
    if (unmet != variant.alignments.end()) {
      irregular = unmet->first;
    } else if (variant.width.evaluate(instance.extents) % variant.width_multiple == 0) {
      return variant;
    }
  }
  reject(
      "'{}' is not packed, row-major and 16-byte aligned, as the plan was promised; plan without "
      "packed_tensors",
      instance.op.tensors.at(irregular).name);
}

std::optional<Error> GpuExecutable::take_fault(Stream stream) {
  if (fault_slots_.empty()) return std::nullopt;
  shared_.context->wait(stream, "wait for a run");
  std::optional<Error> first;
  for (const auto& slot : fault_slots_) {
    if (std::optional<Error> error = shared_.faults->take(*slot); !first) first = std::move(error);
  }
  return first;
}

std::map<std::string, std::uint64_t> GpuExecutable::tallies(Stream stream) const {
  std::map<std::string, std::uint64_t> sums;
  for (const auto& [name, buffer] : tallies_) {
    std::uint64_t count = 0;
    shared_.context->read(&count, values_.buffers[buffer], sizeof count, stream, "wait for a run");
    sums[name] += count;
  }
  return sums;
}

}  // namespace spartile::runtime
