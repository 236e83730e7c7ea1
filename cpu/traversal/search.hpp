// One batch index of a `relax`, by the GPU's method: rounds over a frontier, in buckets. A round's
// edges are handed to the interpreter in batches.
#pragma once

#include <cmath>

#include "base/interrupt.hpp"
#include "cpu/interpreter/interpreter.hpp"
#include "cpu/traversal/traversal.hpp"
#include "dsl/monotony.hpp"
#include "templates/traversal/buckets.cuh"
#include "templates/traversal/keys.cuh"

namespace spartile::cpu {

template <class Value, bool IsMin>
class Search {
  using Keys = spartile::Keys<Value, IsMin>;
  using Key = typename Keys::Key;
  using Vertices = std::vector<std::int32_t>;
  using Senders = std::span<const std::int32_t>;
  static constexpr std::int32_t nobody = -1;

 public:
  Search(const Traversal& traversal, const RunContext& context, std::span<const std::int32_t> batch,
         std::span<Key> keys)
      : traversal_(traversal), context_(context), batch_(batch), keys_(keys) {}

  void settle() {
    Key best = Keys::idle();
    Key worst = 0;
    for (std::int32_t vertex = 0; vertex < std::ssize(keys_); ++vertex) {
      if (keys_[vertex] >= Keys::idle()) continue;
      pile_.push_back(vertex);
      best = std::min(best, keys_[vertex]);
      worst = std::max(worst, keys_[vertex]);
    }
    // If all start alike and all edges offer alike, rounds are buckets already.
    if (traversal_.messages.step && best == worst) {
      if (!traversal_.messages.may_gain) return settle_by_levels();
      buckets_.abandon();
    }
    places_.resize(keys_.size());
    for (Vertices frontier; !pile_.empty() || !next_.empty();) {
      buckets_.note_round(next_.size(), std::exchange(entered_, 0), pile_.size());
      if (next_.empty()) {
        best = open_bucket(best);
        continue;
      }
      frontier.swap(next_);
      next_.clear();
      for (const std::int32_t vertex : frontier) places_[vertex] &= ~in_frontier;
      for_each_offer(frontier, [&](std::int32_t sender, std::int32_t receiver, Key offer) {
        if (offer < keys_[receiver] && offer < Keys::idle()) improve(sender, receiver, offer);
      });
    }
  }

  /// See templates/traversal/links.cuh. `starts` are the keys from before `settle`.
  Vertices parents(std::span<const Key> starts) {
    Vertices links(keys_.size(), nobody);
    Vertices hops(keys_.size(), INT32_MAX);
    for (std::int32_t vertex = 0; vertex < std::ssize(keys_); ++vertex) {
      if (keys_[vertex] != starts[vertex] || keys_[vertex] >= Keys::idle()) continue;
      hops[vertex] = 0;
      next_.push_back(vertex);
    }
    for (std::int32_t hop = 1; !next_.empty(); ++hop) {
      for_each_offer(
          std::exchange(next_, {}), [&](std::int32_t sender, std::int32_t receiver, Key offer) {
            if (offer != keys_[receiver] || offer >= Keys::idle() || hops[receiver] < hop) return;
            const bool is_new = std::exchange(hops[receiver], hop) != hop;
            if (is_new) next_.push_back(receiver);
            if (is_new || sender < links[receiver]) links[receiver] = sender;
          });
    }
    // Only a cycle that gained leaves a value with no such path.
    for (std::int32_t vertex = 0; vertex < std::ssize(keys_); ++vertex) {
      if (hops[vertex] == INT32_MAX && keys_[vertex] < Keys::idle() &&
          !std::isnan(Keys::value(keys_[vertex]))) {
        throw Error(Error::Kind::device, dsl::divergence_message(traversal_.name));
      }
    }
    return links;
  }

 private:
  enum Place : std::uint8_t { in_frontier = 1, in_pile = 2 };

  // Each vertex improves once, so all frontiers fit in one queue. Nothing branches on whether an
  // edge improves, which no processor could predict.
  void settle_by_levels() {
    Vertices& queue = pile_;
    std::size_t end = queue.size();
    queue.resize(keys_.size() + 1);
    for (std::size_t first = 0; first < end;) {
      const auto frontier = std::span(queue).subspan(first, end - first);
      first = end;
      for_each_offer(frontier, [&, keys = keys_.data(), places = queue.data()](
                                   std::int32_t, std::int32_t receiver, Key offer) {
        const Key before = keys[receiver];
        const bool improves = offer < std::min(before, Keys::idle());
        keys[receiver] = improves ? offer : before;
        places[end] = receiver;
        end += improves;
      });
    }
  }

  // Takes and returns the best key in the pile, as it was when that was last split.
  Key open_bucket(Key nearest) {
    const Key settled = buckets_.bound();
    buckets_.open_next(nearest, pile_.size());
    nearest = Keys::idle();
    std::erase_if(pile_, [&](std::int32_t vertex) {
      const Key key = keys_[vertex];
      const bool waits = key >= buckets_.bound();
      const bool enters = !waits && key >= settled;
      if (waits) nearest = std::min(nearest, key);
      if (enters) next_.push_back(vertex);
      places_[vertex] = waits ? in_pile : enters ? in_frontier : 0;
      return !waits;
    });
    entered_ = next_.size();
    return nearest;
  }

  void improve(std::int32_t sender, std::int32_t receiver, Key offer) {
    if (traversal_.messages.may_gain) watch_for_cycles(sender, receiver, offer);
    const bool sends = offer < buckets_.bound();
    entered_ += sends && keys_[receiver] >= buckets_.bound();
    keys_[receiver] = offer;
    const Place place = sends ? in_frontier : in_pile;
    if ((places_[receiver] & place) != 0) return;
    places_[receiver] |= place;
    (sends ? next_ : pile_).push_back(receiver);
  }

  // Once some offer has beaten its sender's own value, each vertex remembers who improved it. A
  // cycle of those links is one round which values improve.
  void watch_for_cycles(std::int32_t sender, std::int32_t receiver, Key offer) {
    if (improvers_.empty()) {
      if (offer >= keys_[sender]) return;
      improvers_.assign(keys_.size(), nobody);
    }
    const bool is_nan = Keys::is_real && offer == 0;
    improvers_[receiver] = is_nan ? nobody : sender;
    const bool saturates = !Keys::is_real && offer == 0 && keys_[sender] != 0;
    if (saturates || (++improvements_ % keys_.size() == 0 && has_cycle())) {
      throw Error(Error::Kind::device, dsl::divergence_message(traversal_.name));
    }
  }

  bool has_cycle() const {
    Vertices reached_from(improvers_.size(), nobody);
    for (std::int32_t start = 0; start < std::ssize(improvers_); ++start) {
      std::int32_t at = start;
      for (; at != nobody && reached_from[at] == nobody; at = improvers_[at])
        reached_from[at] = start;
      if (at != nobody && reached_from[at] == start) return true;
    }
    return false;
  }

  // Calls `visit(sender, receiver, offer)` for each edge of the senders.
  template <class Visit>
  void for_each_offer(Senders senders, const Visit& visit) {
    if (++rounds_ % 16 == 0 || senders.size() > largest_batch) check_interrupt();
    for (const Traversal::Way& way : traversal_.ways) {
      if (traversal_.messages.step && !traversal_.messages.is_masked) {
        offer_alike(way, senders, visit);
      } else {
        offer_in_batches(way, senders, visit);
      }
    }
  }

  // A frontier's vertices lie anywhere, so their edges are asked for well before they are read.
  static void prefetch(const Adjacency& edges, Senders senders, std::size_t at) {
    constexpr std::size_t ahead = 8;
    if (at + 2 * ahead < senders.size())
      __builtin_prefetch(edges.offsets + senders[at + 2 * ahead]);
    if (at + ahead < senders.size())
      __builtin_prefetch(edges.indices + edges.offsets[senders[at + ahead]]);
  }

  // The message is computed only for a sender whose value differs from the last one's.
  template <class Visit>
  void offer_alike(const Traversal::Way& way, Senders senders, const Visit& visit) const {
    const Adjacency& edges = context_.adjacencies[way.relation];
    Key sent = Keys::idle();
    Key offer = sent;
    for (std::size_t at = 0; at < senders.size(); ++at) {
      prefetch(edges, senders, at);
      const std::int32_t sender = senders[at];
      const std::int32_t end = edges.offsets[sender + 1];
      if (keys_[sender] != sent && edges.offsets[sender] < end) {
        Interpreter interpreter(way.message.routine, context_);
        *interpreter.write<Value>(way.message.sent) = Keys::value(sent = keys_[sender]);
        offer = Keys::of(*evaluate(way, interpreter, 1));
      }
      for (std::int32_t edge = edges.offsets[sender]; edge < end; ++edge)
        visit(sender, edges.indices[edge], offer);
    }
  }

  template <class Visit>
  void offer_in_batches(const Traversal::Way& way, Senders senders, const Visit& visit) const {
    const Adjacency& edges = context_.adjacencies[way.relation];
    const MessageRoutine& message = way.message;
    Interpreter interpreter(message.routine, context_);
    auto* const from = interpreter.write<std::int32_t>(message.senders);
    auto* const to = interpreter.write<std::int32_t>(message.receivers);
    auto* const entries = interpreter.write<std::int32_t>(message.entries);
    auto* const sent = interpreter.write<Value>(message.sent);
    const int capacity = message.routine.levels[0].capacity;
    int count = 0;
    const auto flush = [&] {
      const Value* const offers = evaluate(way, interpreter, count);
      for (int item = 0; item < count; ++item) visit(from[item], to[item], Keys::of(offers[item]));
      count = 0;
    };
    for (std::size_t at = 0; at < senders.size(); ++at) {
      prefetch(edges, senders, at);
      const std::int32_t sender = senders[at];
      const Value value = Keys::value(keys_[sender]);
      for (std::int32_t edge = edges.offsets[sender], end = edges.offsets[sender + 1]; edge < end;
           ++edge) {
        from[count] = sender;
        to[count] = edges.indices[edge];
        entries[count] = way.is_transposed ? edges.labels[edge] : edge;
        sent[count] = value;
        __builtin_prefetch(&keys_[to[count]]);
        if (++count == capacity) flush();
      }
    }
    if (count > 0) flush();
  }

  const Value* evaluate(const Traversal::Way& way, Interpreter& interpreter, int count) const {
    const MessageRoutine& message = way.message;
    for (std::size_t axis = 0; axis < batch_.size(); ++axis) {
      std::fill_n(interpreter.write<std::int32_t>(message.batch[axis]), count, batch_[axis]);
    }
    interpreter.run(count);
    if (message.reversals != no_id &&
        std::ranges::any_of(std::span(interpreter.read(message.reversals), count),
                            std::identity{})) {
      throw Error(Error::Kind::input, dsl::reversal_message(traversal_.name));
    }
    return interpreter.read<Value>(message.offers);
  }

  const Traversal& traversal_;
  const RunContext& context_;
  std::span<const std::int32_t> batch_;
  std::span<Key> keys_;
  std::vector<std::uint8_t> places_;
  Buckets<Keys> buckets_{true};
  Vertices next_, pile_;
  Vertices improvers_;
  std::size_t entered_ = 0;
  std::size_t improvements_ = 0;
  std::size_t rounds_ = 0;
};

}  // namespace spartile::cpu
