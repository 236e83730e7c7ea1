#include "compiler/codegen/tail.hpp"

#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {

using namespace dsl;

void write_tail(KernelWriter& kernel, FunctionWriter& finish, const LoopNest& nest, int vector) {
  constexpr int largest_total = 16;
  const Op& op = kernel.problem.op;
  std::vector<std::string> terms;
  terms.reserve(nest.totals.size());
  for (Expr total : nest.totals) terms.push_back(finish.term(*Chain(total).term));
  kernel.add_tail(terms.empty() ? "NoTotals" : reductions_type(op, nest.totals),
                  largest_total * std::max(static_cast<int>(terms.size()), 1));
  if (!terms.empty())
    finish.add(
        fmt::format("for (int e = 0; e < {}; ++e) riding.totals.add({});", vector, join(terms)));

  Extent elements(1);
  for (const IndexId index : nest.statements.front().indices)
    elements = {'*', elements, op.indices[index].range};
  std::vector<std::string> calls;
  for (const Statement& statement : nest.tail) {
    const LoopNest scalar{.statements = {statement}};
    FunctionWriter function(kernel, scalar, 1, [&](const Expr& part) -> std::optional<std::string> {
      const auto which = position_in(nest.totals, part);
      if (!which) return std::nullopt;
      const std::string count = kernel.extent(elements);
      return fmt::format("({0} > 0 ? totals.result<{1}>({0}) : {2})", count, *which,
                         function.value(part.operands[1]));
    });
    function.store_outputs();
    function.define(fmt::format("void tail{}(const Config::Totals& totals)", calls.size()));
    calls.push_back(fmt::format("tail{}(totals);", calls.size()));
  }
  kernel.define(fmt::format("__device__ void tail(const Config::Totals& totals) const {{ {} }}",
                            join(calls, " ")));
}

}  // namespace spartile::compiler
