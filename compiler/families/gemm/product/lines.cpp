#include <cmath>

#include "compiler/families/gemm/product/methods.hpp"
#include "compiler/patterns/statistics.hpp"

namespace spartile::compiler {
namespace {

constexpr int line_threads = 128;
constexpr int line_rows = 16;
constexpr int line_terms = 8;

}  // namespace

LineProducts::LineProducts(const ProductSpace& space, std::optional<Precision> precision)
    : space_(space),
      slice_(space.is_regular ? power_of_two_within(space.value(Product::features), 8, 64) : 16),
      is_exact_(precision != Precision::tf32),
      left_(space.left()),
      right_(space.right()) {
  left_.vector = std::min(left_.vector, 2);
  right_.vector = std::min(right_.vector, slice_ / 8);
}

Count LineProducts::warps() const {
  return {.terms = {{space_.line_count()},
                    {space_.size(Product::batch)},
                    {space_.size(Product::rows), line_rows},
                    {space_.size(Product::features), slice_}}};
}

std::vector<Work> LineProducts::work() const {
  constexpr double setup = 110;
  constexpr double locating = 45;
  const Problem& problem = space_.problem;
  const RowStatistics lines = line_statistics(problem, *space_.lines());
  const double repeats = problem.value_of(space_.dense_size(Product::depth));
  const double count = warps().evaluate(problem.extents);
  const double run = slice_ / 8.0;
  const double mmas = 1 + is_exact_ * ((size_of(left_.type) == 4) + (size_of(right_.type) == 4));
  const ExpressionWork left = space_.work_of(left_, line_rows, Product::depth, line_terms);
  const ExpressionWork right = space_.work_of(right_, slice_, Product::depth, line_terms);
  const double lefts = 4.0 / left_.vector, rights = 2 * run / right_.vector;
  const double per_step = locating + lefts * left.instructions + rights * right.instructions +
                          run * (8 + mmas + 4 * (size_of(right_.type) == 4));
  const double finishing = setup + 4 * run *
                                       (3 + ExpressionWork(problem, {}, {space_.product.sum})
                                                    .add(space_.statement.value)
                                                    .instructions /
                                                2);
  const double steps = std::max(lines.mean * repeats / line_terms + 0.4, std::min(lines.mean, 1.0));

  Work work =
      Work::of_grid(problem.target, std::ceil(count * warp_size / line_threads), line_threads, 96);
  work.add_warps(count, finishing + steps * per_step);
  work.busiest_warp_instructions =
      finishing + std::ceil(lines.longest * repeats / line_terms) * per_step;
  work.global_load_bytes =
      count * steps * (lefts * left.load_bytes + rights * right.load_bytes + 2 * sector_bytes);
  work.block_load_bytes = count * steps * (left.block_bytes + right.block_bytes + sector_bytes);
  work.global_store_bytes = 1.0 * problem.element_count(space_.statement.target) *
                            size_of(problem.op.tensors[space_.statement.target].type);
  work.mma_flops = work.tf32_flops = count * steps * mmas * 2 * line_rows * slice_ * line_terms;
  work.dram_bytes = problem.target.streamed_bytes(footprint_of(problem, {&space_.statement, 1}));
  return {work};
}

Variant LineProducts::write(Program& program) const {
  KernelWriter kernel(program, space_.problem, "product/lines.cuh", "line_products", line_threads,
                      space_.is_regular);
  kernel.allow_registers(96);
  kernel.constant("slice", slice_);
  kernel.constant("exact", is_exact_);
  for (const auto& [name, operand] : {std::pair("left", &left_), std::pair("right", &right_)}) {
    kernel.constant(fmt::format("{}_vector", name), operand->vector);
    kernel.constant(fmt::format("is_{}_short", name), size_of(operand->type) == 2);
    space_.write_operand(kernel, name, *operand);
  }
  space_.write_scaled(kernel, result_vector());
  Epilogue{.nest = space_.result_nest(), .sum = space_.product.sum, .vector = result_vector()}
      .write(kernel);
  Count blocks = warps();
  blocks.divisor = line_threads / warp_size;
  Variant variant;
  kernel.finish(variant, {space_.write(kernel, program, true)}, blocks);
  return variant;
}

}  // namespace spartile::compiler
