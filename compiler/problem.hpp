#pragma once

#include <set>

#include "compiler/schedule/schedule.hpp"
#include "dsl/instance.hpp"
#include "model/work.hpp"

namespace spartile::compiler {

using model::sector_bytes;
using model::warp_size;
using model::Work;

struct Target : model::Gpu {
  /// For where there is no device to ask.
  static Target typical(int architecture) {
    const Gpu gpu = Gpu::typical(architecture);
    return {gpu, gpu.capacity.shared_bytes - model::reserved_shared_bytes};
  }

  int shared_bytes_per_block;  ///< With the opt-in.
  std::size_t memory_bytes = SIZE_MAX;
};

/// What a window's map holds for one frame.
struct MapSample {
  /// The rows come in runs of this many neighbouring voxels, spread evenly over the frame.
  static constexpr int run = 256;

  int voxels = 0;
  int pairs = 0;
  std::vector<std::int32_t> rows;  ///< Each has a neighbour or -1 for each tap.
};

/// The original row at each position.
using RowOrder = std::vector<std::int32_t>;

/// How a step is to run.
struct Choice {
  AnySchedule schedule;
  std::shared_ptr<const RowOrder> row_order;  ///< Null if rows keep their order.

  /// The order of the rows alone, which holds for any types, widths and device.
  Choice only_order() const {
    Choice order{{}, row_order};
    if (const KeyValue* how = schedule.find(keys::reorder)) order.schedule.set(keys::reorder, *how);
    return order;
  }
};

/// Where a pattern's row and column indices are built: by the planner once, or in each run.
enum class IndexedOn { host, device };

/// Everything that a program is made for.
struct Problem : dsl::Instance {
  Target target;
  /// Matrices that the caller expects to pass in column-major order.
  std::set<dsl::TensorId> column_major;
  /// Whether to add the general variant, for tensors with any strides and alignment.
  bool any_layout = true;
  /// Whether to leave out the checks of subscripts that these extents show to be in range.
  bool proves_bounds = true;
  /// For each loop nest, from a saved plan or the tuner. They fill the keys that the op leaves
  /// open.
  std::vector<Choice> choices;
  /// Of each window in the present frame, by its structure's owner and key.
  std::map<std::pair<dsl::TensorId, std::string>, MapSample> map_samples;
  /// Inputs that the caller will bind once.
  std::set<dsl::TensorId> bound;

  std::int64_t value_of(const dsl::Extent& extent) const { return extent.evaluate(extents); }

  /// Whether it is the same in every run, so that a launch that packs it runs only once.
  bool is_bound(const dsl::Expr& expr) const {
    return std::ranges::all_of(tensors_read(expr), [&](dsl::TensorId id) {
      return bound.contains(id) || !op.tensors[id].has_values;
    });
  }

  IndexedOn indexed_on(dsl::TensorId pattern) const {
    const bool is_dynamic = is_unseen(pattern) || keys::path.in(op.schedule) == Path::dynamic;
    return is_dynamic ? IndexedOn::device : IndexedOn::host;
  }
};

}  // namespace spartile::compiler
