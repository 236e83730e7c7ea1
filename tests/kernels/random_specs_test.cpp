// Seeded random specs, patterns and schedules against the reference.
// SPARTILE_TEST_SEEDS=FIRST:COUNT draws others.
#include "tests/support/random_specs.hpp"

using namespace spartile;
using namespace spartile::test;

TEST_CASE("random specs agree with the reference") {
  for (const unsigned seed : seeds_to_draw(60)) {
    Draw draw(seed);
    draw.computes = seed >= 45 && seed % 4 != 0;
    const bool is_scored = seed % 3 == 2;
    const std::string path =
        draw.one_of({"auto", "rows", "tiles", is_scored ? "tiles" : "segments"});
    const std::string type = path == "tiles" ? draw.one_of({"f16", "bf16", "f32"})
                                             : draw.one_of({"f16", "bf16", "f32", "f64"});
    const bool is_product = path == "tiles" || draw.below(3) == 0;
    const std::string text = is_scored ? draw.scored_spec(is_product) : draw.spec(is_product);
    const int size = 1 + draw.below(120);
    const int width = std::stoi(
        draw.one_of({"1", "2", "3", "8", "12", "32", "40", "64", is_scored ? "127" : "129"}));
    const int batch = 1 + draw.below(2);
    Settings schedule = draw.schedule(path);
    if (path == "auto" && seed % 2 == 0) schedule.front().second = "dynamic";
    CAPTURE(seed, path, type, text, size, width, batch);
    check(parse(text).op(),
          {{"A", ragged(size, size, seed)},
           {"N", width},
           {"B", batch},
           {"T", *scalar_type_named(type)}},
          schedule);
  }
}
