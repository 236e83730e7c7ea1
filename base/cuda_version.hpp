#pragma once

#include <fmt/core.h>

#include <string>

namespace spartile {

constexpr int oldest_architecture = 80;

/// Such as "13.0" for 13000, as the driver gives its version.
inline std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace spartile
