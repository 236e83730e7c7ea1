#include "cpu/memory/copy.hpp"

#include <bit>
#include <cstring>

#include "cpu/threads.hpp"

namespace spartile::cpu {
namespace {

// A block's rows are copied a few columns at a time, so that a transpose uses whole cache lines.
constexpr std::int64_t block_rows = 32;
constexpr std::int64_t block_columns = 16;

std::int64_t offset_of(const TensorView& view, std::int64_t row) {
  std::int64_t offset = 0;
  for (std::size_t axis = view.shape.size() - 1; axis-- > 0; row /= view.shape[axis]) {
    offset += row % view.shape[axis] * view.strides[axis];
  }
  return offset;
}

template <std::int64_t Bytes>
void copy_rows(const TensorView& from, const TensorView& to, std::int64_t first, std::int64_t end) {
  const std::size_t last = from.shape.size() - 1;
  const std::int64_t width = from.shape[last];
  const std::int64_t from_step = from.strides[last] * Bytes;
  const std::int64_t to_step = to.strides[last] * Bytes;
  for (; first < end; first += block_rows) {
    const std::int64_t rows = std::min(block_rows, end - first);
    std::array<const std::byte*, block_rows> sources{};
    std::array<std::byte*, block_rows> targets{};
    for (std::int64_t row = 0; row < rows; ++row) {
      sources[row] = static_cast<std::byte*>(from.data) + offset_of(from, first + row) * Bytes;
      targets[row] = static_cast<std::byte*>(to.data) + offset_of(to, first + row) * Bytes;
    }
    for (std::int64_t left = 0; left < width; left += block_columns) {
      const std::int64_t right = std::min(left + block_columns, width);
      for (std::int64_t row = 0; row < rows; ++row) {
        const std::byte* source = sources[row];
        std::byte* target = targets[row];
        for (std::int64_t column = left; column < right; ++column) {
          std::memcpy(target + column * to_step, source + column * from_step, Bytes);
        }
      }
    }
  }
}

}  // namespace

void copy_strided(const TensorView& from, const TensorView& to) {
  const std::int64_t width = from.shape[from.shape.size() - 1];
  if (width == 0) return;
  const std::array copies{copy_rows<1>, copy_rows<2>, copy_rows<4>, copy_rows<8>, copy_rows<16>};
  const auto copy = copies[std::countr_zero(size_of(from.type))];
  parallel_for_ranges(from.shape.element_count() / width, 2.0 * width,
                      [&](std::int64_t first, std::int64_t end) { copy(from, to, first, end); });
}

}  // namespace spartile::cpu
