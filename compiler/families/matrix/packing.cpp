#include "compiler/families/matrix/packing.hpp"

#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "compiler/families/matrix/emit.hpp"
#include "compiler/families/matrix/work.hpp"

namespace spartile::compiler {
namespace {

constexpr int packing_registers = 48;

// A thread packs four entries at once, and a span has about that many for each.
int span_slots(const MatrixProblem& matrix, int slot_bytes, double slots) {
  const double entries = std::max<double>(matrix.entry_count(), 1);
  const int most = most_span_slots(slot_bytes);
  return power_of_two_within(2 * packing_threads * slots / entries, std::min(most, 256), most);
}

// The entries that have a slot, listed span by span.
struct Spans {
  Spans(const std::vector<std::int32_t>& slots, int span, std::int64_t count) : offsets(count + 1) {
    for (const std::int32_t slot : slots) {
      if (slot >= 0) ++offsets[slot / span + 1];
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    entries.resize(offsets.back());
    places.resize(offsets.back());
    std::vector<std::int32_t> next = offsets;
    for (std::int32_t entry = 0; entry < std::ssize(slots); ++entry) {
      if (slots[entry] < 0) continue;
      const std::int32_t position = next[slots[entry] / span]++;
      entries[position] = entry;
      places[position] = slots[entry] % span;
    }
  }

  template <class Of>
  std::vector<std::int32_t> list(const Of& of) const {
    std::vector<std::int32_t> listed(entries.size());
    std::ranges::transform(entries, listed.begin(), of);
    return listed;
  }

  std::vector<std::int32_t> offsets;
  std::vector<std::int32_t> entries;
  std::vector<std::uint16_t> places;
};

// Returns whether it reads the entry's row or column.
bool write_pack(KernelWriter& kernel, const MatrixProblem& matrix, const LinearMessage* linear) {
  if (linear == nullptr) return write_entry(kernel, matrix, "pack(const Point& at)");
  const std::string type = cuda_type(linear->weight_type);
  FunctionWriter function(kernel, matrix.nest, 1);
  function.add(fmt::format("return convert<{}>({});", type, function.value(linear->weight)));
  function.define(type + " pack(const Point& at)");
  return function.used_ends();
}

}  // namespace

Packed add_packing(Program& program, Variant& variant, const MatrixProblem& matrix,
                   const Packing& packing) {
  const dsl::Op& op = matrix.problem.op;
  const int slot_bytes = packing.linear ? static_cast<int>(size_of(packing.linear->weight_type))
                                        : matrix.parts.entry_bytes(op);
  if (slot_bytes == 0) return {dsl::no_id, packing.slot_count};
  const int span = span_slots(matrix, slot_bytes, packing.slot_count);
  const std::int64_t span_count = ceil_div(packing.slot_count, span);
  if (span_count * span > INT32_MAX) reject("the pattern needs over 2^31 slots; set path = rows");

  KernelWriter kernel(program, matrix.problem, "matrix/pack.cuh", "pack", packing_threads, false);
  const bool needs_ends = write_pack(kernel, matrix, packing.linear);
  kernel.constant("needs_ends", needs_ends);
  kernel.allow_registers(packing_registers);

  const std::vector<dsl::Extent> batch = batch_extents(op, matrix.nest);
  const auto per_batch = [&](std::int64_t count) {
    Count total{count};
    for (const dsl::Extent& extent : batch) total.terms.push_back({extent});
    return total;
  };
  const BufferId packed =
      program.add_zeros(per_batch(span_count * span * slot_bytes).evaluate(matrix.problem.extents));
  const Spans spans(packing.slots, span, span_count);
  const auto ends = [&](const std::vector<std::int32_t>& of_entry) {
    return program.add_array(spans.list([&](std::int32_t entry) { return of_entry[entry]; }));
  };
  const std::string plan = designated(
      {kernel.pointer("const int", "span_offsets", program.add_array(spans.offsets)),
       kernel.integer("span_count", span_count),
       kernel.integer("span_chunks", span * slot_bytes / 16),
       kernel.pointer("const unsigned short", "places", program.add_array(spans.places)),
       kernel.pointer("const int", "originals",
                      program.add_array(
                          spans.list([&](std::int32_t entry) { return matrix.original(entry); }))),
       kernel.pointer("const int", "rows",
                      needs_ends ? ends(row_of_each_entry(matrix.pattern())) : dsl::no_id),
       kernel.pointer("const int", "columns",
                      needs_ends ? ends(matrix.pattern().columns) : dsl::no_id),
       kernel.pointer("void", "packed", packed)});
  kernel.finish(variant, {batch_argument(kernel, batch), plan}, per_batch(span_count)).prepares =
      true;
  return {packed, span_count * span};
}

std::vector<Work> packing_work(const MatrixProblem& matrix, std::span<const dsl::Expr> parts,
                               int slot_bytes, double slots) {
  const Problem& problem = matrix.problem;
  const auto is_bound = [&](const dsl::Expr& part) { return problem.is_bound(part); };
  if (std::ranges::all_of(parts, is_bound)) return {};

  ExpressionWork each(problem, lanes_over(matrix, {}, warp_size, 1));
  for (const dsl::Expr& part : parts) each.add(part);
  const double entries = 1.0 * matrix.entry_count() * matrix.batch_size;
  const int span = span_slots(matrix, slot_bytes, slots);
  const double span_bytes = span * slot_bytes;
  const double blocks = std::ceil(slots * slot_bytes / span_bytes) * matrix.batch_size;
  constexpr double setup = 50;
  constexpr double per_chunk = 14;
  constexpr double per_entry = 9;
  const double trips = entries / std::max(blocks, 1.0) / packing_threads;
  const double fixed = setup + per_chunk * span_bytes / 16 / packing_threads;
  Work work = Work::of_grid(problem.target, blocks, packing_threads, packing_registers,
                            std::int64_t{most_span_slots(slot_bytes)} * slot_bytes);
  work.add_warps(work.warps(), fixed + (trips + 1.5) * (per_entry + each.instructions));
  // Spans differ in how full they are.
  const double most_trips = std::min(2 * trips + 4, std::max(1.0 * span / packing_threads, 4.0));
  work.busiest_warp_instructions = fixed + most_trips * (per_entry + each.most_instructions);

  const double warp_trips = entries / warp_size;
  constexpr int index_bytes = 6;
  work.global_load_bytes = index_bytes * entries + warp_trips * each.load_bytes;
  work.direct_load_bytes = index_bytes * entries;
  work.block_load_bytes =
      index_bytes * entries + warp_trips * std::min(each.gathered_bytes, each.load_bytes);
  work.global_store_bytes = blocks * span_bytes;
  work.shared_wavefronts = 2 * work.global_store_bytes / 128 + 3 * warp_trips;
  work.dram_bytes =
      problem.target.streamed_bytes(work.global_store_bytes + entries * (index_bytes + slot_bytes));
  return {work};
}

}  // namespace spartile::compiler
