#include "compiler/settings.hpp"

#include <algorithm>

namespace spartile::compiler {

std::optional<std::string> value_in(const Settings& schedule, std::string_view key) {
  const auto found = std::ranges::find(schedule, key, &Settings::value_type::first);
  return found == schedule.end() ? std::nullopt : std::optional(found->second);
}

Settings merged(Settings base, const Settings& changes) {
  for (const auto& change : changes) {
    const auto found = std::ranges::find(base, change.first, &Settings::value_type::first);
    (found == base.end() ? base.emplace_back() : *found) = change;
  }
  return base;
}

Settings settings_in(const dsl::Schedule& schedule) {
  Settings settings;
  for (const std::string& key : schedule.keys()) settings.emplace_back(key, *schedule.word(key));
  return settings;
}

Problem with_open_keys(Problem problem, const Settings& settings) {
  for (const auto& [key, value] : settings) {
    if (!problem.op.schedule.word(key)) problem.op.schedule.set(key, value);
  }
  return problem;
}

bool contradicts(const dsl::Schedule& fixed, const Settings& settings) {
  return std::ranges::any_of(settings, [&](const auto& setting) {
    return fixed.word(setting.first).value_or(setting.second) != setting.second;
  });
}

}  // namespace spartile::compiler
