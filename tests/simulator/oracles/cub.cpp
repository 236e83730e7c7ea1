#include <algorithm>
#include <numeric>
#include <random>
#include <span>

#include "tests/simulator/gpu.hpp"
#include "tests/simulator/oracles/oracles.hpp"
#include "tests/support/catch.hpp"

namespace spartile::sim::test {
namespace {

using Run = std::span<int>;

constexpr int cub_threads = 128;
constexpr int tile = 4 * cub_threads;
constexpr int tiles = 70;  // more than two of the look-back's windows

/// `values` after `transform` has been applied to each run of `length`.
template <class Transform>
std::vector<int> by_runs(std::vector<int> values, size_t length, Transform transform) {
  for (size_t start = 0; start < values.size(); start += length) {
    transform(Run(values).subspan(start, length));
  }
  return values;
}

void scan(Run run) { std::partial_sum(run.begin(), run.end(), run.begin()); }
void sort(Run run) { std::sort(run.begin(), run.end()); }

void transpose(Run run) {
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < row; ++column) {
      std::swap(run[4 * row + column], run[4 * column + row]);
    }
  }
}

void broadcast_from_thread_5(Run run) {
  for (size_t index = 0; index < run.size(); ++index) run[index] = run[4 * 5 + index % 4];
}

}  // namespace

void run_cub_oracles() {
  const Module module(oracle_ptx("cub_kernels"));
  std::mt19937 random(1);
  const auto input = tabulate(tiles * tile, [&](int) { return int(random() % 50001) - 25000; });

  const auto after = [&](const char* kernel) {
    const Buffer data(input);
    module.kernel(kernel)({tiles, cub_threads}, data);
    return data.read();
  };
  CHECK(after("scan_by_warps") == by_runs(input, tile, scan));
  CHECK(after("scan_by_raking") == by_runs(input, tile, scan));
  CHECK(after("radix_sort") == by_runs(input, tile, sort));
  CHECK(after("merge_sort") == by_runs(input, 32, sort));
  CHECK(after("transpose") == by_runs(input, 16, transpose));
  CHECK(after("broadcast") == by_runs(input, 64, broadcast_from_thread_5));

  const std::vector<int> scanned = by_runs(input, tile, scan);
  const Buffer<int> greatest(1);
  const std::vector<int> signs = tabulate(32, [](int lane) { return lane * 37 % 32 - 20; });
  module.kernel("greatest_in_warp")({}, Buffer(signs), greatest);
  CHECK(greatest.read().front() == std::ranges::max(signs));

  for (const char* kernel : {"sum_as_int", "sum_as_double"}) {
    const Buffer<int> sums(tiles);
    module.kernel(kernel)({tiles, cub_threads}, Buffer(input), sums);
    CHECK(sums.read() ==
          tabulate(tiles, [&](int index) { return scanned[(index + 1) * tile - 1]; }));
  }

  const Buffer data(input);
  const Buffer<uint64_t> tile_states(32 + tiles);  // CUB pads them with one warp's worth
  module.kernel("prepare_look_back")({1, cub_threads}, tile_states, tiles);
  module.kernel("scan_by_look_back")({tiles, cub_threads}, data, tile_states);
  CHECK(data.read() == by_runs(input, input.size(), scan));
}

}  // namespace spartile::sim::test
