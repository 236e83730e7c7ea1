#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dsl/source.hpp"

namespace spartile::dsl {

/// The choices that a user made. Whatever is absent is the planner's.
class Schedule {
 public:
  /// Refuses an unknown key, or a value that the key never takes; whether the value suits the op
  /// is the planner's question. `auto` removes the key. `where` is null for an override.
  void set(const std::string& key, const std::string& value, std::optional<Location> where = {});

  std::optional<std::string> word(const std::string& key) const;
  std::optional<double> number(const std::string& key) const;
  std::optional<int> count(const std::string& key) const;
  /// For a key with a value for each pass, such as `16x8_32`, the factors of each. Empty if unset.
  std::vector<std::vector<int>> passes(const std::string& key) const;
  std::optional<Location> location(const std::string& key) const;

  std::vector<std::string> keys() const;

  /// The words that a key takes.
  static const std::vector<std::string>& values_of(const std::string& key);

 private:
  struct Setting {
    std::string value;
    std::optional<Location> where;
  };

  std::map<std::string, Setting> settings_;
};

}  // namespace spartile::dsl
