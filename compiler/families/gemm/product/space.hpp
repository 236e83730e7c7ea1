// A product's axes and operands, and the generated text that its kernels share.
// templates/product/space.cuh is the other half.
#pragma once

#include "compiler/codegen/expression_work.hpp"
#include "compiler/families/gemm/emit.hpp"
#include "compiler/lower/product.hpp"

namespace spartile::compiler {

/// An operand as a kernel reads it, a vector at a time.
struct Operand {
  dsl::Expr value;
  Product::Axis axis;  ///< Its vectors lie along the last index of this.
  ScalarType type;     ///< In shared memory. It holds every value exactly.
  int vector;
  bool is_computed;  ///< It is no plain copy of a tensor.
};

class ProductSpace {
 public:
  /// Unless it is `regular`, its kernels take any layout and any extents.
  ProductSpace(const Problem& solved, const LoopNest& nest, bool regular);

  /// With the entries, if they lie along it. `dense_size` leaves them out.
  dsl::Extent size(Product::Axis axis) const;
  dsl::Extent dense_size(Product::Axis axis) const;
  std::int64_t value(Product::Axis axis) const { return problem.value_of(size(axis)); }

  /// The rows or columns by which the entries are listed, if the kernels need to know them.
  std::optional<dsl::Domain::Sparse> lines() const;
  dsl::Extent line_count() const;

  Operand left() const;
  Operand right() const;
  /// How many results a lane can store at once, up to `most`.
  int result_vector(int most) const;

  /// Of one of an operand's vectors in each lane, where a block takes `length` of its axis for each
  /// of `count` places on the axis `across`.
  ExpressionWork work_of(const Operand& operand, int length, Product::Axis across, int count) const;

  /// Writes the axes into `Config`, and returns the `Space`. Its entries come only if they are
  /// `listed`.
  std::string write(KernelWriter& kernel, Program& program, bool listed) const;
  void write_operand(KernelWriter& kernel, std::string_view name, const Operand& operand) const;
  /// Writes `Op::scaled`, and says in `Config` whether that does anything.
  void write_scaled(KernelWriter& kernel, int vector) const;

  /// The indices that a `Point` has for a result, along the features.
  LoopNest result_nest() const;
  /// The same with the depth's, for a function of `value` along an axis.
  LoopNest nest_along(Product::Axis axis, const dsl::Expr& value) const;

  const Problem& problem;
  const dsl::Statement& statement;
  const ProductStatement whole;
  const Product& product = whole.product;
  const bool is_regular;

 private:
  Operand operand(const dsl::Expr& value, Product::Axis axis) const;
  int vector_along(Product::Axis axis, int most) const;
};

}  // namespace spartile::compiler
