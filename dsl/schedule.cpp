#include "dsl/schedule.hpp"

#include <charconv>
#include <cmath>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"

namespace spartile::dsl {
namespace {

constexpr const char* for_each_pass =
    "whole numbers with '_' between passes and 'x' between factors, such as 16x8_32";

constexpr const char* any_count = "a whole number from 0 to 2147483647";

// Each key with its values. An empty list stands for any number from 0 up.
const std::map<std::string, std::vector<std::string>>& known_keys() {
  static const std::map<std::string, std::vector<std::string>> keys{
      {"blocks", {any_count}},
      {"buckets", {"none", "adaptive"}},
      {"density", {}},
      {"gathers", {"1", "2", "4", "8"}},
      {"lengths", {for_each_pass}},
      {"lines", {for_each_pass}},
      {"mma", {"warp", "warpgroup"}},
      {"padding", {for_each_pass}},
      {"passes", {"1", "2", "3", "4", "5", "6", "7", "8", "9"}},
      {"path", {"rows", "tiles", "segments", "dynamic"}},
      {"pieces", {"1", "2", "4", "8", "16", "32"}},
      {"points", {for_each_pass}},
      {"precision", {"exact", "tf32"}},
      {"queue", {any_count}},
      {"radices", {for_each_pass}},
      {"reorder", {"none", "similarity", "mask"}},
      {"segment", {"16", "32", "64", "128", "256"}},
      {"skip", {"8", "16", "32", "64", "128"}},
      {"slice", {"1", "2", "4", "8", "16", "32", "64", "128", "256"}},
      {"spawn", {"32", "64", "128", "256", "512", "1024"}},
      {"splits", {"1", "2", "3", "4", "6", "9"}},
      {"stages", {"2", "3", "4"}},
      {"threads", {"32", "64", "128", "256", "512"}},
      {"tile", {"8x16", "16x16", "64x64", "128x64"}},
      {"voxels", {"32", "64", "128", "256"}},
      {"warps", {for_each_pass}},
  };
  return keys;
}

std::vector<std::vector<int>> parse_passes(const std::string& text) {
  std::vector<std::vector<int>> passes(1);
  const char* const end = text.data() + text.size();
  for (const char* at = text.data();;) {
    const auto [next, error] = std::from_chars(at, end, passes.back().emplace_back());
    if (error != std::errc{} || passes.back().back() < 0) return {};
    if (next == end) return passes;
    if (*next != 'x' && *next != '_') return {};
    if (*next == '_') passes.emplace_back();
    at = next + 1;
  }
}

std::optional<int> parse_count(const std::string& text) {
  const std::vector<std::vector<int>> passes = parse_passes(text);
  return passes.size() == 1 && passes[0].size() == 1 ? std::optional(passes[0][0]) : std::nullopt;
}

bool is_among(const std::vector<std::string>& allowed, const std::string& value) {
  if (allowed[0] == for_each_pass) return !parse_passes(value).empty();
  return allowed[0] == any_count ? parse_count(value).has_value() : contains(allowed, value);
}

}  // namespace

void Schedule::set(const std::string& key, const std::string& value,
                   std::optional<Location> where) {
  const auto known = known_keys().find(key);
  if (known == known_keys().end()) {
    std::vector<std::string> names;
    for (const auto& entry : known_keys()) names.push_back(entry.first);
    reject("'{}' is not a schedule key ({}){}", key, join(names), did_you_mean(key, names));
  }
  if (value == "auto") {
    settings_.erase(key);
    return;
  }
  const std::vector<std::string>& allowed = known->second;
  if (allowed.empty()) {
    const double number = parse_number<double>(value).value_or(NAN);
    if (!std::isfinite(number) || number < 0) {
      reject("{} cannot be '{}'; it takes auto or a number from 0 up", key, value);
    }
  } else if (!is_among(allowed, value)) {
    reject("{} cannot be '{}'; it takes auto, {}", key, value, join(allowed));
  }
  settings_[key] = {value, where};
}

std::optional<std::string> Schedule::word(const std::string& key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? std::nullopt : std::optional(found->second.value);
}

std::optional<double> Schedule::number(const std::string& key) const {
  return parse_number<double>(word(key).value_or(""));
}

std::optional<int> Schedule::count(const std::string& key) const {
  return parse_count(word(key).value_or(""));
}

std::vector<std::vector<int>> Schedule::passes(const std::string& key) const {
  return parse_passes(word(key).value_or(""));
}

std::optional<Location> Schedule::location(const std::string& key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? std::nullopt : found->second.where;
}

std::vector<std::string> Schedule::keys() const {
  std::vector<std::string> names;
  names.reserve(settings_.size());
  for (const auto& setting : settings_) names.push_back(setting.first);
  return names;
}

const std::vector<std::string>& Schedule::values_of(const std::string& key) {
  return known_keys().at(key);
}

}  // namespace spartile::dsl
