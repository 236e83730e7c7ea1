// The instructions that run an inner level.
//
// Where a long reduction is cut into pieces depends on its own length alone, never on its
// neighbours in the batch. So its rounding is the same for any number of threads.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "cpu/interpreter/interpreter.hpp"

namespace spartile::cpu {
namespace {

using Offsets = std::array<std::int64_t, most_serial_terms>;
static_assert(widest_strip <= most_serial_terms);

Offsets multiples(int count, std::int64_t step, std::int64_t first = 0) {
  Offsets offsets;
  for (int at = 0; at < count; ++at) offsets[at] = first + at * step;
  return offsets;
}

// The offsets of `count` rows from `first` on.
Offsets offsets_of(Rows rows, int width, int first, int count) {
  if (rows.offsets == nullptr) return multiples(count, width, std::int64_t{first} * width);
  Offsets offsets;
  std::copy_n(rows.offsets + first, count, offsets.begin());
  return offsets;
}

// The totals of a reduction that comes in pieces, in double precision.
struct Accumulator {
  dsl::Reducer reducer;
  ScalarType type;
  int size;
  double* values;

  // After the last piece, `piece` holds the result.
  void add(void* piece, bool is_first, bool is_last) const {
    if (is_first && is_last) return;
    if (type == ScalarType::i32) return add(static_cast<std::int32_t*>(piece), is_first, is_last);
    if (type == ScalarType::i64)
      return add_int64(static_cast<std::int64_t*>(piece), is_first, is_last);
    if (type == ScalarType::f32) return add(static_cast<float*>(piece), is_first, is_last);
    add(static_cast<double*>(piece), is_first, is_last);
  }

  template <class T>
  void add(T* piece, bool is_first, bool is_last) const {
    if (is_first) {
      std::copy_n(piece, size, values);
    } else if (reducer == dsl::Reducer::sum) {
      for (int at = 0; at < size; ++at) values[at] += piece[at];
    } else if (reducer == dsl::Reducer::prod) {
      for (int at = 0; at < size; ++at) values[at] *= piece[at];
    } else if (reducer == dsl::Reducer::logsumexp) {
      for (int at = 0; at < size; ++at) {
        const double a = values[at], b = piece[at];
        values[at] = a == b ? a + std::numbers::ln2
                            : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
      }
    } else {
      for (int at = 0; at < size; ++at) {
        const double term = piece[at];
        const bool wins = reducer == dsl::Reducer::min ? term < values[at] : term > values[at];
        if (wins || std::isnan(term)) values[at] = term;
      }
    }
    for (int at = 0; is_last && at < size; ++at) piece[at] = static_cast<T>(values[at]);
  }

  // A double would round these, so `values` holds their bits.
  void add_int64(std::int64_t* piece, bool is_first, bool is_last) const {
    for (int at = 0; at < size; ++at) {
      const std::int64_t term = piece[at];
      auto total = std::bit_cast<std::int64_t>(values[at]);
      if (is_first) {
        total = term;
      } else if (reducer == dsl::Reducer::sum) {
        total = term +
                (term > 0 ? std::min(total, INT64_MAX - term) : std::max(total, -INT64_MAX - term));
      } else if (reducer == dsl::Reducer::prod) {
        const std::int64_t limit = (total < 0) == (term < 0) ? INT64_MAX : -INT64_MAX;
        if (__builtin_mul_overflow(total, term, &total) || total == INT64_MIN) total = limit;
      } else {
        total = reducer == dsl::Reducer::min ? std::min(total, term) : std::max(total, term);
      }
      values[at] = std::bit_cast<double>(total);
      if (is_last) piece[at] = total;
    }
  }
};

}  // namespace

template <class Visit>
void Interpreter::for_each_chunk(LevelId id, const Visit& visit) {
  const Level& level = routine_.levels[id];
  const Batch& outer = batches_[level.outer];
  const std::int32_t* firsts = read(level.firsts);
  const std::int32_t* counts = read(level.counts);
  auto* starts = write<std::int32_t>(level.starts);
  starts[0] = 0;
  const auto run_chunk = [&](const Chunk& chunk, const std::int32_t* term_ids, bool is_contiguous) {
    const int count = starts[chunk.segments.count];
    batches_[id] =
        level.lane == no_id ? Batch{count, 1, 0} : Batch{count, outer.width, outer.first_lane};
    const std::array whole{0, count};
    loops_.iota(is_contiguous ? Segments{1, whole.data()} : chunk.segments, term_ids,
                write<std::int32_t>(level.term_ids));
    if (level.parents != no_id) {
      loops_.segment_ids(chunk.segments, chunk.first, write<std::int32_t>(level.parents));
    }
    run_level(id);
    visit(chunk);
  };

  const int capacity = level.capacity;
  const int longest = std::min(capacity, most_serial_terms);
  for (int first = 0, end = 0; first < outer.count; first = end) {
    if (counts[first] > longest) {
      for (int done = 0; done < counts[first]; done += starts[1]) {
        starts[1] = std::min(longest, counts[first] - done);
        const std::int32_t place = firsts[first] + done;
        run_chunk({first, {1, starts}, true, done == 0, done + starts[1] == counts[first]}, &place,
                  true);
      }
      ++end;
      continue;
    }
    bool is_contiguous = true;
    for (int total = 0; end < outer.count; ++end) {
      if (counts[end] > longest || total + counts[end] > capacity) break;
      is_contiguous &= std::int64_t{firsts[end]} - total == firsts[first];
      starts[end - first + 1] = total += counts[end];
    }
    run_chunk({first, {end - first, starts}}, firsts + first, is_contiguous);
  }
}

template <class Visit>
void Interpreter::for_each_strip(LevelId id, const Visit& visit) {
  const Level& level = routine_.levels[id];
  const std::int64_t range = context_.ranges[level.lane];
  for (std::int64_t first = 0; first < range; first += widest_strip) {
    const int width = std::min<std::int64_t>(widest_strip, range - first);
    batches_[id] = {batches_[level.outer].count, width, first};
    run_level(id);
    visit(batches_[id], first + width == range);
  }
}

void Interpreter::execute(const ReduceTerms& reduction, Destination dest) {
  const int width = width_at({dest.level, reduction.parts[0].out});
  const ScalarType type = routine_.registers[reduction.parts[0].out].type;
  const std::size_t row_bytes = width * size_of(type);
  std::array<double, 2 * widest_strip> wide;
  for_each_chunk(reduction.inner, [&](const Chunk& chunk) {
    double* totals = wide.data();
    for (const ReduceTerms::Part& part : reduction.parts) {
      std::byte* out = write<std::byte>(part.out) + chunk.first * row_bytes;
      part.reduce(chunk.segments, width, part.weights == no_id ? nullptr : values_[part.weights],
                  rows_of(part.rows, reduction.inner), out);
      if (!chunk.is_piece) continue;
      Accumulator{reduction.reducer, type, width, totals}.add(
          static_cast<void*>(out), chunk.is_first_piece, chunk.is_last_piece);
      totals += width;
    }
  });
}

void Interpreter::execute(const GatherDots& dots, Destination dest) {
  const Level& inner = routine_.levels[dots.inner];
  const Adjacency& lists = context_.adjacencies[inner.relation];
  const TensorMemory& vector = context_.tensors[dots.vector];
  dots.dots({batches_[dest.level].count, read(inner.firsts), read(inner.counts), lists.indices,
             inner.domain.is_column() ? lists.labels : nullptr,
             dots.weights == no_id ? nullptr : context_.tensors[dots.weights].data, vector.data,
             vector.strides[dots.axis], write(dest.out)});
}

void Interpreter::execute(const ReduceLanes& reduction, Destination dest) {
  const int count = batches_[dest.level].count;
  const ScalarType type = routine_.registers[reduction.parts[0].out].type;
  if (context_.ranges[routine_.levels[reduction.inner].lane] == 0) {
    for (const ReduceLanes::Part& part : reduction.parts)
      loops_.fill(type)(count, 0, write(part.out));
  }
  for_each_strip(reduction.inner, [&](const Batch& strip, bool is_last) {
    for (const ReduceLanes::Part& part : reduction.parts) {
      const Rows a = rows_of(part.a, reduction.inner);
      if (part.dot != nullptr) {
        part.dot(count, strip.width, a, rows_of(part.b, reduction.inner), write(part.out));
      } else {
        auto* starts = write<std::int32_t>(reduction.starts);
        for (int item = 0; item <= count; ++item) starts[item] = item * strip.width;
        part.reduce({count, starts}, 1, nullptr, a, write(part.out));
      }
      Accumulator{reduction.reducer, type, count, write<double>(part.totals)}.add(
          write(part.out), strip.first_lane == 0, is_last);
    }
  });
}

void Interpreter::execute(const Contract& contract, Destination dest) {
  const Batch& batch = batches_[dest.level];
  const ScalarType type = routine_.registers[dest.out].type;
  if (context_.ranges[routine_.levels[contract.inner].lane] == 0) {
    return loops_.fill(type)(batch.count * batch.width, 0, write(dest.out));
  }
  const TensorMemory& matrix = context_.tensors[contract.matrix];
  const std::int64_t stride = matrix.strides[contract.depth_axis];
  const auto* offsets = read<std::int64_t>(contract.offsets);
  auto* vector_at = write<std::int64_t>(contract.vector_offsets);
  auto* out_at = write<std::int64_t>(contract.out_offsets);
  auto* matrix_at = write<std::int64_t>(contract.matrix_offsets);
  const std::int32_t* keys = contract.keys == no_id ? nullptr : read(contract.keys);
  const Loops::Multiply multiply = loops_.multiply(type);

  for_each_strip(contract.inner, [&](const Batch& strip, bool /*is_last*/) {
    const Rows vectors = rows_of(contract.vectors, contract.inner);
    std::array<int, most_keys + 1> next{};
    if (keys != nullptr) {
      for (int item = 0; item < batch.count; ++item) ++next[keys[item] + 1];
      std::partial_sum(next.begin(), next.begin() + context_.ranges[contract.key_index],
                       next.begin());
    }
    for (int item = 0; item < batch.count; ++item) {
      const int place = keys != nullptr ? next[keys[item]]++ : item;
      vector_at[place] = vectors.offsets != nullptr ? vectors.offsets[item] : item * strip.width;
      out_at[place] = item * batch.width;
      matrix_at[place] = offsets[item];
    }
    const Offsets along = multiples(strip.width, 1);
    const Offsets down = multiples(strip.width, stride, strip.first_lane * stride);
    for (int first = 0, end = 0; first < batch.count; first = end) {
      while (end < batch.count && matrix_at[end] == matrix_at[first]) ++end;
      multiply({end - first, strip.width, batch.width, vectors.base, vector_at + first,
                along.data(), matrix.at(matrix_at[first] + batch.first_lane), down.data(),
                write(dest.out), out_at + first, strip.first_lane > 0});
    }
  });
}

void Interpreter::execute(const OuterProducts& products, Destination /*dest*/) {
  const TensorMemory& target = context_.tensors[products.target];
  const std::size_t rank = target.shape.size();
  std::byte* block = target.at(*read<std::int64_t>(products.offsets));
  std::memset(block, 0, target.shape[rank - 2] * target.shape[rank - 1] * target.part_bytes);
  add_outer_products(products, 0, block);
}

void Interpreter::add_outer_products(const OuterProducts& products, std::size_t depth,
                                     std::byte* target) {
  if (depth < products.levels.size()) {
    return for_each_chunk(products.levels[depth],
                          [&](const Chunk&) { add_outer_products(products, depth + 1, target); });
  }
  const std::int64_t bytes = context_.tensors[products.target].part_bytes;
  const std::int64_t columns = context_.ranges[routine_.levels[products.right_level].lane];
  const Loops::Multiply multiply = loops_.multiply(bytes == 4 ? ScalarType::f32 : ScalarType::f64);
  for_each_strip(products.left_level, [&](const Batch& left, bool /*is_last*/) {
    const Rows a = rows_of(products.left, products.left_level);
    const Offsets lanes = multiples(left.width, 1);
    const Offsets rows = multiples(left.width, columns, left.first_lane * columns);
    for_each_strip(products.right_level, [&](const Batch& right, bool /*is_last*/) {
      const Rows b = rows_of(products.right, products.right_level);
      // Few enough terms that their rows stay in the L1 cache.
      constexpr int most_terms = 64;
      for (int first = 0; first < left.count; first += most_terms) {
        const int terms = std::min(most_terms, left.count - first);
        multiply({left.width, terms, right.width, a.base, lanes.data(),
                  offsets_of(a, left.width, first, terms).data(), b.base,
                  offsets_of(b, right.width, first, terms).data(),
                  target + right.first_lane * bytes, rows.data(), true});
      }
    });
  });
}

}  // namespace spartile::cpu
