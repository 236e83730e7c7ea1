#include "compiler/families/gemm/product/space.hpp"

#include <numeric>
#include <ranges>

#include "base/text.hpp"
#include "compiler/patterns/statistics.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

// The 16-bit type that holds every value of `expr`, or else f32. It is nothing if any would.
std::optional<ScalarType> exact_type(const Op& op, const Expr& expr) {
  if (tensor_of(expr) != no_id) {
    const ScalarType type = op.tensors[tensor_of(expr)].type;
    return size_of(type) == 2 ? type : ScalarType::f32;
  }
  if (expr == zero_of(Kind::real)) return std::nullopt;
  const bool selects =
      std::ranges::any_of(std::array{Function::where, Function::min, Function::max, Function::relu,
                                     Function::abs, Function::negate},
                          [&](Function function) { return expr.is(function); });
  if (!selects) return ScalarType::f32;
  std::optional<ScalarType> common;
  for (const Expr& operand : std::span(expr.operands).subspan(expr.is(Function::where))) {
    const std::optional<ScalarType> own = exact_type(op, operand);
    if (own) common = common.value_or(*own) == own ? own : ScalarType::f32;
  }
  return common;
}

}  // namespace

ProductSpace::ProductSpace(const Problem& solved, const LoopNest& nest, bool regular)
    : problem(solved),
      statement(nest.statements.front()),
      whole(as_product(solved, statement).value()),
      is_regular(regular) {}

Extent ProductSpace::dense_size(Product::Axis axis) const {
  Extent size(1);
  for (const IndexId index : product.axes[axis])
    size = {'*', size, problem.op.indices[index].range};
  return size;
}

Extent ProductSpace::size(Product::Axis axis) const {
  if (!product.is_along(axis)) return dense_size(axis);
  return {'*', problem.entry_count(product.entries->pattern), dense_size(axis)};
}

std::optional<Domain::Sparse> ProductSpace::lines() const {
  if (whole.reduction) return *whole.reduction->as<Reduction>()->domain.as<Domain::Sparse>();
  if (!product.is_grouped()) return std::nullopt;
  const Product::Entries& entries = *product.entries;
  return {{entries.pattern, entries.group, entries.group == entries.column}};
}

Extent ProductSpace::line_count() const {
  return lines() ? problem.op.indices[lines()->anchor].range : Extent(1);
}

int ProductSpace::vector_along(Product::Axis axis, int most) const {
  const Extent& range = problem.op.indices[product.axes[axis].back()].range;
  return is_regular && !problem.varies(range) ? std::gcd(problem.value_of(range), most) : 1;
}

Operand ProductSpace::operand(const Expr& value, Product::Axis axis) const {
  const ScalarType type = exact_type(problem.op, value).value_or(ScalarType::f32);
  return {value, axis, type, vector_along(axis, static_cast<int>(16 / size_of(type))),
          !nest_along(axis, value).is_vector(value)};
}

Operand ProductSpace::left() const {
  return operand(product.left, product.is_outer ? Product::rows : Product::depth);
}

Operand ProductSpace::right() const { return operand(product.right, Product::features); }

int ProductSpace::result_vector(int most) const {
  if (statement.indices.back() != product.axes[Product::features].back()) return 1;
  const int bytes = static_cast<int>(size_of(problem.op.tensors[statement.target].type));
  return vector_along(Product::features, std::min(most, 16 / bytes));
}

LoopNest ProductSpace::nest_along(Product::Axis axis, const Expr& value) const {
  LoopNest nest{.statements = {{statement.target, {}, value}},
                .feature = product.axes[axis].back()};
  for (const std::vector<IndexId>& indices : product.axes)
    nest.batch.insert(nest.batch.end(), indices.begin(), indices.end());
  if (product.entries) {
    nest.row = product.entries->row;
    nest.column = product.entries->column;
  }
  return nest;
}

LoopNest ProductSpace::result_nest() const {
  LoopNest nest = nest_along(Product::features, statement.value);
  nest.statements = {statement};
  nest.batch.resize(nest.batch.size() - product.axes[Product::depth].size());
  for (IndexId* end : {&nest.row, &nest.column}) {
    if (!contains(statement.indices, *end)) *end = no_id;
  }
  return nest;
}

ExpressionWork ProductSpace::work_of(const Operand& operand, int length, Product::Axis across,
                                     int count) const {
  const IndexId along = product.axes[operand.axis].back();
  const double in_warp = std::min(length, warp_size * operand.vector);
  LaneMap lanes{
      .indices = {{along, {in_warp, 1.0 * length}}}, .feature = along, .vector = operand.vector};
  Spread places{warp_size * operand.vector / in_warp, 1.0 * count};
  const auto take = [&](double extent) {
    const Spread own{std::min(places.in_warp, extent), std::min(places.in_block, extent)};
    places = {std::ceil(places.in_warp / extent), std::ceil(places.in_block / extent)};
    return own;
  };
  for (const IndexId index : product.axes[across] | std::views::reverse)
    lanes.indices[index] =
        take(std::max<double>(problem.value_of(problem.op.indices[index].range), 1));
  if (product.is_along(across)) {
    const Product::Entries& entries = *product.entries;
    const Domain::Sparse line = lines().value_or(Domain::Sparse{entries.pattern, entries.row});
    lanes.entries = {places.in_warp, places.in_block, line.by_column};
    lanes.indices[line.by_column ? entries.row : entries.column] = {places.in_warp, places.in_block,
                                                                    true};
    take(std::max(line_statistics(problem, line).mean, 1.0));
    lanes.indices[line.anchor] = places;
  }
  ExpressionWork work(problem, lanes, {product.sum});
  work.add(operand.value);
  return work;
}

std::string ProductSpace::write(KernelWriter& kernel, Program& program, bool listed) const {
  std::vector<std::string> extents;
  const std::array bounds{"first_row", "first_feature", "first_depth", "rank"};
  for (std::size_t axis = 0; axis < bounds.size(); ++axis) {
    for (const IndexId index : product.axes.at(axis)) {
      extents.push_back(
          kernel.integer(fmt::format("extent{}", extents.size()), problem.op.indices[index].range));
    }
    kernel.constant(bounds.at(axis), extents.size());
  }
  const bool by_column = lines() && lines()->by_column;
  kernel.constant("listed_axis", product.entries ? product.entries->axis : -1);
  kernel.constant("by_column", by_column);
  kernel.constant("by_lines", product.is_grouped());

  std::vector fields{fmt::format(".extents = {{{}}}", join(extents))};
  if (product.entries && listed) {
    const TensorId pattern = product.entries->pattern;
    const IndexedOn side = problem.indexed_on(pattern);
    fields.push_back(kernel.pointer("const int", "rows", program.rows_of_entries(pattern, side)));
    fields.push_back(
        kernel.pointer("const int", "columns", program.lines_of(pattern, false, side).indices));
    const LineBuffers list = program.lines_of(pattern, by_column, side);
    fields.push_back(kernel.pointer("const int", "originals", list.originals));
    fields.push_back(kernel.pointer("const int", "starts", list.offsets));
  }
  fields.push_back(kernel.integer("lines", line_count()));
  return "Space<Config>" + designated(fields);
}

void ProductSpace::write_operand(KernelWriter& kernel, std::string_view name,
                                 const Operand& operand) const {
  const LoopNest nest = nest_along(operand.axis, operand.value);
  FunctionWriter function(kernel, nest, operand.vector);
  function.add(operand.is_computed
                   ? fmt::format("return Vector<{}, {}>::from([&](int e) {{ return {}; }});",
                                 cuda_type(operand.type), operand.vector,
                                 function.value(operand.value))
                   : fmt::format("return {};", function.vector(operand.value)));
  function.define(
      fmt::format("{} {}(const Point& at)", operand.is_computed ? "auto" : "const auto&", name));
}

void ProductSpace::write_scaled(KernelWriter& kernel, int vector) const {
  std::vector<Factor> factors{{product.sum}};
  factors.insert(factors.end(), product.outside.begin(), product.outside.end());
  const LoopNest nest = nest_along(Product::features, multiply_out(product.outside));
  FunctionWriter function(kernel, nest, vector, [&](const Expr& part) {
    return part == product.sum ? std::optional<std::string>("totals[e]") : std::nullopt;
  });
  function.add(fmt::format("return totals.from([&](int e) {{ return {}; }});",
                           function.value(multiply_out(factors))));
  function.define("auto scaled(const Point& at, const Vector<float, Config::vector>& totals)");
  kernel.constant("is_scaled", !product.outside.empty());
}

}  // namespace spartile::compiler
