#include "compiler/compile.hpp"

#include "base/fail.hpp"
#include "base/timer.hpp"
#include "compiler/clouds/contraction.hpp"
#include "compiler/clouds/structures.hpp"
#include "compiler/codegen/elementwise.hpp"
#include "compiler/codegen/error_check.hpp"
#include "compiler/patterns/indexing.hpp"
#include "compiler/plan_step.hpp"
#include "compiler/report.hpp"
#include "compiler/schedule/text.hpp"

namespace spartile::compiler {
namespace {

void add_intermediates(Program& program, const Problem& problem,
                       const std::vector<Staged>& staged) {
  const auto add = [&](dsl::TensorId id) {
    const dsl::Tensor& tensor = problem.op.tensors[id];
    if (tensor.role != dsl::Tensor::Role::let || program.intermediates.contains(id)) return;
    program.intermediates[id] =
        program.add_scratch(problem.element_count(id) * size_of(tensor.type));
  };
  for (const dsl::Statement& statement : problem.op.statements) {
    if (!statement.as<dsl::Statement::Forbid>()) add(statement.target);
  }
  for (const Staged& matrix : staged) add(matrix.copy);
}

// A clamped subscript is 0 even where its axis is empty. Such a tensor is given no strides, so one
// row can stand in for it.
void add_stand_in(Program& program, const Problem& problem) {
  const auto is_keyed = [](const dsl::Tensor& tensor) { return tensor.keys != dsl::no_id; };
  if (!has_gathers(problem.op) && std::ranges::none_of(problem.op.tensors, is_keyed)) return;
  std::int64_t row = 1;
  for (dsl::TensorId id = 0; id < std::ssize(problem.op.tensors); ++id) {
    const std::vector<dsl::Extent> shape = problem.stored_shape(id);
    const auto may_be_empty = [&](const dsl::Extent& extent) {
      return problem.varies(extent) || problem.value_of(extent) == 0;
    };
    if (!shape.empty() && std::any_of(shape.begin(), shape.end() - 1, may_be_empty))
      row = std::max(row, problem.value_of(shape.back()));
  }
  program.stand_in = program.add_zeros(row * static_cast<std::int64_t>(size_of(ScalarType::c128)));
}

// Past 4 GiB, even a packed tensor may have a stride that only the general variant can take.
bool has_huge_strides(const Problem& problem) {
  for (dsl::TensorId id = 0; id < std::ssize(problem.op.tensors); ++id) {
    const std::vector<std::int64_t> shape = problem.planned_shape(id);
    if (shape.empty() || shape.front() == 0) continue;
    const std::int64_t bytes = problem.element_count(id) * size_of(problem.op.tensors[id].type);
    if (bytes / shape.front() > UINT32_MAX) return true;
  }
  return false;
}

// The multiplies that a nest does on a pattern or on voxels. The nest with the most is the main
// step.
double sparse_work(const Problem& problem, const LoopNest& nest) {
  const auto extent_of = [&](dsl::IndexId index) {
    return problem.value_of(problem.op.indices[index].range) + 1.0;
  };
  if (nest.statements.front().as<dsl::Statement::Forbid>()) return -1;
  if (nest.on_voxels) {
    const VoxelSum sum(problem.op, nest.statements.front());
    if (!sum.why_not.empty()) return 0;
    const auto& window = sum.convolution ? sum.convolution->window : sum.gradient->window;
    const dsl::Access& rows = sum.convolution ? sum.convolution->input : sum.gradient->outer;
    double work = window ? problem.window(window->window).taps() : 1;
    for (const dsl::IndexId index : rows.indices) work *= extent_of(index);
    return work * extent_of(sum.convolution ? sum.convolution->feature
                                            : sum.gradient->inner.indices.back());
  }
  if (!nest.is_sparse())
    return intersection_in(nest.statements.front())
               ? problem.element_count(nest.statements.front().target)
               : 0;
  double work = problem.value_of(problem.entry_count(nest.pattern)) + 1.0;
  for (const dsl::IndexId index : nest.statements.front().indices) {
    if (index != nest.row && index != nest.column) work *= extent_of(index);
  }
  return nest.is_sampled() ? work * extent_of(nest.depth) : work;
}

void check_grids(const Program& program) {
  for_each_launch(program.steps, [&](const Launch& launch) {
    if (launch.blocks.evaluate(program.instance.extents) > INT32_MAX) {
      reject("'{}' is too large: a kernel would need over 2^31 blocks", program.instance.op.name);
    }
  });
}

// `joins` lets sums, scalars and like transforms share other statements' launches.
Lowered finish_lowering(Problem problem, bool joins) {
  lower_softmaxes(problem.op);
  name_voxel_operands(problem.op);
  share_voxel_sums(problem.op);
  std::vector<Staged> staged = stage_matrices(problem.op, problem.column_major);
  fuse_transforms(problem);
  std::vector<LoopNest> nests = form_loop_nests(problem, joins);
  if (joins) group_transforms(problem, nests);
  return {std::move(problem), std::move(staged), std::move(nests)};
}

// With scores that are computed again, if that takes fewer steps, and with scores that are stored.
std::vector<Lowered> ways_to_lower(Problem problem, bool joins) {
  simplify(problem, problem.proves_bounds);
  if (joins) attach_riders(problem);
  name_gathered(problem.op);
  separate_intersections(problem.op);
  separate_products(problem);
  hoist_reductions(problem, /*keeps_totals=*/joins);
  name_gathered(problem.op);  // Again, for functions of what has just been hoisted.
  share_lets(problem.op);
  join_products(problem);
  std::vector<Lowered> ways;
  if (Problem again = problem; recompute_scores(again))
    ways.push_back(finish_lowering(std::move(again), joins));
  ways.push_back(finish_lowering(std::move(problem), joins));
  if (ways.size() > 1 && ways.front().nests.size() >= ways.back().nests.size())
    ways.erase(ways.begin());
  return ways;
}

// Of choices that were saved for other steps, only an order of rows still holds, wherever it fits.
std::vector<Choice> choices_for(std::size_t steps, const std::vector<Choice>& saved) {
  if (saved.size() == steps) return saved;
  const auto ordered =
      std::ranges::find_if(saved, [](const Choice& choice) { return choice.row_order != nullptr; });
  return std::vector(steps, ordered == saved.end() ? Choice{} : ordered->only_order());
}

Program plan_steps(Lowered lowered, Search search) {
  auto& [problem, staged, nests] = lowered;
  const std::vector<std::string> names = name_steps(problem.op, nests);
  problem.any_layout |= !problem.varying.empty() || has_huge_strides(problem);
  problem.choices = choices_for(nests.size(), problem.choices);

  Program program{problem, problem.target};
  add_intermediates(program, problem, staged);
  add_stand_in(program, problem);
  for (const Staged& matrix : staged) {
    if (matrix.is_read)
      add_transpose(program, problem, matrix.original, matrix.copy, matrix.is_transposed);
  }
  double most_work = -1;
  std::map<dsl::TensorId, std::size_t> written_by;
  for (std::size_t at = 0; at < nests.size(); ++at) {
    if (const double work = sparse_work(problem, nests[at]); work > most_work) {
      most_work = work;
      program.main_step = program.steps.size();
    }
    plan_step(program, problem, nests[at], names[at], problem.choices[at], search);
    for (const dsl::Statement& statement : nests[at].statements)
      written_by[statement.target] = program.steps.size();
  }
  for (const Staged& matrix : staged) {
    if (matrix.is_written)
      add_transpose(program, problem, matrix.copy, matrix.original, matrix.is_transposed);
  }
  add_indexing_steps(program, problem, written_by);
  add_error_check(program, problem);
  check_demands(program);
  check_grids(program);
  return program;
}

// Storing scores takes memory for each entry, so it must win by more than the model may err.
constexpr double storing_margin = 1.5;

}  // namespace

// A saved plan or a profile has a choice for each step, and keeps its steps.
std::vector<Lowered> lower(const Problem& problem) {
  const auto was_chosen = [&](const Lowered& way) {
    return way.nests.size() == problem.choices.size();
  };
  std::vector<Lowered> ways = ways_to_lower(problem, true);
  if (problem.choices.empty()) return ways;
  if (const auto way = std::ranges::find_if(ways, was_chosen); way != ways.end())
    return {std::move(*way)};
  std::vector<Lowered> apart = ways_to_lower(problem, false);
  if (const auto way = std::ranges::find_if(apart, was_chosen); way != apart.end())
    return {std::move(*way)};
  return ways;
}

std::vector<Program> compile_each(const Problem& problem, Search search) {
  std::vector<Program> programs;
  std::optional<Error> refusal;
  for (Lowered& way : lower(problem)) {
    const auto error = refusal_of([&] { programs.push_back(plan_steps(std::move(way), search)); });
    if (!refusal) refusal = error;
  }
  if (programs.empty()) throw Error(*refusal);
  return programs;
}

Program compile(const Problem& problem) {
  const Timer timer;
  std::vector<Program> programs = compile_each(problem, Search::model);
  Program* best = &programs.front();
  if (programs.size() > 1) {
    const double ratio = estimate_of(programs.back()).us / estimate_of(*best).us;
    const bool stores = ratio * storing_margin < 1;
    if (stores) best = &programs.back();
    best->decisions[best->main_step].notes.reasons.push_back(
        fmt::format("Scores are {}: storing them is estimated at {:.2f} times the time of "
                    "computing them again.",
                    stores ? "stored" : "not stored", ratio));
  }
  best->plan_ms = timer.milliseconds();
  return std::move(*best);
}

std::optional<Program> compile_with(Problem problem, const Settings& settings) {
  std::optional<Program> program;
  if (fill_open_keys(problem.op.schedule, settings))
    refusal_of([&] { program = compile(problem); });
  return program;
}

Program statistics_program(const Problem& problem) {
  Program program;
  for (const dsl::Statement& statement : problem.op.statements) {
    walk(statement.value, [&](const dsl::Expr& part) {
      const auto* reduction = part.as<dsl::Reduction>();
      const auto* window = reduction ? reduction->domain.as<dsl::Domain::Window>() : nullptr;
      if (window) measure_map(program, problem, map_structure(program, problem, *window));
    });
  }
  return program;
}

}  // namespace spartile::compiler
