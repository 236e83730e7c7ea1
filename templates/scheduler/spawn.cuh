// Dynamic thread block launch, in software. A thread that finds much work *spawns* a group of
// blocks for it, and goes on. The groups of a whole grid are aggregated into one virtual grid,
// which warps that are already running then share out. A spawned block is one warp wide, so that
// any warp can run it and none waits for another.
//
// `sync_grid` or the end of a launch separates spawning from serving. The queue needs no other
// ordering, since its counts are never polled.
#pragma once

#include "common/scan.cuh"
#include "common/search.cuh"
#include "scheduler/format.cuh"
#include "scheduler/ordering.cuh"

namespace spartile {

// A warp-aggregated atomic add. The whole warp calls it, and every lane gets the old counts.
__device__ inline Counts reserve(Counts* counts, unsigned low, unsigned high) {
  unsigned long long before = 0;
  if (lane_id() == 0) {
    before = atomicAdd(reinterpret_cast<unsigned long long*>(counts),
                       (unsigned long long)high << 32 | low);
  }
  return shuffle<warp_size>(Counts{unsigned(before), unsigned(before >> 32)}, 0);
}

// A warp's place among those that share some work.
struct Worker {
  unsigned number;
  unsigned count;
};

// The caller keeps its `Counts`: groups in `low`, and their blocks in `high`.
struct SpawnQueue {
  Span* groups;
  unsigned* first_blocks;  // Ascending, since a group's slot and blocks are reserved together.
  int capacity;

  // The whole warp calls this, and each lane whose span asks for blocks spawns them. It returns
  // false if the span asks for none or the queue is full, and the caller must then process the span
  // itself.
  __device__ bool spawn(Counts* counts, const Span& span) const {
    const unsigned spawning = ballot(span.blocks > 0);
    if (spawning == 0) return false;
    const PrefixSum blocks = scan_warp(span.blocks);
    const Counts before = reserve(counts, __popc(spawning), blocks.total);
    const unsigned slot = before.low + rank_among(spawning);
    if (span.blocks == 0 || slot >= capacity) return false;
    groups[slot] = span;
    first_blocks[slot] = before.high + blocks.before;
    return true;
  }
};

// One worker's share of a queue's blocks, for the whole warp to go through. Blocks cost about the
// same, so a share is a fixed range of them, and needs no atomic and only one search.
class SpawnedBlocks {
 public:
  struct Block {
    Span span;
    int slot;
    int first;  // Of the span's blocks.
    int nth;
  };

  __device__ SpawnedBlocks(const SpawnQueue& queue, Counts counts, Worker worker) : queue_(queue) {
    const unsigned held = min(counts.low, unsigned(queue.capacity));
    if (held == 0) return;
    const unsigned blocks = held == counts.low
                                ? counts.high
                                : queue.first_blocks[held - 1] + queue.groups[held - 1].blocks;
    const unsigned share = (blocks - 1) / worker.count + 1;
    next_ = worker.number * share;
    end_ = min(next_ + share, blocks);
    if (is_empty()) return;
    slot_ = search_by_warp(held, [&](int at) { return queue.first_blocks[at] <= next_; }) - 1;
  }

  __device__ bool is_empty() const { return next_ >= end_; }

  __device__ Block take() {
    const unsigned first = queue_.first_blocks[slot_];
    const Block block{queue_.groups[slot_], slot_, int(first), int(next_ - first)};
    slot_ += ++next_ == first + block.span.blocks;
    return block;
  }

 private:
  const SpawnQueue queue_;
  unsigned next_ = 0;
  unsigned end_ = 0;
  int slot_ = 0;
};

// One of `span.blocks` even parts of a span.
__device__ inline Span part_of(const Span& span, int nth) {
  const unsigned least = unsigned(span.length) / span.blocks;
  const int longer = span.length - least * span.blocks;
  return {span.owner, int(span.begin + nth * least + min(nth, longer)),
          int(least + (nth < longer))};
}

// Each of the `blocks` that fill a queue ends with this. The last to arrive saves the counts for
// the launches that serve the queue, and empties it for the next run.
__device__ inline void seal(QueueSeal* queue, unsigned blocks) {
  __syncthreads();
  if (threadIdx.x != 0 || !arrives_last(&queue->ticket, blocks)) return;
  queue->sealed = queue->open;
  queue->open = {};
}

}  // namespace spartile
