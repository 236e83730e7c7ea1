// The dynamic path: the rows path with no list of tasks, for a pattern that the host has not seen.
//
// A slab's first blocks serve the pieces that indexing.cuh spawned for long rows, so that those
// start first. In the other blocks a warp owns neighbouring rows, with a team (see rows.cuh) for
// each. The whole warp then takes any of them that was too long for a team.
#pragma once

#include "matrix/rows.cuh"
#include "scheduler/spawn.cuh"

namespace spartile {

struct DynamicPlan {
  const int* offsets;
  int row_count;
  int light_groups_log2;
  int longest_light;  // The longest row that a team takes alone.
  int piece;
  SpawnQueue queue;
  const QueueSeal* queue_seal;
  int serving_blocks;
  int blocks_per_slab;
  EntryList list;
  MergeSpace merge;  // A split for each slot of the queue.
};

template <class Config, class UserOp, int Rank>
__device__ void dynamic_rows(const UserOp& user_op, int width, const Batch<Rank>& batch,
                             const DynamicPlan& plan) {
  const Swept<Config, UserOp> op(user_op);
  using Team = Team<Config, Swept<Config, UserOp>>;
  constexpr int warps = Config::threads / warp_size;
  const DivMod block(blockIdx.x, plan.blocks_per_slab);
  const Slab<Config> slab(block.quotient, width, batch);
  const unsigned warp = block.remainder * warps + warp_id();
  const unsigned servers = plan.serving_blocks * warps;

  // Which rows fit in a full queue depends on timing, and a row's rounding must not. So if the
  // queue overflowed, no row is split, and each stays with the warp that owns it.
  const Counts spawned = plan.queue_seal->sealed;
  const bool is_served =
      spawned.low <= plan.queue.capacity && spawned.high <= plan.merge.piece_count;

  if (warp < servers) {
    if (!is_served) return;
    for (SpawnedBlocks blocks(plan.queue, spawned, {warp, servers}); !blocks.is_empty();) {
      const auto [row, slot, first, nth] = blocks.take();
      const Span piece = part_of(row, nth);
      const Team team(op, slab, row.owner, Team::warp_groups_log2);
      auto totals = team.reduce(plan.list, piece.begin, piece.length);
      const typename Team::Merge merge(plan.merge, slab.number, slot, {first, row.blocks});
      if (team.merges_last(merge, first + nth, totals)) team.finish(totals, row.length);
    }
    return;
  }

  int groups_log2 = Team::lanes == warp_size ? 0 : plan.light_groups_log2;
  const unsigned first_row = (warp - servers) << (Team::warp_groups_log2 - groups_log2);
  if (first_row >= plan.row_count) return;
  const unsigned own_row = first_row + (lane_id() / Team::lanes >> groups_log2);
  Span row{int(min(own_row, plan.row_count - 1u))};
  row.begin = plan.offsets[row.owner];
  row.length = plan.offsets[row.owner + 1] - row.begin;

  bool is_active =
      own_row < plan.row_count && (!is_served || row.length <= longest_whole_line(plan.piece));
  const Span own = row;
  unsigned heavy = 0;  // The first lane of each team whose row needs the whole warp.
  if (groups_log2 < Team::warp_groups_log2) {
    const bool is_heavy = is_active && row.length > plan.longest_light;
    heavy = ballot(is_heavy && (lane_id() & ((Team::lanes << groups_log2) - 1)) == 0);
    is_active &= !is_heavy;
  }
  while (true) {
    const Team team(op, slab, row.owner, groups_log2, !is_active);
    const auto totals = team.reduce(plan.list, row.begin, is_active ? row.length : 0);
    team.finish(totals, row.length);
    if (heavy == 0) return;
    row = shuffle<warp_size>(own, __ffs(heavy) - 1);
    heavy &= heavy - 1;
    groups_log2 = Team::warp_groups_log2;
    is_active = true;
  }
}

}  // namespace spartile
