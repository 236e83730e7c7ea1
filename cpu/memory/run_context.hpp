// Where one run's tensors and patterns are in memory, and how large they are.
#pragma once

#include <array>
#include <vector>

#include "dsl/expr.hpp"
#include "spartile/tensor.hpp"

namespace spartile::cpu {

class VoxelTable;

/// The type of a complex number's parts, or any other type itself.
constexpr ScalarType part_type(ScalarType type) {
  if (!is_complex(type)) return type;
  return type == ScalarType::c64 ? ScalarType::f32 : ScalarType::f64;
}

/// A tensor whose last axis is contiguous. Strides and offsets count real numbers, or "parts", so a
/// complex element takes two.
struct TensorMemory {
  std::byte* data = nullptr;
  std::int64_t part_bytes = 0;
  Shape shape;
  Shape strides;

  std::byte* at(std::int64_t offset) const { return data + offset * part_bytes; }
};

/// A way to walk a pattern or a cloud of voxels. Reductions that walk alike share one.
struct Relation {
  enum class Form { entries, row, sorted_row, column, window, cell, matches };

  struct Line {
    dsl::TensorId pattern = dsl::no_id;
    bool by_column = false;
    bool is_at_row = false;
    bool operator==(const Line&) const = default;
  };

  Form form;
  dsl::TensorId pattern;
  int window = dsl::no_id;
  bool is_inverse = false;
  std::array<Line, 2>
      lines;  ///< Of the intersection whose `matches` each entry of the pattern has.
  bool operator==(const Relation&) const = default;
};

/// A relation's data in one run, as CSR: a list of terms for each row, column or voxel.
struct Adjacency {
  std::int64_t list_count = 0;
  const std::int32_t* offsets = nullptr;
  const std::int32_t* indices = nullptr;  ///< Each term's column, row or voxel.
  /// Each term's tap in a window, its entry in a walk by columns or sorted rows, or its row in a
  /// walk by entries.
  const std::int32_t* labels = nullptr;
  const std::int32_t* by_tap = nullptr;  ///< For each voxel and tap, a neighbour or -1.
  int taps = 0;
  const VoxelTable* voxel_table = nullptr;  ///< By cell, where `indices` has its coordinates.
  const std::int32_t* pairs = nullptr;      ///< Each match's two entries, once they are listed.
};

struct RunContext {
  std::vector<std::int64_t> ranges;  ///< By index.
  std::vector<TensorMemory> tensors;
  std::vector<Adjacency> adjacencies;  ///< By relation.
};

}  // namespace spartile::cpu
