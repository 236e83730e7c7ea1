#include "compiler/families/matrix/tiles/tiles_work.hpp"

namespace spartile::compiler {

int tiles_shared_bytes(const TileWeights& weights, const TilesConfig& config) {
  const int slice = config.shape.slice();
  return config.threads / warp_size *
         tile_warp_bytes(config.tile_rows, slice, static_cast<int>(weights.products.size()),
                         staged_bytes(weights, config.tile_rows, slice), config.stages);
}

TilesWork::TilesWork(const MatrixProblem& matrix, const TileWeights& weights,
                     const TilesConfig& config)
    : matrix_(matrix),
      weights_(weights),
      config_(config),
      weighing_(weights.work(config)),
      lanes_(matrix, config.shape),
      slabs_(matrix.slabs(config.shape.slice())),
      totals_(1.0 * config.tile_rows * config.shape.slice() * weights.products.size()),
      per_tile_(instructions_per_tile()) {
  constexpr double setup = 190;
  constexpr double per_total = 2.2;
  constexpr double per_pass = 24;
  constexpr double merging = 3;
  constexpr double rescaling = 14;
  const double passes = 1.0 * config.tile_rows / config.shape.groups_per_warp();
  per_task_ = setup + per_total * totals_ / warp_size + weighing_.setup_instructions +
              passes * (per_pass + lanes_.finish.instructions);
  per_merged_piece_ =
      passes * (merging + (matrix.nest.softmax() ? rescaling + 3.5 * lanes_.total_words
                                                 : 2.5 * lanes_.total_words));
}

double TilesWork::instructions_per_tile() const {
  constexpr double looping = 46;
  constexpr double gathering = 4;
  constexpr double narrow = 2;
  constexpr double narrow_rows = 1;
  constexpr double tf32 = 14;
  constexpr double tf32_rows = 7;
  constexpr double exact = 11;
  constexpr double exact_rows = 4;
  const int slice = config_.shape.slice();
  const double row_blocks = config_.tile_rows / 8.0;
  const double elements = weighing_.depth > 0 ? matrix_.scoring->vector() : config_.shape.vector;
  double copied = weighing_.depth * size_of(weighing_.right_type);
  double copies = weighing_.depth / elements;
  double products = 0;
  for (const LinearMessage& sum : weights_.products) {
    const ScalarType dense_type = held_type(matrix_.problem.op, sum.dense);
    if (copied < weights_.row_bytes(slice)) copies += config_.shape.lanes;
    copied += slice * size_of(dense_type);
    if (sum.weight_type != ScalarType::f32) {
      products += narrow + narrow_rows * row_blocks;
      continue;
    }
    products += tf32 + tf32_rows * row_blocks;
    if (config_.precision == Precision::exact) {
      products += exact * (dense_type == ScalarType::f32) + exact_rows * row_blocks;
    }
  }
  return looping + gathering * copies * tile_columns / warp_size + products * slice / 16 +
         weighing_.instructions;
}

int TilesWork::registers() const {
  constexpr double least = 40;
  const double splitting = 8 + 2 * config_.tile_rows;
  const bool is_split =
      !weights_.products.empty() && weights_.products.front().weight_type == ScalarType::f32;
  const double all = least + weighing_.registers + totals_ / warp_size + is_split * splitting;
  return static_cast<int>(std::min(all, 255.0));
}

// As if no gathers were shared.
Work TilesWork::of_lengths(const Lengths& panels, const Balance& balance) const {
  Work work = Work::of_grid(matrix_.problem.target, 0, config_.threads, registers(),
                            tiles_shared_bytes(weights_, config_));
  double tasks = 0;
  double tiles = 0;
  for (const auto& [length, count] : panels.bins) {
    const int pieces = balance.pieces(length);
    const double each = per_task_ + per_tile_ * ceil_div(length, pieces);
    tasks += count * pieces;
    tiles += slabs_ * count * length;
    // The last piece to arrive goes through the rows a second time.
    const double merging = pieces > 1 ? pieces * per_merged_piece_ + per_task_ / 3 : 0;
    work.add_warps(slabs_ * count, each + merging);
    work.warp_instructions += slabs_ * count * (per_task_ * pieces + per_tile_ * length - each);
    if (pieces == 1) continue;
    work.add_loads(slabs_ * count * pieces * totals_ * 4);
    work.global_store_bytes += slabs_ * count * pieces * totals_ * 4;
  }
  work.blocks = slabs_ * std::ceil(tasks / work.warps_per_block);
  work.global_store_bytes += slabs_ * matrix_.row_count() * lanes_.output_bytes;

  const int slice = config_.shape.slice();
  const double own_bytes = weights_.own_bytes(config_.tile_rows) + 4 * tile_columns;
  const double tile_bytes = own_bytes + tile_columns * weights_.row_bytes(slice);
  work.add_loads(tiles * tile_bytes +
                 slabs_ * tasks * (weighing_.setup_bytes + config_.tile_rows * sizeof(PanelRow)));
  work.global_load_bytes += tiles * weighing_.loaded_bytes;
  // A copy of under four bytes is a plain load.
  const bool is_copied =
      weights_.products.empty() || weights_.row_bytes(slice) >= 4 * config_.shape.lanes;
  work.async_load_bytes = tiles * (is_copied ? tile_bytes : own_bytes);
  // A tile goes into shared memory and out again, and so do the totals.
  work.shared_wavefronts = 2.3 * (tiles * tile_bytes / 128 + slabs_ * tasks * totals_ / warp_size);
  const bool is_exact = config_.precision == Precision::exact;
  const double flops = 2 * tiles * config_.tile_rows * tile_columns;
  add_flops(work, flops * weighing_.depth, weighing_.left_type, weighing_.right_type, is_exact);
  for (const LinearMessage& sum : weights_.products) {
    add_flops(work, flops * slice, sum.weight_type, held_type(matrix_.problem.op, sum.dense),
              is_exact);
  }
  return work;
}

Balance TilesWork::quickest_balance(const Lengths& panels) const {
  const Balance coarsest{most_piece_tiles, std::max(per_tile_ / per_merged_piece_, 1.0)};
  // With fewer, a piece would spend longer on its first gathers and its merge than on its tiles.
  // With scores it also loads the panel's own rows again.
  const int least_tiles = matrix_.scoring ? 8 : 3;
  return compiler::quickest_balance(matrix_.problem.target, panels, least_tiles, coarsest,
                                    [&](const Balance& each) { return of_lengths(panels, each); })
      .balance;
}

Work TilesWork::of_order(const Ordering& ordering) const {
  const PanelStatistics& panels = ordering.panels(config_.tile_rows);
  const Lengths lengths(std::ssize(panels.columns), [&](std::int64_t panel) {
    return ceil_div(panels.columns[panel], tile_columns);
  });
  Work work = of_lengths(lengths, quickest_balance(lengths));

  const double row_bytes = slabs_ * weights_.row_bytes(config_.shape.slice());
  const int block_rows = config_.tile_rows * config_.threads / warp_size;
  const double distinct = std::min<double>(
      matrix_.entry_count() * distinct_share(matrix_.pattern(), ordering.order(), block_rows),
      panels.pairs);
  work.block_load_bytes -= (panels.tiles * tile_columns - distinct) * row_bytes;
  const double own_bytes = weights_.own_bytes(config_.tile_rows) + 4 * tile_columns;
  work.dram_bytes = dram_bytes(matrix_, &ordering, row_bytes, panels.tiles * own_bytes);
  return work;
}

}  // namespace spartile::compiler
