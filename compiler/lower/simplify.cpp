#include "compiler/lower/lower.hpp"
#include "dsl/bounds.hpp"
#include "dsl/substitution.hpp"

namespace spartile::compiler {

void simplify(dsl::Instance& instance, bool proves) {
  dsl::Op& op = instance.op;
  add_bounds_checks(instance, proves);
  for (dsl::Statement& statement : op.statements) expand_searches(op, statement.value);
  isolate_softmaxes(op);
  shift_fixed_ranges(instance);
  lower_inverses(instance);
  inline_lets(op);
  multiply_powers(op);
  narrow_sums(instance);
  regroup_sums(instance);
  group_by_keys(instance);
  unroll_sums(instance);
  expand_best_indices(op);
}

}  // namespace spartile::compiler
