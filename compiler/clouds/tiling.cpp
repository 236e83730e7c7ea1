#include "compiler/clouds/tiling.hpp"

#include <cmath>

#include "compiler/clouds/pass.hpp"
#include "templates/gemm/format.cuh"

namespace spartile::compiler {
namespace {

constexpr int key_bits = 32;

enum OrderBuffer { order_ticket, order_tap_bits, order_rows, order_buckets };
enum TileBuffer { tile_ticket, tile_rows, tile_taps, tile_tasks, tile_task_count, tile_tap_counts };

// The top digit says on which of its six sides a voxel has neighbours. Whole tiles agree on those
// far more often than on any six taps. Below it is a bit for each of the 26 directions, with the
// corners first, since those are the rarest.
std::uint32_t direction_bits(const Window& window, int tap) {
  constexpr int directions = 27;
  std::uint32_t bits = 0;
  int direction = 0;
  for (int axis = 2, weight = 1; axis >= 0; tap /= window.size[axis--], weight *= 3) {
    const int offset = 2 * (tap % window.size[axis]) - (window.size[axis] - 1);
    if (offset != 0) bits |= 1U << (key_bits - order_digit_bits + 2 * axis + (offset < 0));
    direction += weight * (1 + std::clamp(offset, -1, 1));
  }
  const auto rank = [](int of) {
    return std::pair{(of / 9 != 1) + (of / 3 % 3 != 1) + (of % 3 != 1), -of};
  };
  int commoner = 0;
  for (int other = 0; other < directions; ++other) commoner += rank(other) < rank(direction);
  return commoner == 0 ? 0 : bits | 1U << (commoner - 1);
}

// The rest of a Gray key is sorted only within runs, which groups the voxels about as well.
int radix_passes(const TileShape& shape, int taps) {
  if (shape.reorder != Reorder::mask) return shape.reorder == Reorder::similarity ? 1 : 0;
  return static_cast<int>(ceil_div(std::min(shape.split_taps(taps), key_bits), order_digit_bits));
}

class TilingWriter {
 public:
  TilingWriter(Program& program, const Problem& problem, const Map& map, const TileShape& shape)
      : program_(program),
        problem_(problem),
        map_(map),
        shape_(shape),
        capacity_(problem.clouds.at(map.from)->capacity),
        cloud_(cloud_structure(program, problem, map.from, *problem.clouds.at(map.from))),
        passes_(radix_passes(shape, map.window.taps())) {}

  int add_tiles() const {
    const std::string order_key =
        fmt::format("{} order in {} of {}", keys::reorder.text(shape_.reorder), shape_.splits,
                    program_.structures[map_.structure].key);
    const int order = passes_ == 0 ? dsl::no_id : add_order(order_key);
    const std::string key =
        fmt::format("tiles of {} in {} pieces of {}", shape_.voxels, shape_.pieces, order_key);
    return add_structure(program_, map_.from, key, [&](Structure& structure, int self) {
      const std::int64_t tiles = shape_.splits * places() / shape_.voxels;
      structure.add(sizeof(std::uint32_t));
      structure.add(shape_.splits * places() * sizeof(std::int32_t));
      structure.add(tiles * shape_.split_taps(map_.window.taps()) * tile_tap_bytes(shape_.voxels));
      structure.add(shape_.most_tasks(problem_.target, capacity_) * sizeof(TileTask));
      structure.add(sizeof(std::int32_t));
      structure.add(tiles * sizeof(std::int32_t));

      Pass pass(program_, problem_, "tiling.cuh", "tile_voxels", order_run);
      const std::string tiling = Pass::braced(
          {ordering(pass), tiles_argument(pass, self), pass.integer("voxels", shape_.voxels),
           pass.integer("pieces", shape_.pieces),
           pass.integer("shares", shape_.shares(problem_.target)),
           pass.shared("int", "tap_counts", {self, tile_tap_counts})});
      pass.add_to(structure,
                  {"Tiling" + tiling, bucketed(pass, "from", order, passes_ - 1),
                   pass.shared("unsigned", "ticket", {self, tile_ticket})},
                  blocks());
    });
  }

  std::string tiles_argument(KernelWriter& kernel, int tiles) const {
    return "Tiles" +
           Pass::braced({kernel.shared("int", "tile_rows", {tiles, tile_rows}),
                         kernel.shared("char", "tile_taps", {tiles, tile_taps}),
                         kernel.shared("TileTask", "tasks", {tiles, tile_tasks}),
                         kernel.shared("int", "task_count", {tiles, tile_task_count}),
                         kernel.integer("places", places()),
                         kernel.integer("split_taps", shape_.split_taps(map_.window.taps()))});
  }

 private:
  std::int64_t runs() const { return std::max<std::int64_t>(ceil_div(capacity_, order_run), 1); }
  std::int64_t places() const { return runs() * order_run; }
  std::int64_t blocks() const { return blocks_for(problem_, shape_.splits * places(), order_run); }

  int add_order(const std::string& key) const {
    return add_structure(program_, map_.from, key, [&](Structure& structure, int self) {
      structure.add(sizeof(std::uint32_t));
      structure.buffers.push_back(
          buffer_of(bits_of_taps(map_.window, shape_.reorder, shape_.splits)));
      for (int side = 0; side < std::min(passes_, 2); ++side) {
        structure.add(shape_.splits * places() * sizeof(KeyedRow));
        structure.add(shape_.splits * runs() * order_digits * sizeof(Bucket));
      }
      for (int round = 0; round < passes_; ++round) {
        const int shift = std::max(key_bits - (passes_ - round) * order_digit_bits, 0);
        Pass pass(program_, problem_, "order.cuh", "bucket_voxels", order_run);
        pass.add_to(
            structure,
            {ordering(pass), bucketed(pass, "from", self, round - 1),
             bucketed(pass, "to", self, round),
             pass.shared("const unsigned", "tap_bits", {self, order_tap_bits}),
             pass.integer("is_gray", shape_.reorder == Reorder::similarity),
             pass.integer("shift", shift), pass.shared("unsigned", "ticket", {self, order_ticket})},
            blocks());
      }
    });
  }

  std::string ordering(Pass& pass) const {
    return "Ordering" +
           Pass::braced({pass.header(cloud_), pass.map(map_), pass.integer("splits", shape_.splits),
                         pass.integer("places", places())});
  }

  // What that round of the sort leaves, or nothing before the first.
  static std::string bucketed(Pass& pass, const std::string& name, int order, int round) {
    const int structure = round < 0 ? dsl::no_id : order;
    const int side = round % 2 * 2;
    return "Bucketed" +
           Pass::braced(
               {pass.shared("KeyedRow", name + "_rows", {structure, order_rows + side}),
                pass.shared("Bucket", name + "_buckets", {structure, order_buckets + side})});
  }

  Program& program_;
  const Problem& problem_;
  const Map& map_;
  TileShape shape_;
  std::int64_t capacity_;
  int cloud_;
  int passes_;
};

}  // namespace

std::int64_t TileShape::most_added_tasks(const Target& target, std::int64_t capacity) const {
  return std::min<std::int64_t>(shares(target), splits * ceil_div(capacity, voxels) * (pieces - 1));
}

std::int64_t TileShape::most_tasks(const Target& target, std::int64_t capacity) const {
  return std::max<std::int64_t>(
      splits * ceil_div(capacity, voxels) + most_added_tasks(target, capacity), 1);
}

std::int64_t TileShape::most_partials(const Target& target, std::int64_t capacity) const {
  return std::min(2 * most_added_tasks(target, capacity), most_tasks(target, capacity));
}

std::string tiles_argument(KernelWriter& kernel, Program& program, const Map& map,
                           const TileShape& shape) {
  const TilingWriter writer(program, kernel.problem, map, shape);
  return writer.tiles_argument(kernel, writer.add_tiles());
}

std::vector<Work> tiling_work(const Target& target, double voxels, int taps, double live_taps,
                              const TileShape& shape) {
  constexpr double keying = 300;
  constexpr double bucketing = 260;
  constexpr double per_halving = 11;
  constexpr double sorting = 620;
  constexpr double listing = 480;
  constexpr double last_block = 300;
  const double runs = std::max(std::ceil(voxels / order_run), 1.0);
  const double words = std::ceil(1.0 * shape.split_taps(taps) / warp_size);
  const double searching = per_halving * std::log2(runs * order_digits);
  const int passes = radix_passes(shape, taps);
  std::vector<Work> launches;
  for (int round = 0; round <= passes; ++round) {
    Work& work = launches.emplace_back(Work::of_grid(target, shape.splits * runs, order_run, 64));
    const bool tiles = round == passes;
    work.add_warps(work.warps(), tiles ? listing * words + (round > 0 ? searching + sorting : 0)
                                       : bucketing + (round > 0 ? searching : keying * words));
    work.busiest_warp_instructions += last_block;
    const double order_bytes = shape.splits * voxels * sizeof(KeyedRow);
    work.add_loads(work.direct_load_bytes = tiles || round == 0 ? 4 * voxels * taps : order_bytes);
    work.global_store_bytes = order_bytes + (tiles ? 8 * voxels * live_taps : 0);
  }
  return launches;
}

// A plain mask has the last tap on top.
std::vector<std::uint32_t> bits_of_taps(const Window& window, Reorder reorder, int splits) {
  std::vector<std::uint32_t> bits(window.taps());
  for (int split = 0; split < splits; ++split) {
    const int end = (split + 1) * window.taps() / splits;
    for (int tap = split * window.taps() / splits; tap < end; ++tap) {
      if (reorder == Reorder::similarity) bits[tap] = direction_bits(window, tap);
      if (reorder == Reorder::mask && end - tap <= key_bits)
        bits[tap] = 1U << (key_bits - (end - tap));
    }
  }
  return bits;
}

}  // namespace spartile::compiler
