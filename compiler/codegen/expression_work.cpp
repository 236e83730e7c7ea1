#include "compiler/codegen/expression_work.hpp"

#include <cmath>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "compiler/patterns/statistics.hpp"
#include "templates/conv/format.cuh"

namespace spartile::compiler {

using namespace dsl;

namespace {

constexpr std::uint64_t by_feature = 1;

}  // namespace

// As NVRTC 13.0 expands them.
double instructions_of(const Op& op, const Expr& call) {
  const bool is_complex = call.operands.front().kind == Kind::complex;
  const double series = op.double_precision ? 2 : 1;
  switch (*call.as<Function>()) {
    case Function::multiply:
      return is_complex ? 5 : 1;
    case Function::divide:
      return is_complex ? 18 : 1;
    case Function::abs:
      return is_complex ? 25 : 1;
    case Function::remainder:
      return call.kind == Kind::real ? 60 : 8;
    case Function::floor_divide:
      return 6;
    case Function::sqrt:
      return is_complex ? 50 : 1;
    case Function::exp:
    case Function::silu:
    case Function::sigmoid:
      return series * (is_complex ? 80 : 19);
    case Function::erf:
    case Function::asin:
    case Function::acos:
    case Function::elu:
    case Function::expm1:
    case Function::tanh:
      return series * 24;
    case Function::log1p:
    case Function::atan2:
    case Function::log:
    case Function::sin:
    case Function::cos:
      return series * 36;
    case Function::erfc:
    case Function::gelu:
    case Function::softplus:
      return series * 55;
    case Function::pow:
      return series * 95;
    case Function::softmax_from:
      return 5;
    case Function::random:
      return 22;
    case Function::where:
    case Function::leaky_relu:
    case Function::freq:
      return 3;
    default:
      return is_complex ? 2 : 1;
  }
}

ExpressionWork::ExpressionWork(const Problem& problem, LaneMap lanes, std::vector<Expr> given)
    : problem_(problem), lanes_(std::move(lanes)), known_(std::move(given)) {}

ExpressionWork& ExpressionWork::add(const Expr& expr) {
  visit(expr);
  return *this;
}

ExpressionWork& ExpressionWork::add(const Statement& statement) {
  visit(statement.value);
  if (statement.as<Statement::Forbid>()) return *this;
  charge(0, 1 + 3.0 * statement.indices.size());
  if (size_of(problem_.op.tensors[statement.target].type) == 2) charge(by_feature, 1);
  store_bytes += bytes_of(target_of(statement), &Spread::in_warp);
  return *this;
}

ExpressionWork& ExpressionWork::add_tail(const LoopNest& nest) {
  constexpr double merging = 25;
  for (const Statement& statement : nest.statements) known_.push_back(target_of(statement));
  for (Expr total : nest.totals) charge(visit(*Chain(total).term), 1);
  if (!nest.tail.empty()) charge(0, merging * static_cast<double>(1 + nest.totals.size()));
  return *this;
}

ExpressionWork::Variation ExpressionWork::visit(const Expr& expr) {
  if (expr.operands.empty() && !expr.as<Access>()) {
    const auto* index = expr.as<IndexValue>();
    return index ? variation_of(index->index) : 0;
  }
  if (contains(known_, expr)) {
    Variation variation = 0;
    for (const IndexId index : free_indices(expr)) variation |= variation_of(index);
    return variation;
  }
  // The compiler computes a repeated part once. Looking for the cheap ones would take too long.
  const bool is_call = expr.as<Function>() != nullptr;
  if (!is_call || instructions_of(problem_.op, expr) > 3) known_.push_back(expr);
  if (tensor_of(expr) != no_id) return visit_read(expr);
  if (expr.as<Reduction>()) return visit_loop(expr);
  Variation variation = 0;
  for (const Expr& operand : expr.operands) variation |= visit(operand);
  const auto is_number = [](const Expr& operand) { return operand.as<Number>() != nullptr; };
  if (is_call && !std::ranges::all_of(expr.operands, is_number))
    charge(variation, instructions_of(problem_.op, expr));
  return variation;
}

ExpressionWork::Variation ExpressionWork::visit_read(const Expr& read) {
  const Tensor& tensor = problem_.op.tensors[tensor_of(read)];
  if (tensor.is_scalar_input() || !tensor.has_values) return 0;
  Variation variation = 0;
  for (const IndexId index : free_indices(read)) variation |= variation_of(index);
  for (const Expr& subscript : read.operands) {
    if (!subscript.as<IndexValue>()) charge(visit(subscript), 1);
  }
  const auto* access = read.as<Access>();
  const bool is_vector = access
                             ? !access->indices.empty() && access->indices.back() == lanes_.feature
                             : is_read_along(read, lanes_.feature);
  // In a loop, an address only steps.
  const double addressing = variation > by_feature ? 2.1 : 1 + 3.0 * tensor.stored_rank();
  charge(is_vector ? variation & ~by_feature : variation, addressing);
  if (size_of(tensor.type) == 2) charge(variation, widening_instructions);

  const bool is_scattered =
      std::ranges::any_of(axes_of(read), [](const auto& axis) { return axis.first.is_scattered; });
  const double loaded = trips_of(variation) * bytes_of(read, &Spread::in_warp);
  // A stencil's reads overlap.
  const bool is_shifted = !access && std::ranges::all_of(read.operands, is_static);
  const double distinct = is_shifted && !shifted_.insert(tensor_of(read)).second
                              ? 0
                              : bytes_of(read, &Spread::in_block);
  load_bytes += loaded;
  block_bytes += distinct;
  if (!is_scattered) direct_bytes += loaded;
  if (is_scattered || tensor.on_pattern()) gathered_bytes += distinct;
  return variation;
}

ExpressionWork::Variation ExpressionWork::visit_loop(const Expr& expr) {
  const Reduction& reduction = *expr.as<Reduction>();
  Variation outer = 0;
  for (const IndexId index : free_indices(expr)) outer |= variation_of(index);
  Loop loop = open_loop(reduction.domain);
  // A lane runs the whole loop once for each of its features.
  const int repeats = (outer & by_feature) != 0 && !lanes_.lists_taps ? lanes_.vector : 1;
  loop.trips *= repeats * trips_of(outer);
  loop.most_trips *= repeats * trips_of(outer, &Loop::most_trips);
  constexpr double opening = 14;
  constexpr double lookup = 50;
  charge(outer, reduction.domain.is_lookup() ? lookup : opening);

  loops_.push_back(std::move(loop));
  lanes_.vector /= repeats;
  const Variation own = variation_of(reduction.domain.index);
  visit(expr.operands[0]);
  constexpr double listed_trip = 4;
  constexpr double dense_trip = 2.2;
  if (lanes_.lists_taps) {
    constexpr double finding = 16;
    charge(own, finding);
    charge(own | by_feature, 1);
  }
  charge(own,
         combining_instructions(expr) + (reduction.domain.is_dense() ? dense_trip : listed_trip));
  lanes_.vector *= repeats;
  loops_.pop_back();
  for (const Expr& operand : std::span(expr.operands).subspan(1)) outer |= visit(operand);
  return outer;
}

ExpressionWork::Variation ExpressionWork::variation_of(IndexId index) const {
  for (std::size_t depth = 0; depth < loops_.size(); ++depth) {
    if (contains(loops_[depth].indices, index))
      return Variation{2} << std::min<std::size_t>(depth, 62);
  }
  return index == lanes_.feature ? by_feature : 0;
}

// A warp loops for as long as any of its lanes does.
ExpressionWork::Loop ExpressionWork::open_loop(const Domain& domain) {
  const auto range_of = [&](IndexId index) {
    return static_cast<double>(problem_.value_of(problem_.op.indices[index].range));
  };
  const Spread anchor = lanes_.indices[domain.anchor()];
  Loop loop{domain.bound()};
  if (const auto* sparse = domain.as<Domain::Sparse>()) {
    const RowStatistics lines = line_statistics(problem_, *sparse);
    loop = {loop.indices, sparse->pattern, lines.longest_of(anchor.in_warp), 1.0 * lines.longest};
  } else if (const auto* window = domain.as<Domain::Window>(); window && !window->tap_is_given) {
    loop.trips = loop.most_trips = problem_.window(window->window).taps();
    if (window->tap != no_id) lanes_.indices[window->tap] = {1, loop.trips};
    if (lanes_.lists_taps) {
      // Voxels lie on surfaces, and the last round is half empty.
      constexpr double listing = 7;
      charge(0, listing * loop.trips);
      loop.trips = std::pow(loop.trips, 2.0 / 3) + window_gathers / 2.0;
    }
  } else if (const auto* both = domain.as<Domain::Intersection>()) {
    const RowStatistics first = line_statistics(problem_, both->first),
                        second = line_statistics(problem_, both->second);
    loop.trips = first.longest_of(warp_size) + second.longest_of(warp_size);
    loop.most_trips =
        std::max(loop.trips, 2.0 * std::min(first.longest, second.longest) / warp_size);
  } else if (domain.as<Domain::Range>()) {
    // The ranges are taken to cover the index's own about once.
    const double parts =
        domain.inputs().empty() ? 1 : std::max(range_of(domain.inputs().front()), 1.0);
    loop.trips = loop.most_trips = std::ceil(range_of(domain.index) / parts);
  } else if (domain.is_dense() || domain.as<Domain::Share>()) {
    const double parts = domain.is_dense() ? 1 : std::max(range_of(domain.anchor()), 1.0);
    loop.trips = loop.most_trips = std::ceil(range_of(domain.index) / parts);
  }
  lanes_.indices[domain.index] = domain.is_dense()
                                     ? Spread{1, loop.trips}
                                     : Spread{anchor.in_warp, anchor.in_block * loop.trips, true};
  return loop;
}

// What does not vary with the inner loops is computed outside them.
double ExpressionWork::trips_of(Variation variation, double Loop::*which) const {
  return variation > by_feature ? loops_[std::bit_width(variation) - 2].*which : 1;
}

void ExpressionWork::charge(Variation variation, double count) {
  if ((variation & by_feature) != 0) count *= lanes_.vector;
  instructions += count * trips_of(variation);
  most_instructions += count * trips_of(variation, &Loop::most_trips);
}

// As they lie in memory, each with its extent.
std::vector<std::pair<Spread, double>> ExpressionWork::axes_of(const Expr& read) const {
  const auto spread_of = [&](const Expr& subscript) {
    Spread all{.is_scattered = !is_static(subscript)};
    for (const IndexId index : free_indices(subscript)) {
      const auto found = lanes_.indices.find(index);
      if (found == lanes_.indices.end()) continue;
      all = {std::max(all.in_warp, found->second.in_warp),
             std::max(all.in_block, found->second.in_block),
             all.is_scattered || found->second.is_scattered};
    }
    return all;
  };
  std::vector<Expr> subscripts = read.operands;
  if (const auto* access = read.as<Access>())
    std::ranges::transform(access->indices, std::back_inserter(subscripts), of_index);
  const TensorId pattern = problem_.op.tensors[tensor_of(read)].pattern;
  const std::vector<std::int64_t> shape = problem_.planned_shape(tensor_of(read));
  const bool has_ends = subscripts.size() > shape.size();
  std::vector<std::pair<Spread, double>> axes;
  if (has_ends) {
    Spread entries = lanes_.entries;
    for (const Loop& loop : loops_) {
      const Expr walked = of_index(loop.indices.front());
      if (loop.pattern == pattern && contains(std::span(subscripts).first(2), walked))
        entries = spread_of(walked);
    }
    axes.emplace_back(entries, shape.front());
  }
  for (const Expr& subscript : std::span(subscripts).subspan(has_ends ? 2 : 0))
    axes.emplace_back(spread_of(subscript), shape[axes.size()]);
  return axes;
}

double ExpressionWork::bytes_of(const Expr& read, double Spread::*among) const {
  const double size = size_of(problem_.op.tensors[tensor_of(read)].type);
  double run = size;
  double runs = 1;
  bool is_whole = true;  // The later axes are covered, so this one's values can join their run.
  const auto axes = axes_of(read);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const double values = std::min(axis->first.*among, axis->second);
    (is_whole && !axis->first.is_scattered ? run : runs) *= values;
    is_whole &= !axis->first.is_scattered && values == axis->second;
  }
  return std::min(runs * std::ceil(run / sector_bytes) * sector_bytes,
                  size * problem_.element_count(tensor_of(read)) + sector_bytes);
}

double combining_instructions(const Expr& reduction) {
  const Reducer reducer = reduction.as<Reduction>()->reducer;
  constexpr double rescaling = 9.4;
  if (reducer == Reducer::exp_sum || reducer == Reducer::logsumexp) return rescaling;
  // A product fuses with its sum.
  return is_linear(reducer) && reduction.operands[0].is(Function::multiply) ? 0 : 1;
}

double footprint_of(const Problem& problem, std::span<const Statement> statements) {
  std::set<TensorId> tensors;
  for (const Statement& statement : statements) {
    tensors.merge(tensors_read(statement.value));
    if (!statement.as<Statement::Forbid>()) tensors.insert(statement.target);
  }
  double bytes = 0;
  for (const TensorId id : tensors) {
    const Tensor& tensor = problem.op.tensors[id];
    if (tensor.has_values) bytes += 1.0 * problem.element_count(id) * size_of(tensor.type);
  }
  return bytes;
}

}  // namespace spartile::compiler
