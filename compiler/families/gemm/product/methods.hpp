// The ways to run a product, each with its kernels in templates/product/.
#pragma once

#include "compiler/families/gemm/outer.hpp"
#include "compiler/families/gemm/product/space.hpp"

namespace spartile::compiler {

/// Tiles of rows times the packed right operand, and perhaps a reduction over each line.
class TiledProduct {
 public:
  /// The schedule has a block's `voxels` and `slice`.
  TiledProduct(const ProductSpace& space, const LoopNest& nest, const ConvSchedule& asked);

  const std::string& why_not() const { return why_not_; }
  std::vector<Work> work() const;
  Variant write(Program& program) const;

 private:
  Layer measure(const LoopNest& nest, const ConvSchedule& asked) const;
  GemmLayout layout() const;
  int entries_at() const;
  int shared_bytes() const;
  int result_vector() const;
  int run_vector() const;
  double tiles() const;

  Work multiply_work() const;
  Work merge_work() const;

  BufferId add_packing(Program& program, Variant& variant) const;
  std::vector<std::string> arguments(KernelWriter& kernel, Program& program,
                                     BufferId weights) const;
  void write_terms(KernelWriter& kernel) const;
  void write_line_finish(KernelWriter& kernel) const;

  const ProductSpace& space_;
  const Problem& problem_;
  const Operand left_;
  const Layer layer_;
  GemmConfig config_{};
  std::string why_not_;
};

/// A warp for each line's own sum of outer products, for lines that are short.
class LineProducts {
 public:
  LineProducts(const ProductSpace& space, std::optional<Precision> precision);

  std::vector<Work> work() const;
  Variant write(Program& program) const;

 private:
  Count warps() const;
  int result_vector() const { return space_.result_vector(slice_ / 4); }

  const ProductSpace& space_;
  const int slice_;
  const bool is_exact_;
  Operand left_;
  Operand right_;
};

/// A sum of outer products that blocks share out by its terms.
class OuterProduct {
 public:
  OuterProduct(const ProductSpace& space, std::optional<Precision> precision);

  std::vector<Work> work() const;
  std::int64_t partial_bytes() const { return products_.partial_bytes(); }
  Variant write(Program& program, BufferId partials) const;

 private:
  OuterSide side(const Operand& operand) const;
  std::vector<std::string> line_fields(KernelWriter& kernel) const;

  const ProductSpace& space_;
  const OuterProducts products_;
};

}  // namespace spartile::compiler
