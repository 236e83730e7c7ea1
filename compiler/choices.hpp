// Plans steps as they were planned before. Saved plans and bundles rest on this, and all that it
// asks of a family is that the schedule in a step's report, when asked for, gives that step again.
#pragma once

#include "compiler/settings.hpp"

namespace spartile::compiler {

/// Adds a reason for each of the schedule's keys that the step's own does not have.
void note_unused_keys(const dsl::Schedule& schedule, StepReport& report);

/// The same for a step that spawns, which takes `blocks` and `queue` but never picks them itself.
void note_scheduler_limits(const dsl::Schedule& schedule, StepReport& report);

/// The positions of the steps that have a choice. The copies that layouts need have none, so that
/// choices carry over from one layout to another.
std::vector<std::size_t> chosen_steps(const Report& report);

/// One for each of `chosen_steps`.
std::vector<Choice> choices_in(const Report& report);

/// Leaves only the order of the rows, which holds for any types, widths and device.
void keep_only_order(Choice& choice);

/// The problem for the step after those in `so_far`, with that step's choice alone. A choice is
/// only a preference: it fills the keys that the op's schedule leaves open, and what this version
/// does not understand in it is passed over.
Problem for_next_step(const Problem& problem, const Report& so_far);

/// A step's chosen order, or null unless it has one that is a permutation of so many rows.
const std::vector<std::int32_t>* known_row_order(const Problem& problem, std::int32_t rows);

}  // namespace spartile::compiler
