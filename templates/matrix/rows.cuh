// The rows path: any reduction, on CUDA cores.
//
// A block is a few independent warps on one slab (see slab.cuh). A *team* of lane groups owns a
// task, which is a row or a piece of a long one, and its groups take the entries round-robin. A
// heavy task has a whole warp as its team. Light tasks have smaller teams, so that several share a
// warp.
#pragma once

#include "matrix/merge.cuh"
#include "matrix/scored_gather.cuh"
#include "matrix/sweeps.cuh"

namespace spartile {

constexpr int log2_of(int power) { return power == 1 ? 0 : 1 + log2_of(power / 2); }

// The whole warp calls its functions together. All its teams have the same size.
template <class Config, class Op>
class Team {
 public:
  using Totals = typename Op::Totals;
  static constexpr int lanes = Config::lanes * Config::heads;  // A slab's heads count as one group.
  static constexpr int warp_groups_log2 = log2_of(warp_size / lanes);
  using Merge = Merge<Totals, lanes>;

  // An idle team takes part in the warp's collectives, and stores nothing.
  __device__ Team(const Op& op, const Slab<Config>& slab, int row, int groups_log2,
                  bool is_idle = false)
      : op_(op),
        at_(slab.at),
        groups_log2_(groups_log2),
        group_(lane_id() / lanes & (groups() - 1)),
        stores_(opaque(group_ == 0 && slab.in_width && !is_idle)) {
    at_.row = row;
  }

  __device__ Totals reduce(const EntryList& list, int begin, int length) const {
    Totals totals;
    GathererFor<Config, Op>(op_, list, at_)
        .add(totals, begin + group_, groups(), (length - group_ + groups() - 1) >> groups_log2_);
    join_groups(totals, groups() * lanes);
    return totals;
  }

  // For a whole warp. If its piece is the row's last to finish, `totals` become those of the row.
  __device__ bool merges_last(const Merge& merge, int task, Totals& totals) const {
    if (group_ == 0) merge.store_partial(task, lane_id(), totals);
    if (!merge.is_last()) return false;
    totals = merge.template merge_partials<64>(lane_id() % lanes, group_, groups());
    join_groups(totals, warp_size);
    return true;
  }

  __device__ void finish(const Totals& totals, int length) const {
    if (stores_) op_.finish(at_, totals, length);
  }

 private:
  __device__ int groups() const { return 1 << groups_log2_; }

  __device__ static void join_groups(Totals& totals, int team_lanes) {
#pragma unroll 1
    for (int distance = lanes; distance < team_lanes; distance *= 2) {
      totals.merge(shuffle_xor(totals, distance));
    }
  }

  const Op& op_;
  Point at_;
  const int groups_log2_;
  const int group_;
  const bool stores_;
};

struct RowsPlan {
  const RowTask* tasks;  // The heavy ones first.
  int task_count;
  int heavy_count;
  int light_groups_log2;  // Groups in a light task's team.
  // At the narrowest widths a task is as large as a short row. So where these offsets are given,
  // the light tasks are not listed: they are all the rows in order, and those that are too long are
  // idle.
  const int* offsets;
  int longest_light;
  int blocks_per_slab;
  EntryList list;
  MergeSpace merge;
  // A dense reduction's tasks are planned for its greatest extents. These are this run's.
  int row_count;
  int row_length;
};

template <class Config, class UserOp, int Rank>
__device__ void rows(const UserOp& user_op, int width, const Batch<Rank>& batch,
                     const RowsPlan& plan) {
  const Swept<Config, UserOp> op(user_op);
  using Team = Team<Config, Swept<Config, UserOp>>;
  constexpr int warp_groups_log2 = Team::warp_groups_log2;

  // One slab after another, so that L2 holds a single slice of the dense operand at a time.
  const DivMod block(blockIdx.x, plan.blocks_per_slab);
  const Slab<Config> slab(block.quotient, width, batch);
  const unsigned warp = block.remainder * (Config::threads / warp_size) + warp_id();

  const bool heavy = warp < plan.heavy_count;
  const int groups_log2 =
      heavy || Team::lanes == warp_size ? warp_groups_log2 : plan.light_groups_log2;
  const unsigned first_task =
      heavy ? warp
            : plan.heavy_count + ((warp - plan.heavy_count) << (warp_groups_log2 - groups_log2));
  if (first_task >= plan.task_count) return;
  unsigned task_number = first_task + (lane_id() / Team::lanes >> groups_log2);
  bool has_task = task_number < plan.task_count;
  if (!has_task) task_number = first_task;

  constexpr bool is_dense = Config::listing == Listing::full;
  RowTask task;
  if (Config::lanes == 1 && !is_dense && !heavy && plan.offsets) {
    const int row = task_number - plan.heavy_count;
    task = {row, plan.offsets[row], plan.offsets[row + 1], not_split};
    has_task &= task.end - task.begin <= plan.longest_light;
  } else {
    task = plan.tasks[task_number];
  }
  if constexpr (is_dense) {
    has_task &= task.row < plan.row_count;
    if (!any_lane(has_task)) return;
    task.row = min(task.row, plan.row_count - 1);
    task.end = max(task.begin, min(task.end, plan.row_length));
  }

  const Team team(op, slab, task.row, groups_log2, !has_task);
  int length = has_task ? task.end - task.begin : 0;
  auto totals = team.reduce(plan.list, task.begin, length);
  // The split is read again, which spares the loop a register.
  if (warp < plan.merge.piece_count) {
    const typename Team::Merge merge(plan.merge, slab.number, plan.tasks[warp].split);
    if (!team.merges_last(merge, warp, totals)) return;
    length = is_dense ? plan.row_length : merge.split.length;
    if constexpr (!is_dense && requires { user_op.riding; }) {
      team.finish(totals, length);
      if (lane_id() == 0) user_op.riding.set_aside(plan.tasks[warp].split);
      return;
    }
  }
  team.finish(totals, length);
}

}  // namespace spartile
