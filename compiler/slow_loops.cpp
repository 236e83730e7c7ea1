#include "compiler/slow_loops.hpp"

#include "base/utility.hpp"
#include "compiler/clouds/contraction.hpp"
#include "compiler/lower/lower.hpp"
#include "compiler/lower/product.hpp"
#include "compiler/patterns/statistics.hpp"
#include "model/time.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// A shorter loop costs about what the loads around it do.
constexpr double least_trips = 16;

// A step that is estimated at fewer launches' time is not worth a warning.
constexpr double least_launches = 4;

double trips_of(const Problem& problem, const Expr& reduction) {
  const Domain& domain = reduction.as<Reduction>()->domain;
  double trips = 1;
  if (const auto* line = domain.as<Domain::Sparse>()) {
    // An entry is more likely to lie in a long line.
    const RowStatistics lines = line_statistics(problem, *line);
    trips = lines.mean + lines.deviation * lines.deviation / std::max(lines.mean, 1e-9);
  } else if (domain.is_dense()) {
    trips = problem.value_of(problem.op.indices[domain.index].range);
  }
  Expr message = reduction.operands[0];
  double inner = 1;
  for (const Expr* nested : outermost_reductions(message))
    inner = std::max(inner, trips_of(problem, *nested));
  return trips * inner;
}

// The longest that no lanes share.
void find_serial_loop(const Problem& problem, const LoopNest& nest, const Expr& expr,
                      const Loops& loops, std::tuple<double, const Expr*, Loops>& longest) {
  if (expr.as<Reduction>() && !contains(nest.reductions, expr) && !contains(nest.scores, expr) &&
      !contains(nest.statistics, expr)) {
    const double trips = trips_of(problem, expr);
    if (trips >= std::get<0>(longest)) longest = {trips, &expr, loops};
    return;
  }
  for (const Expr& operand : expr.operands)
    find_serial_loop(problem, nest, operand, loops_of(expr, operand, loops), longest);
}

bool is_product_in_f32(const Problem& problem, Expr sum, const Loops& loops) {
  Instance single = problem;
  single.op.double_precision = false;
  walk(sum, [](Expr& part) { part.kind = part.kind == Kind::boolean ? part.kind : Kind::real; });
  return as_product(single, sum, loops).has_value();
}

std::string advice_for(const Problem& problem, const LoopNest& nest, const Expr& loop,
                       const Loops& loops) {
  const Op& op = problem.op;
  if (nest.on_voxels)
    return fmt::format("Tensor cores would take it, but {}",
                       VoxelSum(op, nest.statements.front()).why_not);
  if (op.working_type(loop.kind) != ScalarType::f32 && is_product_in_f32(problem, loop, loops))
    return "It is a matrix product, which tensor cores would take in f16, bf16 or f32";
  const std::optional<Storage> storage = storage_for(free_indices(loop), loops);
  if (!storage || loop.as<Reduction>()->domain.is_sparse()) {
    return "It follows a path of several entries. List those paths as a pattern of their own, or "
           "name "
           "what depends on one entry alone with 'let'";
  }
  if (storage->pattern != no_id && nest.domain && depends_on(loop, nest.feature))
    return "It differs for each entry and feature. If memory allows, make it an output";
  if (storage->pattern != no_id)
    return "Only four dense reductions of one length share an entry's lanes. Make it an output";
  return "Its value for every index is not stored, since that would be larger than any tensor. If "
         "memory allows, name it with a 'let' that has a type";
}

}  // namespace

std::string explain_slow_step(const Problem& problem, const LoopNest& nest,
                              const Decision& decision) {
  const Statement& first = nest.statements.front();
  const bool is_on_tensor_cores =
      decision.schedule.get(keys::cores) == Cores::tensor ||
      (nest.on_voxels && decision.schedule.get(keys::path) == Path::tiles);
  // A schedule that asks for CUDA cores, or a product that the model gives them, is no accident.
  if (is_on_tensor_cores || first.is_product() || keys::cores.in(problem.op.schedule) ||
      keys::path.in(problem.op.schedule) == Path::rows || transform_in(first.value) ||
      intersection_in(first) ||
      model::added_us(problem.target, decision.work) <
          least_launches * problem.target.rates.first_launch_us) {
    return "";
  }
  const auto place = [&](const Expr& part) {
    const std::string call = problem.op.source->quote_call(part.where);
    return call.empty() ? problem.op.tensors[first.target].words() : call;
  };

  std::tuple<double, const Expr*, Loops> longest{least_trips, nullptr, {}};
  for (const Statement& statement : nest.statements)
    find_serial_loop(problem, nest, statement.value, problem.op.loops_of(statement), longest);
  if (const auto& [trips, loop, loops] = longest; loop != nullptr) {
    return fmt::format("{} is a loop of about {:.0f} terms in each thread. {}.", place(*loop),
                       trips, advice_for(problem, nest, *loop, loops));
  }
  for (const Expr& sum : nest.reductions) {
    if (!nest.is_sparse() && problem.op.working_type(sum.kind) != ScalarType::f32 &&
        is_product_in_f32(problem, sum, problem.op.loops_of(first))) {
      return fmt::format(
          "{} is a matrix product on CUDA cores. Tensor cores would take it in f16, bf16 or f32.",
          place(sum));
    }
  }
  return "";
}

}  // namespace spartile::compiler
