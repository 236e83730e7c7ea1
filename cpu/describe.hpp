// What `spartile plan` says of each step on the cpu device.
#pragma once

#include "cpu/interpreter/routine.hpp"
#include "cpu/traversal/traversal.hpp"
#include "dsl/op.hpp"
#include "spartile/report.hpp"

namespace spartile::cpu {

StepReport describe_routine(const dsl::Op& op, const dsl::Statement& statement,
                            const Routine& routine);

StepReport describe_transform(const dsl::Op& op, const dsl::Statement& statement);

StepReport describe_traversal(const Traversal& traversal);

}  // namespace spartile::cpu
