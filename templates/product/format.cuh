// What the host and the kernels for matrix products both know.
#pragma once

namespace spartile {

struct alignas(16) ListedEntry {
  int row;
  int column;
  int entry;  // Its position among the caller's.
  int extra;  // The kernel's own.
};

// A thread reduces the products of a *run* of so many neighbouring entries.
constexpr int run_entries = 32;

// In shared memory, each entry's products are padded, so that the mma's rows lie on other banks.
constexpr int padded_slice(int slice) { return slice + 4; }

// A warp's list of the terms that it fetches next: their numbers in the list, and their entries.
constexpr int term_list_bytes = 16 * (sizeof(int) + sizeof(ListedEntry));

}  // namespace spartile
