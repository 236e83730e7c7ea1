#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dsl/instance.hpp"
#include "spartile/plan.hpp"

namespace spartile::runtime {

/// Checks and copies a pattern whose arrays are in the host's memory.
Pattern pattern_of(const PatternView& view);

/// The arguments of a plan's next run, by parameter, and the checks on them.
class Arguments {
 public:
  /// With `wide_outputs`, an output may also be passed as f64 or c128.
  Arguments(dsl::Instance instance, bool wide_outputs);

  /// Keeps these for every run. A refusal changes nothing.
  void bind(std::span<const Argument> arguments);

  /// Takes one run's arguments, which with the bound ones must be complete and consistent.
  void pass(std::span<const Argument> arguments);

  /// Its varying extents are those of the last `pass`.
  const dsl::Instance& instance() const { return instance_; }

  /// A scalar input is a view of its value, which is held here in its declared type.
  std::span<const TensorView> views() const { return views_; }

  /// The pattern that this run has for a single-use input.
  const PatternView& pattern(dsl::TensorId id) const { return *patterns_.at(id).view; }

  /// Checks the single-use patterns and copies them into `instance`. They must be on the host.
  void read_patterns();

  /// Where a scalar input is in the device's memory, or null if it is passed by value.
  const void* place_of(dsl::TensorId id) const { return slots_[id].place; }
  /// Copies those into their views. They must be on the host.
  void read_scalars();

  /// Whether a tensor is an input whose value is the same in every run.
  bool is_constant(dsl::TensorId id) const;

 private:
  struct Slot {
    enum class State { missing, passed, bound };

    State state = State::missing;
    std::vector<dsl::Extent> shape;
    Shape planned_shape;
    std::complex<double> scalar;
    const void* place = nullptr;
  };

  struct PatternSlot {
    Slot::State state = Slot::State::missing;
    std::optional<PatternView> view;
    std::vector<dsl::Extent> shape;  ///< Rows, columns and entries.
  };

  Slot::State& state_of(dsl::TensorId id, const Argument& argument);
  dsl::TensorId check(const Argument& argument) const;
  void check_scalar(const dsl::Tensor& tensor, std::complex<double> value) const;
  void check_view(dsl::TensorId id, const TensorView& view) const;
  void check_pattern(dsl::TensorId id, const PatternView& view) const;
  void store(dsl::TensorId id, const Argument& argument, Slot::State state);
  void infer_varying_extents();
  void check_indices() const;
  void check_overlaps() const;

  dsl::Instance instance_;
  dsl::ExtentValues max_extents_;
  bool wide_outputs_;
  std::vector<Slot> slots_;
  std::vector<TensorView> views_;
  std::map<dsl::TensorId, PatternSlot> patterns_;
};

}  // namespace spartile::runtime
