#pragma once

namespace spartile::compiler {

constexpr int warp_size = 32;

/// Round figures that every cost model shares. Rates are for one multiprocessor and one cycle.
namespace h100 {

constexpr double l2_bytes_per_cycle = 24;
constexpr double instructions_per_cycle = 3;
constexpr double cycles_per_launch = 3000;

}  // namespace h100
}  // namespace spartile::compiler
