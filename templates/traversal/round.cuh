// One round of `relax`: the frontier, which is the nodes that changed in the last round, sends
// along its edges, and the nodes that it improves are listed as the next frontier. A node with many
// edges goes to the spawn queue instead of the list.
//
// The lists cannot overflow: `stamps` lets a node into a round's list only once, and `is_piled`
// does the same for the far pile (see buckets.cuh). In a *level*, the whole frontier has one value
// and offers one value, so no node improves twice.
#pragma once

#include "scheduler/distribute.cuh"
#include "scheduler/spawn.cuh"
#include "traversal/buckets.cuh"
#include "traversal/cycles.cuh"
#include "traversal/format.cuh"

namespace spartile {

// The counters that one round leaves for the next. The last two are read within their round, when
// quicker blocks may already be changing the rest.
struct alignas(16) RoundTally {
  Counts listed;                // Low: nodes in the list. High: nodes that entered the bucket.
  Counts spawned;               // Of the queue.
  unsigned long long edges;     // Of the whole frontier.
  unsigned long long nearest;   // The complement of the best key that still waits, or 0.
  unsigned long long farthest;  // The worst key that any node starts with.
  unsigned waiting;             // Nodes that joined the far pile.
  unsigned gains;               // Not 0 if some message was better than its sender's value.
  unsigned saturates;           // Not 0 if some whole number reached the end of its range.
  unsigned has_negative_cycle;
  Counts deferred;  // See pull.cuh.
};
static_assert(sizeof(RoundTally) == round_tally_bytes);

// Arrays marked [2] are double-buffered, between rounds or between buckets.
struct RelaxSpace {
  void* keys;
  unsigned* stamps;  // The last round that listed the node.
  unsigned* is_piled;
  unsigned long long* parents;
  Span* lists;        // [2][node]
  unsigned* piles;    // [2][node]
  SpawnQueue queues;  // [2][capacity]
  RoundTally* tallies;
};

// What a traversal carries from round to round. Every thread has a copy, and all agree.
template <class Keys>
struct Progress {
  Buckets<Keys> buckets;
  unsigned waiting;  // In the far pile.
  float unexplored;  // Edges that no frontier has had.
  unsigned round = 1;
  unsigned pile = 0;  // The offset of the far pile that is in use.
  typename Keys::Key nearest = 0;
  typename Keys::Key level = 0;  // The whole frontier's key, if `is_level`.
  bool is_level = false;
  bool keeps_parents = false;
  bool has_ended = false;
};

// The whole warp calls its functions together.
template <class Graph>
struct Round {
  using Config = typename Graph::Config;
  using Keys = typename Graph::Keys;
  using Key = typename Graph::Key;
  using Message = typename Graph::Message;
  using Ends = typename Graph::Edges::Ends;

  const Graph& graph;
  const RelaxSpace& space;
  const unsigned nodes;
  const Progress<Keys>& now;
  const Worker worker;
  unsigned long long& edges_seen;

  __device__ Key* keys() const { return static_cast<Key*>(space.keys); }
  __device__ RoundTally& next() const { return space.tallies[(now.round + 1) % round_tallies]; }
  __device__ Span* list(unsigned round) const { return space.lists + round % 2 * nodes; }
  __device__ SpawnQueue queue(unsigned round) const {
    const auto [groups, first_blocks, capacity] = space.queues;
    return {groups + round % 2 * capacity, first_blocks + round % 2 * capacity, capacity};
  }
  __device__ bool is_level() const { return Config::has_levels && now.is_level; }
  __device__ Key bound() const { return Config::has_buckets ? now.buckets.bound() : Keys::idle(); }

  // A lane's part of the list if that is short, which can be asked for before its length is known.
  struct Guess {
    unsigned place;
    Span span;
  };

  __device__ Guess guess(unsigned least_per_warp) const {
    const unsigned place = worker.number * least_per_warp + lane_id();
    if (lane_id() >= least_per_warp || place >= nodes) return {~0u};
    return {place, list(now.round)[place]};
  }

  // A short list is spread over many warps, down to `least_per_warp` nodes for each.
  __device__ void push(const RoundTally& last, unsigned least_per_warp, const Guess& guess) const {
    const Worker from_end{worker.count - 1 - worker.number, worker.count};
    SpawnedBlocks spawned(queue(now.round), last.spawned, from_end);
    const unsigned count = last.listed.low;
    const unsigned per_warp = count <= worker.count * least_per_warp
                                  ? least_per_warp
                                  : min((count - 1) / worker.count + 1, warp_size);
#pragma unroll 1
    for (unsigned first = worker.number * per_warp; first < count || !spawned.is_empty();) {
      Span span{};
      Sharing sharing = Sharing::one;
      if (first < count) {
        if (const unsigned place = first + lane_id(); lane_id() < per_warp && place < count) {
          span = guess.span;
          if (place != guess.place) span = list(now.round)[place];
        }
        sharing = any_lane(span.length > items_per_lane) ? Sharing::all : Sharing::none;
        first += worker.count * per_warp;
      } else {
        const SpawnedBlocks::Block block = spawned.take();
        span = part_of(block.span, block.nth);
      }
      distribute(sharing, span, sender(span),
                 [&](const WorkItems<Sender>& work) { send(work, sharing != Sharing::none); });
    }
  }

  // Opens a bucket: moves the nodes of `pile` that fall in it to the frontier, and the rest to the
  // other pile. Those below `settled` have been through an earlier bucket, and are dropped. In the
  // first round it takes all nodes.
  __device__ void split_far_pile(const unsigned* pile, unsigned count, Key settled) const {
    const bool is_first = !Config::has_buckets || now.round == 1;
    Key nearest = ~Key(0), farthest = 0;
    for (unsigned first = worker.number * warp_size; first < count;
         first += worker.count * warp_size) {
      const unsigned at = first + lane_id();
      const unsigned node = at >= count ? 0 : is_first ? at : pile[at];
      const Key key = at < count ? keys()[node] : Keys::idle();
      const bool enters = key >= settled && key < bound();
      const bool waits = key >= bound() && key < Keys::idle();
      if (waits || (is_first && enters)) nearest = min(nearest, key), farthest = max(farthest, key);
      if (Config::has_buckets && at < count) space.is_piled[node] = waits;
      Update update[]{{node, enters, enters, waits}};
      enqueue(update, false);
    }
    if (!any_lane(nearest != ~Key(0))) return;
    nearest = least_of_lanes(nearest);
    if (lane_id() == 0) atomicMax(&next().nearest, ~(unsigned long long)nearest);
    if (!Config::has_levels || !is_first) return;
    farthest = ~least_of_lanes<Key>(~farthest);
    if (lane_id() == 0) atomicMax(&next().farthest, (unsigned long long)farthest);
  }

  // A node whose key has changed, and where it goes.
  struct Update {
    unsigned node;
    bool sends;   // To the next frontier.
    bool enters;  // It was not in the bucket before.
    bool waits;   // To the far pile.
    Ends ends;
  };

  template <int Count>
  __device__ void enqueue(Update (&updates)[Count], bool may_repeat, bool has_ends = false) const {
    // All the loads are issued before any result is used.
    unsigned stamps[Count];
#pragma unroll
    for (int h = 0; h < Count; ++h) {
      auto& [node, sends, enters, waits, ends] = updates[h];
      if (!has_ends) ends = graph.by_sender.ends_of(graph.vertex_of(sends ? node : 0));
      stamps[h] = exchange_if(may_repeat && (sends || waits),
                              (waits ? space.is_piled : space.stamps) + node, now.round);
    }

    Span spans[Count];
    bool spawns = false;
    int edges = 0;
#pragma unroll
    for (int h = 0; h < Count; ++h) {
      spans[h] = graph.span_of(
          updates[h].node, updates[h].sends && stamps[h] != now.round ? updates[h].ends : Ends{});
      updates[h].waits &= stamps[h] == 0;
      spawns |= spans[h].blocks > 0;
      edges += min(spans[h].length, 0x7fffffff / (Count * warp_size));
    }
    if (any_lane(spawns)) spawn(spans);

    // One scan counts three things, none of which passes 255 in a warp.
    int counted = 0;
#pragma unroll
    for (int h = 0; h < Count; ++h) {
      counted += spans[h].length > 0;
      if (Config::has_buckets) counted += updates[h].enters << 8 | updates[h].waits << 16;
    }
    const PrefixSum place = scan_warp(counted);
    edges = sum_of_lanes(edges);
    if (edges > 0 && lane_id() == 0) atomicAdd(&next().edges, (unsigned long long)edges);
    unsigned piled = 0;
    if (Config::has_buckets && place.total >> 16 && lane_id() == 0) {
      piled = atomicAdd(&next().waiting, place.total >> 16);
    }
    unsigned listed = 0;
    if (place.total & 0xffff) {
      listed = reserve(&next().listed, place.total & 0xff, place.total >> 8 & 0xff).low;
    }
    listed += place.before & 0xff;
    if (Config::has_buckets) {
      piled = now.pile + now.waiting + shuffle<warp_size, int>(piled, 0) + (place.before >> 16);
    }
#pragma unroll
    for (int h = 0; h < Count; ++h) {
      if (spans[h].length > 0) list(now.round + 1)[listed++] = spans[h];
      if (Config::has_buckets && updates[h].waits) space.piles[piled++] = updates[h].node;
    }
  }

 private:
  // The spans take turns in the first place, so that there is one copy of this rare code.
  template <int Count>
  __device__ void spawn(Span (&spans)[Count]) const {
#pragma unroll 1
    for (int turn = 0; turn < Count; ++turn) {
      const Span left = queue(now.round + 1).spawn(&next().spawned, spans[0]) ? Span{} : spans[0];
#pragma unroll
      for (int h = 1; h < Count; ++h) spans[h - 1] = spans[h];
      spans[Count - 1] = left;
    }
  }

  struct Sender {
    unsigned node;
    Key key;
  };

  __device__ Sender sender(const Span& span) const {
    return {unsigned(span.owner),
            is_level() || span.length == 0 ? now.level : load_relaxed(keys() + span.owner)};
  }

  // `checks_first` loads each key before its atomic. Most edges of a large frontier improve
  // nothing, which a load finds out more cheaply. With few edges, latency counts for more, and so
  // it is the receivers' edges that are asked for early.
  __device__ void send(const WorkItems<Sender>& work, bool checks_first) const {
    Message messages[items_per_lane];
    Key before[items_per_lane];
    Update updates[items_per_lane]{};
#pragma unroll
    for (int h = 0; h < items_per_lane; ++h) {
      messages[h] = graph.send(work.contexts[h].node, work.contexts[h].key, work.items[h]);
      updates[h].node = messages[h].receiver;
      before[h] = ~Key(0);
      edges_seen += work.items[h] >= 0;
    }
    if (checks_first) {
#pragma unroll
      for (int h = 0; h < items_per_lane; ++h) before[h] = load_relaxed(keys() + updates[h].node);
    } else {
#pragma unroll
      for (Update& update : updates)
        update.ends = graph.by_sender.ends_of(graph.vertex_of(update.node));
    }
#pragma unroll
    for (int h = 0; h < items_per_lane; ++h)
      before[h] = improve(keys() + updates[h].node, messages[h].key, before[h]);

    bool improves_any = false;
    bool gains = false;
#pragma unroll
    for (int h = 0; h < items_per_lane; ++h) {
      const auto [receiver, key] = messages[h];
      const bool improves = key < min(before[h], Keys::idle());
      updates[h].sends = improves && key < bound();
      updates[h].enters = updates[h].sends && before[h] >= bound();
      updates[h].waits = Config::has_buckets && improves && !updates[h].sends;
      improves_any |= improves;
      if constexpr (Config::may_gain) {
        gains |= improves && key < work.contexts[h].key;
        if (!Keys::is_real && key == 0 && work.contexts[h].key != 0) atomicOr(&next().saturates, 1);
        if (improves && now.keeps_parents) {
          Parent{work.contexts[h].node, work.items[h]}.store(space.parents + receiver);
        }
      }
    }
    if (!any_lane(improves_any)) return;
    if (Config::may_gain && !now.keeps_parents && any_lane(gains) && lane_id() == 0) {
      atomicOr(&next().gains, 1);
    }
    enqueue(updates, !is_level(), !checks_first);
  }
};

}  // namespace spartile
