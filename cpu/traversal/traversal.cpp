#include "cpu/traversal/traversal.hpp"

#include "base/utility.hpp"
#include "cpu/threads.hpp"
#include "cpu/translate/translator.hpp"
#include "cpu/traversal/components.hpp"
#include "cpu/traversal/search.hpp"

namespace spartile::cpu {
namespace {

// One batch index's values, which lie along an axis of a tensor.
struct Line {
  Line(const TensorMemory& memory, std::size_t axis, std::span<const std::int32_t> batch)
      : tensor(memory), stride(memory.strides[axis]) {
    for (std::size_t other = 0; other < batch.size(); ++other) {
      first += batch[other] * memory.strides[other + (other >= axis)];
    }
  }

  // Calls `visit(vertex, count, offset)` for runs of vertices that fit a tile.
  template <class Visit>
  void for_each_run(std::int64_t vertices, const Visit& visit) const {
    for (std::int64_t vertex = 0; vertex < vertices; vertex += largest_batch) {
      visit(vertex, static_cast<int>(std::min<std::int64_t>(largest_batch, vertices - vertex)),
            first + vertex * stride);
    }
  }

  const TensorMemory& tensor;
  std::int64_t stride;
  std::int64_t first = 0;
};

template <class Value, bool IsMin>
void relax_one(const Traversal& traversal, const RunContext& context,
               std::span<const std::int32_t> batch, std::span<const std::int32_t> roots) {
  using Keys = Keys<Value, IsMin>;
  const Line line(context.tensors[traversal.target], traversal.vertex_axis, batch);
  const std::int64_t vertices = line.tensor.shape[traversal.vertex_axis];
  std::array<Value, largest_batch + tile_slack> tile;
  std::vector<typename Keys::Key> keys(vertices);
  line.for_each_run(vertices, [&](std::int64_t vertex, int count, std::int64_t offset) {
    const void* values =
        traversal.load(1, count, {line.tensor.data, &offset}, line.stride, tile.data());
    std::ranges::transform(std::span(static_cast<const Value*>(values), count), &keys[vertex],
                           Keys::of);
  });

  if (traversal.messages.is_undirected) {
    share_best<Keys>(roots, keys);
  } else {
    Search<Value, IsMin> search(traversal, context, batch, keys);
    const std::vector starts = traversal.parents == no_id ? decltype(keys){} : keys;
    search.settle();
    if (traversal.parents != no_id) {
      const Line links(context.tensors[traversal.parents], traversal.vertex_axis, batch);
      for (std::int64_t offset = links.first; const std::int32_t parent : search.parents(starts)) {
        *reinterpret_cast<std::int32_t*>(
            links.tensor.at(std::exchange(offset, offset + links.stride))) = parent;
      }
    }
  }
  line.for_each_run(vertices, [&](std::int64_t vertex, int count, std::int64_t offset) {
    std::ranges::transform(std::span(keys).subspan(vertex, count), tile.begin(), Keys::value);
    traversal.store(1, count, tile.data(), line.tensor.data, &offset, line.stride);
  });
}

template <class Value>
auto relaxer(bool is_min) {
  return is_min ? relax_one<Value, true> : relax_one<Value, false>;
}

}  // namespace

Traversal::Traversal(dsl::Instance& instance, std::span<const dsl::Statement> statements,
                     const Loops& loops, std::vector<Relation>& relations)
    : messages(statements),
      name(instance.op.tensors[statements[0].target].name),
      target(statements[0].target),
      parents(parents_of(statements[0])),
      vertex_axis(*position_in(statements[0].indices, line_of(statements[0]).anchor)),
      is_min(statements[0].value.as<dsl::Reduction>()->reducer == dsl::Reducer::min),
      type(instance.op.working_type(statements[0].value.kind)),
      load(loops.gather(instance.op.tensors[target].type, type)),
      store(loops.scatter(instance.op.tensors[target].type, type)) {
  for (const dsl::Statement& statement : statements) {
    // A reduction names what a vertex receives, so messages are sent the other way.
    const dsl::Domain::Sparse& line = line_of(statement);
    const bool is_transposed = !line.by_column;
    if (is_transposed && messages.is_undirected) continue;
    const Relation edges{is_transposed ? Relation::Form::column : Relation::Form::row,
                         line.pattern};
    ways.push_back({Translator(instance, loops, relations).message(statement),
                    intern(relations, edges), is_transposed});
  }
}

void Traversal::run(const RunContext& context) const {
  const Shape& shape = context.tensors[target].shape;
  if (shape.element_count() == 0) return;
  const std::vector roots = messages.is_undirected ? roots_of(context.adjacencies[ways[0].relation])
                                                   : std::vector<std::int32_t>{};
  const auto relax = type == ScalarType::i32   ? relaxer<std::int32_t>(is_min)
                     : type == ScalarType::f32 ? relaxer<float>(is_min)
                                               : relaxer<double>(is_min);
  constexpr double cycles_per_vertex = 100;
  parallel_for_ranges(shape.element_count() / shape[vertex_axis],
                      cycles_per_vertex * shape[vertex_axis],
                      [&](std::int64_t first, std::int64_t end) {
                        std::vector<std::int32_t> batch(shape.size() - 1);
                        for (; first < end; ++first) {
                          std::int64_t rest = first;
                          for (std::size_t other = batch.size(); other-- > 0;) {
                            const std::int64_t extent = shape[other + (other >= vertex_axis)];
                            batch[other] = static_cast<std::int32_t>(rest % extent);
                            rest /= extent;
                          }
                          relax(*this, context, batch, roots);
                        }
                      });
}

}  // namespace spartile::cpu
