// Foresees the work of templates/product/multiply.cuh and reduce.cuh, in PTX instructions.
#include <cmath>

#include "compiler/families/gemm/product/methods.hpp"
#include "compiler/families/gemm/work.hpp"
#include "compiler/patterns/statistics.hpp"
#include "compiler/tensor_cores/precision.hpp"
#include "templates/product/format.cuh"

namespace spartile::compiler {

// A line's last tile is half full, unless most lines are shorter than one.
double TiledProduct::tiles() const {
  const double full = 1.0 * space_.value(Product::rows) / config_.voxels;
  if (!space_.product.is_grouped()) return std::ceil(full);
  const double lines =
      std::min(problem_.value_of(space_.line_count()), space_.value(Product::rows));
  return std::ceil(std::max(full + lines / 2, lines));
}

Work TiledProduct::multiply_work() const {
  constexpr double listing = 40;
  constexpr double locating = 3;
  constexpr double reducing = 14;
  const bool is_listed = space_.product.is_along(Product::rows);
  const std::optional<dsl::Expr>& reduction = space_.whole.reduction;
  const double slices = 1.0 * layer_.packs * layout().slices();
  const double chunks = layout().chunks();
  const double rows = space_.value(Product::rows);
  const double filled = std::min(rows / config_.voxels / std::max(tiles(), 1.0) + 0.05, 1.0);

  const GemmWarp warp = warp_of_warps(layer_, config_);
  const ExpressionWork piece = space_.work_of(left_, config_.chunk, Product::rows, config_.voxels);
  const double pieces = 1.0 * config_.chunk * config_.voxels / left_.vector / config_.threads;
  const double per_step =
      warp.per_step +
      filled * (warp.per_live_step +
                pieces * (locating * is_listed + left_.is_computed * piece.instructions));
  const double totals = 1.0 * config_.voxels * config_.slice / config_.threads;
  const dsl::Expr scale = multiply_out(space_.product.outside);
  double per_warp = warp.starting + listing * is_listed + chunks * per_step +
                    filled * warp.storing +
                    totals * ExpressionWork(problem_, {}).add(scale).instructions / 2;

  Work work = Work::of_grid(problem_.target, slices * tiles(), config_.threads,
                            std::min(config_.registers(layer_), most_registers), shared_bytes());
  double stored_rows = rows;
  if (reduction) {
    const Operand message{reduction->operands[0], Product::features, ScalarType::f32, run_vector()};
    const ExpressionWork term =
        space_.work_of(message, config_.slice, Product::rows, config_.voxels);
    per_warp += totals / run_vector() * (reducing + term.instructions + run_vector());
    work.global_load_bytes += work.warps() * totals / run_vector() * term.load_bytes;
    work.block_load_bytes += work.blocks * term.block_bytes;
    stored_rows =
        std::min<double>(rows, problem_.value_of(space_.line_count()) + 2 * rows / run_entries);
  }
  work.add_warps(work.warps(), per_warp);

  const double weights = work.blocks * chunks * config_.chunk * config_.slice * layer_.weight_bytes;
  const double steps = work.blocks * filled * layer_.channels / config_.chunk;
  const double gathered = steps * work.warps_per_block * pieces * piece.load_bytes;
  work.add_loads(weights + is_listed * slices * rows * 2 * sizeof(int));
  work.async_load_bytes = weights + !left_.is_computed * gathered;
  work.global_load_bytes += gathered;
  work.block_load_bytes +=
      left_.is_computed ? std::min(steps * piece.block_bytes, gathered) : gathered;
  work.global_store_bytes = stored_rows * layer_.packs * layer_.features * layer_.output_bytes;
  work.shared_wavefronts =
      work.warps() * (chunks * (warp.step_wavefronts + filled * warp.live_wavefronts) +
                      (reduction ? 2.5 * totals : 0));
  const GemmLayout types = layout();
  const double flops =
      2 * work.blocks * filled * chunks * config_.voxels * config_.chunk * config_.slice;
  add_flops(work, flops, types.weight_type,
            layer_.has_short_weights ? ScalarType::f16 : types.dense_type, config_.exact);
  work.dram_bytes = problem_.target.streamed_bytes(footprint_of(problem_, {&space_.statement, 1}));
  return work;
}

Work TiledProduct::merge_work() const {
  constexpr double looking = 45;
  constexpr double per_run = 12;
  const double lanes = 1.0 * problem_.element_count(space_.statement.target) / run_vector();
  const double lines = std::max<double>(problem_.value_of(space_.line_count()), 1);
  const double runs = 1.0 * space_.value(Product::rows) / run_entries;
  const double cut = std::min(runs / lines, 1.0);
  const double finishing = 30 + layer_.epilogue_instructions * run_vector();
  Work work = Work::of_grid(problem_.target, std::ceil(lanes / helper_threads), helper_threads, 32);
  work.add_warps(std::ceil(lanes / warp_size),
                 looking + cut * finishing + per_run * (cut + runs / lines));
  work.busiest_warp_instructions =
      looking + finishing +
      per_run * line_statistics(problem_, *space_.lines()).longest / run_entries;
  const double row_bytes = 4.0 * layer_.packs * layer_.features;
  work.add_loads((runs + cut * lines) * row_bytes + work.warps() * sector_bytes);
  work.global_store_bytes = cut * lines * row_bytes / 4 * layer_.output_bytes;
  return work;
}

std::vector<Work> TiledProduct::work() const {
  std::vector<Work> work;
  if (layer_.packs_weights)
    work.push_back(weight_packing_work(problem_.target, layer_, layout().matrices));
  work.push_back(multiply_work());
  if (space_.whole.reduction) work.push_back(merge_work());
  return work;
}

}  // namespace spartile::compiler
