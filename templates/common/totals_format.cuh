// What the host and the kernels both know of a reduction across blocks.
#pragma once

namespace spartile {

/// So many blocks' totals are merged at each level of a tree.
constexpr int totals_fan_in = 256;

// The room for the levels of a tree over so many blocks, of which there are at most four.
constexpr long long totals_tickets(long long blocks) { return blocks / (totals_fan_in - 1) + 4; }
constexpr long long totals_partials(long long blocks) { return blocks + totals_tickets(blocks); }

}  // namespace spartile
