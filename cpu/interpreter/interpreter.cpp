#include "cpu/interpreter/interpreter.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "cpu/memory/aligned_buffer.hpp"
#include "cpu/voxels/voxel_table.hpp"

namespace spartile::cpu {

using dsl::Domain;

Interpreter::Interpreter(const Routine& routine, const RunContext& context)
    : routine_(routine), context_(context), loops_(*routine.loops) {
  thread_local AlignedBuffer scratch;
  memory_ = scratch.reserve(routine.bytes + routine.registers.size() * sizeof(void*) +
                            routine.levels.size() * sizeof(Batch));
  values_ = reinterpret_cast<const void**>(memory_ + routine.bytes);
  batches_ = reinterpret_cast<Batch*>(values_ + routine.registers.size());
}

void Interpreter::run(std::int64_t first_item, std::int64_t end_item, std::int64_t lane,
                      const std::int32_t* order) {
  const Level& top = routine_.levels[0];
  const std::int64_t lanes = top.lane == no_id ? 1 : context_.ranges[top.lane] - lane;
  for (std::int64_t first = first_item; first < end_item; first += top.capacity) {
    const int count = std::min<std::int64_t>(top.capacity, end_item - first);
    batches_[0] = {count, static_cast<int>(std::min<std::int64_t>(lanes, widest_strip)), lane};
    std::int64_t repeats = 1;  // How many items in a row have the same position on this axis.
    for (auto axis = routine_.axes.rbegin(); axis != routine_.axes.rend(); ++axis) {
      const std::int64_t length = length_of(*axis, routine_, context_);
      loops_.delinearize(count, first, repeats, length, write<std::int32_t>(axis->positions));
      repeats *= length;
    }
    if (order != nullptr) {
      auto* rows = write<std::int32_t>(routine_.axes.front().positions);
      for (int item = 0; item < count; ++item) rows[item] = order[rows[item]];
    }
    run_level(0);
  }
}

void Interpreter::run_level(LevelId id) {
  for (const Instruction& instruction : routine_.levels[id].instructions) {
    std::visit(
        [&](const auto& operation) {
          execute(operation, {id, instruction.out});
        },
        instruction.operation);
  }
}

void Interpreter::execute(const Constant& constant, Destination dest) {
  const double value =
      constant.range_of == no_id ? constant.value : context_.ranges[constant.range_of];
  constant.fill(batches_[dest.level].count * width_at(dest), value, write(dest.out));
}

void Interpreter::execute(const LanePosition& /*position*/, Destination dest) {
  const Batch& batch = batches_[dest.level];
  auto* out = write<std::int32_t>(dest.out);
  const std::int32_t first = batch.first_lane;
  for (int start = 0; start < batch.count * batch.width; start += batch.width) {
    loops_.iota({1, std::array{start, start + batch.width}.data()}, &first, out);
  }
}

void Interpreter::execute(const Apply& apply, Destination dest) {
  apply.map(batches_[dest.level].count * width_at(dest), write(dest.out),
            values_[apply.operands[0]], values_[apply.operands[1]], values_[apply.operands[2]]);
}

void Interpreter::execute(const Broadcast& broadcast, Destination dest) {
  broadcast.broadcast(batches_[dest.level].count, width_at(dest), values_[broadcast.values],
                      write(dest.out));
}

void Interpreter::execute(const Inherit& inherit, Destination dest) {
  values_[dest.out] = inherit.take(batches_[dest.level].count, values_[inherit.values],
                                   read(routine_.levels[dest.level].parents), write(dest.out));
}

void Interpreter::execute(const LookUp& look_up, Destination dest) {
  const std::int32_t* table = context_.adjacencies[look_up.relation].*look_up.table + look_up.shift;
  values_[dest.out] =
      look_up.take(batches_[dest.level].count, table, read(look_up.term_ids), write(dest.out));
}

void Interpreter::execute(const Linearize& linearize, Destination dest) {
  const int count = batches_[dest.level].count;
  auto* offsets = write<std::int64_t>(dest.out);
  if (linearize.positions.empty()) std::fill_n(offsets, count, 0);
  bool adds = false;
  for (const auto& [axis, positions] : linearize.positions) {
    loops_.linearize(count, read(positions), context_.tensors[linearize.tensor].strides[axis],
                     std::exchange(adds, true), offsets);
  }
}

std::pair<std::byte*, std::int64_t> Interpreter::lanes_of(const Elements& elements,
                                                          LevelId level) const {
  const TensorMemory& tensor = context_.tensors[elements.tensor];
  std::int64_t step = 0;
  for (unsigned axes = elements.lane_axes; axes != 0; axes &= axes - 1) {
    step += tensor.strides[std::countr_zero(axes)];
  }
  return {tensor.at(batches_[level].first_lane * step + elements.is_imaginary), step};
}

Rows Interpreter::rows_of(RowSource source, LevelId level) const {
  if (source.source == no_id) return {};
  if (source.tensor == no_id) return {values_[source.source]};
  const TensorMemory& tensor = context_.tensors[source.tensor];
  return {tensor.at(batches_[level].first_lane), read<std::int64_t>(source.source)};
}

void Interpreter::execute(const Load& load, Destination dest) {
  const auto [base, step] = lanes_of(load.elements, dest.level);
  values_[dest.out] =
      load.gather(batches_[dest.level].count, width_at(dest),
                  {base, read<std::int64_t>(load.elements.offsets)}, step, write(dest.out));
}

void Interpreter::execute(const WriteInPlace& in_place, Destination dest) {
  const Batch& batch = batches_[dest.level];
  const auto [base, step] = lanes_of(in_place.elements, dest.level);
  const auto* offsets = read<std::int64_t>(in_place.elements.offsets);
  const bool is_tile =
      (step == 1 || batch.width == 1) && loops_.is_contiguous(batch.count, offsets, batch.width);
  in_place_ = is_tile ? in_place.values : no_id;
  in_place_memory_ = base + offsets[0] * context_.tensors[in_place.elements.tensor].part_bytes;
}

void Interpreter::execute(const Store& store, Destination dest) {
  if (store.values == in_place_) return;
  const Batch& batch = batches_[dest.level];
  const auto [base, step] = lanes_of(store.elements, dest.level);
  store.scatter(batch.count, batch.width, values_[store.values], base,
                read<std::int64_t>(store.elements.offsets), step);
}

void Interpreter::execute(const CountTerms& counting, Destination dest) {
  const Level& inner = routine_.levels[counting.inner];
  const Domain& domain = inner.domain;
  auto* firsts = write<std::int32_t>(inner.firsts);
  auto* counts = write<std::int32_t>(dest.out);
  const std::int32_t* anchors = counting.keys.empty() ? nullptr : read(counting.keys[0]);
  const auto each = [&, count = batches_[dest.level].count](const auto& first_and_count) {
    for (int item = 0; item < count; ++item) {
      std::tie(firsts[item], counts[item]) = first_and_count(item);
    }
  };
  const auto if_any = [](std::int32_t row) { return std::pair(row, row >= 0); };

  const std::int64_t range = context_.ranges[domain.index];
  const Adjacency* adjacency =
      inner.relation == no_id ? nullptr : &context_.adjacencies[inner.relation];
  const auto whole_lists = [&] {
    const int count = batches_[dest.level].count;
    const Loops::Take take = loops_.take(ScalarType::i32);
    const auto* begins =
        static_cast<const std::int32_t*>(take(count, adjacency->offsets, anchors, firsts));
    values_[inner.firsts] = begins;
    loops_.map(dsl::Function::subtract, ScalarType::i32)(
        count, counts, take(count, adjacency->offsets + 1, anchors, counts), begins, begins);
  };
  std::visit(
      Overloaded{
          [&](const Domain::Dense&) { each([&](int) { return std::pair(0, range); }); },
          [&](const Domain::Sparse&) { whole_lists(); },
          [&](const Domain::Intersection&) {
            list_matches(counting, batches_[dest.level].count, firsts, counts);
          },
          [&](const Domain::Window& window) {
            if (!window.tap_is_given) return whole_lists();
            const std::int32_t* taps = read(counting.keys[1]);
            each([&](int item) {
              return if_any(adjacency->by_tap[anchors[item] * adjacency->taps + taps[item]]);
            });
          },
          [&](const Domain::Cell& cell) {
            // A cell with no batch index is in batch 0.
            const std::size_t skipped = 4 - cell.place.size();
            each([&](int item) {
              Voxel voxel{};
              for (std::size_t axis = skipped; axis < 4; ++axis) {
                voxel[axis] = read(counting.keys[axis - skipped])[item];
              }
              return if_any(adjacency->voxel_table->find(voxel));
            });
          },
          [&](const Domain::InverseCell& cell) {
            const std::size_t skipped = 4 - cell.place.size();
            each([&](int item) {
              const std::int32_t* voxel = adjacency->indices + 4 * anchors[item];
              bool is_inside = skipped == 0 || voxel[0] == 0;
              for (std::size_t axis = skipped; axis < 4; ++axis) {
                is_inside &=
                    voxel[axis] >= 0 && voxel[axis] < context_.ranges[cell.place[axis - skipped]];
              }
              return std::pair(4 * anchors[item], is_inside);
            });
          },
          [&](const Domain::Range&) {
            const std::int32_t* ends = read(counting.keys[1]);
            each([&](int item) {
              const std::int64_t first = std::clamp<std::int64_t>(anchors[item], 0, range);
              return std::pair(first, std::clamp<std::int64_t>(ends[item], first, range) - first);
            });
          },
          [](const Domain::Inverse&) { fail(Error::Kind::internal, "an inverse was not lowered"); },
          [&](const Domain::Share& share) {
            const std::int64_t size = ceil_div(range, context_.ranges[share.anchor]);
            each([&](int item) {
              const std::int64_t first = std::min(anchors[item] * size, range);
              return std::pair(first, std::min(size, range - first));
            });
          }},
      domain.form);
}

}  // namespace spartile::cpu
