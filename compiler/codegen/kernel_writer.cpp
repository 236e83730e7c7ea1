#include "compiler/codegen/kernel_writer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/clouds/structures.hpp"
#include "compiler/codegen/printer.hpp"
#include "templates/common/totals_format.cuh"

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
      {arguments});{closing}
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
    return add(
        {fmt::format("ScalarInput<{}, {}>", cuda_type(tensor.declared_type), cuda_type(type)),
         std::move(name), argument::Scalar{id, type}, true});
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
  intern(includes_, std::string("conv/cloud.cuh"));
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

std::string KernelWriter::member_pointer(std::string_view pointee, std::string name,
                                         BufferId buffer) {
  return add({fmt::format("{}*", pointee), std::move(name), argument::Pointer{buffer}, true});
}

std::string KernelWriter::lines(const dsl::Domain::Sparse& domain, bool is_sorted) {
  if (is_sorted) intern(includes_, std::string("common/intersection.cuh"));
  const bool by_column = domain.by_column;
  const IndexedOn side = problem.indexed_on(domain.pattern);
  const LineBuffers buffers = is_sorted ? program_.sorted_lines_of(domain.pattern, by_column, side)
                                        : program_.lines_of(domain.pattern, by_column, side);
  const auto array = [&](std::string_view what, BufferId buffer) {
    return member_pointer("const int",
                          fmt::format("p{}_{}_{}", domain.pattern,
                                      by_column   ? "column"
                                      : is_sorted ? "sorted"
                                                  : "row",
                                      what),
                          buffer);
  };
  const std::vector names{
      array("offsets", buffers.offsets), array("indices", buffers.indices),
      by_column || is_sorted ? array("originals", buffers.originals) : "nullptr"};
  return fmt::format("Lines{{{}}}", join(names));
}

void KernelWriter::add_tail(const std::string& totals_type, int totals_bytes) {
  alias("Totals", totals_type);
  totals_bytes_ = totals_bytes;
  intern(includes_, std::string("common/totals.cuh"));
}

std::string KernelWriter::tail_plan(Count& blocks) {
  if (totals_bytes_ == 0) return "";
  blocks.least = 1;
  const std::int64_t most = blocks.evaluate(problem.extents);
  return designated({pointer("void", "tail_partials",
                             program_.add_scratch(totals_partials(most) * totals_bytes_)),
                     pointer("unsigned", "tail_tickets",
                             program_.add_zeros(totals_tickets(most) *
                                                static_cast<std::int64_t>(sizeof(unsigned)))),
                     pointer("void", "aside", program_.add_scratch(set_aside_ * totals_bytes_)),
                     integer("aside_count", set_aside_)});
}

std::string KernelWriter::entry_ends(dsl::TensorId pattern, bool rows) {
  const IndexedOn side = problem.indexed_on(pattern);
  const BufferId buffer = rows ? program_.rows_of_entries(pattern, side)
                               : program_.lines_of(pattern, false, side).indices;
  return member_pointer("const int", fmt::format("p{}_{}", pattern, rows ? "rows" : "columns"),
                        buffer);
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
  return member_pointer("unsigned", fmt::format("fault{}", forbid.target), word);
}

std::string KernelWriter::source(const std::string& name,
                                 const std::vector<std::string>& call_arguments,
                                 const std::string& tail_plan) const {
  std::vector<std::string> declarations;
  std::vector<std::string> fields;
  std::vector<std::string> field_names;
  for (const Parameter& parameter : parameters_) {
    declarations.push_back(fmt::format("{} {}", parameter.type, parameter.name));
    if (!parameter.in_op) continue;
    const auto* scalar = std::get_if<argument::Scalar>(&parameter.argument);
    fields.push_back(
        fmt::format("{} {};", scalar ? cuda_type(scalar->type) : parameter.type, parameter.name));
    field_names.push_back(parameter.name);
  }
  const bool has_tail = !tail_plan.empty();
  if (has_tail) {
    fields.emplace_back("Tail<Config::Totals>& riding;");
    field_names.emplace_back("riding");
  }
  std::vector<std::string> members{join(fields, "\n  ")};
  members.insert(members.end(), definitions_.begin(), definitions_.end());
  std::vector<std::string> arguments = call_arguments;
  std::string op, opening = join(guards_, "");
  if (family_.empty()) {
    op = fmt::format("struct Op {{\n  {}\n}};\n\n", join(members, "\n\n  "));
    const std::string value = fmt::format("Op{{{}}}", join(field_names));
    if (has_tail)
      opening += fmt::format("Tail<Config::Totals> riding{{{}}};\n  const auto op = {};\n  ",
                             tail_plan, value);
    arguments.insert(arguments.begin(), has_tail ? "op" : value);
  }
  std::string includes;
  for (const std::string& header : includes_) includes += fmt::format("\n#include \"{}\"", header);
  return fmt::format(
      skeleton, fmt::arg("header", header_), fmt::arg("config", join(config_, "\n  ")),
      fmt::arg("includes", includes), fmt::arg("guards", opening),
      fmt::arg("closing", has_tail ? "\n  riding.finish<Config::threads>(op);" : ""),
      fmt::arg("op", op), fmt::arg("name", name), fmt::arg("declaration", declaration_),
      fmt::arg("parameters", join(declarations, ",\n    ")), fmt::arg("function", function_),
      fmt::arg("arguments", join(arguments, ",\n      ")));
}

Launch& KernelWriter::finish(Variant& variant, const std::vector<std::string>& call_arguments,
                             Count blocks) {
  Kernel kernel{
      fmt::format("spartile_{}_{}", family_.empty() ? problem.op.name : family_, function_)};
  kernel.source = source(kernel.name, call_arguments, tail_plan(blocks));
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
