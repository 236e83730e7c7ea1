#pragma once

#include <variant>
#include <vector>

namespace spartile::dsl {

using TensorId = int;
using IndexId = int;
constexpr int no_id = -1;

/// What a reduction's index runs over. An `anchor` is an index bound further out, whose value picks
/// the row, column, voxel or share.
struct Domain {
  /// `d`: the index's whole range.
  struct Dense {
    bool operator==(const Dense&) const = default;
  };

  /// `k in A[anchor]`, or `i in A[:, anchor]`.
  struct Sparse {
    TensorId pattern;
    IndexId anchor;
    bool by_column = false;
    bool operator==(const Sparse&) const = default;
  };

  /// `k in A[i] & B[:, j]`: each pair of entries, one of either line, that have the same index.
  struct Intersection {
    Sparse first;
    Sparse second;
    bool operator==(const Intersection&) const = default;
  };

  /// `u, tap in window(P, anchor, size, dilation)`, or the same of `inverse_window`.
  struct Window {
    TensorId cloud;  ///< The voxels that the index runs over.
    IndexId anchor;
    int window;  ///< Its place in `Op::windows`.
    bool is_inverse = false;
    IndexId tap = no_id;        ///< `no_id` if the spec does not name it.
    bool tap_is_given = false;  ///< `u in window(...)[tap]`, where the tap is bound further out.
    bool operator==(const Window&) const = default;
  };

  /// `v in cell(P, place)`: the voxel at these coordinates, if there is one.
  struct Cell {
    TensorId cloud;
    std::vector<IndexId> place;  ///< The batch, if it is given, then x, y and z.
    bool operator==(const Cell&) const = default;
  };

  /// `place in inverse_cell(P, anchor)`: a voxel's coordinates, if they are within their ranges.
  struct InverseCell {
    TensorId cloud;
    IndexId anchor;
    std::vector<IndexId> place;  ///< It binds them all. The first is the domain's `index`.
    bool operator==(const InverseCell&) const = default;
  };

  /// `j in first .. end`, clipped to the index's range. The bounds are operands of the reduction.
  /// One whose bounds follow from a single index is a `Sparse` over a pattern that the op derives.
  struct Range {
    std::vector<IndexId> anchors;  ///< Those that the bounds use.
    bool operator==(const Range&) const = default;
  };

  /// `place in inverse(keys, anchor)`: where an integer tensor holds the anchor's value, in order.
  struct Inverse {
    TensorId keys;
    TensorId pattern;  ///< That the keys lie on, or `no_id`.
    IndexId anchor;
    std::vector<IndexId> place;  ///< It binds them all. The first is the domain's `index`.
    bool operator==(const Inverse&) const = default;
  };

  /// One of the parts into which lowering splits a long dense reduction. No spec can write it.
  struct Share {
    IndexId anchor;  ///< Its range is the number of parts.
    bool operator==(const Share&) const = default;
  };

  IndexId index = no_id;
  std::variant<Dense, Sparse, Intersection, Window, Cell, InverseCell, Range, Inverse, Share> form;

  /// `column in pattern[row]`
  static Domain over_row(TensorId pattern, IndexId row, IndexId column) {
    return {column, Sparse{pattern, row}};
  }

  template <class Form>
  const Form* as() const {
    return std::get_if<Form>(&form);
  }
  bool is_dense() const { return as<Dense>() != nullptr; }
  bool is_sparse() const { return as<Sparse>() != nullptr; }
  bool is_row() const { return is_sparse() && !as<Sparse>()->by_column; }
  bool is_column() const { return is_sparse() && as<Sparse>()->by_column; }

  /// The rows or columns that it walks: one, the two of an intersection, or none.
  std::vector<Domain> lines() const;
  /// The indices that it brings into scope, starting with `index`.
  std::vector<IndexId> bound() const;
  /// The indices from further out that decide what it runs over, starting with the anchor.
  std::vector<IndexId> inputs() const;
  /// `no_id` for a form that has none.
  IndexId anchor() const;
  /// Whether it finds one term or none.
  bool is_lookup() const;

  bool operator==(const Domain&) const = default;
};

}  // namespace spartile::dsl
