// Schedules as lists of keys and values, which is how reports, profiles and callers hold them.
#pragma once

#include <optional>

#include "compiler/problem.hpp"

namespace spartile::compiler {

std::optional<std::string> value_in(const Settings& schedule, std::string_view key);

/// `base`, with the keys of `changes` replaced or added.
Settings merged(Settings base, const Settings& changes);

Settings settings_in(const dsl::Schedule& schedule);

/// The problem with these keys too, where its schedule leaves them open.
Problem with_open_keys(Problem problem, const Settings& settings);

bool contradicts(const dsl::Schedule& fixed, const Settings& settings);

}  // namespace spartile::compiler
