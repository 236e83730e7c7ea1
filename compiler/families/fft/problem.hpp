#pragma once

#include <array>
#include <optional>

#include "compiler/families/fft/schedule.hpp"
#include "compiler/family.hpp"
#include "templates/fft/format.cuh"

namespace spartile::compiler::fft {

using spartile::fft::last_axis;
constexpr int axis_count = spartile::fft::axes;
using Extents = std::array<std::int64_t, axis_count>;

/// A statement with one transform, or two in a row, and element-wise work before, between and
/// after.
struct Member {
  Member(const dsl::Op& op, const dsl::Statement& own);

  const dsl::Expr& result() const { return second ? *second : *first; }

  const dsl::Statement& statement;
  LoopNest nest;  ///< Of this statement alone.
  const dsl::Expr* first;
  const dsl::Expr* second = nullptr;
  std::set<dsl::TensorId> read_later;  ///< Once the first transform has begun.
  bool is_stored;                      ///< False for a `let` that only riders read.
};

/// Members with the same transforms, which share their launches, or one member and its riders.
struct FftProblem {
  FftProblem(const StepProblem& given, FftSchedule schedule);

  const dsl::Statement& statement() const { return nest.statements.front(); }
  const dsl::Transform& transform() const { return *members.front().first->as<dsl::Transform>(); }
  /// Or null.
  const dsl::Transform* second() const {
    return members.front().second ? members.front().second->as<dsl::Transform>() : nullptr;
  }
  /// Whether the riders have a total for each transform of the batch.
  bool totals_by_batch() const { return !riders.empty() && !riders.front().indices.empty(); }

  /// Whether the axis has a prime too large for a butterfly, and so takes Bluestein's method.
  bool chirps(int axis) const { return working[axis] != lengths[axis]; }

  /// The points that a block's shared memory holds.
  std::int64_t most_points() const { return problem.target.shared_bytes_per_block / point_bytes; }

  /// The number that is asked for a pass, which must lie in the range.
  std::optional<int> for_pass(const Key<PerPass>& key, std::size_t pass, int least, int most) const;

  const StepProblem step;
  const FftSchedule asked;
  const Problem& problem;
  const LoopNest& nest;
  std::vector<Member> members;
  std::span<const dsl::Statement> riders;
  int point_bytes;
  std::vector<dsl::Extent> batch;
  /// Whether neighbouring real samples travel as one complex point, which halves the last axis.
  bool is_packed = false;
  Extents signal{1, 1, 1, 1};
  Extents spectrum;
  Extents lengths;  ///< Of the complex transforms.
  Extents working;  ///< What the radices multiply to: the length, or that of its convolution.
};

}  // namespace spartile::compiler::fft
