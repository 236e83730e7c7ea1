// The pairs of entries that an intersection visits, found when planning.
#pragma once

#include "base/csr.hpp"
#include "compiler/lower/loop_nest.hpp"
#include "compiler/problem.hpp"

namespace spartile::compiler {

/// As `Matches` in templates/intersection/matches.cuh reads it.
struct MatchList {
  std::vector<std::int32_t> offsets;  ///< For each entry of the output.
  std::vector<std::int32_t> pairs;    ///< The entry of the first line, then that of the second.
};

class MatchFinder {
 public:
  /// Whether the planner sees every pattern, and an entry of the output names both lines.
  static bool applies(const Problem& problem, const LoopNest& nest,
                      const dsl::Domain::Intersection& both);

  MatchFinder(const Problem& problem, const LoopNest& nest, const dsl::Domain::Intersection& both);

  /// For each entry of the output, from a sample of them.
  double mean_matches() const;

  /// Uses all cores. Gives none, and allocates none, if there are over `most`.
  std::optional<MatchList> list(std::int64_t most) const;

 private:
  struct Side {
    Transposed lines;
    bool is_at_row;
  };

  template <class Visit>
  void for_each_pair(std::int32_t entry, Visit visit) const;

  const Csr& output_;
  const std::vector<std::int32_t> rows_;
  std::vector<Side> sides_;
};

}  // namespace spartile::compiler
