#pragma once

#include <cstdlib>
#include <numeric>
#include <sstream>
#include <vector>

#include "tests/support/catch.hpp"

namespace spartile::test {

/// The seeds from 0 to below `count`, or those that SPARTILE_TEST_SEEDS=FIRST:COUNT names.
inline std::vector<unsigned> seeds_to_draw(unsigned count) {
  unsigned first = 0;
  if (const char* given = std::getenv("SPARTILE_TEST_SEEDS")) {
    std::istringstream text(given);
    (text >> first).ignore() >> count;
    REQUIRE_FALSE(text.fail());
  }
  std::vector<unsigned> seeds(count);
  std::iota(seeds.begin(), seeds.end(), first);
  return seeds;
}

}  // namespace spartile::test
