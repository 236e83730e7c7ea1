#pragma once

#include "base/matches.hpp"
#include "cpu/memory/run_context.hpp"
#include "dsl/instance.hpp"

namespace spartile::cpu {

/// The matches of an intersection, listed once a second run brings the same patterns.
class KeptMatches {
 public:
  /// It has no offsets until then, nor if there are too many. Its `indices` are by the first line's
  /// entry.
  Adjacency adjacency(const Relation& relation, const dsl::Instance& given);

 private:
  std::array<std::weak_ptr<const Csr>, 3> sources_;
  bool has_tried_ = false;
  std::optional<MatchList> list_;
  std::vector<std::int32_t> rows_;
};

}  // namespace spartile::cpu
