// Indexes a CSR pattern that the host has not seen: validates it, copies it to the arrays that the
// other kernels read, and spawns blocks for its long *lines*, which are rows or columns. A bad
// pattern sets an error flag and is clamped into range, so that no kernel reads or writes out of
// bounds.
#pragma once

#include "common/radix_sort.cuh"
#include "matrix/format.cuh"
#include "scheduler/spawn.cuh"

namespace spartile {

// The caller's arrays.
struct GivenPattern {
  const void* offsets;
  const void* columns;
  int index_bytes;
  int row_count;
  int column_count;
  int entry_count;

  __device__ long long offset(int row) const { return read(offsets, row); }
  __device__ long long column(int entry) const { return read(columns, entry); }

 private:
  __device__ long long read(const void* array, int at) const {
    return index_bytes == 4 ? static_cast<const int*>(array)[at]
                            : static_cast<const long long*>(array)[at];
  }
};

// A pattern's rows or its columns. An array that no kernel reads is null.
struct ListedLines {
  int* offsets;
  int* indices;
  int* originals;
  SpawnQueue queue;
  QueueSeal* queue_seal;
  int piece;  // Entries for a spawned block.
  int blocks;
};

// The flag holds the complement of the first bad position, so that 0 means no error.
__device__ inline void set_error_flag(unsigned* error_flag, unsigned position) {
  atomicMax(error_flag, ~position);
}

// One warp merges all the pieces, so with more than √length of them the merge would take longer
// than a piece.
__device__ inline int pieces_of_line(int length, int piece) {
  if (length <= longest_whole_line(piece)) return 0;
  return min((length - 1) / piece + 1, int(sqrtf(length)));
}

// A lane finds where its line begins, and learns where that ends from the next.
template <class Config, class BeginOf>
__device__ void list_lines(const ListedLines& lines, int count, BeginOf begin_of) {
  const unsigned warp = blockIdx.x * (Config::threads / warp_size) + warp_id();
  const unsigned line = warp * lines_per_warp + lane_id();
  const int begin = begin_of(min(line, unsigned(count)));
  const int end = shuffle<warp_size>(begin, lane_id() + 1);
  const bool is_own = lane_id() < lines_per_warp && line <= count;
  if (is_own) lines.offsets[line] = begin;
  if (lines.queue_seal == nullptr) return;
  const int length = is_own ? end - begin : 0;
  lines.queue.spawn(&lines.queue_seal->open,
                    {int(line), begin, length, pieces_of_line(length, lines.piece)});
  seal(lines.queue_seal, lines.blocks);
}

struct Indexing {
  ListedLines rows;
  int* row_of_entry;
  Keyed* by_column;  // Each entry under its column, for the sort that transposes the pattern.
  unsigned* end_error_flag;
  unsigned* offset_error_flag;
  unsigned* column_error_flag;
};

// The first blocks take the rows. In the rest, a warp owns a run of entries.
template <class Config>
__device__ void take_pattern(const GivenPattern& given, const Indexing& indexing) {
  if (blockIdx.x < indexing.rows.blocks) {
    return list_lines<Config>(indexing.rows, given.row_count, [&](int row) {
      const long long offset = given.offset(row);
      const long long least = row == given.row_count ? given.entry_count : 0;
      const long long most = row == 0 ? 0 : given.entry_count;
      if (row == given.row_count && offset != given.entry_count) {
        set_error_flag(indexing.end_error_flag, row);
      } else if (offset < least || offset > most || (row > 0 && offset < given.offset(row - 1))) {
        set_error_flag(indexing.offset_error_flag, row);
      }
      return int(max(least, min(offset, most)));
    });
  }

  const unsigned warp = (blockIdx.x - indexing.rows.blocks) * (Config::threads / warp_size);
  const unsigned first = (warp + warp_id()) * entries_per_warp;
  if (first >= given.entry_count) return;
  const unsigned end = min(first + entries_per_warp, unsigned(given.entry_count));
#pragma unroll 8
  for (unsigned entry = first + lane_id(); entry < end; entry += warp_size) {
    long long column = given.column(entry);
    if (column < 0 || column >= given.column_count) {
      set_error_flag(indexing.column_error_flag, entry);
      column = 0;
    }
    indexing.rows.indices[entry] = column;
    if (indexing.by_column) indexing.by_column[entry] = {unsigned(column), int(entry)};
  }

  if (indexing.row_of_entry == nullptr) return;
  const auto ends_before = [&](unsigned entry) {
    return [&given, entry](int row) { return given.offset(row + 1) <= entry; };
  };
  int row = search_by_warp(given.row_count - 1, ends_before(first));
  const int last_row = search_by_warp(given.row_count - 1, ends_before(end - 1));
  for (unsigned entry = first + lane_id(); entry < end; entry += warp_size) {
    indexing.row_of_entry[entry] = row = search_by_thread(row, last_row, ends_before(entry));
  }
}

// The same for a pattern whose rows have one entry each, in the column of their key. A key that
// equals `column_count` sorts after all columns.
template <class Config>
__device__ void take_keys(const int* keys, int entry_count, int column_count,
                          const Indexing& indexing) {
  if (blockIdx.x < indexing.rows.blocks)
    return list_lines<Config>(indexing.rows, entry_count, [](int row) { return row; });
  const unsigned entry = (blockIdx.x - indexing.rows.blocks) * Config::threads + threadIdx.x;
  if (entry >= entry_count) return;
  const int key = keys[entry];
  indexing.rows.indices[entry] = key < column_count ? key : 0;
  if (indexing.row_of_entry) indexing.row_of_entry[entry] = entry;
  if (indexing.by_column) indexing.by_column[entry] = {unsigned(key), int(entry)};
}

// A pass of the stable sort by column.
struct ColumnSort {
  const Keyed* from;
  Keyed* to;
  int* tallies;
  int entry_count;
  int shift;

  __device__ RadixPass pass() const {
    return {entry_count, shift, int(blockIdx.x), int(gridDim.x), tallies};
  }
};

template <class Config>
__device__ void tally_columns(const ColumnSort& sort) {
  sort.pass().histogram([&](int at) { return sort.from[at].key; });
}

template <class Config>
__device__ void scatter_columns(const ColumnSort& sort) {
  sort.pass().scatter(sort.from, sort.to);
}

// The first blocks take the columns. In the rest, a thread owns an entry.
template <class Config>
__device__ void list_columns(const Keyed* sorted, const int* row_of_entry, int column_count,
                             int entry_count, const ListedLines& columns) {
  if (blockIdx.x < columns.blocks) {
    return list_lines<Config>(columns, column_count, [&](unsigned column) {
      return search_by_thread(0, entry_count, [&](int at) { return sorted[at].key < column; });
    });
  }
  const unsigned at = (blockIdx.x - columns.blocks) * Config::threads + threadIdx.x;
  if (at >= entry_count) return;
  const int entry = sorted[at].value;
  columns.originals[at] = entry;
  columns.indices[at] = row_of_entry[entry];
}

// Keys each pair by one end of its entry. With `indices`, it also lists those ends and the entries.
template <class Config>
__device__ void take_ends(Keyed* pairs, const int* ends, int entry_count, int* indices,
                          int* originals) {
  const unsigned at = blockIdx.x * Config::threads + threadIdx.x;
  if (at >= entry_count) return;
  const int entry = pairs[at].value, end = ends[entry];
  pairs[at].key = end;
  if (indices == nullptr) return;
  indices[at] = end;
  originals[at] = entry;
}

}  // namespace spartile
