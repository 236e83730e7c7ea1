// Plans the gradient of a convolution's weights: templates/conv/gradient.cuh.
#include "compiler/clouds/pairs.hpp"
#include "compiler/codegen/expression_work.hpp"
#include "compiler/families/gemm/conv/emit.hpp"
#include "compiler/families/gemm/outer.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

class GradientWriter {
 public:
  GradientWriter(const StepProblem& step, const WeightGradient& gradient, const ConvSchedule& asked)
      : problem_(step.problem),
        gradient_(gradient),
        statements_(step.nest.statements),
        packing_(problem_, gradient.group,
                 {gradient.outer.indices.back(), gradient.inner.indices.back()}, least_outer_slice),
        usage_(usage_of(problem_, gradient.outer.indices[0], gradient.window)),
        products_(problem_,
                  {packing_, side(gradient.outer), side(gradient.inner), Extent(taps()), pairs(),
                   warp_size * sizeof(int), asked.precision != Precision::tf32},
                  asked.pieces ? std::optional(*asked.pieces * taps()) : std::nullopt) {}

  StepWork work() const {
    StepWork work{{products_.product_work(footprint_of(problem_, statements_)),
                   products_.sum_work(problem_.element_count(statements_.front().target),
                                      epilogue().vector)}};
    if (gradient_.window)
      work.each_frame = pairs_work(problem_.target, usage_.voxels(), taps(), pairs());
    return work;
  }

  Variant write(Program& program, StepReport& notes) const {
    const std::optional<Map> map =
        gradient_.window ? std::optional(map_structure(program, problem_, *gradient_.window))
                         : std::nullopt;
    const int pairs = map ? pairs_structure(program, problem_, *map) : no_id;
    const BufferId partials = program.add_scratch(products_.partial_bytes());
    Variant variant{.width = side(gradient_.inner).channels, .width_multiple = epilogue().vector};

    KernelWriter product(program, problem_, "conv/gradient.cuh", "gradient", products_.threads(),
                         true);
    write_channels(product, "outer", gradient_.outer, side(gradient_.outer).vector);
    write_channels(product, "inner", gradient_.inner, side(gradient_.inner).vector);
    const std::string list = product.shared("const VoxelPair", "pairs", {pairs, pairs_list});
    products_.finish_products(product, variant, {list}, tap_fields(product, pairs), partials);

    KernelWriter sum(program, problem_, "gemm/outer.cuh", "add_outer_parts", helper_threads, true);
    epilogue().write(sum);
    const std::string plan = products_.plan_argument(sum, tap_fields(sum, pairs), partials);
    sum.finish(variant, {plan, sum.integer("is_flipped", map && map->is_flipped)},
               products_.sum_blocks(sum, epilogue().vector));

    notes.summary = fmt::format("{}: a sum of outer products over the voxels",
                                output_names(problem_.op, {.statements = statements_}));
    notes.statistics = {{"taps", taps()}, {"parts", products_.parts()}};
    return variant;
  }

 private:
  int taps() const {
    return gradient_.window ? problem_.window(gradient_.window->window).taps() : 1;
  }
  double pairs() const { return usage_.voxels() * usage_.mean_neighbours(); }

  OuterSide side(const Access& access) const {
    return {packing_.is_depthwise ? Extent(1) : problem_.op.indices[access.indices.back()].range,
            problem_.op.tensors[access.tensor].type, channel_vector(problem_, access)};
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

  std::vector<std::string> tap_fields(KernelWriter& kernel, int pairs) const {
    // These also check the rows of the inputs.
    if (gradient_.window) kernel.neighbours(*gradient_.window);
    const std::string voxels = kernel.extent(problem_.op.indices[gradient_.outer.indices[0]].range);
    return {kernel.shared("const int", "starts", {pairs, pairs_starts}),
            ".repeats = " + (gradient_.window ? "1" : voxels)};
  }

  const Problem& problem_;
  const WeightGradient& gradient_;
  const std::vector<Statement>& statements_;
  Packing packing_;
  TapUsage usage_;
  OuterProducts products_;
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
