#include "compiler/families/gemm/product/methods.hpp"
#include "compiler/families/gemm/work.hpp"
#include "templates/gemm/format.cuh"
#include "templates/product/format.cuh"

namespace spartile::compiler {
namespace {

Packing one_for_each(const ProductSpace& space) {
  Packing packing(space.problem, dsl::no_id, {}, 1);
  packing.packs = space.size(Product::batch);
  return packing;
}

}  // namespace

OuterProduct::OuterProduct(const ProductSpace& space, std::optional<Precision> precision)
    : space_(space),
      products_(space.problem, {one_for_each(space), side(space.left()), side(space.right()),
                                space.line_count(), 1.0 * space.value(Product::depth),
                                term_list_bytes, precision != Precision::tf32}) {}

OuterSide OuterProduct::side(const Operand& operand) const {
  constexpr double locating = 6;
  const int length = power_of_two_within(space_.value(operand.axis), 1, least_outer_slice * 2);
  const ExpressionWork piece = space_.work_of(operand, length, Product::depth, step_pairs);
  const double filled = 1.0 * step_pairs * length * size_of(operand.type);
  return {
      space_.size(operand.axis),
      operand.type,
      operand.vector,
      operand.is_computed,
      locating * space_.product.is_along(Product::depth) + operand.is_computed * piece.instructions,
      piece.block_bytes / filled};
}

std::vector<Work> OuterProduct::work() const {
  const Problem& problem = space_.problem;
  return {
      products_.product_work(footprint_of(problem, {&space_.statement, 1})),
      products_.sum_work(problem.element_count(space_.statement.target), space_.result_vector(4))};
}

std::vector<std::string> OuterProduct::line_fields(KernelWriter& kernel) const {
  if (!space_.lines()) return {kernel.integer("repeats", space_.size(Product::depth))};
  return {".starts = starts", kernel.integer("repeats", space_.dense_size(Product::depth))};
}

Variant OuterProduct::write(Program& program, BufferId partials) const {
  const auto start = [&](const char* function, int threads) {
    return KernelWriter(program, space_.problem, "product/outer.cuh", function, threads,
                        space_.is_regular);
  };
  Variant variant;
  KernelWriter products = start("outer_products", products_.threads());
  space_.write_operand(products, "left", space_.left());
  space_.write_operand(products, "right", space_.right());
  std::vector arguments{space_.write(products, program, true)};
  products_.finish_products(products, variant, arguments, line_fields(products), partials);

  const int vector = space_.result_vector(4);
  KernelWriter sum = start("add_outer_products", helper_threads);
  space_.write_scaled(sum, vector);
  Epilogue{.nest = space_.result_nest(), .sum = space_.product.sum, .vector = vector}.write(sum);
  arguments = {space_.write(sum, program, true)};
  arguments.push_back(products_.plan_argument(sum, line_fields(sum), partials));
  sum.finish(variant, arguments, products_.sum_blocks(sum, vector));
  return variant;
}

}  // namespace spartile::compiler
