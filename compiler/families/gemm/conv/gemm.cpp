// Plans a convolution: templates/gemm/warp_gemm.cuh, or warpgroup_gemm.cuh.
#include <cmath>

#include "base/utility.hpp"
#include "compiler/codegen/expression_work.hpp"
#include "compiler/families/gemm/conv/emit.hpp"
#include "compiler/tensor_cores/precision.hpp"
#include "compiler/tensor_cores/warpgroups.hpp"
#include "templates/common/warpgroup_format.cuh"

namespace spartile::compiler {
namespace {

using namespace dsl;

// A pack has at most the least chunk of channels, since more would only multiply zeros.
Packing packing_of(const Problem& problem, const Convolution& convolution) {
  const int bytes = static_cast<int>(size_of(problem.op.tensors[convolution.input.tensor].type));
  return {problem,
          convolution.group,
          {convolution.input.indices.back(), convolution.feature},
          least_chunk_bytes / bytes};
}

class GemmWriter {
 public:
  GemmWriter(Program& program, const Problem& problem, const LoopNest& nest,
             const Convolution& convolution, const Layer& layer, const GemmConfig& config)
      : program_(program),
        problem_(problem),
        op_(problem.op),
        convolution_(convolution),
        nest_{.statements = nest.statements,
              .row = convolution.voxel,
              .feature = convolution.feature,
              .batch = {convolution.group}},
        packing_(packing_of(problem, convolution)),
        layer_(layer),
        config_(config),
        layout_{layer, config, dense_type(),
                operand_type(op_, convolution.weight, {convolution.input}), layer.taps} {
    if (!convolution.window) return;
    map_ = map_structure(program, problem, *convolution.window);
    measure_map(program, problem, *map_);  // So that a bundle has its kernel.
  }

  Variant write(StepReport& report) {
    report.summary = fmt::format(
        "{}: {}", output_names(op_, nest_),
        map_ ? "a convolution of " + describe(map_->window) : "a linear layer on each voxel");
    const bool is_row_major = nest_.statements.front().indices.back() == nest_.feature;
    const Epilogue epilogue{
        .nest = nest_,
        .sum = convolution_.sum,
        .scale = convolution_.scale,
        .vector =
            is_row_major ? std::min(widest_vector(problem_, nest_), config_.warp_features / 8) : 1};
    const Count partial_bytes{config_.splits * std::int64_t{sizeof(float)},
                              {{voxels()}, {features()}}};
    const BufferId partials =
        config_.splits > 1 ? program_.add_scratch(partial_bytes.evaluate(problem_.extents)) : no_id;
    Variant variant{.width = features(), .width_multiple = epilogue.vector};
    add_product(variant, epilogue, partials, add_packing(variant));
    if (partials != no_id) add_sum_of_splits(variant, epilogue, partials);
    report.statistics.emplace_back("structure_bytes", structure_bytes());
    return variant;
  }

 private:
  std::int64_t structure_bytes() const {
    std::int64_t bytes = 0;
    for (const Structure& structure : program_.structures) {
      for (const Buffer& buffer : structure.buffers) bytes += buffer.bytes;
    }
    return bytes;
  }

  ScalarType dense_type() const { return op_.tensors[convolution_.input.tensor].type; }
  const Extent& voxels() const { return op_.indices[nest_.row].range; }
  const Extent& features() const { return op_.indices[nest_.feature].range; }
  const Extent& channels() const { return op_.indices[convolution_.input.indices.back()].range; }
  std::int32_t capacity() const { return problem_.clouds.at(op_.cloud_of(voxels()))->capacity; }

  BufferId add_packing(Variant& variant) const {
    const bool in_lines = config_.by_warpgroups;
    KernelWriter kernel(program_, problem_,
                        in_lines ? "gemm/warpgroup_gemm.cuh" : "gemm/blocking.cuh",
                        in_lines ? "pack_lines" : "pack_weights", helper_threads, false);
    packing_.write(kernel);
    layout_.write_blocking(kernel);
    const LoopNest nest{
        .statements = nest_.statements,
        .feature = nest_.feature,
        .batch = {convolution_.group, convolution_.window ? convolution_.window->tap : no_id,
                  convolution_.input.indices.back()}};
    FunctionWriter weight(kernel, nest, 1);
    weight.add("constexpr int e = 0;");
    weight.add(fmt::format("return {};", weight.value(convolution_.weight)));
    weight.define("float weight(const Point& at)");
    return layout_.finish_packing(
        program_, kernel, variant,
        {kernel.integer("features", features()), kernel.integer("channels", channels())},
        packing_.packs, map_ && map_->is_flipped);
  }

  void add_product(Variant& variant, const Epilogue& epilogue, BufferId partials,
                   BufferId weights) const {
    const std::string name = config_.by_warpgroups ? "warpgroup_gemm" : "warp_gemm";
    KernelWriter kernel(program_, problem_, fmt::format("gemm/{}.cuh", name), name, config_.threads,
                        true);
    packing_.write(kernel);
    layout_.write_blocking(kernel);
    const int input_vector = channel_vector(problem_, convolution_.input);
    layout_.write_pipeline(kernel, !problem_.varies(channels()), input_vector);
    kernel.constant("has_window", layer_.has_window);
    write_channels(kernel, "input", convolution_.input, input_vector);
    if (config_.splits > 1) {
      kernel.constant("vector", epilogue.vector);
    } else {
      epilogue.write(kernel);
    }

    std::vector<std::string> plan = layout_.plan_fields(kernel, packing_.packs, weights);
    plan.push_back(".partials = " + partials_argument(kernel, partials));
    if (map_) std::ranges::copy(task_fields(kernel), std::back_inserter(plan));
    // As if the tasks that cutting adds were tiles of further voxels.
    const std::int64_t added =
        ceil_div(config_.most_added_tasks(problem_.target, capacity()), config_.splits);
    const Extent places('+', voxels(), Extent(added * config_.voxels));
    kernel
        .finish(variant, {kernel.integer("channels", channels()), designated(plan)},
                {layout_.slices() * config_.splits, {{places, config_.voxels}, {packing_.packs}}})
        .shared_bytes = config_.shared_bytes(layer_);
  }

  std::string partials_argument(KernelWriter& kernel, BufferId partials) const {
    return fmt::format("Partials{{{}, {}, {}, {}}}", kernel.pointer("float", "partials", partials),
                       kernel.integer("splits", config_.splits), kernel.integer("rows", voxels()),
                       kernel.integer("features", features()));
  }

  void add_sum_of_splits(Variant& variant, const Epilogue& epilogue, BufferId partials) const {
    KernelWriter kernel(program_, problem_, "gemm/parts.cuh", "add_parts", helper_threads, true);
    epilogue.write(kernel);
    kernel.finish(variant, {partials_argument(kernel, partials)},
                  {1, {{voxels()}, {features(), epilogue.vector}}, helper_threads});
  }

  std::vector<std::string> task_fields(KernelWriter& kernel) const {
    kernel.neighbours(*convolution_.window);  // Checks the rows of the inputs.
    const std::int64_t partials =
        config_.most_partials(problem_.target, capacity()) * layer_.packs * layout_.slices();
    const std::int64_t tile_bytes = sizeof(float) * config_.voxels * config_.slice;
    return {".tiles = " + tiles_argument(kernel, program_, *map_, config_),
            kernel.integer("most_tasks", config_.most_tasks(problem_.target, capacity())),
            kernel.pointer("float4", "piece_totals", program_.add_scratch(partials * tile_bytes)),
            kernel.pointer("unsigned", "tickets", program_.add_zeros(partials * sizeof(unsigned)))};
  }

  Program& program_;
  const Problem& problem_;
  const Op& op_;
  const Convolution& convolution_;
  LoopNest nest_;
  Packing packing_;
  const Layer& layer_;
  const GemmConfig& config_;
  const GemmLayout layout_;
  std::optional<Map> map_;
};

}  // namespace

Layer measure_layer(const StepProblem& step, const Convolution& convolution,
                    std::optional<Precision> precision) {
  const Problem& problem = step.problem;
  const Op& op = problem.op;
  const Extent& channels = op.indices[convolution.input.indices.back()].range;
  const Packing packing = packing_of(problem, convolution);
  const ScalarType dense = op.tensors[convolution.input.tensor].type;
  const ScalarType weight = operand_type(op, convolution.weight, {convolution.input});
  const Statement& statement = step.nest.statements.front();
  const int taps = convolution.window ? problem.window(convolution.window->window).taps() : 1;
  Layer layer{
      .usage = usage_of(problem, convolution.voxel, convolution.window),
      .has_window = convolution.window.has_value(),
      .taps = taps,
      .packs = problem.value_of(packing.packs),
      .channels = packing.packed * problem.value_of(channels),
      .features = packing.packed * problem.value_of(op.indices[convolution.feature].range),
      .input_bytes = static_cast<int>(channel_vector(problem, convolution.input) * size_of(dense)),
      .is_grouped = packing.is_grouped,
      .dense_bytes = static_cast<int>(size_of(dense)),
      .weight_bytes = static_cast<int>(size_of(weight)),
      .why_not_warpgroups = why_not_warpgroup_types(dense, weight),
      .packs_weights = !problem.is_bound(convolution.weight),
      .epilogue_instructions =
          ExpressionWork(problem, {}, {convolution.sum}).add(statement.value).instructions,
      .output_bytes = static_cast<int>(size_of(op.tensors[statement.target].type))};
  layer.promotes =
      layer.weight_bytes == 2 && needs_promotion(op, step.nest, taps * layer.channels, precision);
  if (layer.why_not_warpgroups.empty() &&
      (std::min(layer.channels, layer.features) < line_length || layer.channels % run_length != 0 ||
       problem.varies(channels))) {
    layer.why_not_warpgroups = fmt::format(
        "a layer needs 64 channels or more, in and out, and a fixed multiple of 8 in; this has "
        "{} in and {} out",
        layer.channels, layer.features);
  }

  StepReport& notes = step.decision.notes;
  const Cloud& cloud = *problem.clouds.at(op.cloud_of(op.indices[convolution.voxel].range));
  notes.statistics = {{"capacity", cloud.capacity}, {"taps", taps}};
  if (!convolution.window) return layer;
  if (const TapUsage& usage = layer.usage; usage.is_measured()) {
    notes.statistics.insert(notes.statistics.end(),
                            {{"voxels", usage.voxels()},
                             {"pairs", std::round(usage.voxels() * usage.mean_neighbours())},
                             {"mean_neighbours", usage.mean_neighbours()}});
  } else {
    notes.reasons.emplace_back("No frame was at hand, so the cloud is taken to be full.");
  }
  return layer;
}

Variant write_gemm(Program& program, const StepProblem& step, const Convolution& convolution,
                   const Layer& layer, const GemmConfig& config) {
  return GemmWriter(program, step.problem, step.nest, convolution, layer, config)
      .write(step.decision.notes);
}

}  // namespace spartile::compiler
