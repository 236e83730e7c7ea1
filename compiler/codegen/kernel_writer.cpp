#include "compiler/codegen/kernel_writer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/clouds/structures.hpp"
#include "compiler/codegen/printer.hpp"

namespace spartile::compiler {
namespace {

constexpr std::string_view skeleton = R"(#include "common/kernel.cuh"
#include "{header}"{includes}

namespace spartile {{

struct Config {{
  {config}
}};

{op}{declaration} {name}(
    {parameters}) {{
  await_previous_launch();
  {guards}{function}<Config>(
      {arguments});
}}

}}  // namespace spartile
)";

}  // namespace

KernelWriter::KernelWriter(Program& program, const Problem& solved, std::string header,
                           std::string function, int threads, bool regular)
    : problem(solved),
      program_(program),
      header_(std::move(header)),
      function_(std::move(function)),
      threads_(threads),
      regular_(regular) {
  constant("threads", threads);
}

void KernelWriter::alias(std::string_view name, std::string_view type) {
  config_.push_back(fmt::format("using {} = {};", name, type));
}

void KernelWriter::keep_resident(int blocks) {
  constant("resident", blocks);
  declaration_ = "SPARTILE_RESIDENT_KERNEL(Config::threads, Config::resident)";
}

void KernelWriter::allow_registers(int registers, int shared_bytes) {
  // The source is the same for all GPUs, so it goes by the largest, within what all of them accept.
  constexpr int most_blocks = 16;
  constexpr int most_threads = 1536;
  const int blocks = model::Gpu::typical(90).resident_blocks(threads_, registers, shared_bytes);
  keep_resident(std::min({blocks, most_blocks, most_threads / threads_}));
}

std::string KernelWriter::add(Parameter parameter) {
  if (std::ranges::count(parameters_, parameter.name, &Parameter::name) == 0) {
    parameters_.push_back(parameter);
  }
  return std::move(parameter.name);
}

std::string KernelWriter::integer(std::string name, const dsl::Extent& value) {
  if (problem.op.cloud_of(value) != dsl::no_id) return extent(value);
  return add({"int", std::move(name), value, false});
}

std::string KernelWriter::pointer(std::string_view pointee, std::string name, BufferId buffer) {
  return add({fmt::format("{}*", pointee), std::move(name), argument::Pointer{buffer}, false});
}

std::string KernelWriter::tensor(dsl::TensorId id, int vector) {
  const dsl::Tensor& tensor = problem.op.tensors[id];
  std::string name = fmt::format("{}{}_{}", tensor_prefix_, id, tensor.name);
  if (tensor.is_scalar_input()) {
    const ScalarType type = problem.op.working_type(dsl::kind_of(tensor.type));
    return add({cuda_type(type), std::move(name), argument::Scalar{id, type}, true});
  }
  if (regular_) {
    alignments_[id] = std::max(alignments_[id], std::min<int>(16, vector * size_of(tensor.type)));
  }
  return add(
      {fmt::format("Tensor<{}, {}, {}>", cuda_type(tensor.type), tensor.stored_rank(), regular_),
       std::move(name), argument::View{id}, true});
}

std::string KernelWriter::shared(std::string_view pointee, std::string name,
                                 argument::Shared buffer) {
  return add({fmt::format("{}*", pointee), std::move(name), buffer, false});
}

std::string KernelWriter::frame() { return add({"Frame", "frame", argument::Frame{}, false}); }

std::string KernelWriter::parameter(std::string type, std::string name, Argument argument) {
  return add({std::move(type), std::move(name), std::move(argument), false});
}

// Whatever reads a cloud may index tensors by its voxels, and so must check their rows first.
std::string KernelWriter::header_of(dsl::TensorId voxels) {
  const int structure = cloud_structure(program_, problem, voxels, *problem.clouds.at(voxels));
  std::string header = add({"CloudHeader*", fmt::format("c{}_header", voxels),
                            argument::Shared{structure, cloud_header}, true});
  const std::string rows =
      add({"int", fmt::format("c{}_rows", voxels), problem.op.tensors[voxels].shape[0], false});
  intern(guards_, fmt::format("if (!has_rows({}, {})) return;\n  ", header, rows));
  return header;
}

std::string KernelWriter::cloud(dsl::TensorId voxels) {
  const std::string header = header_of(voxels);
  const int structure = cloud_structure(program_, problem, voxels, *problem.clouds.at(voxels));
  const std::vector names{header,
                          add({"Voxel*", fmt::format("c{}_voxels", voxels),
                               argument::Shared{structure, cloud_voxels}, true}),
                          add({"Slot*", fmt::format("c{}_table", voxels),
                               argument::Shared{structure, cloud_table}, true})};
  return fmt::format("Cloud{{{}}}", join(names));
}

std::string KernelWriter::neighbours(const dsl::Domain::Window& window) {
  header_of(window.cloud);
  const Map map = map_structure(program_, problem, window);
  const std::string name = fmt::format("w{}{}", window.window, window.is_inverse ? "_inverse" : "");
  const std::vector<std::string> names{
      add({"const int*", name + "_map", map.rows(), true}),
      add({"int", name + "_taps", dsl::Extent(map.window.taps()), true}),
      map.is_flipped ? "true" : "false"};
  return fmt::format("Neighbours{{{}}}", join(names));
}

std::string KernelWriter::extent(const dsl::Extent& value) {
  if (const dsl::TensorId voxels = problem.op.cloud_of(value); voxels != dsl::no_id) {
    return header_of(voxels) + "->count";
  }
  return add({"int", fmt::format("n{}_{}", intern(extents_, value), value.name()), value, true});
}

std::string KernelWriter::lines(const dsl::Domain::Sparse& domain) {
  const bool by_column = domain.by_column;
  const LineBuffers buffers =
      program_.lines_of(domain.pattern, by_column, problem.indexed_on(domain.pattern));
  const auto array = [&](std::string_view what, BufferId buffer) {
    return add({"const int*",
                fmt::format("p{}_{}_{}", domain.pattern, by_column ? "column" : "row", what),
                argument::Pointer{buffer}, true});
  };
  const std::vector names{array("offsets", buffers.offsets), array("indices", buffers.indices),
                          by_column ? array("originals", buffers.originals) : "nullptr"};
  return fmt::format("Lines{{{}}}", join(names));
}

std::string KernelWriter::entry_ends(dsl::TensorId pattern, bool rows) {
  const IndexedOn side = problem.indexed_on(pattern);
  const BufferId buffer = rows ? program_.rows_of_entries(pattern, side)
                               : program_.lines_of(pattern, false, side).indices;
  return add({"const int*", fmt::format("p{}_{}", pattern, rows ? "rows" : "columns"),
              argument::Pointer{buffer}, true});
}

std::string KernelWriter::error_flag(const dsl::Statement& forbid) {
  // The message is a format, and the name of the spec's file may have braces.
  std::string message;
  for (const char c : forbid.as<dsl::Statement::Forbid>()->message)
    message.append(c == '{' || c == '}' ? 2 : 1, c);
  const auto known = std::ssize(program_.error_flags);
  const BufferId word = program_.add_error_flag(Error::Kind::input, message);
  // The last flag that is raised is the one reported, and that should be the first statement's.
  std::ranges::rotate(program_.error_flags, program_.error_flags.begin() + known);
  return add({"unsigned*", fmt::format("fault{}", forbid.target), argument::Pointer{word}, true});
}

std::string KernelWriter::source(const std::string& name,
                                 const std::vector<std::string>& call_arguments) const {
  std::vector<std::string> declarations;
  std::vector<std::string> fields;
  std::vector<std::string> field_names;
  for (const Parameter& parameter : parameters_) {
    declarations.push_back(fmt::format("{} {}", parameter.type, parameter.name));
    if (!parameter.in_op) continue;
    fields.push_back(declarations.back() + ";");
    field_names.push_back(parameter.name);
  }
  std::vector<std::string> members{join(fields, "\n  ")};
  members.insert(members.end(), definitions_.begin(), definitions_.end());
  std::vector<std::string> arguments = call_arguments;
  std::string op;
  if (family_.empty()) {
    op = fmt::format("struct Op {{\n  {}\n}};\n\n", join(members, "\n\n  "));
    arguments.insert(arguments.begin(), fmt::format("Op{{{}}}", join(field_names)));
  }
  return fmt::format(
      skeleton, fmt::arg("header", header_), fmt::arg("config", join(config_, "\n  ")),
      fmt::arg("includes", guards_.empty() ? "" : "\n#include \"conv/cloud.cuh\""),
      fmt::arg("guards", join(guards_, "")), fmt::arg("op", op), fmt::arg("name", name),
      fmt::arg("declaration", declaration_), fmt::arg("parameters", join(declarations, ",\n    ")),
      fmt::arg("function", function_), fmt::arg("arguments", join(arguments, ",\n      ")));
}

Launch& KernelWriter::finish(Variant& variant, const std::vector<std::string>& call_arguments,
                             Count blocks) {
  Kernel kernel{
      fmt::format("spartile_{}_{}", family_.empty() ? problem.op.name : family_, function_)};
  kernel.source = source(kernel.name, call_arguments);
  kernel.is_arch_specific = is_arch_specific_;
  std::vector<Kernel>& kernels = program_.kernels;
  const auto position =
      std::ranges::find(kernels, kernel.source, &Kernel::source) - kernels.begin();
  if (position == std::ssize(kernels)) kernels.push_back(std::move(kernel));

  Launch launch{static_cast<int>(position), std::move(blocks), threads_};
  for (const Parameter& parameter : parameters_) launch.arguments.push_back(parameter.argument);
  for (const auto& [id, bytes] : alignments_) {
    variant.alignments[id] = std::max(variant.alignments[id], bytes);
  }
  return variant.launches.emplace_back(std::move(launch));
}

std::string designated(const std::vector<std::string>& names) {
  std::vector<std::string> fields;
  fields.reserve(names.size());
  for (const std::string& name : names) {
    fields.push_back(name.starts_with('.') ? name : fmt::format(".{0} = {0}", name));
  }
  return "{" + join(fields, ",\n       ") + "}";
}

}  // namespace spartile::compiler
