#pragma once

#include <memory>
#include <string>

#include "compiler/families/matrix/problem.hpp"
#include "compiler/families/matrix/schedule.hpp"
#include "compiler/patterns/statistics.hpp"

namespace spartile::compiler {

/// How the lanes of a group cover a slice of the width.
struct LaneShape {
  int vector = 1;
  int lanes = 1;
  int heads = 1;   ///< Batch indices that neighbouring groups take side by side.
  int sweeps = 1;  ///< Vectors that a lane holds.

  int slice() const { return vector * lanes * sweeps; }
  int groups_per_warp() const { return warp_size / lanes / heads; }
};

/// One way to run a problem, with every schedule key decided.
class PathPlanner {
 public:
  virtual ~PathPlanner() = default;

  virtual MatrixSchedule schedule() const = 0;

  /// Of each launch in a run. There is no ordering unless the planner sees the pattern.
  virtual std::vector<Work> work(const Ordering* ordering) const = 0;

  /// Builds the index arrays and writes the kernels. Adds what it found to `report`.
  virtual Variant build(Program& program, const RowOrder& order, StepReport& report) const = 0;
};

/// A path, or why there is none.
struct Proposal {
  std::unique_ptr<PathPlanner> path;
  std::string why_not;
};

enum class RowLength { few, medium, many };

/// All that the paths' defaults take from the pattern. A bundle has the kernels of
/// each.
struct Regime {
  static Regime of(const MatrixProblem& matrix, bool is_clustered);
  static std::vector<Regime> all(bool may_cluster);

  bool is_clustered;  ///< Neighbouring rows share columns.
  RowLength rows;     ///< By the mean number of entries in a row.
};

/// Resident warps on the tiles path.
constexpr int tile_warps_per_multiprocessor = 16;

// Each settles the keys that `asked` leaves open. Those for tiles need its `tile`.
Proposal propose_rows(const MatrixProblem& matrix, const MatrixSchedule& asked,
                      const Regime& regime);
Proposal propose_tiles(const MatrixProblem& matrix, const MatrixSchedule& asked);
Proposal propose_warpgroup_tiles(const MatrixProblem& matrix, const MatrixSchedule& asked);
/// The problem's message must gather something.
Proposal propose_segments(const MatrixProblem& matrix, const MatrixSchedule& asked);
Proposal propose_sampled_rows(const MatrixProblem& matrix, const MatrixSchedule& asked);
Proposal propose_sampled_tiles(const MatrixProblem& matrix, const MatrixSchedule& asked);

/// For a dense reduction, in place of the rows path. It has no path if it does not suit.
Proposal propose_short_rows(const MatrixProblem& matrix, bool for_any_length);

/// Says why warpgroups cannot take the problem, whatever the schedule, or returns "".
std::string why_not_warpgroups(const MatrixProblem& matrix);

/// The rows path one element at a time, for any strides, alignment and width.
std::unique_ptr<PathPlanner> general_rows(const MatrixProblem& matrix, const MatrixSchedule& asked);
std::unique_ptr<PathPlanner> general_sampled_rows(const MatrixProblem& matrix,
                                                  const MatrixSchedule& asked);

/// The widest vector that the problem allows, with lanes enough for `slice` features, or else for
/// the width as far as `most_lanes` reach. Lanes may then exceed a warp.
LaneShape lane_shape(const MatrixProblem& matrix, std::optional<int> slice, int most_lanes);

/// The path, unless its blocks need too many `bytes` of shared memory. `keys` would lower them.
Proposal if_it_fits(const MatrixProblem& matrix, std::int64_t bytes, std::string_view keys,
                    std::unique_ptr<PathPlanner> path);

}  // namespace spartile::compiler
