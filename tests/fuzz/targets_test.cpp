#include "tests/fuzz/targets.hpp"

#include <random>

#include "tests/support/catch.hpp"

using namespace spartile;

TEST_CASE("every parser takes its seeds, and takes or refuses what is made of them") {
  std::mt19937 random(1);
  for (const auto& [name, target] : fuzz::targets()) {
    INFO(name);
    const std::vector<std::string> seeds = target.seeds();
    for (const std::string& seed : seeds) CHECK(target.takes(seed));
    int refused = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::string bytes = seeds[random() % seeds.size()];
      const std::string piece = bytes.substr(random() % bytes.size(), random() % 4);
      refused += !target.takes(bytes.replace(random() % bytes.size(), random() % 4, piece));
    }
    CHECK(refused > 0);
  }
}
