// What the host and the wgmma kernels both know of their operands in shared memory.
#pragma once

namespace spartile {

constexpr int warpgroup_threads = 128;
constexpr int warpgroup_rows = 64;

// An operand is made of *lines* of 64 elements of 16 bits, and a line of 8 *runs* of 16 bytes.
constexpr int line_length = 64;
constexpr int line_runs = 8;
constexpr int run_length = line_length / line_runs;

// Where a run lies in its line: wgmma's 128-byte swizzle.
constexpr unsigned swizzled_run(unsigned line, unsigned run) { return run ^ line % 8; }

// A stage has a line for each of a block's rows, and as many for its slice of the features.
constexpr int warpgroup_stage_bytes(int rows, int slice) {
  return (rows + slice) * line_length * 2;
}

}  // namespace spartile
