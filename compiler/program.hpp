// What the compiler hands to the runtime: plain data that names no kernel family.
#pragma once

#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "base/utility.hpp"
#include "compiler/problem.hpp"
#include "spartile/error.hpp"
#include "spartile/report.hpp"

namespace spartile::compiler {

using BufferId = int;

/// Device memory that the plan owns.
struct Buffer {
  std::int64_t bytes = 0;
  std::shared_ptr<const void> contents;  ///< Null for a buffer that starts as zeros.
  /// Each run writes it before reading it, so it needs no initial value and may be the caller's
  /// memory.
  bool is_scratch = false;

  static constexpr std::size_t workspace_alignment = 256;
  std::size_t workspace_bytes() const {
    return is_scratch ? ceil_div(bytes, workspace_alignment) * workspace_alignment : 0;
  }
};

template <class T>
Buffer buffer_of(std::vector<T> values) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return {static_cast<std::int64_t>(owner->size() * sizeof(T)), {owner, owner->data()}};
}

/// ⌈factor × ∏ ⌈extent ÷ step⌉ ÷ divisor⌉, since extents may change from run to run.
struct Count {
  struct Term {
    dsl::Extent extent;
    int step = 1;
  };

  std::int64_t factor = 1;
  std::vector<Term> terms;
  int divisor = 1;
  std::int64_t least = 0;

  /// Saturates in place of overflowing.
  std::int64_t evaluate(const dsl::ExtentValues& extents) const;
};

namespace argument {

/// An `int`.
using Integer = dsl::Extent;

/// A pointer, null for `no_id`.
struct Pointer {
  BufferId buffer;
};

/// A pointer, then a 64-bit byte stride for each axis in memory, and at least one.
struct View {
  dsl::TensorId tensor;
};

/// A `ScalarInput`: the value, converted to `type`, and 16 bytes on its place in the device's
/// memory.
struct Scalar {
  dsl::TensorId tensor;
  ScalarType type;
};

/// A pointer to a buffer of one of the program's structures, null for `no_id`.
struct Shared {
  int structure = dsl::no_id;
  int buffer = 0;
};

/// The `Frame` that a cloud is given. Only a structure's launches take it.
struct Frame {};

/// One of the pointers, or the `int`, that make up a run's single-use pattern.
struct PatternPart {
  enum class Which { offsets, columns, index_bytes };

  dsl::TensorId tensor;
  Which which;
};

/// The `ErrorSources` of the plan's error flags and clouds.
struct ErrorSources {};

}  // namespace argument

using Argument =
    std::variant<argument::Integer, argument::Pointer, argument::View, argument::Scalar,
                 argument::Shared, argument::Frame, argument::PatternPart, argument::ErrorSources>;

struct Launch {
  int kernel;
  Count blocks;  ///< With none, the launch is skipped.
  int threads;
  int shared_bytes = 0;
  std::vector<Argument> arguments;
  /// Writes only the plan's own buffers. If its arguments are all bound once, it runs once.
  bool prepares = false;
  /// Its blocks wait for each other, so the runtime lowers their number to what can be resident.
  bool is_cooperative = false;
};

/// One way to run a step, and what it needs of the tensors.
struct Variant {
  /// These must be regular (see `Tensor` in the templates), with rows aligned to so many bytes.
  std::map<dsl::TensorId, int> alignments;
  dsl::Extent width{1};
  int width_multiple = 1;
  std::vector<Launch> launches;
};

/// The first variant whose needs are met runs.
using Step = std::vector<Variant>;

template <class Steps, class Visit>
void for_each_launch(Steps& steps, const Visit& visit) {
  for (auto& step : steps) {
    for (auto& variant : step) {
      for (auto& launch : variant.launches) visit(launch);
    }
  }
}

/// Arrays that launches fill anew from each frame of a cloud. Plans share those with one key.
struct Structure {
  Structure(dsl::TensorId voxels, std::string name) : owner(voxels), key(std::move(name)) {}

  dsl::TensorId owner;  ///< A voxel parameter of the cloud whose frames it follows.
  std::string key;
  std::vector<Buffer> buffers;
  std::vector<Launch> launches;  ///< They take no tensor, and their extents are numbers.
  /// If it counts a map, it is built only once. The runtime then makes a `MapSample` of its first
  /// buffer and of the map, and compiles the op with that.
  struct CountedMap {
    int structure;
    int taps;
  };
  std::optional<CountedMap> counted_map;

  int add(std::int64_t bytes) {
    buffers.push_back({bytes});
    return static_cast<int>(buffers.size() - 1);
  }
};

/// A 32-bit word that stays 0 unless a kernel finds something wrong.
struct ErrorFlag {
  BufferId word;
  Error::Kind kind;
  std::string message;  ///< The word's complement takes the place of any `{}`.
};

/// The queue of templates/scheduler/spawn.cuh.
struct QueueBuffers {
  BufferId groups = dsl::no_id;
  BufferId first_blocks = dsl::no_id;
  std::int64_t capacity = 0;
};

/// The rows or columns that the device cuts into pieces.
struct LongLines {
  QueueBuffers queue;
  BufferId seal = dsl::no_id;
  int piece = 0;
  std::int64_t most_pieces = 0;
};

/// A pattern in CSR, or its transpose with each entry's original position.
struct LineBuffers {
  BufferId offsets = dsl::no_id;
  BufferId indices = dsl::no_id;
  BufferId originals = dsl::no_id;
  // These are there once a kernel has asked for them.
  BufferId line_of_entry = dsl::no_id;
  std::optional<LongLines> long_lines;
};

struct Kernel {
  std::string name;
  std::string source;
  bool is_arch_specific = false;  ///< It is compiled for sm_90a, and not for sm_90.
};

/// Plans share a structure, and a network has about so many layers on one set of voxels.
constexpr double runs_per_frame = 4;

enum class Chooser { model, spec, saved, profile, bundle };

/// What was chosen for a step, and why.
struct Decision : Choice {
  std::string name;        ///< As in `NAME.key`. Empty for a copy or an indexing step.
  std::string_view label;  ///< Shown as its path, for a step that does not choose one.
  Chooser chosen_by = Chooser::model;
  /// For `path` and `mma`, if they are asked for and concern this step: why it cannot, or "".
  std::map<const AnyKey*, std::string> why_not;
  std::vector<Work> work;  ///< Foreseen, for each launch that a run makes of the first variant.
  StepReport notes;        ///< For people. Nothing but `report_of` reads them.
};

struct Program {
  /// The op after lowering. Its parameters keep their ids, and intermediates may follow them.
  dsl::Instance instance;
  model::Gpu gpu{};
  std::vector<Buffer> buffers;
  std::map<dsl::TensorId, BufferId> intermediates;  ///< Row-major, in their planned shape.
  BufferId stand_in = dsl::no_id;                   ///< For an empty tensor that a kernel may read.
  std::vector<Structure> structures;                ///< Each after those that it reads.
  std::vector<Step> steps;
  std::vector<Decision> decisions;  ///< One for each step.
  std::size_t main_step = 0;        ///< That with the most work on a sparse pattern, or the first.
  std::vector<Kernel> kernels;      ///< `Launch::kernel` indexes these.
  double plan_ms = 0;
  std::vector<ErrorFlag> error_flags;
  std::optional<Launch> error_check;  ///< Ends each run, if there is an error flag or a cloud.
  std::vector<std::pair<std::string, BufferId>> tallies;  ///< 64-bit counts that each run leaves.
  std::map<std::tuple<dsl::TensorId, bool, IndexedOn>, LineBuffers> lines;

  std::map<std::pair<dsl::TensorId, IndexedOn>, LineBuffers> sorted_rows;

  void add_step(Step step, Decision decision) {
    steps.push_back(std::move(step));
    decisions.push_back(std::move(decision));
  }

  /// The positions of the steps that have a choice, which are one for each loop nest.
  std::vector<std::size_t> chosen_steps() const;
  std::vector<Choice> choices() const;

  /// These add the arrays on first use, for all kernels to share.
  LineBuffers& lines_of(dsl::TensorId pattern, bool by_column, IndexedOn side);
  /// Each line in the order of its indices, as a column is anyway.
  LineBuffers sorted_lines_of(dsl::TensorId pattern, bool by_column, IndexedOn side);
  BufferId rows_of_entries(dsl::TensorId pattern, IndexedOn side);

  QueueBuffers add_queue(std::int64_t capacity);
  BufferId add_error_flag(Error::Kind kind, std::string message);
  BufferId add_tally(std::string name);

  BufferId add_zeros(std::int64_t bytes) {
    buffers.push_back({bytes, nullptr});
    return static_cast<BufferId>(buffers.size() - 1);
  }

  BufferId add_scratch(std::int64_t bytes) {
    buffers.push_back({bytes, nullptr, true});
    return static_cast<BufferId>(buffers.size() - 1);
  }

  template <class T>
  BufferId add_array(std::vector<T> values) {
    buffers.push_back(buffer_of(std::move(values)));
    return static_cast<BufferId>(buffers.size() - 1);
  }
};

}  // namespace spartile::compiler
