// Plans the gradient of a convolution's weights: templates/conv/gradient.cuh.
#include <cmath>

#include "base/utility.hpp"
#include "compiler/clouds/pairs.hpp"
#include "compiler/codegen/expression_work.hpp"
#include "compiler/families/conv/emit.hpp"
#include "compiler/tensor_cores/precision.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// Each of two warps takes at least one mma's 16 channels of a side.
constexpr int least_slice = 32;

// One of the two operands, whose rows a step gathers.
struct Side {
  Side(const Problem& problem, const Access& access, const Packing& packing, int widest)
      : channels(packing.is_depthwise ? Extent(1)
                                      : problem.op.indices[access.indices.back()].range),
        type(problem.op.tensors[access.tensor].type),
        vector(channel_vector(problem, access)),
        slice(power_of_two_within(packing.packed * problem.value_of(channels), least_slice,
                                  std::min(widest, warp_size * vector))),
        slices(ceil_div(packing.packed * problem.value_of(channels), slice)) {}

  int row_bytes() const { return slice * static_cast<int>(size_of(type)); }

  Extent channels;  // Of one group.
  ScalarType type;
  int vector;
  int slice;
  std::int64_t slices;
};

class GradientWriter {
 public:
  GradientWriter(const StepProblem& step, const WeightGradient& gradient, const ConvSchedule& asked)
      : problem_(step.problem),
        gradient_(gradient),
        statements_(step.nest.statements),
        is_exact_(asked.precision != Precision::tf32),
        weight_type_(operand_type(problem_.op, {gradient.inner}, gradient.outer)),
        packing_(problem_, gradient.group,
                 {gradient.outer.indices.back(), gradient.inner.indices.back()}, least_slice),
        outer_(problem_, gradient.outer, packing_, is_tf32() ? 64 : 128),
        inner_(problem_, gradient.inner, packing_, is_tf32() ? 64 : 128),
        usage_(usage_of(problem_, gradient.outer.indices[0], gradient.window)),
        parts_(asked.pieces ? *asked.pieces * taps() : default_parts()) {}

  StepWork work() const {
    StepWork work{{product_work(), sum_work()}};
    if (gradient_.window)
      work.each_frame = pairs_work(problem_.target, usage_.voxels(), taps(), pairs());
    return work;
  }

  Variant write(Program& program, StepReport& notes) const {
    const std::optional<Map> map =
        gradient_.window ? std::optional(map_structure(program, problem_, *gradient_.window))
                         : std::nullopt;
    const int pairs = map ? pairs_structure(program, problem_, *map) : no_id;
    const BufferId partials =
        program.add_scratch((parts_ + taps()) * slices() * tile() * sizeof(float));
    Variant variant{.width = inner_.channels, .width_multiple = epilogue().vector};

    KernelWriter product(program, problem_, "conv/gradient.cuh", "gradient", threads(), true);
    product.allow_registers(registers(), shared_bytes());
    write_channels(product, "outer", gradient_.outer, outer_.vector);
    write_channels(product, "inner", gradient_.inner, inner_.vector);
    product.alias("Outer", cuda_type(outer_.type));
    product.alias("Inner", cuda_type(inner_.type));
    product.alias("Weight", cuda_type(weight_type_));
    product.constant("outer_vector", outer_.vector);
    product.constant("inner_vector", inner_.vector);
    product.constant("exact", is_exact_);
    product
        .finish(variant, {write_plan(product, pairs, partials)},
                {parts_ * outer_.slices * inner_.slices, {{packing_.packs}}})
        .shared_bytes = shared_bytes();

    KernelWriter sum(program, problem_, "conv/gradient.cuh", "sum_gradient", helper_threads, true);
    sum.constant("lanes", summing_lanes());
    epilogue().write(sum);
    sum.finish(
        variant,
        {write_plan(sum, pairs, partials), sum.integer("is_flipped", map && map->is_flipped)},
        {std::int64_t{taps()} * packing_.packed * summing_lanes(),
         {{packing_.packs}, {outer_.channels}, {inner_.channels, epilogue().vector}},
         helper_threads});

    notes.summary = fmt::format("{}: a sum of outer products over the voxels",
                                output_names(problem_.op, {.statements = statements_}));
    notes.statistics = {{"taps", taps()}, {"parts", parts_}};
    return variant;
  }

 private:
  bool is_tf32() const { return weight_type_ == ScalarType::f32; }
  int taps() const {
    return gradient_.window ? problem_.window(gradient_.window->window).taps() : 1;
  }
  double pairs() const { return usage_.voxels() * usage_.mean_neighbours(); }
  std::int64_t slices() const {
    return problem_.value_of(packing_.packs) * outer_.slices * inner_.slices;
  }
  int tile() const { return outer_.slice * inner_.slice; }
  int threads() const { return tile() > 64 * 128 ? 256 : 128; }
  int registers() const { return (is_tf32() ? 150 : 70) + 2 * tile() / threads(); }
  int pair_bytes() const { return outer_.row_bytes() + inner_.row_bytes(); }
  int shared_bytes() const { return gradient_shared_bytes(pair_bytes(), threads() / warp_size); }

  // A small tile has more parts to add up, and fewer outputs to keep the GPU busy.
  int summing_lanes() const { return tile() <= 64 * 64 ? 4 : 1; }

  // One wave of blocks, unless their partial results would weigh much against their gathers.
  int default_parts() const {
    const Target& target = problem_.target;
    const double wave =
        target.multiprocessors * target.resident_blocks(threads(), registers(), shared_bytes());
    const double least_pairs =
        std::max(2.0 * step_pairs, 4.0 * tile() * sizeof(float) / pair_bytes());
    return static_cast<int>(
        std::max(std::min(wave / std::max<double>(slices(), 1), pairs() / least_pairs), 1.0));
  }

  Epilogue epilogue() const {
    Epilogue epilogue{{.statements = statements_,
                       .row = packing_.is_depthwise ? no_id : gradient_.outer.indices.back(),
                       .feature = gradient_.inner.indices.back(),
                       .batch = {packing_.is_depthwise ? no_id : gradient_.group,
                                 gradient_.window ? gradient_.window->tap : no_id}},
                      gradient_.sum,
                      gradient_.scale};
    if (!packing_.is_depthwise && statements_.front().indices.back() == epilogue.nest.feature) {
      epilogue.vector = std::min(widest_vector(problem_, epilogue.nest), 4);
    }
    return epilogue;
  }

  std::string write_plan(KernelWriter& kernel, int pairs, BufferId partials) const {
    packing_.write(kernel);
    kernel.constant("outer_slice", outer_.slice);
    kernel.constant("inner_slice", inner_.slice);
    if (gradient_.window) kernel.neighbours(*gradient_.window);  // Checks the rows of the inputs.
    return designated(
        {kernel.shared("const VoxelPair", "pairs", {pairs, pairs_list}),
         kernel.shared("const int", "starts", {pairs, pairs_starts}),
         ".voxels = " + kernel.extent(problem_.op.indices[gradient_.outer.indices[0]].range),
         kernel.integer("taps", taps()), kernel.integer("parts", parts_),
         kernel.integer("groups", packing_.groups), kernel.integer("packs", packing_.packs),
         kernel.integer("outers", outer_.channels), kernel.integer("inners", inner_.channels),
         kernel.integer("outer_slices", outer_.slices),
         kernel.integer("inner_slices", inner_.slices),
         kernel.pointer("float", "partials", partials)});
  }

  double part_length() const { return pairs_of_part(static_cast<unsigned>(pairs()), parts_); }
  double busy_parts() const { return std::ceil(pairs() / part_length()); }
  double partials() const { return busy_parts() + std::min(taps() - 1.0, pairs()); }

  Work product_work() const {
    constexpr double setup = 150;
    constexpr double starting = 120;
    constexpr double storing = 4.5;
    constexpr double looping = 70;
    constexpr double copying = 8;
    constexpr double narrow = 2;
    constexpr double tf32 = 40;
    const double warps = 1.0 * threads() / warp_size;
    const double totals = 1.0 * tile() / threads();
    const double copies =
        step_pairs * (1.0 * outer_.slice / outer_.vector + 1.0 * inner_.slice / inner_.vector) /
        threads();
    const double per_step = looping + copying * copies + totals * (is_tf32() ? tf32 : narrow);
    const double per_partial = starting + storing * totals;
    // Where a tap ends within a part, half a step is lost.
    const double steps = pairs() / step_pairs + (partials() - busy_parts()) / 2;

    Work work = Work::of_grid(problem_.target, 1.0 * slices() * parts_, threads(), registers(),
                              shared_bytes());
    work.warp_instructions =
        warps * slices() * (busy_parts() * setup + partials() * per_partial + steps * per_step);
    const double most_taps = std::ceil(partials() / std::max(busy_parts(), 1.0));
    work.busiest_warp_instructions =
        setup + most_taps * per_partial + (part_length() / step_pairs + most_taps - 1) * per_step;
    work.async_load_bytes = slices() * pairs() * (row_bytes(outer_) + row_bytes(inner_));
    work.add_loads(work.async_load_bytes + slices() * pairs() * sizeof(VoxelPair));
    work.global_store_bytes = slices() * partials() * tile() * sizeof(float);
    work.shared_wavefronts =
        slices() * steps * step_pairs *
        (pair_bytes() + warps / 2 * outer_.row_bytes() + 2 * inner_.row_bytes()) / 128;
    add_flops(work, 2 * slices() * steps * step_pairs * tile(), weight_type_, outer_.type,
              is_exact_);
    work.dram_bytes = problem_.target.streamed_bytes(footprint_of(problem_, statements_));
    return work;
  }

  // What one slice loads of a row.
  double row_bytes(const Side& side) const {
    const double bytes =
        1.0 * packing_.packed * problem_.value_of(side.channels) * size_of(side.type);
    return std::max<double>(bytes / std::max<double>(side.slices, 1), sector_bytes);
  }

  Work sum_work() const {
    constexpr double setup = 170;
    constexpr double per_result = 8;
    constexpr double per_part = 5;
    const int vector = epilogue().vector;
    const double results = problem_.element_count(statements_.front().target);
    const double lanes = results / vector * summing_lanes();
    const double rounds = std::ceil(partials() / taps() / summing_lanes());
    Work work =
        Work::of_grid(problem_.target, std::ceil(lanes / helper_threads), helper_threads, 40);
    work.add_warps(std::ceil(lanes / warp_size),
                   setup + per_result * vector + rounds * (per_part + vector));
    const double element_bytes = packing_.is_depthwise ? sector_bytes : sizeof(float);
    work.add_loads(work.direct_load_bytes = element_bytes * results / taps() * partials());
    work.global_store_bytes = sizeof(float) * results;
    return work;
  }

  const Problem& problem_;
  const WeightGradient& gradient_;
  const std::vector<Statement>& statements_;
  bool is_exact_;
  ScalarType weight_type_;
  Packing packing_;
  Side outer_;
  Side inner_;
  TapUsage usage_;
  int parts_;
};

}  // namespace

StepWork gradient_work(const StepProblem& step, const WeightGradient& gradient,
                       const ConvSchedule& asked) {
  return GradientWriter(step, gradient, asked).work();
}

Variant write_gradient(Program& program, const StepProblem& step, const WeightGradient& gradient,
                       const ConvSchedule& asked) {
  return GradientWriter(step, gradient, asked).write(program, step.decision.notes);
}

}  // namespace spartile::compiler
