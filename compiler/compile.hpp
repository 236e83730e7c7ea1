#pragma once

#include <span>

#include "base/embedded.hpp"
#include "compiler/family.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile {

/// The headers in templates/, which generated sources include by these names.
std::span<const EmbeddedFile> template_files();

namespace compiler {

/// A problem whose op has been rewritten, with a loop nest for each step.
struct Lowered {
  Problem problem;
  std::vector<Staged> staged;
  std::vector<LoopNest> nests;
};

/// The first half of `compile`. There are two ways where scores can be computed again, which comes
/// first, or stored. They differ in their number of steps, so a problem's choices settle which.
std::vector<Lowered> lower(const Problem& problem);

/// Inspects the patterns, chooses schedules and writes the kernels. Makes no CUDA call.
Program compile(const Problem& problem);

/// A program for each lowering that can take the op's schedule, and so at least one. With
/// `Search::bundle` they are only good for their kernels: a nest has a step for each schedule.
std::vector<Program> compile_each(const Problem& problem, Search search);

/// With these settings for the keys that the op leaves open. Nothing if it cannot take them.
std::optional<Program> compile_with(Problem problem, const Settings& settings);

/// Runs `action`, and returns the error if the op, the inputs or the schedule refuse it.
template <class Action>
std::optional<Error> refusal_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::internal) throw;
    return error;
  }
  return std::nullopt;
}

/// A program with no steps, which only counts the neighbours in the op's windows for the present
/// frame.
Program statistics_program(const Problem& problem);

}  // namespace compiler
}  // namespace spartile
