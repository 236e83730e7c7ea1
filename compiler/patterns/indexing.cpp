#include "compiler/patterns/indexing.hpp"

#include <bit>
#include <cmath>

#include "base/utility.hpp"
#include "templates/common/radix_format.cuh"
#include "templates/matrix/format.cuh"
#include "templates/scheduler/format.cuh"

namespace spartile::compiler {
namespace {

using dsl::Extent;

constexpr int threads = 256;
constexpr int warps = threads / warp_size;

// At least enough, whatever the extent is in a run.
Extent blocks_for(const Extent& items, int per_block) {
  return {'+', {'/', items, Extent(per_block)}, Extent(1)};
}

class IndexingWriter {
 public:
  IndexingWriter(Program& program, const Problem& problem, dsl::TensorId pattern)
      : program_(program),
        problem_(problem),
        pattern_(pattern),
        tensor_(problem.op.tensors[pattern]),
        entries_(problem.entry_count(pattern)) {}

  Variant write(bool with_columns) {
    if (!with_columns) {
      take(dsl::no_id);
      return std::move(variant_);
    }
    const BufferId rows = program_.rows_of_entries(pattern_, IndexedOn::device);
    const BufferId by_column = add_pairs();
    take(by_column);
    const BufferId sorted = sort(by_column, true);
    list_columns(sorted, rows);
    if (program_.sorted_rows.contains({pattern_, IndexedOn::device})) sort_rows(sorted, rows);
    return std::move(variant_);
  }

  const std::vector<Work>& work() const { return work_; }

 private:
  KernelWriter start(std::string function, int block_threads = threads) {
    KernelWriter kernel(program_, problem_, "patterns/indexing.cuh", std::move(function),
                        block_threads, false);
    kernel.drop_op("indexing");
    return kernel;
  }

  BufferId add_pairs() { return program_.add_scratch(problem_.value_of(entries_) * sizeof(Keyed)); }

  Extent line_blocks(bool by_column) const {
    return blocks_for(tensor_.shape[by_column], warps * lines_per_warp);
  }

  std::string lines_argument(KernelWriter& kernel, bool by_column) {
    const LineBuffers lines = program_.lines_of(pattern_, by_column, IndexedOn::device);
    const LongLines spawned = lines.long_lines.value_or(LongLines{});
    return designated({kernel.pointer("int", "offsets", lines.offsets),
                       kernel.pointer("int", "indices", lines.indices),
                       kernel.pointer("int", "originals", lines.originals),
                       ".queue = " + queue_argument(kernel, spawned.queue),
                       kernel.pointer("QueueSeal", "queue_seal", spawned.seal),
                       kernel.integer("piece", spawned.piece),
                       kernel.integer("blocks", line_blocks(by_column))});
  }

  // With `path = dynamic`, a pattern from the host is copied to the plan's buffers and indexed like
  // any other.
  std::string given_argument(KernelWriter& kernel) {
    using Part = argument::PatternPart::Which;
    std::array<Argument, 3> parts{argument::PatternPart{pattern_, Part::offsets},
                                  argument::PatternPart{pattern_, Part::columns},
                                  argument::PatternPart{pattern_, Part::index_bytes}};
    if (!problem_.single_use.contains(pattern_)) {
      const LineBuffers stored = program_.lines_of(pattern_, false, IndexedOn::host);
      parts = {argument::Pointer{stored.offsets}, argument::Pointer{stored.indices},
               Extent(sizeof(std::int32_t))};
    }
    return designated({".offsets = " + kernel.parameter("const void*", "given_offsets", parts[0]),
                       kernel.parameter("const void*", "columns", parts[1]),
                       kernel.parameter("int", "index_bytes", parts[2]),
                       kernel.integer("row_count", tensor_.shape[0]),
                       kernel.integer("column_count", tensor_.shape[1]),
                       kernel.integer("entry_count", entries_)});
  }

  void take_keys(BufferId by_column) {
    KernelWriter kernel = start("take_keys");
    Work& work = launch(
        kernel,
        {kernel.pointer("const int", "keys", program_.intermediates.at(tensor_.keys)),
         kernel.integer("entry_count", entries_), kernel.integer("column_count", tensor_.shape[1]),
         designated(indexing_fields(kernel, by_column))},
        {'+', line_blocks(false), blocks_for(entries_, threads)}, 4, 20);
    constexpr double copying = 30;
    work.add_warps(work.warps(), copying);
  }

  std::vector<std::string> indexing_fields(KernelWriter& kernel, BufferId by_column) {
    return {".rows = " + lines_argument(kernel, false),
            kernel.pointer("int", "row_of_entry",
                           program_.lines_of(pattern_, false, IndexedOn::device).line_of_entry),
            kernel.pointer("Keyed", "by_column", by_column)};
  }

  void take(BufferId by_column) {
    if (tensor_.keys != dsl::no_id) return take_keys(by_column);
    const auto error_flag = [&](std::string_view fault) {
      return program_.add_error_flag(
          Error::Kind::input, fmt::format("in the pattern of '{}', {}", tensor_.name, fault));
    };
    KernelWriter kernel = start("take_pattern");
    const std::string given = given_argument(kernel);
    std::vector<std::string> indexing = indexing_fields(kernel, by_column);
    indexing.insert(
        indexing.end(),
        {kernel.pointer(
             "unsigned", "end_error_flag",
             error_flag(
                 "offset {}, the last, must count the column indices, so those cannot be padded")),
         kernel.pointer(
             "unsigned", "offset_error_flag",
             error_flag("offset {} is out of order; they rise from 0 to the entries' count")),
         kernel.pointer("unsigned", "column_error_flag",
                        error_flag("entry {} has a column out of range"))});
    Work& work = launch(kernel, {given, designated(indexing)},
                        {'+', line_blocks(false), blocks_for(entries_, warps * entries_per_warp)},
                        4, by_column == dsl::no_id ? 4 : 16);
    const bool finds_rows =
        program_.lines_of(pattern_, false, IndexedOn::device).line_of_entry != dsl::no_id;
    constexpr double listing = 97;
    constexpr double copying = 150;
    constexpr double bracketing = 300;
    constexpr double halving = 100;
    const double rows_per_warp =
        problem_.value_of(tensor_.shape[0]) / (entry_count() / entries_per_warp + 1);
    const double searching = bracketing + halving * std::log2(1 + rows_per_warp);
    work.add_warps(1.0 * warps * problem_.value_of(line_blocks(false)), listing);
    work.add_warps(std::ceil(entry_count() / entries_per_warp),
                   copying + (finds_rows ? searching : 0));
  }

  BufferId sort(BufferId from, bool by_column) {
    // Each block of the radix sort reads all the others' histograms, so there are no more than run
    // at once.
    constexpr int least_per_part = 8 * radix_digits;
    const std::int64_t parts = std::clamp<std::int64_t>(
        problem_.value_of(entries_) / least_per_part, 1, problem_.target.multiprocessors);
    const BufferId tallies = program_.add_scratch(parts * radix_digits * sizeof(int));
    BufferId to = add_pairs();
    const std::int64_t last_key = std::max<std::int64_t>(
        problem_.value_of(tensor_.shape[by_column]) - !tensor_.has_stray_keys, 1);
    for (int shift = 0; last_key >> shift > 0; shift += radix_bits) {
      for (const char* function : {"tally_columns", "scatter_columns"}) {
        KernelWriter kernel = start(function, radix_digits);
        const std::string pass = designated(
            {kernel.pointer("const Keyed", "from", from), kernel.pointer("Keyed", "to", to),
             kernel.pointer("int", "tallies", tallies), kernel.integer("entry_count", entries_),
             kernel.integer("shift", shift)});
        const bool scatters = function == std::string_view("scatter_columns");
        // A scattered pair fills a quarter of its sector.
        Work& work = launch(kernel, {pass}, Extent(parts), 8, scatters ? sector_bytes : 0);
        work.add_warps(work.warps(), radix_instructions(entry_count() / parts, parts, scatters));
      }
      std::swap(from, to);
    }
    return from;
  }

  void list_columns(BufferId sorted, BufferId rows) {
    KernelWriter kernel = start("list_columns");
    Work& work =
        launch(kernel,
               {kernel.pointer("const Keyed", "sorted", sorted),
                kernel.pointer("const int", "row_of_entry", rows),
                kernel.integer("column_count", tensor_.shape[1]),
                kernel.integer("entry_count", entries_), lines_argument(kernel, true)},
               {'+', line_blocks(true), blocks_for(entries_, threads)}, 8 + sector_bytes, 8);
    work.direct_load_bytes /= 2;  // It gathers each entry's row.
    constexpr double halving = 20;
    constexpr double copying = 38;
    work.add_warps(1.0 * warps * problem_.value_of(line_blocks(true)),
                   halving * std::log2(entry_count() + 1));
    work.add_warps(entry_count() / warp_size, copying);
  }

  // A stable sort by row of the entries as they stand in the columns.
  void sort_rows(BufferId pairs, BufferId rows) {
    const auto map = [&](BufferId sorted, BufferId ends, const LineBuffers& to) {
      KernelWriter kernel = start("take_ends");
      Work& work = launch(
          kernel,
          {kernel.pointer("Keyed", "pairs", sorted), kernel.pointer("const int", "ends", ends),
           kernel.integer("entry_count", entries_), kernel.pointer("int", "indices", to.indices),
           kernel.pointer("int", "originals", to.originals)},
          blocks_for(entries_, threads), 8 + sector_bytes, 8);
      constexpr double copying = 25;
      work.add_warps(work.warps(), copying);
    };
    map(pairs, rows, {});
    map(sort(pairs, false), program_.lines_of(pattern_, false, IndexedOn::device).indices,
        program_.sorted_rows.at({pattern_, IndexedOn::device}));
  }

  double entry_count() const { return static_cast<double>(problem_.value_of(entries_)); }

  // Returns its work, with the traffic for so many bytes an entry and as yet no instructions.
  Work& launch(KernelWriter& kernel, const std::vector<std::string>& arguments, Extent blocks,
               int loaded_bytes, int stored_bytes) {
    const Launch& added = kernel.finish(variant_, arguments, {.terms = {{std::move(blocks)}}});
    Work& work = work_.emplace_back(
        Work::of_grid(problem_.target, added.blocks.evaluate(problem_.extents), added.threads, 32));
    work.add_loads(work.direct_load_bytes = loaded_bytes * entry_count());
    work.global_store_bytes = stored_bytes * entry_count();
    work.dram_bytes =
        problem_.target.streamed_bytes(work.block_load_bytes + work.global_store_bytes);
    return work;
  }

  Program& program_;
  const Problem& problem_;
  dsl::TensorId pattern_;
  const dsl::Tensor& tensor_;
  Extent entries_;
  Variant variant_;
  std::vector<Work> work_;
};

}  // namespace

// A few pieces for each resident warp, each short enough for its running sums to hold in f32.
int piece_length(const Problem& problem, dsl::TensorId pattern, std::optional<int> spawn) {
  constexpr int pieces_per_multiprocessor = 128;
  const std::int64_t entries = problem.value_of(problem.entry_count(pattern));
  return spawn.value_or(power_of_two_within(
      entries / (problem.target.multiprocessors * pieces_per_multiprocessor), 128, 1024));
}

LongLines long_lines(Program& program, const Problem& problem, dsl::TensorId pattern,
                     bool by_column, std::optional<int> spawn, std::optional<int> queue) {
  std::optional<LongLines>& lines =
      program.lines_of(pattern, by_column, IndexedOn::device).long_lines;
  if (lines) return *lines;
  const std::int64_t entries = problem.value_of(problem.entry_count(pattern));
  const int piece = piece_length(problem, pattern, spawn);
  const std::int64_t most_lines = entries / (longest_whole_line(piece) + 1);
  const std::int64_t capacity = std::min<std::int64_t>(most_lines, queue.value_or(INT32_MAX));
  return *(lines = {program.add_queue(capacity), program.add_zeros(sizeof(QueueSeal)), piece,
                    entries / piece + capacity});
}

double radix_instructions(double keys, double parts, bool scatters) {
  const double rounds = std::ceil(keys / radix_digits);
  constexpr double tally_setup = 61;
  constexpr double tally_round = 9.4;
  constexpr double scatter_setup = 220;
  constexpr double scatter_part = 11;
  constexpr double scatter_round = 130;
  return scatters ? scatter_setup + scatter_part * parts + scatter_round * rounds
                  : tally_setup + tally_round * rounds;
}

std::string queue_argument(KernelWriter& kernel, const QueueBuffers& queue) {
  return designated({kernel.pointer("Span", "groups", queue.groups),
                     kernel.pointer("unsigned", "first_blocks", queue.first_blocks),
                     kernel.integer("capacity", queue.capacity)});
}

void add_indexing_steps(Program& program, const Problem& problem,
                        const std::map<dsl::TensorId, std::size_t>& written_by) {
  // From the last, so that each leaves the others' places as they are.
  std::multimap<std::size_t, dsl::TensorId, std::greater<>> places;
  for (dsl::TensorId id = 0; id < std::ssize(problem.op.tensors); ++id) {
    const dsl::TensorId keys = problem.op.tensors[id].keys;
    places.emplace(keys == dsl::no_id ? 0 : written_by.at(keys), id);
  }
  for (const auto& [place, id] : places) {
    const bool with_columns = program.lines.contains({id, true, IndexedOn::device});
    if (!with_columns && !program.lines.contains({id, false, IndexedOn::device})) continue;
    const dsl::Tensor& tensor = problem.op.tensors[id];
    IndexingWriter writer(program, problem, id);
    program.steps.insert(program.steps.begin() + static_cast<std::ptrdiff_t>(place),
                         Step{writer.write(with_columns)});
    const char* const done = tensor.keys != dsl::no_id ? "sorted"
                             : with_columns            ? "checked and sorted by column"
                                                       : "checked";
    program.decisions.insert(program.decisions.begin() + static_cast<std::ptrdiff_t>(place),
                             {.label = "indexing",
                              .work = writer.work(),
                              .notes = {fmt::format("{}: {} on the device", tensor.name, done)}});
    program.main_step += place <= program.main_step;
  }
}

}  // namespace spartile::compiler
