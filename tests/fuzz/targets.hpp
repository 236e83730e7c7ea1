// Every parser that the project wrote, as libFuzzer and the tests drive it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace spartile::fuzz {

struct Target {
  /// Inputs that it takes.
  std::vector<std::string> (*seeds)();
  void (*read)(const std::string& bytes);

  /// Returns whether it took the bytes. Anything but a plain refusal is passed on.
  bool takes(std::string_view bytes) const;
};

const std::map<std::string, Target>& targets();

}  // namespace spartile::fuzz
