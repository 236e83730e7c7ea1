// Updates rows as if one at a time, in one launch with no barrier across the grid. A *team* of
// lanes owns one element of a row, and waits for just the earlier rows that it reads.
//
// It cannot hang. Blocks draw tickets, and take their rows in that order, in which no row comes
// before one that it reads. So whatever a team waits for is in a block that has started, and in
// another warp.
//
// The target keeps its old values until a second launch collects the new ones, so that no row has
// to wait for those that read it.
//
// `Op` has `Totals`, `lines()`, `load_row(at)`, `accumulate(totals, at, row)` and
// `result(at, row, totals, count)`.
#pragma once

#include "common/point.cuh"
#include "common/reducers.cuh"
#include "common/tensor.cuh"
#include "common/totals.cuh"
#include "scheduler/ordering.cuh"

namespace spartile {

// A value on its way to other rows. Each word is stored together with a flag, so that one load gets
// both and needs no fence. It is zeros between runs.
template <class T>
struct Mail {
  struct Words {
    unsigned items[(sizeof(T) + 3) / 4];
  };
  static constexpr int count = sizeof(Words) / 4;

  unsigned long long parts[count];

  __device__ void post(T value) {
    Words words{};
    memcpy(&words, &value, sizeof value);
#pragma unroll
    for (int w = 0; w < count; ++w) store_relaxed(parts + w, 1ull << 32 | words.items[w]);
  }

  __device__ T await() const {
    Words words;
    for (unsigned has_come = 0; has_come == 0;) {
      has_come = 1;
#pragma unroll
      for (int w = 0; w < count; ++w) {
        const unsigned long long part = load_relaxed(parts + w);
        words.items[w] = part;
        has_come &= part >> 32;
      }
    }
    T value;
    memcpy(&value, &words, sizeof value);
    return value;
  }
};

struct SweepPlan {
  // The rows by level, with -1 to fill each level's last warp. Without it they go in their own
  // order, and a team is a warp.
  const int* order;
  int places;
  int team_log2;
  unsigned* ticket;
};

template <class Config, class Op, int Rank>
__device__ void sweep(const Op& op, const Batch<Rank>& batch, Mail<typename Config::Value>* mail,
                      const SweepPlan& plan) {
  __shared__ unsigned turn;
  if (threadIdx.x == 0) turn = atomicInc(plan.ticket, gridDim.x - 1);
  __syncthreads();
  const int team = 1 << plan.team_log2;
  const unsigned long long item = (1ull * turn * Config::threads + threadIdx.x) >> plan.team_log2;
  const unsigned long long place = batch.size() == 1 ? item : item / batch.size();
  const unsigned element = item - place * batch.size();
  Point at = batch.locate(element);
  at.row = -1;
  if (place < plan.places)
    at.row = plan.order ? plan.order[place] : Config::is_down ? plan.places - 1 - place : place;
  typename Op::Row row{};
  typename Op::Totals totals;
  int count = 0;
  if (at.row >= 0) {
    const Lines lines = op.lines();
    const int first = lines.offsets[at.row];
    count = lines.offsets[at.row + 1] - first;
    row = op.load_row(at);
    for (unsigned nth = threadIdx.x & (team - 1); nth < count; nth += team) {
      at.column = lines.indices[first + nth];
      at.entry = lines.originals ? lines.originals[first + nth] : first + nth;
      op.accumulate(totals, at, row);
    }
  }
  totals = merge_lanes(totals, team);
  if (at.row < 0 || (threadIdx.x & (team - 1)) != 0) return;
  mail[1ull * at.row * batch.size() + element].post(
      convert<typename Config::Value>(op.result(at, row, totals, count)));
}

template <class Config, class Op, int Rank>
__device__ void collect(const Op& op, const Batch<Rank>& batch, Mail<typename Config::Value>* mail,
                        int rows) {
  const unsigned long long flat = 1ull * blockIdx.x * Config::threads + threadIdx.x;
  const unsigned long long row = batch.size() == 1 ? flat : flat / batch.size();
  if (row >= rows) return;
  Point at = batch.locate(unsigned(flat - row * batch.size()));
  at.row = row;
  op.target(at) = mail[flat].await();
  mail[flat] = {};
}

}  // namespace spartile
