#include "reference/evaluate.hpp"

#include <algorithm>
#include <deque>

#include "base/fail.hpp"
#include "base/interrupt.hpp"
#include "base/utility.hpp"
#include "dsl/bounds.hpp"
#include "dsl/loops.hpp"
#include "dsl/messages.hpp"
#include "dsl/monotony.hpp"
#include "reference/cursor.hpp"
#include "reference/relax.hpp"
#include "reference/softmax.hpp"
#include "reference/transform.hpp"
#include "reference/wide.hpp"

namespace spartile::reference {
namespace {

using namespace dsl;

// A tree-walking interpreter. It evaluates a strip of neighbouring outputs at a time, one in each
// *lane*, to spread the cost of the walk.
class Evaluator : Cursor {
 public:
  using Cursor::Cursor;

  void run(const Statement& statement) {
    if (run_transform(instance_, statement, arrays_)) return;
    const bool on_pattern = op_.tensors[statement.target].on_pattern();
    strip_index_ =
        std::ssize(statement.indices) > (on_pattern ? 2 : 0) ? statement.indices.back() : no_id;
    walk(statement.value, [&](const Expr& part) {
      const auto* reduction = part.as<Reduction>();
      if (reduction && contains(reduction->domain.inputs(), strip_index_)) strip_index_ = no_id;
    });
    statement_ = &statement;
    loops_ = op_.loops_of(statement);
    normalise_softmaxes(statement.value);
    statement.as<Statement::Sweep>() ? sweep(statement)
                                     : loop(statement.value, arrays_[statement.target], 0);
    softmaxes_.clear();
    places_.clear();
    if (const auto* forbid = statement.as<Statement::Forbid>()) {
      const Array& faults = arrays_[statement.target];
      for (std::int64_t at = 0; at < faults.size(); ++at) {
        if (faults.get(at) != 0.0) reject("{}", forbid->message);
      }
    }
  }

  // Whether a cycle is negative can depend on rounding, so this computes in the op's own precision.
  // `ways` has a statement for each reduction.
  void run_relax(std::span<const Statement> ways) {
    std::vector<std::optional<Expr>> reversals;
    for (const Statement& way : ways) reversals.push_back(reversal_in(op_, way));
    const Statement& first = ways.front();
    strip_index_ = no_id;
    rounds_ = true;
    arrays_[first.target].round_to(op_.working_type(first.value.kind));
    Array* const links = parents_of(first) == no_id ? nullptr : &arrays_[parents_of(first)];
    relax(instance_, ways, arrays_[first.target], links, [&](const Edge& edge) {
      const Domain& domain = ways[edge.way].value.as<Reduction>()->domain;
      std::int64_t batch = edge.batch;
      for (auto index = first.indices.rbegin(); index != first.indices.rend(); ++index) {
        if (*index == domain.anchor()) continue;
        position_[*index] = batch % ranges_[*index];
        batch /= ranges_[*index];
      }
      position_[domain.index] = edge.sender;
      position_[domain.anchor()] = edge.receiver;
      entry_[domain.index] = edge.entry;
      Value value;
      if (reversals[edge.way]) compute(*reversals[edge.way], {&value, 1}, 0);
      if (value != 0.0) {
        throw Error(Error::Kind::input, reversal_message(op_.tensors[first.target].name));
      }
      compute(ways[edge.way].value.operands[0], {&value, 1}, 0);
      return value.real();
    });
    rounds_ = false;
    places_.clear();
  }

 private:
  static constexpr std::int64_t widest_strip = 128;

  // Each softmax is evaluated whole, innermost first, in the shape of the statement's target.
  void normalise_softmaxes(const Expr& expr) {
    for (const Expr& operand : expr.operands) normalise_softmaxes(operand);
    if (!expr.is(Function::softmax)) return;
    const TensorId target = statement_->target;
    Array values(Shape(instance_.planned_shape(target)), false);
    loop(expr.operands[0], values, 0);
    normalise_rows(*instance_.patterns.at(op_.tensors[target].pattern), values);
    softmaxes_.emplace(&expr, std::move(values));
  }

  // A row is computed whole before any of it is stored.
  void sweep(const Statement& statement) {
    const Tensor& target = op_.tensors[statement.target];
    const bool is_narrow =
        !target.is_plain_let() && target.type != op_.working_type(kind_of(target.type));
    Array& values = arrays_[statement.target];
    Array next = values;
    const std::int64_t rows = values.shape()[0], width = values.strides()[0];
    for (std::int64_t turn = 0; turn < rows; ++turn) {
      const std::int64_t row = position_[statement.indices[0]] =
          statement.as<Statement::Sweep>()->is_down ? rows - 1 - turn : turn;
      loop(statement.value, next, 1);
      for (std::int64_t at = row * width; at < (row + 1) * width; ++at)
        values.set(at, is_narrow ? rounded(target.type, next.get(at)) : next.get(at));
    }
  }

  void loop(const Expr& value, Array& result, std::size_t axis) {
    if (axis == loops_.size()) return assign(value, result, 1);
    const IndexId index = loops_[axis].index;
    if (index != strip_index_)
      return for_each(loops_[axis], [&] { loop(value, result, axis + 1); });
    std::int64_t& first = position_[index];
    for (first = 0; first < ranges_[index]; first += widest_strip) {
      assign(value, result, std::min(widest_strip, ranges_[index] - first));
    }
  }

  void assign(const Expr& value, Array& result, std::int64_t lanes) {
    const std::span<Value> values = scratch(0, lanes);
    compute(value, values, 1);
    const auto [first, step] = locate(statement_->target, statement_->indices);
    for (std::int64_t l = 0; l < lanes; ++l) result.set(first + l * step, values[l]);
  }

  // The first lane's element, and the distance to the next lane's.
  std::pair<std::int64_t, std::int64_t> locate(TensorId tensor,
                                               std::span<const IndexId> indices) const {
    const Shape& strides = arrays_[tensor].strides();
    std::int64_t first = 0;
    std::int64_t step = 0;
    std::size_t axis = 0;
    if (op_.tensors[tensor].on_pattern()) {
      first = entry_at(tensor, indices) * strides[axis++];
      indices = indices.subspan(2);
    }
    for (const IndexId index : indices) {
      first += position_[index] * strides[axis];
      if (index == strip_index_) step += strides[axis];
      ++axis;
    }
    return {first, step};
  }

  void compute(const Expr& expr, std::span<Value> result, std::size_t depth) {
    const std::int64_t lanes = std::ssize(result);
    if (++steps_ == 0) check_interrupt();
    if (const auto* number = expr.as<Number>()) {
      std::ranges::fill(result, rounded(op_.working_type(expr.kind), number->value));
    } else if (const auto* extent = expr.as<ExtentValue>()) {
      std::ranges::fill(result, static_cast<double>(extent->extent.evaluate(instance_.extents)));
    } else if (const auto* value = expr.as<IndexValue>()) {
      for (std::int64_t l = 0; l < lanes; ++l) {
        result[l] =
            static_cast<double>(position_[value->index] + (value->index == strip_index_ ? l : 0));
      }
    } else if (const auto* access = expr.as<Access>()) {
      const auto [first, step] = locate(access->tensor, access->indices);
      const Array& array = arrays_[access->tensor];
      for (std::int64_t l = 0; l < lanes; ++l) result[l] = array.get(first + l * step);
    } else if (const auto* position = expr.as<Position>()) {
      std::ranges::fill(
          result, static_cast<double>(entry_at(position->entry.tensor, position->entry.indices)));
    } else if (expr.is(Function::softmax)) {
      const auto [first, step] = locate(statement_->target, statement_->indices);
      const Array& array = softmaxes_.at(&expr);
      for (std::int64_t l = 0; l < lanes; ++l) result[l] = array.get(first + l * step);
    } else if (const auto* reduction = expr.as<Reduction>()) {
      for (std::size_t end = 2; end < expr.operands.size(); ++end) {
        Value bound;
        compute(expr.operands[end], {&bound, 1}, depth + 1);
        bounds_[reduction->domain.index][end - 2] = to_int64(bound);
      }
      gives_index(reduction->reducer) ? find_best(expr, result, depth)
                                      : reduce(expr, result, depth);
    } else {
      const std::span<Value> operands = scratch(depth, lanes * expr.operands.size());
      for (std::size_t o = 0; o < expr.operands.size(); ++o) {
        compute(expr.operands[o], chunk(operands, o, lanes), depth + 1);
      }
      if (!expr.as<Gather>()) apply(expr, operands, result);
      for (std::int64_t l = 0; expr.as<Gather>() && l < lanes; ++l) {
        result[l] =
            gather(expr, [&](std::size_t axis) { return to_int64(operands[axis * lanes + l]); });
      }
    }
    if (rounds_ && expr.kind == Kind::real && !op_.double_precision) {
      for (Value& value : result) value = static_cast<float>(value.real());
    }
  }

  // Out of range it gives 0, which either goes unused or has been reported.
  template <class Subscript>
  Value gather(const Expr& read, const Subscript& subscript) const {
    const auto [id, place] = *read.as<Gather>();
    const Array& array = arrays_[id];
    const bool on_pattern = place != Gather::Place::dense;
    std::int64_t offset = 0;
    for (std::size_t axis = on_pattern; axis < array.shape().size(); ++axis) {
      const std::int64_t at = subscript(axis + on_pattern);
      if (at < 0 || at >= array.shape()[axis]) return 0;
      offset += at * array.strides()[axis];
    }
    if (!on_pattern) return array.get(offset);
    const auto at_entry = [&](std::int64_t entry) {
      return array.get(entry * array.strides()[0] + offset);
    };
    if (place == Gather::Place::visited)
      return at_entry(entry_at(id, entry_of(op_, read)->indices));

    const Csr& pattern = *instance_.patterns.at(op_.tensors[id].pattern);
    const std::int64_t row = subscript(0);
    if (row < 0 || row >= pattern.row_count()) return 0;
    Value total = 0;
    for (std::int32_t entry = pattern.offsets[row]; entry < pattern.offsets[row + 1]; ++entry) {
      if (pattern.columns[entry] == subscript(1)) total += at_entry(entry);
    }
    return read.kind >= Kind::real   ? total
           : read.kind == Kind::wide ? saturated(total)
                                     : rounded(op_.tensors[id].type, total);
  }

  // NaN is the best of all, as it is for `min` and `max`.
  void find_best(const Expr& expr, std::span<Value> indices, std::size_t depth) {
    const Reduction& reduction = *expr.as<Reduction>();
    const std::span<Value> terms = scratch(depth, indices.size());
    const int sign = reduction.reducer == Reducer::argmin ? 1 : -1;
    // A caller that has sorted a pattern's entries may give their first order.
    const Expr order = !reduction.domain.lines().empty() ? term_position(op_, reduction.domain)
                                                         : Expr{Number{0, true}};
    std::vector<std::array<double, 4>> best(indices.size());
    bool is_first = true;
    for_each(reduction.domain, [&] {
      Value place;
      compute(order, {&place, 1}, depth + 1);
      compute(expr.operands[0], terms, depth + 1);
      for (std::size_t l = 0; l < terms.size(); ++l) {
        const bool is_number = !std::isnan(terms[l].real());
        const std::array rank{1.0 * is_number, is_number ? sign * terms[l].real() : 0,
                              sign * terms[l].imag(), place.real()};
        if (!is_first && rank >= best[l]) continue;
        best[l] = rank;
        indices[l] = static_cast<double>(position_[reduction.domain.index]);
      }
      is_first = false;
    });
    if (is_first) compute(expr.operands[1], indices, depth + 1);
  }

  void reduce(const Expr& expr, std::span<Value> totals, std::size_t depth) {
    const Reduction& reduction = *expr.as<Reduction>();
    const std::span<Value> terms = scratch(depth, totals.size());
    std::int64_t count = 0;
    for_each(reduction.domain, [&] {
      compute(expr.operands[0], count == 0 ? totals : terms, depth + 1);
      if (count++ > 0) fold(expr, terms, totals);
    });
    if (count == 0) {
      compute(expr.operands[1], totals, depth + 1);
    } else if (reduction.reducer == Reducer::mean) {
      for (Value& total : totals) total /= static_cast<double>(count);
    } else if (expr.kind == Kind::wide) {
      for (Value& total : totals) total = saturated(total);
    }
  }

  std::span<Value> scratch(std::size_t depth, std::size_t size) {
    if (scratch_.size() <= depth) scratch_.resize(depth + 1);
    if (scratch_[depth].size() < size) scratch_[depth].resize(size);
    return std::span(scratch_[depth]).first(size);
  }

  const Statement* statement_ = nullptr;
  std::vector<Domain> loops_;  // Those of the statement.
  std::map<const Expr*, Array> softmaxes_;
  IndexId strip_index_ = no_id;
  bool rounds_ = false;
  std::uint16_t steps_ = 0;
  std::deque<std::vector<Value>> scratch_;  // One for each depth of the expression.
};

}  // namespace

void evaluate(Instance instance, std::span<const TensorView> parameters) {
  add_bounds_checks(instance, /*proves=*/false);
  const Op& op = instance.op;
  std::vector<Array> arrays;
  for (TensorId id = 0; id < std::ssize(op.tensors); ++id) {
    const Tensor& tensor = op.tensors[id];
    Array& array =
        arrays.emplace_back(tensor.has_values ? Shape(instance.planned_shape(id)) : Shape{0},
                            is_complex(tensor.type) || tensor.type == ScalarType::i64);
    if (tensor.role == Tensor::Role::input || tensor.role == Tensor::Role::inout) {
      array.load(parameters[id]);
    }
  }
  Evaluator evaluator(instance, arrays, parameters);
  for (std::span rest(op.statements); !rest.empty();) {
    const Statement& statement = rest.front();
    const std::size_t count = ways_of(rest).size();
    if (statement.is_relax()) {
      evaluator.run_relax(rest.first(count));
    } else {
      evaluator.run(statement);
    }
    rest = rest.subspan(count);
    if (const TensorId links = statement.is_relax() ? parents_of(statement) : no_id;
        links != no_id) {
      arrays[links].store(parameters[links]);
    }
    const Tensor& target = op.tensors[statement.target];
    if (target.is_plain_let()) continue;
    if (!target.is_typed) arrays[statement.target].store(parameters[statement.target]);
    const bool is_narrow = target.type != op.working_type(kind_of(target.type));
    if (is_narrow && &statement != &op.statements.back()) {
      arrays[statement.target].round_to(target.type);
    }
  }
}

}  // namespace spartile::reference
