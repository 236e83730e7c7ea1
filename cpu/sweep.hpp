#pragma once

#include "cpu/interpreter/routine.hpp"
#include "dsl/instance.hpp"

namespace spartile::cpu {

/// Runs a `sweep` in place, a level of rows at a time.
class Sweep {
 public:
  Sweep(dsl::Instance& instance, const dsl::Statement& statement, const Loops& loops,
        std::vector<Relation>& relations);

  void run(const dsl::Instance& given, const RunContext& context);

  /// Where a row has several elements, the first computes them into `staging` and a second copies
  /// them.
  std::vector<Routine> routines;
  dsl::TensorId staging;

 private:
  dsl::Statement::Sweep form_;
  std::weak_ptr<const Csr> source_;  // Of the levels.
  Csr levels_;
};

}  // namespace spartile::cpu
