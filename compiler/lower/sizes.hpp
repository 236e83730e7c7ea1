#pragma once

#include "dsl/instance.hpp"
#include "dsl/loops.hpp"

namespace spartile::compiler {

/// The sizes by which lowering weighs its choices. A bundle's kernels serve every pattern and any
/// number of rows, so those have typical sizes here. Only widths have their own.
class Sizes {
 public:
  explicit Sizes(const dsl::Instance& instance) : instance_(instance), op_(instance.op) {}

  /// Whether it runs over a pattern's rows or columns.
  bool is_side(dsl::IndexId index) const;
  /// Whether it runs over a number, or over the last axis of some parameter, and is no side.
  bool is_width(dsl::IndexId index) const;

  double of(dsl::IndexId index) const;
  double of(const std::vector<dsl::IndexId>& indices) const;

  /// How many values these indices take together, within the loops.
  double volume(const std::set<dsl::IndexId>& indices, const dsl::Loops& loops) const;

 private:
  const dsl::Instance& instance_;
  const dsl::Op& op_;
};

}  // namespace spartile::compiler
