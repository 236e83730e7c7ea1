// Bellman and Ford's method with a queue, for one batch index at a time.
#include "reference/relax.hpp"

#include <cmath>
#include <deque>

#include "base/utility.hpp"

namespace spartile::reference {
namespace {

constexpr std::int32_t nobody = -1;

// Each vertex names the one that last improved it, so a cycle of them is a lap that gained.
bool has_cycle(const std::vector<std::int32_t>& parents) {
  std::vector<std::int32_t> reached_from(parents.size(), nobody);
  for (std::int32_t start = 0; start < std::ssize(parents); ++start) {
    std::int32_t at = start;
    for (; at != nobody && reached_from[at] == nobody; at = parents[at]) reached_from[at] = start;
    if (at != nobody && reached_from[at] == start) return true;
  }
  return false;
}

}  // namespace

void relax(const dsl::Instance& instance, const dsl::Statement& statement, Array& values,
           const Offer& offer) {
  const dsl::Reduction& reduction = *statement.value.as<dsl::Reduction>();
  const Csr& stored = *instance.patterns.at(reduction.domain.pattern);
  const bool is_flipped = reduction.domain.form == dsl::Domain::Form::row;
  const Transposed flipped = is_flipped ? transpose(stored) : Transposed{};
  const Csr& edges = is_flipped ? flipped.pattern : stored;
  const std::int32_t vertices = edges.row_count();
  if (vertices == 0) return;

  const double sign = reduction.reducer == dsl::Reducer::min ? 1 : -1;
  const bool is_whole = statement.value.kind == dsl::Kind::integer;
  const double idle = is_whole ? INT32_MAX : HUGE_VAL;
  const double best = !is_whole ? NAN : sign > 0 ? double{INT32_MIN} : -double{INT32_MAX};
  const auto beats = [&](double first, double second) {
    return !std::isnan(second) && !(sign * first >= sign * second);
  };
  const std::int64_t step =
      values.strides()[*position_in(statement.indices, reduction.domain.anchor)];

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

    std::vector<std::int32_t> parents(vertices, nobody);
    for (std::int64_t improved = 0; !queue.empty(); queue.pop_front()) {
      const std::int32_t sender = queue.front();
      is_queued[sender] = false;
      const double sent = values.get(place(sender)).real();
      for (std::int32_t at = edges.offsets[sender]; at < edges.offsets[sender + 1]; ++at) {
        const std::int32_t receiver = edges.columns[at];
        const double offered =
            offer(sender, receiver, is_flipped ? flipped.entries[at] : at, batch);
        if (!beats(offered, values.get(place(receiver)).real())) continue;
        values.set(place(receiver), offered);
        parents[receiver] = std::isnan(offered) ? nobody : sender;
        enqueue(receiver);
        const bool saturates = sign * offered <= best && sign * sent > best;
        if (saturates || (++improved % vertices == 0 && has_cycle(parents))) {
          throw Error(Error::Kind::device,
                      dsl::divergence_message(instance.op.tensors[statement.target].name));
        }
      }
    }
  }
}

}  // namespace spartile::reference
