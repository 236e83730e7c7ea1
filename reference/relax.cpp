// Bellman and Ford's method with a queue, for one batch index at a time.
#include "reference/relax.hpp"

#include <cmath>
#include <deque>

#include "base/utility.hpp"
#include "dsl/messages.hpp"

namespace spartile::reference {
namespace {

constexpr std::int32_t nobody = -1;

// A vertex's parent is the one that last improved it, so a cycle of parents is a negative cycle.
bool has_cycle(const std::vector<std::int32_t>& parents) {
  std::vector<std::int32_t> reached_from(parents.size(), nobody);
  for (std::int32_t start = 0; start < std::ssize(parents); ++start) {
    std::int32_t at = start;
    for (; at != nobody && reached_from[at] == nobody; at = parents[at]) reached_from[at] = start;
    if (at != nobody && reached_from[at] == start) return true;
  }
  return false;
}

// The edges of one reduction, by their senders.
class Way {
 public:
  Way(const dsl::Instance& instance, const dsl::Domain::Sparse& domain)
      : stored_(instance.patterns.at(domain.pattern)) {
    if (!domain.by_column) flipped_ = transpose(*stored_);
  }

  template <class Visit>
  void for_each_edge(std::int32_t sender, const Visit& visit) const {
    const Csr& edges = flipped_ ? flipped_->pattern : *stored_;
    for (std::int32_t at = edges.offsets[sender]; at < edges.offsets[sender + 1]; ++at) {
      visit(edges.columns[at], flipped_ ? flipped_->entries[at] : at);
    }
  }

 private:
  std::shared_ptr<const Csr> stored_;
  std::optional<Transposed> flipped_;
};

// Gives each vertex the fewest tight edges from a root, and of those the least sender. The roots
// are in `frontier`.
template <class IsTight>
std::vector<std::int32_t> link(const std::vector<Way>& edges, std::int32_t vertices,
                               std::vector<std::int32_t> frontier, const IsTight& is_tight) {
  std::vector<std::int32_t> parents(vertices, nobody);
  std::vector<bool> is_linked(vertices);
  for (const std::int32_t root : frontier) is_linked[root] = true;
  while (!frontier.empty()) {
    std::ranges::sort(frontier);
    for (const std::int32_t sender : std::exchange(frontier, {})) {
      for (std::size_t way = 0; way < edges.size(); ++way) {
        edges[way].for_each_edge(sender, [&](std::int32_t receiver, std::int32_t entry) {
          if (is_linked[receiver] || !is_tight(Edge{way, sender, receiver, entry})) return;
          is_linked[receiver] = true;
          parents[receiver] = sender;
          frontier.push_back(receiver);
        });
      }
    }
  }
  return parents;
}

}  // namespace

void relax(const dsl::Instance& instance, std::span<const dsl::Statement> ways, Array& values,
           Array* links, const std::function<double(const Edge&)>& offer) {
  const dsl::Statement& statement = ways.front();
  const dsl::Reduction& reduction = *statement.value.as<dsl::Reduction>();
  const std::int32_t vertices = instance.patterns.at(line_of(statement).pattern)->row_count();
  if (vertices == 0) return;
  std::vector<Way> edges;
  for (const dsl::Statement& way : ways) edges.emplace_back(instance, line_of(way));

  const double sign = reduction.reducer == dsl::Reducer::min ? 1 : -1;
  const bool is_whole = statement.value.kind == dsl::Kind::integer;
  const double idle = is_whole ? INT32_MAX : HUGE_VAL;
  const double best = !is_whole ? NAN : sign > 0 ? double{INT32_MIN} : -double{INT32_MAX};
  const auto beats = [&](double first, double second) {
    // As on the devices, -0 is less than 0.
    if (!is_whole && first == second)
      return std::signbit(sign * first) && !std::signbit(sign * second);
    return !std::isnan(second) && !(sign * first >= sign * second);
  };
  const std::int64_t step =
      values.strides()[*position_in(statement.indices, line_of(statement).anchor)];

  const Error divergence(Error::Kind::device,
                         dsl::divergence_message(instance.op.tensors[statement.target].name));

  for (std::int64_t batch = 0; batch < instance.element_count(statement.target) / vertices;
       ++batch) {
    const auto place = [&](std::int64_t vertex) {
      return (batch / step * vertices + vertex) * step + batch % step;
    };
    std::deque<std::int32_t> queue;
    std::vector<bool> is_queued(vertices);
    const auto enqueue = [&](std::int32_t vertex) {
      if (is_queued[vertex] || !beats(values.get(place(vertex)).real(), sign * idle)) return;
      is_queued[vertex] = true;
      queue.push_back(vertex);
    };
    for (std::int32_t vertex = 0; vertex < vertices; ++vertex) enqueue(vertex);

    std::vector<std::int32_t> roots(queue.begin(), queue.end());
    std::vector<bool> has_improved(vertices);

    std::vector<std::int32_t> parents(vertices, nobody);
    for (std::int64_t improved = 0; !queue.empty(); queue.pop_front()) {
      const std::int32_t sender = queue.front();
      is_queued[sender] = false;
      const double sent = values.get(place(sender)).real();
      for (std::size_t way = 0; way < edges.size(); ++way) {
        edges[way].for_each_edge(sender, [&](std::int32_t receiver, std::int32_t entry) {
          const double offered = offer({way, sender, receiver, entry, batch});
          if (!beats(offered, values.get(place(receiver)).real())) return;
          values.set(place(receiver), offered);
          parents[receiver] = std::isnan(offered) ? nobody : sender;
          has_improved[receiver] = true;
          enqueue(receiver);
          const bool saturates = sign * offered <= best && sign * sent > best;
          if (saturates || (++improved % vertices == 0 && has_cycle(parents)))
            throw Error(divergence);
        });
      }
    }
    if (links == nullptr) continue;
    std::erase_if(roots, [&](std::int32_t vertex) { return has_improved[vertex]; });
    parents = link(edges, vertices, roots, [&](Edge edge) {
      edge.batch = batch;
      const double value = values.get(place(edge.receiver)).real();
      return beats(value, sign * idle) && !beats(value, offer(edge));
    });
    for (std::int32_t vertex = 0; vertex < vertices; ++vertex) {
      const double value = values.get(place(vertex)).real();
      if (has_improved[vertex] && parents[vertex] == nobody && sign * value < idle)
        throw Error(divergence);
      links->set(place(vertex), parents[vertex]);
    }
  }
}

}  // namespace spartile::reference
