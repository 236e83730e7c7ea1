// What the launches that fill structures share.
#pragma once

#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/clouds/structures.hpp"
#include "compiler/codegen/kernel_writer.hpp"

namespace spartile::compiler {

constexpr int pass_threads = 256;

/// A kernel that belongs to no op. Sizes are all arguments, so that each is compiled just once.
class Pass : public KernelWriter {
 public:
  Pass(Program& program, const Problem& solved, const std::string& header, std::string function,
       int block = pass_threads)
      : KernelWriter(program, solved, "conv/" + header, std::move(function), block, false) {
    drop_op("voxels");
  }

  std::string cloud(const std::string& name, int structure) {
    return fmt::format("Cloud{{{}, {}, {}}}",
                       shared("CloudHeader", name + "_header", {structure, cloud_header}),
                       shared("Voxel", name + "_voxels", {structure, cloud_voxels}),
                       shared("Slot", name + "_table", {structure, cloud_table}));
  }

  std::string header(int cloud) {
    return shared("const CloudHeader", "cloud", {cloud, cloud_header});
  }

  std::string map(const Map& map) {
    return braced({shared("const int", "map", map.rows()), integer("taps", map.window.taps())});
  }

  std::string axes(const std::string& name, const Axes& values) {
    std::vector<std::string> names;
    for (const std::int32_t value : values) {
      names.push_back(integer(fmt::format("{}{}", name, names.size()), value));
    }
    return "{" + join(names) + "}";
  }

  std::string window(const Window& shape) {
    return "Window" + braced({axes("size", shape.size), axes("stride", shape.stride),
                              axes("padding", shape.padding), axes("dilation", shape.dilation),
                              integer("is_transposed", shape.is_transposed)});
  }

  std::string grid(const std::optional<Axes>& bounds, std::int32_t reach) {
    return "Grid" + braced({"-" + integer("below", bounds ? 0 : reach),
                            axes("end", bounds.value_or(Axes{reach, reach, reach}))});
  }

  static std::string braced(const std::vector<std::string>& parts) {
    return "{" + join(parts) + "}";
  }

  void add_to(Structure& structure, const std::vector<std::string>& arguments,
              std::int64_t blocks) {
    Variant variant;
    structure.launches.push_back(finish(variant, arguments, {blocks}));
  }
};

/// Enough for a thread to an item at full capacity, as far as the GPU holds them at once.
inline std::int64_t blocks_for(const Problem& problem, std::int64_t items,
                               int block = pass_threads) {
  constexpr int resident_threads = 2048;
  return std::clamp<std::int64_t>(ceil_div(items, block), 1,
                                  problem.target.multiprocessors * resident_threads / block);
}

/// Calls `build(structure, number)` unless the program has it. Its sources must be there already.
template <class Build>
int add_structure(Program& program, dsl::TensorId owner, const std::string& key,
                  const Build& build) {
  const auto found = std::ranges::find_if(program.structures, [&](const Structure& other) {
    return other.owner == owner && other.key == key;
  });
  const auto number = static_cast<int>(found - program.structures.begin());
  if (found == program.structures.end()) build(program.structures.emplace_back(owner, key), number);
  return number;
}

}  // namespace spartile::compiler
