// What the host and the convolution kernels both know. docs/convolution.md describes the whole.
#pragma once

namespace spartile {

// Coordinates stay within this, so that no allowed stride or window can overflow them.
constexpr int farthest_coordinate = 1 << 30;

// A *frame* is one set of voxels' coordinates, or of points, here as the caller holds it. Strides
// are in elements.
struct Frame {
  const void* coordinates;
  long long row_stride;
  long long column_stride;
  const int* count;  // Null if it is `rows`.
  int rows;
  int columns;

  int real_bytes;      // Of a point's coordinate, or 0 for voxels, which need none of the rest.
  const int* batches;  // Null if all are 0.
  double size[3];
  double origin[3];
};

// Whether a transposed window takes a coordinate out of range.
constexpr bool escapes(long long coordinate, int size, int stride, int padding, int dilation) {
  const long long first = coordinate * stride - padding;
  return first < -farthest_coordinate || first + (size - 1LL) * dilation >= farthest_coordinate;
}

// How many voxels a cloud now holds, and any error that was found in them.
struct CloudHeader {
  int count;           // 0 if the frame did not fit.
  int wanted;          // For a strided cloud that did not fit, only a lower bound.
  int room;            // The most voxels that would fit.
  unsigned slot_mask;  // The size of the hash table, less one.
  int stray;           // 1 + the last row out of range, or 0.
  int repeated;        // 1 + the last row that repeats an earlier one, or 0.
  int scarce_rows;     // 1 + the rows of a run's tensors, if they were fewer than `count`.
  int has_escaped;     // 1 if a transposed window has outputs out of range.
};

constexpr bool is_faulty(const CloudHeader& header) {
  return header.wanted > header.room || header.stray > 0 || header.repeated > 0 ||
         header.scarce_rows > 0 || header.has_escaped > 0;
}

// The row whose voxel is at fault, or -1.
constexpr int blamed_row(const CloudHeader& header) {
  return (header.stray > 0 ? header.stray : header.repeated) - 1;
}

// What the host needs to describe a faulty frame.
struct FrameFault {
  CloudHeader header;
  int voxel[4];  // The one in the blamed row.
};

// A hash table is at most a third full.
constexpr unsigned table_slots(int voxels) {
  unsigned slots = 64;
  while (slots < 3U * voxels) slots *= 2;
  return slots;
}

struct MapStatistics {
  int voxels;
  int pairs;
};

// The rows that a lane of pooling or of a depthwise layer has in flight.
constexpr int window_gathers = 4;

// A block of the launches that order voxels takes a *run* of so many.
constexpr int order_run = 1024;
constexpr int order_digit_bits = 6;
constexpr int order_digits = 1 << order_digit_bits;

// A Gray key is the mask's rank in a Gray code, whose neighbours differ in one bit.
constexpr unsigned order_key(unsigned mask, bool is_gray) {
  for (int distance = 1; is_gray && distance < 32; distance *= 2) mask ^= mask >> distance;
  return mask;
}

struct alignas(8) KeyedRow {
  int row;
  unsigned key;
};

// The voxels of one run that have one digit.
struct alignas(8) Bucket {
  int place;   // Of its first voxel, in the order by digit.
  int stored;  // Where that voxel lies.
};

// A window's own voxel, and its neighbour at some tap.
struct alignas(8) VoxelPair {
  int rows[2];
};

}  // namespace spartile
