#include "compiler/families/gemm/product/methods.hpp"
#include "compiler/families/gemm/work.hpp"
#include "compiler/tensor_cores/precision.hpp"
#include "templates/product/format.cuh"

namespace spartile::compiler {

using namespace dsl;

TiledProduct::TiledProduct(const ProductSpace& space, const LoopNest& nest,
                           const ConvSchedule& asked)
    : space_(space), problem_(space.problem), left_(space.left()), layer_(measure(nest, asked)) {
  // The general variant has one block for all extents.
  Layer shaping = layer_;
  shaping.features = *asked.slice;
  if (!space.is_regular) shaping.channels = 1;
  const std::vector<GemmConfig> ranked = rank_gemms(problem_.target, shaping, asked, why_not_);
  if (ranked.empty()) return;
  config_ = ranked.front();
  if (!space.product.is_grouped()) config_.skip = 0;
  // A stage that is computed is never in flight, so more of them would only cost resident blocks.
  if (left_.is_computed) config_.stages = 2;
  const int product_bytes = config_.voxels * padded_slice(config_.slice) * int{sizeof(float)};
  while (space.whole.reduction && config_.stages * config_.stage_bytes(layer_) < product_bytes)
    ++config_.stages;
  if (shared_bytes() > problem_.target.shared_bytes_per_block)
    why_not_ = "a block would need too much shared memory";
}

Layer TiledProduct::measure(const LoopNest& nest, const ConvSchedule& asked) const {
  const ScalarType right = space_.right().type;
  const int dense_bytes = static_cast<int>(size_of(left_.type));
  const int weight_bytes = right == left_.type ? dense_bytes : 4;
  const std::int64_t depth = space_.value(Product::depth);
  const Statement& statement = space_.statement;
  const Expr given = space_.whole.reduction.value_or(space_.product.sum);
  return {.usage = {nullptr, Window{}, space_.value(Product::rows)},
          .taps = 1,
          .packs = space_.value(Product::batch),
          .channels = depth,
          .features = space_.value(Product::features),
          .input_bytes = left_.vector * dense_bytes,
          .dense_bytes = dense_bytes,
          .weight_bytes = weight_bytes,
          .promotes =
              weight_bytes == 2 &&
              (!space_.is_regular || needs_promotion(problem_.op, nest, depth, asked.precision)),
          .packs_weights = !problem_.is_bound(space_.product.right),
          .epilogue_instructions =
              ExpressionWork(problem_, {}, {given}).add(statement.value).instructions,
          .output_bytes = static_cast<int>(size_of(problem_.op.tensors[statement.target].type)),
          .computes_input = left_.is_computed,
          .has_short_weights = weight_bytes == 4 && size_of(right) == 2};
}

GemmLayout TiledProduct::layout() const {
  return {layer_, config_, left_.type, layer_.weight_bytes == 2 ? left_.type : ScalarType::f32,
          space_.product.is_grouped() ? problem_.value_of(space_.line_count()) : 1};
}

int TiledProduct::entries_at() const { return config_.shared_bytes(layer_); }

int TiledProduct::shared_bytes() const {
  return entries_at() +
         space_.product.is_along(Product::rows) * config_.voxels * int{sizeof(ListedEntry)};
}

int TiledProduct::result_vector() const {
  return space_.result_vector(std::min(config_.warp_features / 8, space_.whole.reduction ? 4 : 8));
}

int TiledProduct::run_vector() const { return space_.result_vector(4); }

BufferId TiledProduct::add_packing(Program& program, Variant& variant) const {
  KernelWriter kernel(program, problem_, "product/multiply.cuh", "pack_right", helper_threads,
                      false);
  Packing(problem_, no_id, {}, 1).write(kernel);
  layout().write_blocking(kernel);
  const LoopNest nest = space_.nest_along(Product::features, space_.product.right);
  FunctionWriter right(kernel, nest, 1);
  right.add("constexpr int e = 0;");
  right.add(fmt::format("return {};", right.value(space_.product.right)));
  right.define("float right(const Point& at)");
  return layout().finish_packing(program, kernel, variant, {space_.write(kernel, program, false)},
                                 space_.size(Product::batch), false);
}

std::vector<std::string> TiledProduct::arguments(KernelWriter& kernel, Program& program,
                                                 BufferId weights) const {
  const std::string space = space_.write(kernel, program, true);
  std::vector<std::string> plan =
      layout().plan_fields(kernel, space_.size(Product::batch), weights);
  plan.push_back(".partials = " +
                 designated({".rows = " + kernel.integer("row_count", space_.size(Product::rows)),
                             kernel.integer("features", space_.size(Product::features))}));
  return {space, designated(plan)};
}

void TiledProduct::write_terms(KernelWriter& kernel) const {
  const Expr& reduction = *space_.whole.reduction;
  const Expr& sum = space_.product.sum;
  LoopNest nest = space_.nest_along(Product::features, reduction.operands[0]);
  nest.batch = space_.result_nest().batch;
  FunctionWriter terms(kernel, nest, run_vector(), [&](const Expr& part) {
    return part == sum ? std::optional<std::string>("products[e]") : std::nullopt;
  });
  terms.add(fmt::format("return Vector<{}, Config::run_vector>::from([&](int e) {{ return {}; }});",
                        cuda_type(problem_.op, reduction.kind),
                        terms.value(reduction.operands[0])));
  terms.define("auto terms(const Point& at, const Vector<float, Config::run_vector>& products)");
  kernel.with_any_layout([&] {
    FunctionWriter alone(kernel, nest, 1);
    alone.add("constexpr int e = 0;");
    alone.add(fmt::format("return {};", alone.value(sum)));
    alone.define("float product(const Point& at)");
  });
}

void TiledProduct::write_line_finish(KernelWriter& kernel) const {
  const Expr& reduction = *space_.whole.reduction;
  kernel.constant("run_vector", run_vector());
  kernel.define(fmt::format("using Reducer = {};", reducer_type(problem_.op, reduction)));
  const LoopNest nest = space_.result_nest();
  FunctionWriter finish(kernel, nest, run_vector(),
                        [&](const Expr& part) -> std::optional<std::string> {
                          if (part != reduction) return std::nullopt;
                          return fmt::format("(count > 0 ? totals[e].result(count) : {})",
                                             finish.value(part.operands[1]));
                        });
  finish.store_outputs();
  finish.define(
      "void finish(const Point& at, const Reducer (&totals)[Config::run_vector], int count)");
}

Variant TiledProduct::write(Program& program) const {
  const bool reduces = space_.whole.reduction.has_value();
  const auto start = [&](const char* function, int threads) {
    return KernelWriter(program, problem_, reduces ? "product/reduce.cuh" : "product/multiply.cuh",
                        function, threads, space_.is_regular);
  };
  Variant variant;
  const BufferId weights = add_packing(program, variant);

  KernelWriter kernel = start(reduces ? "reduce_products" : "multiply", config_.threads);
  Packing(problem_, no_id, {}, 1).write(kernel);
  layout().write_blocking(kernel);
  layout().write_pipeline(
      kernel, space_.is_regular && !problem_.varies(space_.size(Product::depth)), left_.vector);
  kernel.constant("entries_at", entries_at());
  space_.write_operand(kernel, "left", left_);
  space_.write_scaled(kernel, result_vector());
  std::vector<std::string> given = arguments(kernel, program, weights);
  BufferId partials = no_id;
  if (reduces) {
    // A sum of 64-bit integers has the largest totals.
    const Expr& total = *space_.whole.reduction;
    const int total_bytes = total.kind != Kind::real                               ? 16
                            : total.as<Reduction>()->reducer == Reducer::logsumexp ? 8
                                                                                   : 4;
    partials =
        program.add_scratch(2 * layer_.packs * ceil_div(space_.value(Product::rows), run_entries) *
                            layer_.features * total_bytes);
    kernel.constant("vector", result_vector());
    write_terms(kernel);
    write_line_finish(kernel);
    given.push_back(kernel.pointer("void", "partials", partials));
  } else {
    Epilogue{.nest = space_.result_nest(), .sum = space_.product.sum, .vector = result_vector()}
        .write(kernel);
  }
  // Each line may leave a tile partly empty.
  const Extent height(config_.voxels);
  const Extent full_tiles('/', space_.size(Product::rows), height);
  const Count::Term tiles = space_.product.is_grouped()
                                ? Count::Term{{'+', full_tiles, space_.line_count()}}
                                : Count::Term{space_.size(Product::rows), config_.voxels};
  kernel.finish(variant, given, {layout().slices(), {tiles, {space_.size(Product::batch)}}})
      .shared_bytes = shared_bytes();
  if (!reduces) return variant;

  KernelWriter merge = start("merge_runs", helper_threads);
  write_line_finish(merge);
  const Count blocks{1,
                     {{space_.size(Product::batch)},
                      {space_.line_count()},
                      {space_.size(Product::features), run_vector()}},
                     helper_threads};
  const bool is_small =
      space_.is_regular && blocks.evaluate(problem_.extents) < UINT32_MAX / helper_threads;
  merge.alias("Flat", is_small ? "unsigned" : "unsigned long long");
  given = arguments(merge, program, weights);
  given.push_back(merge.pointer("void", "partials", partials));
  merge.finish(variant, given, blocks);
  return variant;
}

}  // namespace spartile::compiler
