#include "compiler/families/matrix/emit.hpp"

#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/loader.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

void write_row_and_source(KernelWriter& kernel, const MatrixProblem& matrix, int vector) {
  const Op& op = matrix.problem.op;
  Loader row(kernel, matrix.nest, vector);
  for (const Expr& part : matrix.parts.row) {
    if (matrix.nest.is_vector(part)) {
      row.add_vector(part);
    } else if (depends_on(part, matrix.nest.feature)) {
      const std::string type = fmt::format("Vector<{}, {}>", cuda_type(op, part.kind), vector);
      row.add(type,
              fmt::format("{}::from([&](int e) {{ return {}; }})", type, row.function.value(part)));
    } else {
      row.add(cuda_type(op, part.kind), row.function.value(part));
    }
  }
  row.define("Row", "Row load_row(const Point& at)");

  Loader source(kernel, matrix.nest, vector);
  for (const Expr& part : matrix.parts.source) source.add_vector(part);
  source.define("Source", "Source load_source(const Point& at)");
}

void write_source_addresses(KernelWriter& kernel, const MatrixProblem& matrix, int vector) {
  Loader addresses(kernel, matrix.nest, vector);
  std::vector<std::string> loads;
  for (const Expr& part : matrix.parts.source) {
    addresses.add(fmt::format("const {}*", addresses.function.vector_type(tensor_of(part))),
                  "&" + addresses.function.vector(part));
    loads.push_back(fmt::format("addresses.x{}[vectors]", loads.size()));
  }
  addresses.define("Addresses", "Addresses locate_source(const Point& at)");
  FunctionWriter load(kernel, matrix.nest, vector);
  load.add(fmt::format("return {{{}}};", join(loads)));
  load.define("Source load_source(const Addresses& addresses, int vectors)");
}

void write_accumulate(KernelWriter& kernel, const MatrixProblem& matrix, int vector) {
  const MessageParts& parts = matrix.parts;
  FunctionWriter function(
      kernel, matrix.nest, vector, [&](const Expr& expr) -> std::optional<std::string> {
        const TensorId tensor = tensor_of(expr);
        const auto working = [&](std::string widened) {
          return working_value(matrix.problem.op, std::move(widened), tensor);
        };
        if (const auto x = position_in(parts.source, expr)) {
          return working(fmt::format("source{}[e]", *x));
        }
        if (const auto x = position_in(parts.entry, expr)) {
          return tensor != no_id ? working(fmt::format("value{}", *x))
                                 : fmt::format("entry.x{}", *x);
        }
        if (const auto x = position_in(parts.row, expr)) {
          if (matrix.nest.is_vector(expr)) return working(fmt::format("row.x{}[e]", *x));
          return fmt::format("row.x{}{}", *x, depends_on(expr, matrix.nest.feature) ? "[e]" : "");
        }
        return std::nullopt;
      });
  if (parts.carries_place) {
    function.begin_with("at.column = entry.column, at.entry = entry.position;");
  }
  for (std::size_t x = 0; x < parts.entry.size(); ++x) {
    if (tensor_of(parts.entry[x]) != no_id)
      function.begin_with(fmt::format("const auto value{0} = widen(entry.x{0});", x));
  }
  for (std::size_t x = 0; x < parts.source.size(); ++x) {
    function.begin_with(fmt::format("const auto source{0} = widen(source.x{0});", x));
  }
  std::vector<std::string> messages;
  messages.reserve(matrix.nest.reductions.size());
  for (const Expr& reduction : matrix.nest.reductions) {
    messages.push_back(function.term(reduction.operands[0]));
  }
  function.add("#pragma unroll");
  function.add(fmt::format("for (int e = 0; e < Config::vector; ++e) totals.items[e].add({});",
                           join(messages)));
  function.define("void accumulate(Totals& totals, Point at, Row row, Entry entry, Source source)");
}

void write_finish(KernelWriter& kernel, const MatrixProblem& matrix, int vector) {
  FunctionWriter function(
      kernel, matrix.nest, vector, [&](const Expr& expr) -> std::optional<std::string> {
        if (contains(matrix.nest.statistics, expr)) {
          const bool is_peak = expr.as<Reduction>()->reducer == Reducer::peak;
          return is_peak ? "totals.softmax.peak" : "totals.softmax.result(count)";
        }
        const auto which = position_in(matrix.nest.reductions, expr);
        if (!which) return std::nullopt;
        std::string total = fmt::format("totals.items[e].result<{}>(count)", *which);
        if (matrix.nest.softmax()) total += " * normaliser";
        if (is_zero_when_empty(expr)) return total;
        return fmt::format("(count > 0 ? {} : {})", total, function.value(expr.operands[1]));
      });
  if (matrix.nest.softmax()) {
    function.begin_with("const auto normaliser = 1 / totals.softmax.result(count);");
  }
  function.store_outputs();
  function.define("void finish(const Point& at, const Totals& totals, int count)");
}

void write_reductions(KernelWriter& kernel, const MatrixProblem& matrix, const LaneShape& shape) {
  const Op& op = matrix.problem.op;
  kernel.constant("vector", shape.vector);
  kernel.constant("lanes", shape.lanes);
  kernel.constant("heads", shape.heads);
  kernel.constant("sweeps", shape.sweeps);
  std::string totals =
      fmt::format("LaneTotals<{}, Config::vector>", reductions_type(op, matrix.nest.reductions));
  if (matrix.nest.softmax()) {
    totals = fmt::format("SoftmaxTotals<{}, {}>", totals, cuda_type(op, Kind::real));
  }
  kernel.define(fmt::format("using Totals = {};", totals));
  write_row_and_source(kernel, matrix, shape.vector);
  if (shape.sweeps > 1) write_source_addresses(kernel, matrix, shape.vector);
  write_accumulate(kernel, matrix, shape.vector);
  write_finish(kernel, matrix, shape.vector);
}

}  // namespace

bool write_entry(KernelWriter& kernel, const MatrixProblem& matrix, std::string_view signature,
                 const Resolver& scores) {
  const Op& op = matrix.problem.op;
  Loader entry(kernel, matrix.nest, 1, scores);
  for (const Expr& part : matrix.parts.entry) {
    const TensorId tensor = tensor_of(part);
    std::string value = tensor != no_id ? entry.function.element(part) : entry.function.value(part);
    if (tensor != no_id && op.tensors[tensor].on_pattern() && kernel.evicts_first()) {
      value = fmt::format("load_once({})", value);
    }
    entry.add(cuda_type(held_type(op, part)), std::move(value));
  }
  if (matrix.parts.carries_place) {
    entry.add("int", "column", "at.column");
    entry.add("int", "position", "at.entry");
  }
  entry.define("Entry", fmt::format("Entry {}", signature));
  if (const int bytes = matrix.parts.entry_bytes(op)) {
    kernel.define(fmt::format("static_assert(sizeof(Entry) == {});", bytes));
  }
  return entry.function.used_ends() || matrix.parts.carries_place;
}

void write_op(KernelWriter& kernel, const MatrixProblem& matrix, const LaneShape& shape) {
  kernel.constant("is_scored", false);
  write_entry(kernel, matrix, "load_entry(const Point& at)");
  write_reductions(kernel, matrix, shape);
}

void write_scored_op(KernelWriter& kernel, const MatrixProblem& matrix, const LaneShape& shape,
                     int depth_vector) {
  const Expr* const softmax = matrix.nest.softmax();
  const std::string real = cuda_type(matrix.problem.op, Kind::real);
  kernel.constant("is_scored", true);
  kernel.constant("has_scores", matrix.scoring.has_value());
  kernel.constant("has_softmax", softmax != nullptr);
  if (matrix.scoring) {
    matrix.scoring->write(kernel, depth_vector);
  } else {
    kernel.define("struct Scores {};");
  }
  const Resolver scores = resolve_scores(kernel, matrix.nest);
  if (softmax) {
    FunctionWriter logit(kernel, matrix.nest, 1, scores);
    logit.add(fmt::format("return {};", logit.value(softmax->operands[0])));
    logit.define(real + " logit(const Point& at, const Scores& scores)");
  }
  write_entry(kernel, matrix,
              fmt::format("load_entry(const Point& at, const Scores& scores, {} softmax)", real),
              scores);
  write_reductions(kernel, matrix, shape);
}

void write_dense_and_scale(KernelWriter& kernel, const MatrixProblem& matrix,
                           std::span<const LinearMessage> products, int vector) {
  FunctionWriter dense(kernel, matrix.nest, vector);
  dense.return_nth(products, [&](const LinearMessage& sum) { return dense.vector(sum.dense); });
  dense.define("const auto& dense(const Point& at, int n)");
  FunctionWriter scale(kernel, matrix.nest, vector);
  scale.return_nth(products, [&](const LinearMessage& sum) {
    return fmt::format("Vector<float, Config::vector>::from([&](int e) {{ return {}; }})",
                       scale.value(sum.scale));
  });
  scale.define("auto scale(const Point& at, int n)");
}

void write_stage_source(KernelWriter& kernel, const MatrixProblem& matrix, const LaneShape& shape) {
  kernel.define(fmt::format("static_assert(sizeof(Source) == {});",
                            matrix.parts.source_bytes(matrix.problem.op, shape.vector)));
  FunctionWriter function(kernel, matrix.nest, shape.vector);
  for (std::size_t x = 0; x < matrix.parts.source.size(); ++x) {
    function.add(
        fmt::format("copy_async(staged.x{}, {});", x, function.vector(matrix.parts.source[x])));
  }
  function.define("void stage_source(Source& staged, const Point& at)");
}

std::string list_field(KernelWriter& kernel, Listing listing,
                       const MatrixProblem::ListBuffers& buffers) {
  constexpr std::array names{"Listing::stored", "Listing::permuted", "Listing::full"};
  kernel.constant("listing", names[static_cast<int>(listing)]);
  kernel.constant("evicts_first", kernel.evicts_first());
  return ".list = " + designated({kernel.pointer("const int", "columns", buffers.columns),
                                  kernel.pointer("const int", "originals", buffers.originals)});
}

std::string merge_field(KernelWriter& kernel, Program& program, const MatrixProblem& matrix,
                        const LaneShape& shape, MergeShape merge) {
  const std::int64_t lane_bytes = shape.vector * total_bytes(matrix.problem.op, matrix.nest) +
                                  (matrix.nest.softmax() ? 2 * sizeof(double) : 0);
  kernel.define(fmt::format("static_assert(sizeof(Totals) <= {});", lane_bytes));

  const std::int64_t split_count = std::ssize(merge.splits) + merge.unlisted_splits;
  const auto per_slab = [&](std::int64_t bytes) {
    return matrix.grid(bytes, shape.slice(), shape.heads).evaluate(matrix.problem.extents);
  };
  return ".merge = " +
         designated(
             {kernel.pointer("const Split", "splits", program.add_array(std::move(merge.splits))),
              kernel.integer("split_count", split_count),
              kernel.integer("piece_count", merge.piece_count),
              kernel.pointer("void", "partials",
                             program.add_scratch(per_slab(lane_bytes * shape.sweeps * merge.places *
                                                          merge.piece_count))),
              kernel.pointer("unsigned", "tickets",
                             program.add_zeros(per_slab(split_count * sizeof(unsigned))))});
}

Launch& finish_kernel(KernelWriter& kernel, Variant& variant, const MatrixProblem& matrix,
                      const LaneShape& shape, const std::vector<std::string>& plan_fields,
                      std::int64_t task_blocks) {
  variant.width = width_of(matrix.problem.op, matrix.nest);
  const bool covers_depth = matrix.scoring && matrix.scoring->depth_extent() == variant.width;
  variant.width_multiple =
      std::max(shape.vector, covers_depth && kernel.is_regular() ? matrix.scoring->vector() : 1);
  return kernel.finish(variant,
                       {kernel.integer("width", variant.width),
                        batch_argument(kernel, batch_extents(matrix.problem.op, matrix.nest)),
                        designated(plan_fields)},
                       matrix.grid(task_blocks, shape.slice(), shape.heads));
}

}  // namespace spartile::compiler
