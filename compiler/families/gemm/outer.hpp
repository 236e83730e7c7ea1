// The blocks of a sum of outer products, and their work: templates/gemm/outer.cuh.
#pragma once

#include "compiler/families/gemm/emit.hpp"

namespace spartile::compiler {

/// Each of two warps takes at least one mma's 16 channels of a side.
constexpr int least_outer_slice = 32;

/// One of the two operands, whose rows a step gathers.
struct OuterSide {
  dsl::Extent channels;  ///< Of one group.
  ScalarType type;
  int vector;
  bool is_computed = false;
  double piece_instructions = 0;  ///< Beyond those of a plain copy.
  double read_share = 1;          ///< The bytes that it reads, for each that it fills.
};

class OuterProducts {
 public:
  struct Shape {
    Packing packing;
    OuterSide outer;
    OuterSide inner;
    dsl::Extent taps;
    double pairs;    ///< Of all taps.
    int list_bytes;  ///< Of the `List` of its `Pairs`.
    bool is_exact;
  };

  /// With no `parts`, it chooses their number.
  OuterProducts(const Problem& problem, Shape shape, std::optional<int> parts = std::nullopt);

  int threads() const { return tile() > 64 * 128 ? 256 : 128; }
  int parts() const { return parts_; }
  std::int64_t partial_bytes() const;

  /// Ends the first kernel. The last of its arguments is an `OuterPlan`, whose first two fields are
  /// `lead`.
  void finish_products(KernelWriter& kernel, Variant& variant, std::vector<std::string> arguments,
                       const std::vector<std::string>& lead, BufferId partials) const;
  std::string plan_argument(KernelWriter& kernel, std::vector<std::string> lead,
                            BufferId partials) const;
  /// For the second kernel, whose lanes take `vector` results each.
  Count sum_blocks(KernelWriter& kernel, int vector) const;

  Work product_work(double footprint) const;
  Work sum_work(double results, int vector) const;

 private:
  struct Cut {
    int slice;
    std::int64_t slices;
  };

  Cut cut(const OuterSide& side) const;
  ScalarType weight_type() const;
  bool is_tf32() const { return weight_type() == ScalarType::f32; }
  std::int64_t taps() const { return problem_.value_of(shape_.taps); }
  std::int64_t slices() const;
  int tile() const { return outer_.slice * inner_.slice; }
  int registers() const;
  int pair_bytes() const;
  int shared_bytes() const;
  int summing_lanes() const;
  int default_parts() const;
  double part_length() const;
  double busy_parts() const;
  double partials() const;
  double loaded_bytes(const OuterSide& side, const Cut& cut) const;

  const Problem& problem_;
  Shape shape_;
  Cut outer_;
  Cut inner_;
  int parts_;
};

}  // namespace spartile::compiler
