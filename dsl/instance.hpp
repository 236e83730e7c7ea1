#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "base/cloud.hpp"
#include "base/csr.hpp"
#include "dsl/op.hpp"

namespace spartile::dsl {

/// An op with everything bound but the values of its tensors.
struct Instance {
  Op op;  ///< Instantiated.
  ExtentValues extents;
  /// Extents that each run may set anew. Their value in `extents` is the greatest allowed.
  std::set<std::string> varying;
  std::map<TensorId, std::shared_ptr<const Csr>> patterns;
  /// Sparse inputs whose pattern comes with each run, and is not among `patterns` until then.
  std::set<TensorId> single_use;
  std::map<TensorId, std::shared_ptr<const Cloud>> clouds;

  bool varies(const Extent& extent) const;

  /// Whether only a run knows the pattern's entries.
  bool is_unseen(TensorId pattern) const {
    return single_use.contains(pattern) || op.tensors[pattern].keys != no_id;
  }

  /// A number, or for a single-use pattern a varying extent that no spec can name.
  Extent entry_count(TensorId pattern) const;

  /// One of the op's windows for these extents. Refuses one that is beyond the limits.
  Window window(int number) const;

  /// A tensor's shape in memory, where one axis of entries stands for a pattern's two.
  std::vector<Extent> stored_shape(TensorId id) const;

  /// The same for the extents as planned.
  std::vector<std::int64_t> planned_shape(TensorId id) const;

  /// Refuses a shape whose bytes, at 16 to the element, would overflow.
  std::int64_t element_count(TensorId id) const;

  /// Of the axes that it transforms. Refuses one that is empty or that varies.
  std::vector<std::int64_t> lengths_of(const Transform& transform) const;
};

/// What every device says when a `relax` of this tensor cannot end.
std::string divergence_message(const std::string& tensor);

}  // namespace spartile::dsl
