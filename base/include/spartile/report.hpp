#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace spartile {

/// Schedule keys with their values, as a `schedule` block writes them.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// What the model of docs/model.md makes of some work. It is never a measurement.
struct Estimate {
  double us = 0;
  std::string bound_by;  ///< The largest term, such as "L2" or "launches".
};

/// The simulator's counters, by name.
using Counters = std::map<std::string, std::uint64_t>;

/// One launch on the simulator.
struct LaunchReport {
  std::string kernel;
  std::int64_t blocks = 0;
  int threads = 0;
  int registers = 0;
  int shared_bytes = 0;
  Counters counters;
};

/// A way to run a step that the planner weighed.
struct CandidateReport {
  std::string name;
  double relative_cost = 0;  ///< Modelled, not measured. The chosen candidate has 1.
  std::string obstacle;      ///< Why it cannot run, in which case it has no cost.
};

/// How a step's pattern was cut into tiles for tensor cores.
struct TileReport {
  int panel_rows = 16;
  /// A panel's columns fill its tiles as they first appear, or with those of the most rows first.
  bool fullest_first = false;
  /// Whether each entry is left to CUDA cores, in the CSR order of the step's pattern, which may be
  /// a transpose. Empty if none is.
  std::vector<bool> in_remainder;
};

/// Statements that run together.
struct StepReport {
  std::string summary;
  Settings schedule;
  std::string chosen_by = "model";  ///< Or "spec", "saved", "profile" or "bundle".
  std::vector<std::pair<std::string, double>> statistics;
  std::vector<CandidateReport> candidates;
  std::vector<std::string> reasons;
  std::vector<std::int32_t> row_order;  ///< The original row at each position; empty if unchanged.
  std::string pattern;                  ///< The sparse input whose rows those are, if any.
  bool transposed = false;              ///< They are its columns.
  std::optional<TileReport> tiles;
  std::string
      name;  ///< For keys of its own, as `NAME.key`. Empty if the step only copies or indexes.
  std::vector<Counters> foreseen;  ///< What the planner expects of each of a run's launches.
  Estimate estimate;               ///< Of those, if they ran alone.
  /// If it runs on a slow general kernel: the line of the spec that causes that, and a way out.
  std::string warning;
};

struct KernelReport {
  std::string name;
  std::string source;
  // The rest is known once the kernel is compiled.
  std::string ptx;
  int registers = 0;
  int spill_bytes = 0;
  int shared_bytes = 0;
  int stack_bytes = 0;  ///< Local memory for each thread: spills, and arrays that left registers.
};

/// A `let` that is stored, or a value that the compiler stores by itself.
struct IntermediateReport {
  std::string name;
  std::string type;  ///< With its shape, as in `f32[2708, 64]`. A pattern's entries are one axis.
  std::size_t bytes = 0;
  std::string holds;  ///< Unless the spec names it: that part of the spec, with its line.
};

struct Report {
  std::vector<StepReport> steps;
  std::size_t main_step = 0;  ///< The step with the most work on a sparse pattern, or the first.
  std::vector<KernelReport> kernels;
  double plan_ms = 0;                ///< Inspection and packing on the host, without compiling.
  std::optional<Estimate> estimate;  ///< Of a run, from what is foreseen. None on the host.
  std::size_t workspace_bytes = 0;   ///< As `Plan::workspace_bytes` gives. 0 on the host.
  std::vector<IntermediateReport> intermediates;  ///< In the workspace.
};

}  // namespace spartile
