#include "compiler/families/matrix/forms.hpp"

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/expression_work.hpp"
#include "compiler/families/matrix/tiles/tile_weights.hpp"
#include "compiler/tensor_cores/warpgroups.hpp"

namespace spartile::compiler {
namespace {

// What rules a path out whatever the rest of the schedule says.
std::string why_not_path(const dsl::Op& op, const LoopNest& nest, Path path) {
  std::string why_not;
  if (path == Path::tiles) {
    if (!nest.is_sampled() && !nest.reduces_scores())
      as_products(op, nest, most_products(nest), why_not);
    const bool needs_dots =
        nest.is_sampled() || nest.reduces_scores() || nest.softmax() || nest.reductions.size() > 1;
    if (why_not.empty() && needs_dots) as_dots(op, nest, why_not);
  }
  if (path == Path::segments) {
    if (split_messages(op, nest).source.empty()) why_not = "there is no sum of dense rows to stage";
    if (nest.softmax()) why_not = "it packs its weights beforehand, and these come from a softmax";
  }
  return why_not;
}

std::string objection_to(const dsl::Op& op, const LoopNest& nest, Path path) {
  const std::string why_not = why_not_path(op, nest, path);
  if (why_not.empty()) return "";
  std::vector<std::string> allowed{"auto"};
  for (const Path other : keys::path.values) {
    if (why_not_path(op, nest, other).empty()) allowed.push_back(keys::path.text(other));
  }
  return fmt::format("{}; '{}' can take {}", why_not, output_names(op, nest), join(allowed));
}

// The rows path runs its slabs one after another, so a narrower slice can keep the gathers in L2
// where the whole dense operand would not fit. It would compute any scores again.
std::vector<int> slices_for_l2(const MatrixProblem& matrix) {
  constexpr int line_bytes = 128;
  const Problem& problem = matrix.problem;
  if (matrix.is_scored()) return {};
  const LaneShape widest = lane_shape(matrix, std::nullopt, warp_size);
  const int lane_bytes = matrix.parts.source_bytes(problem.op, widest.vector);
  std::vector<int> slices;
  for (int lanes = widest.lanes / 2; lanes * lane_bytes >= line_bytes; lanes /= 2) {
    slices.push_back(lanes * widest.vector);
  }
  return slices;
}

// Where the operands overflow L2, what is used once leaves it first, so that gathered rows stay.
std::vector<MatrixSchedule> row_forms(const MatrixProblem& matrix, const MatrixSchedule& asked,
                                      Search search) {
  const Problem& problem = matrix.problem;
  const bool overflows = !matrix.nest.is_sampled() && problem.target.miss_share(footprint_of(
                                                          problem, matrix.nest.statements)) > 0;
  std::vector<MatrixSchedule> forms;
  if (!overflows || search == Search::bundle) forms.push_back({Path::rows});
  if (!overflows && search != Search::bundle) return forms;
  const Eviction evict = asked.evict.value_or(Eviction::first);
  forms.push_back({.path = Path::rows, .evict = evict});
  for (const int slice : asked.slice ? std::vector<int>{} : slices_for_l2(matrix)) {
    forms.push_back({.path = Path::rows, .slice = slice, .evict = evict});
  }
  return forms;
}

// A slice of 128 reads each tile's weights half as often as one of 64, and makes half as many
// tasks. Only 16-bit products have the registers for it.
bool may_widen(const MatrixProblem& matrix) {
  if (matrix.is_scored() || matrix.width % 128 != 0) return false;
  std::string why_not;
  const std::optional<LinearMessage> linear = as_linear(matrix.problem.op, matrix.nest, why_not);
  return linear && linear->weight_type != ScalarType::f32;
}

}  // namespace

MatrixSchedule suited_part(const StepProblem& step, const MatrixProblem& matrix,
                           MatrixSchedule asked) {
  // The keys are for sparse work, and so leave a dense reduction beside it alone.
  if (!step.nest.is_sparse()) return {};
  // A choice that was made for the same step with no tail.
  if (!step.nest.tail.empty() && asked.path.value_or(Path::rows) != Path::rows) asked = {};
  const bool may_take_tiles = asked.path.value_or(Path::tiles) == Path::tiles;
  if (asked.path) {
    const std::string& why_not = step.decision.why_not[&keys::path] =
        objection_to(step.problem.op, step.nest, *asked.path);
    if (!why_not.empty()) asked.path.reset();
  }
  if (matrix.is_dynamic()) {
    return {.slice = asked.slice,
            .threads = asked.threads,
            .gathers = asked.gathers,
            .sweeps = asked.sweeps,
            .evict = asked.evict,
            .spawn = asked.spawn,
            .blocks = asked.blocks,
            .queue = asked.queue};
  }
  const bool is_tall = asked.tile >= TileSize::warpgroup_64;
  if (is_tall && asked.mma != Mma::warpgroup) {
    reject("tile = {} needs mma = warpgroup", keys::tile.text(*asked.tile));
  }
  if (!may_take_tiles || !takes_warpgroups(step, asked.mma, why_not_warpgroups(matrix))) {
    asked.mma.reset();
    if (is_tall) asked.tile.reset();
  } else if (asked.tile && !is_tall) {
    reject("mma = warpgroup takes a tile of 64x64 or 128x64, not {}", keys::tile.text(*asked.tile));
  }
  return asked;
}

std::vector<MatrixSchedule> forms_for(const MatrixProblem& matrix, const MatrixSchedule& asked,
                                      Search search) {
  std::vector<MatrixSchedule> forms;
  const auto add = [&](const MatrixSchedule& form) {
    const bool is_other_tile = form.tile && asked.tile && form.tile != asked.tile;
    const bool takes_tail = form.path == Path::rows || matrix.nest.tail.empty();
    if (asked.path.value_or(*form.path) == form.path && !is_other_tile && takes_tail)
      forms.push_back(form);
  };
  if (!asked.mma) {
    for (const MatrixSchedule& form : row_forms(matrix, asked, search)) add(form);
    for (const TileSize tile : {TileSize::warp_16, TileSize::warp_8}) {
      // Scores have the rows on the mma's 16-long side, so 8 would leave half of it idle.
      if (tile == TileSize::warp_8 && matrix.scoring && !asked.tile) continue;
      add({.path = Path::tiles, .tile = tile});
      if (!asked.slice && may_widen(matrix)) add({.path = Path::tiles, .tile = tile, .slice = 128});
    }
    if (!matrix.nest.is_sampled()) add({Path::segments});
  }
  if (asked.mma || (search == Search::tuner && has_warpgroups(matrix.problem.target) &&
                    why_not_warpgroups(matrix).empty())) {
    for (const TileSize tile : {TileSize::warpgroup_64, TileSize::warpgroup_128}) {
      add({.path = Path::tiles, .mma = Mma::warpgroup, .tile = tile});
    }
  }
  return forms;
}

std::string form_name(const MatrixSchedule& form) {
  return keys::path.text(*form.path) + (form.tile ? " " + keys::tile.text(*form.tile) : "") +
         (form.slice ? fmt::format(", slice {}", *form.slice) : "");
}

Proposal propose(const MatrixProblem& matrix, const MatrixSchedule& asked, const Regime& regime) {
  const bool is_sampled = matrix.nest.is_sampled();
  if (asked.mma) return propose_warpgroup_tiles(matrix, asked);
  if (asked.path == Path::tiles) {
    return is_sampled ? propose_sampled_tiles(matrix, asked) : propose_tiles(matrix, asked);
  }
  if (asked.path == Path::segments) {
    const std::string why_not = why_not_path(matrix.problem.op, matrix.nest, Path::segments);
    return why_not.empty() ? propose_segments(matrix, asked) : Proposal{nullptr, why_not};
  }
  return is_sampled ? propose_sampled_rows(matrix, asked) : propose_rows(matrix, asked, regime);
}

std::vector<MatrixSchedule> variations_of(const MatrixSchedule& settled) {
  std::vector<MatrixSchedule> all;
  for (const int slice : {2 * *settled.slice, *settled.slice / 2}) {
    if (contains(keys::slice.values, slice)) all.push_back({.slice = slice});
  }
  if (settled.sweeps && *settled.slice >= 64) {
    for (const int sweeps : keys::sweeps.values) all.push_back({.sweeps = sweeps});
  }
  if (settled.evict == Eviction::first) all.push_back({.evict = Eviction::normal});
  if (settled.density) all.insert(all.end(), {{.density = 0.125}, {.density = 0.25}});
  if (settled.mma) {
    for (const int stages : keys::stages.values) all.push_back({.stages = stages});
    return all;
  }
  for (const int threads : {64, 128, 256}) {
    if (settled.gathers) {
      for (const int gathers : {4, 8, 2}) all.push_back({.threads = threads, .gathers = gathers});
    } else if (settled.stages) {
      for (const int stages : keys::stages.values)
        all.push_back({.threads = threads, .stages = stages});
    } else if (settled.segment) {
      for (const int segment : {64, 128, 256})
        all.push_back({.segment = segment, .threads = 2 * threads});
    } else {
      all.push_back({.threads = threads});
    }
  }
  return all;
}

}  // namespace spartile::compiler
