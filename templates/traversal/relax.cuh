// `relax` in one persistent, cooperative launch. All warps share each round's frontier, and a grid
// barrier ends the round. Every thread then reads the same counters, and so takes the same next
// step. While the frontier is small the first block goes on *alone*, with barriers of its own.
//
// Within a round, keys, stamps, flags, parents and the next tally are shared, through atomics and
// relaxed accesses alone. Everything else is written in one round and read in a later one.
#pragma once

#include "traversal/pull.cuh"

namespace spartile {

struct RelaxPlan {
  int vertices;
  int least_per_warp;
  RelaxSpace space;
  void* progress;  // The first block's, for the others when they join it again.
  unsigned* barrier;
  unsigned* error_flag;
  unsigned* reversal_error_flag;
  unsigned long long* rounds_run;
  unsigned long long* edges_relaxed;
  int is_first;               // Of its step's launches, which all add to those two.
  const unsigned* is_needed;  // If it is not null, and 0, an earlier launch has left nothing to do.
};

template <class Graph>
class Traversal {
  using Config = typename Graph::Config;
  using Keys = typename Graph::Keys;
  using Key = typename Keys::Key;
  static_assert(sizeof(Progress<Keys>) <= progress_bytes);

 public:
  __device__ Traversal(const Graph& graph, const RelaxPlan& plan)
      : graph_(graph),
        plan_(plan),
        now_{Buckets<Keys>(Config::has_buckets), nodes_, float(graph.batch.size()) * edge_count()} {
  }

  __device__ void run() {
    for (unsigned node = thread(); node < nodes_; node += threads()) {
      keys()[node] = Keys::of(graph_.op.load(graph_.locate(node)));
      plan_.space.stamps[node] = 0;
    }
    if (thread() < round_tallies) plan_.space.tallies[thread()] = {};
    if (thread() == 0 && plan_.is_first) *plan_.edges_relaxed = *plan_.rounds_run = 0;
    sync_grid(plan_.barrier);

    while (!now_.has_ended) {
      const auto guess = round().guess(plan_.least_per_warp);
      const RoundTally last = plan_.space.tallies[now_.round % round_tallies];
      if (const bool is_small = fits_one_block(last); is_small && !is_alone_) {
        sync_grid(plan_.barrier);  // Every block has read the tally.
        is_alone_ = blockIdx.x == 0;
        if (!is_alone_) {
          rejoin();
          continue;
        }
      } else if (!is_small && is_alone_) {
        rejoin();
      }
      run_round(last, guess);
    }
    if (is_alone_) rejoin();

    for (unsigned node = thread(); Config::stores && node < nodes_; node += threads()) {
      graph_.op.store(graph_.locate(node), Keys::value(keys()[node]));
    }
    edges_seen_ = group_sum<warp_size>(edges_seen_);
    if (lane_id() == 0 && edges_seen_ > 0) atomicAdd(plan_.edges_relaxed, edges_seen_);
    if (thread() == 0) *plan_.rounds_run += now_.round - 1;
  }

 private:
  __device__ Key* keys() const { return static_cast<Key*>(plan_.space.keys); }
  __device__ unsigned blocks() const { return is_alone_ ? 1 : gridDim.x; }
  __device__ unsigned thread() const { return blockIdx.x * Config::threads + threadIdx.x; }
  __device__ unsigned threads() const { return blocks() * Config::threads; }
  __device__ int edge_count() const {
    return plan_.vertices > 0 ? graph_.by_sender.ends_of(plan_.vertices - 1).end : 0;
  }

  // Neighbouring workers are in different blocks, so that a short list reaches many L1s.
  __device__ Round<Graph> round() {
    const Worker worker{warp_ * blocks() + blockIdx.x, threads() / warp_size};
    return {graph_, plan_.space, nodes_, now_, worker, edges_seen_};
  }

  __device__ void sync() const {
    if (is_alone_) return __syncthreads();
    sync_grid(plan_.barrier);
  }

  __device__ bool fits_one_block(const RoundTally& last) const {
    const unsigned most = most_edges_alone(Config::threads, is_alone_);
    if (gridDim.x == 1) return true;
    if (Config::may_gain && last.gains != 0) return false;
    if (last.edges > 0) return last.edges <= most;
    const unsigned waiting = now_.waiting + last.waiting;
    return waiting > 0 ? waiting <= most : is_alone_;
  }

  __device__ void rejoin() {
    auto& saved = *static_cast<Progress<Keys>*>(plan_.progress);
    if (thread() == 0) saved = now_;
    sync_grid(plan_.barrier);
    now_ = saved;
    is_alone_ = false;
  }

  __device__ void run_round(const RoundTally& last, const typename Round<Graph>::Guess& guess) {
    if (thread() == 0) plan_.space.tallies[(now_.round + 2) % round_tallies] = {};
    const unsigned senders = last.listed.low + min(last.spawned.low, plan_.space.queues.capacity);
    if constexpr (Config::has_buckets) {
      now_.waiting += last.waiting;
      if (last.nearest != 0) now_.nearest = ~last.nearest;
    }
    if (Config::has_buckets || Config::may_gain) {
      now_.buckets.note_round(senders, last.listed.high, now_.waiting);
    }
    if (Config::has_levels && now_.round == 2 && last.farthest == ~last.nearest) {
      now_.is_level = true;
      now_.level = last.farthest;
      now_.buckets.abandon();
    }

    if (senders > 0 || (Config::may_gain && last.saturates != 0)) {
      if constexpr (Config::may_gain) {
        now_.has_ended = diverges(last, senders);
        if (now_.has_ended && thread() == 0) *plan_.error_flag = ~now_.round;
        if (now_.has_ended) return;
      }
      send(last, guess);
    } else if (now_.waiting > 0) {
      open_bucket();
    } else {
      now_.has_ended = true;
      return;
    }
    ++now_.round;
  }

  __device__ void open_bucket() {
    const Key settled = now_.round == 1 ? 0 : now_.buckets.bound();
    const unsigned* const pile = plan_.space.piles + now_.pile;
    const unsigned count = now_.waiting;
    if (Config::has_buckets && now_.round > 1) now_.buckets.open_next(now_.nearest, count);
    now_.pile = nodes_ - now_.pile;
    now_.waiting = 0;
    round().split_far_pile(pile, count, settled);
    sync();
  }

  __device__ void send(const RoundTally& last, const typename Round<Graph>::Guess& guess) {
    const Round<Graph> own = round();
    Key offered = 0;
    if constexpr (Config::has_levels) offered = Keys::of(graph_.op.step(Keys::value(now_.level)));
    if (Config::may_pull && is_wide(last, offered)) {
      if constexpr (Config::may_pull) pull({own, offered});
    } else {
      own.push(last, plan_.least_per_warp, guess);
      sync();
    }
    now_.level = offered;
    if (Config::may_pull) now_.unexplored -= last.edges;
  }

  __device__ bool is_wide(const RoundTally& last, Key offered) const {
    return now_.is_level && offered > now_.level && offered < Keys::idle() && !now_.keeps_parents &&
           is_worth_pulling<float>(last.edges, now_.unexplored - last.edges, nodes_);
  }

  __device__ void pull(const Pull<Graph>& round) const {
#pragma unroll 1
    for (Counts deferred{};;) {
      round.search(deferred);
      sync();
      if (deferred.low > 0 || (deferred = round.round.next().deferred).low == 0) return;
    }
  }

  // Only an edge whose message is better than its sender's value can close a negative cycle, so
  // parents are kept only once one has been seen. After more rounds than there are vertices, some
  // value has been round a cycle.
  __device__ bool diverges(const RoundTally& last, unsigned senders) {
    const RelaxSpace& space = plan_.space;
    if (last.gains != 0) {
      now_.keeps_parents = true;
      for (unsigned node = thread(); node < nodes_; node += threads())
        space.parents[node] = Parent::none;
      sync();
    }
    const unsigned age = now_.buckets.rounds();
    const bool is_certain = last.saturates != 0 || age > plan_.vertices + 1u;
    if (!now_.keeps_parents || age < 8 || (age & (age - 1)) != 0) return is_certain;

    const Round<Graph> view = round();
    unsigned* const found = &view.next().has_negative_cycle;
    if (thread() < min(senders, Config::threads)) {
      const Span& span = thread() < last.listed.low
                             ? view.list(now_.round)[thread()]
                             : view.queue(now_.round).groups[thread() - last.listed.low];
      if (reaches_negative_cycle(graph_, keys(), space.parents, span.owner, 2 * age))
        atomicOr(found, 1);
    }
    sync();
    return is_certain || *found != 0;
  }

  const Graph& graph_;
  const RelaxPlan& plan_;
  const unsigned nodes_ = plan_.vertices * graph_.batch.size();
  const unsigned warp_ = warp_id();
  Progress<Keys> now_;
  bool is_alone_ = false;
  unsigned long long edges_seen_ = 0;
};

template <class Config, class Op, int Rank>
__device__ void relax(const Op& op, const Batch<Rank>& batch,
                      const EdgeLists<Config::ways>& by_sender,
                      const EdgeLists<Config::ways>& by_receiver, const RelaxPlan& plan) {
  if (plan.is_needed && *plan.is_needed == 0) return;
  const Graph<Config, Op, Rank> graph{op, batch, by_sender, by_receiver, plan.reversal_error_flag};
  Traversal(graph, plan).run();
}

}  // namespace spartile
