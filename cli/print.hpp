// Reports for people.
#pragma once

#include <string>

#include "spartile/spartile.hpp"

namespace spartile::cli {

std::string_view name_of(Device device);

/// Such as "sim: NVIDIA H100 (simulated), sm_90".
std::string describe(const DeviceInfo& device);

/// Such as "path=rows reorder=none".
std::string describe(const Settings& schedule);

/// With commas between thousands if it is whole, and otherwise to three figures.
std::string figure(double value);

/// A line with its label in the margin. An empty label continues the last.
void print_field(std::string_view label, std::string_view text);

void print_warning(LogLevel level, std::string_view message);
void print_error(const Error& error);

}  // namespace spartile::cli
