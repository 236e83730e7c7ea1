#include "compiler/families/sweep/emit.hpp"

#include <bit>

#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/loader.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// What does not depend on other rows is loaded before any wait, since the waits of a chain add up.
class SweepWriter {
 public:
  SweepWriter(KernelWriter& kernel, const LoopNest& nest, std::string mail)
      : kernel_(kernel),
        op_(kernel.problem.op),
        nest_(nest),
        statement_(nest.statements.front()),
        mail_(std::move(mail)) {
    walk(statement_.value, [&](const Expr& part) {
      const auto* access = part.as<Access>();
      if (!access || op_.tensors[access->tensor].is_scalar_input() || !nest.is_closed(part) ||
          is_awaited(part))
        return;
      if (!depends_on(part, nest.column)) intern(by_row_, part);
    });
  }

  void write() {
    kernel_.define(fmt::format("using Totals = {};", nest_.reductions.empty()
                                                         ? "NoTotals"
                                                         : reductions_type(op_, nest_.reductions)));
    kernel_.define(fmt::format("__device__ Lines lines() const {{ return {}; }}",
                               kernel_.lines(*nest_.domain->as<Domain::Sparse>())));
    Loader row(kernel_, nest_, 1);
    for (const Expr& read : by_row_) row.add(cuda_type(op_, read.kind), row.function.value(read));
    row.define("Row", "Row load_row(const Point& at)");
    write_accumulate();

    FunctionWriter result(kernel_, nest_, 1, [&](const Expr& part) -> std::optional<std::string> {
      if (is_awaited(part)) return neighbour(result, part);
      const auto which = position_in(nest_.reductions, part);
      if (!which) return held(part);
      return fmt::format("(count > 0 ? totals.result<{}>(count) : {})", *which,
                         result.value(part.operands[1]));
    });
    result.add(fmt::format("return {};", result.value(statement_.value)));
    result.define("auto result(const Point& at, const Row& row, const Totals& totals, int count)");
  }

 private:
  bool is_awaited(const Expr& read) const {
    if (tensor_of(read) != statement_.target) return false;
    return read.as<Access>() ? read.as<Access>()->indices[0] != nest_.row
                             : read.operands[0] != of_index(nest_.row);
  }

  std::optional<std::string> held(const Expr& part) const {
    const auto x = position_in(by_row_, part);
    return x ? std::optional(fmt::format("row.x{}", *x)) : std::nullopt;
  }

  void write_accumulate() {
    std::vector<Expr> by_entry;
    FunctionWriter function(kernel_, nest_, 1, [&](const Expr& part) -> std::optional<std::string> {
      if (is_awaited(part)) return neighbour(function, part);
      if (!part.as<Access>() || !nest_.is_closed(part) || !depends_on(part, nest_.column))
        return held(part);
      return working_value(op_, fmt::format("widen(x{})", intern(by_entry, part)), tensor_of(part));
    });
    std::vector<std::string> terms;
    terms.reserve(nest_.reductions.size());
    for (const Expr& reduction : nest_.reductions)
      terms.push_back(function.term(reduction.operands[0]));
    for (std::size_t x = 0; x < by_entry.size(); ++x)
      function.add(fmt::format("const auto x{} = {};", x, function.element(by_entry[x])));
    if (!terms.empty()) function.add(fmt::format("totals.add({});", join(terms)));
    function.define("void accumulate(Totals& totals, const Point& at, const Row& row)");
  }

  // An earlier row's new value, or any other's old one.
  std::string neighbour(FunctionWriter& function, const Expr& read) const {
    const std::vector<std::string> subscripts = function.subscripts(read, false);
    std::string flat = "1ull * " + subscripts[0];
    for (std::size_t axis = 1; axis < subscripts.size(); ++axis)
      flat =
          fmt::format("({}) * {} + {}", flat,
                      kernel_.extent(op_.tensors[statement_.target].shape[axis]), subscripts[axis]);
    return working_value(op_,
                         fmt::format("widen({} {} at.row ? {}[{}].await() : {})", subscripts[0],
                                     statement_.as<Statement::Sweep>()->is_down ? '>' : '<', mail_,
                                     flat, function.element(read)),
                         statement_.target);
  }

  KernelWriter& kernel_;
  const Op& op_;
  const LoopNest& nest_;
  const Statement& statement_;
  const std::string mail_;
  std::vector<Expr> by_row_;
};

}  // namespace

std::int64_t mail_bytes(ScalarType type) { return 8 * ceil_div(size_of(type), 4); }

Variant write_sweep(Program& program, const Problem& problem, const LoopNest& nest, int team,
                    std::vector<std::int32_t> order) {
  const Statement& statement = nest.statements.front();
  const Tensor& target = problem.op.tensors[statement.target];
  const BufferId mailboxes =
      program.add_zeros(problem.element_count(statement.target) * mail_bytes(target.type));
  const std::vector<Extent> batch = batch_extents(problem.op, nest);
  const auto start = [&](const char* function) {
    KernelWriter kernel(program, problem, "sweep/sweep.cuh", function, sweep_threads, false);
    kernel.alias("Value", cuda_type(target.type));
    return kernel;
  };
  const auto blocks_for = [&](const Extent& rows, int lanes) {
    Count blocks{lanes, {{rows}}, sweep_threads};
    for (const Extent& extent : batch) blocks.terms.push_back({extent});
    return blocks;
  };
  Variant variant;

  KernelWriter sweep = start("sweep");
  sweep.constant("is_down", statement.as<Statement::Sweep>()->is_down);
  const std::string mail = sweep.member_pointer("Mail<Config::Value>", "mail", mailboxes);
  SweepWriter(sweep, nest, mail).write();
  const Extent places = order.empty() ? target.shape[0] : Extent(std::ssize(order));
  const std::string plan =
      designated({sweep.pointer("const int", "order",
                                order.empty() ? no_id : program.add_array(std::move(order))),
                  sweep.integer("places", places),
                  sweep.integer("team_log2", std::countr_zero<unsigned>(team)),
                  sweep.pointer("unsigned", "ticket", program.add_zeros(sizeof(unsigned)))});
  sweep.finish(variant, {batch_argument(sweep, batch), mail, plan}, blocks_for(places, team));

  KernelWriter collect = start("collect");
  FunctionWriter element(collect, nest, 1);
  element.add(fmt::format("return {};", element.element(target_of(statement))));
  element.define("auto& target(const Point& at)");
  collect.finish(
      variant,
      {batch_argument(collect, batch), collect.pointer("Mail<Config::Value>", "mail", mailboxes),
       collect.integer("rows", target.shape[0])},
      blocks_for(target.shape[0], 1));
  return variant;
}

}  // namespace spartile::compiler
