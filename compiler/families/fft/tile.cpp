#include "compiler/families/fft/tile.hpp"

#include "base/utility.hpp"

namespace spartile::compiler::fft {

Tile::Tile(const FftProblem& fft, std::vector<Piece> transformed, std::int64_t lines)
    : pieces(std::move(transformed)), entry(fft.lengths) {
  const Piece& leading = pieces.front();
  for (int axis = leading.axis + 1; axis < axis_count; ++axis) entry[axis] = fft.spectrum[axis];
  if (leading.done > 1) entry[leading.axis] = fft.working[leading.axis];

  const auto add = [&](BatchAxis batch_axis, bool is_whole_axis) {
    // The batch's size is an argument, so that one kernel serves them all.
    const bool is_open = batch_axis.axis == 0 && !fft.batch.empty();
    if (is_open && fft.totals_by_batch()) lines = 1;
    batch_axis.chunk = is_open ? lines : std::min(batch_axis.extent, lines);
    // A kernel can bound an axis by its coordinate, but not one factor of an axis.
    while (!is_whole_axis && batch_axis.extent % batch_axis.chunk != 0) --batch_axis.chunk;
    lines = batch_axis.chunk < batch_axis.extent ? 1 : lines / batch_axis.chunk;
    if (batch_axis.extent > 1 || batch_axis.axis == 0) batch_axes.push_back(batch_axis);
  };
  for (int axis = last_axis; axis >= 0; --axis) {
    const auto piece = std::ranges::find(pieces, axis, &Piece::axis);
    if (piece == pieces.end()) {
      add({axis, entry[axis]}, true);
    } else {
      add({axis, piece->done}, false);
      add({axis, piece->rest, piece->done, piece->done * piece->length}, false);
    }
  }
}

std::int64_t Tile::length() const {
  std::int64_t product = 1;
  for (const Piece& piece : pieces) product *= piece.length;
  return product;
}

std::int64_t Tile::lines() const {
  std::int64_t product = 1;
  for (const BatchAxis& batch_axis : batch_axes) product *= batch_axis.chunk;
  return product;
}

std::int64_t Tile::blocks() const {
  std::int64_t product = 1;
  for (const BatchAxis& batch_axis : batch_axes) {
    product *= ceil_div(batch_axis.extent, batch_axis.chunk);
  }
  return product;
}

}  // namespace spartile::compiler::fft
