#include "compiler/codegen/error_check.hpp"

#include "base/text.hpp"
#include "compiler/codegen/kernel_writer.hpp"
#include "compiler/codegen/printer.hpp"

namespace spartile::compiler {

void add_error_check(Program& program, const Problem& problem) {
  constexpr int threads = 128;
  if (program.error_flags.empty() && problem.clouds.empty()) return;
  KernelWriter kernel(program, problem, "common/error_check.cuh", "error_check", threads, false);
  kernel.drop_op("run");
  std::vector<std::string> arguments{
      kernel.parameter("ErrorSources", "sources", argument::ErrorSources{})};
  for (dsl::TensorId id = 0; id < std::ssize(problem.op.parameters()); ++id) {
    const dsl::Tensor& tensor = problem.op.tensors[id];
    if (tensor.role == dsl::Tensor::Role::input || is_integer(tensor.type)) continue;
    const std::string name = fmt::format("output{}", arguments.size());
    const std::string form = fmt::format("{}, {}", cuda_type(tensor.type), tensor.stored_rank());
    kernel.parameter(fmt::format("Tensor<{}, false>", form), name, argument::View{id});
    std::vector<std::string> extents;
    for (const dsl::Extent& extent : problem.stored_shape(id)) {
      extents.push_back(
          kernel.parameter("int", fmt::format("{}_{}", name, extents.size()), extent));
    }
    arguments.push_back(fmt::format("Output<{}>{{{}, {{{}}}}}", form, name, join(extents)));
  }
  // A pattern that the host has checked sets no error flag. A bundle that is made from one still
  // needs the kernel, for the single-use patterns that it also serves.
  const bool can_fail =
      !problem.single_use.empty() || !problem.clouds.empty() ||
      std::ranges::any_of(problem.op.statements, [](const dsl::Statement& statement) {
        return statement.is_relax() || statement.as<dsl::Statement::Forbid>();
      });
  Variant variant;
  program.error_check = kernel.finish(variant, arguments, {can_fail ? 1 : 0});
}

Work error_check_work(const Program& program) {
  const Launch& launch = *program.error_check;
  Work work = Work::of_grid(program.gpu, launch.blocks.factor, launch.threads, 32);
  constexpr double looking = 40;
  work.add_warps(work.warps(), looking);
  return work;
}

}  // namespace spartile::compiler
