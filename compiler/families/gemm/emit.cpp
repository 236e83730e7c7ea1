#include "compiler/families/gemm/emit.hpp"

#include "compiler/families/gemm/work.hpp"

namespace spartile::compiler {

using namespace dsl;

void Epilogue::write(KernelWriter& kernel) const {
  kernel.constant("vector", vector);
  FunctionWriter function(kernel, nest, vector,
                          [&](const Expr& expr) -> std::optional<std::string> {
                            if (expr != sum) return std::nullopt;
                            return scale == Expr{Number{1, true}}
                                       ? "totals[e]"
                                       : fmt::format("(totals[e] * {})", function.value(scale));
                          });
  function.store_outputs();
  function.define("void finish(const Point& at, const Vector<float, Config::vector>& totals)");
  kernel.with_any_layout([&] {
    FunctionWriter alone(kernel, nest, 1);
    alone.store_outputs();
    alone.define("void redo(const Point& at)");
  });
}

Packing::Packing(const Problem& problem, IndexId group, const std::vector<IndexId>& channels,
                 int most)
    : is_grouped(group != no_id), is_depthwise(contains(channels, group)) {
  if (!is_grouped) return;
  packs = groups = problem.op.indices[group].range;
  if (is_depthwise) {
    packed = most;
    packs = Extent('/', Extent('+', groups, Extent(most - 1)), Extent(most));
    return;
  }
  if (problem.varies(packs)) return;
  std::int64_t width = 1;
  for (const IndexId index : channels) {
    const Extent& range = problem.op.indices[index].range;
    width = std::max(width, problem.varies(range) ? most : problem.value_of(range));
  }
  const std::int64_t all = problem.value_of(groups);
  for (int count = 2; count * width <= most && count <= all; ++count) {
    if (all % count == 0) packed = count;
  }
  packs = Extent(all / packed);
}

void Packing::write(KernelWriter& kernel) const {
  kernel.constant("is_grouped", is_grouped);
  kernel.constant("is_depthwise", is_depthwise);
  kernel.constant("packed", packed);
}

std::int64_t GemmLayout::slices() const { return ceil_div(layer.features, config.slice); }

std::int64_t GemmLayout::chunks() const {
  return std::max<std::int64_t>(ceil_div(layer.channels, config.chunk), 1);
}

std::int64_t GemmLayout::packed_bytes() const {
  return layer.packs * slices() * config.slice * matrices * chunks() * config.chunk *
         layer.weight_bytes;
}

void GemmLayout::write_blocking(KernelWriter& kernel) const {
  kernel.alias("Dense", cuda_type(dense_type));
  kernel.constant("slice", config.slice);
  kernel.constant("promotes", layer.promotes);
  if (config.by_warpgroups) return;
  kernel.alias("Weight", cuda_type(weight_type));
  kernel.constant("exact", config.exact);
  kernel.constant("has_short_weights", layer.has_short_weights);
  kernel.constant("warp_features", config.warp_features);
  kernel.constant("chunk", config.chunk);
}

void GemmLayout::write_pipeline(KernelWriter& kernel, bool is_fixed, int input_vector) const {
  kernel.constant("voxels", config.voxels);
  kernel.constant("stages", config.stages);
  kernel.constant("is_split", config.splits > 1);
  kernel.constant("is_one_chunk", is_fixed && chunks() == 1);
  if (config.by_warpgroups) return kernel.require_arch_specific();
  kernel.allow_registers(config.registers(layer), config.usual_shared_bytes(layer));
  kernel.constant("skip", config.skip);
  kernel.constant("whole_chunks", is_fixed && layer.channels == chunks() * config.chunk);
  kernel.constant("input_vector", input_vector);
  kernel.constant("computes_input", layer.computes_input);
}

BufferId GemmLayout::finish_packing(Program& program, KernelWriter& kernel, Variant& variant,
                                    std::vector<std::string> arguments, const Extent& packs,
                                    bool is_flipped) const {
  constexpr int fragment_bytes = 16;
  const std::int64_t fragments = packed_bytes() / fragment_bytes;
  const BufferId packed = program.add_zeros(packed_bytes());
  arguments.push_back(
      designated({kernel.pointer("void", "packed", packed), kernel.integer("packs", packs),
                  kernel.integer("slices", slices()), kernel.integer("taps", matrices),
                  kernel.integer("chunks", chunks()), kernel.integer("fragment_count", fragments),
                  kernel.integer("is_flipped", is_flipped)}));
  kernel.finish(variant, arguments, {ceil_div(fragments, helper_threads)}).prepares = true;
  return packed;
}

std::vector<std::string> GemmLayout::plan_fields(KernelWriter& kernel, const Extent& packs,
                                                 BufferId weights) const {
  return {kernel.integer("taps", matrices), kernel.integer("chunks", chunks()),
          kernel.integer("packs", packs), kernel.integer("slices", slices()),
          kernel.pointer("const void", "weights", weights)};
}

}  // namespace spartile::compiler
