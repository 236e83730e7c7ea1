#include "cli/print.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/text.hpp"

namespace spartile::cli {

std::string_view name_of(Device device) {
  return std::array{"cuda", "sim", "cpu", "auto", "reference"}[static_cast<int>(device)];
}

std::string describe(const DeviceInfo& device) {
  const std::string text = fmt::format("{}: {}", name_of(device.device), device.name);
  return device.architecture == 0 ? text : fmt::format("{}, sm_{}", text, device.architecture);
}

std::string describe(const Settings& schedule) {
  std::vector<std::string> words;
  for (const auto& [key, value] : schedule) words.push_back(fmt::format("{}={}", key, value));
  return join(words, " ");
}

std::string figure(double value) {
  if (value != std::floor(value) && value < 100) return fmt::format("{:.3g}", value);
  std::string digits = fmt::format("{:.0f}", value);
  for (auto position = std::ssize(digits) - 3; position > 0; position -= 3) {
    digits.insert(position, ",");
  }
  return digits;
}

void print_field(std::string_view label, std::string_view text) {
  fmt::print("{:<11}{}\n", label, text);
}

void print_warning(LogLevel /*level*/, std::string_view message) {
  fmt::print(stderr, "spartile: warning: {}\n", message);
}

void print_error(const Error& error) {
  std::fflush(stdout);
  fmt::print(stderr, "{}{}\n",
             error.kind() == Error::Kind::spec ? "" : "spartile: error: ", error.what());
}

}  // namespace spartile::cli
