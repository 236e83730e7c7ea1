#include "base/utility.hpp"
#include "compiler/lower/factors.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/substitution.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// `low <= point && point < high`, with bounds from data, as the gradient of a range has it.
struct Interval {
  IndexId index;  // That the bounds depend on.
  Expr low, point, high;

  Expr holds() const {
    return integer_call(Function::both, integer_call(Function::less_equal, low, point),
                        integer_call(Function::less, point, high));
  }
};

std::optional<Interval> as_interval(const Factor& factor, IndexId index) {
  const Expr& mask = factor.value;
  if (factor.role != Factor::Role::keeps || !mask.is(Function::both) || is_static(mask) ||
      !mask.operands[0].is(Function::less_equal) || !mask.operands[1].is(Function::less) ||
      has_reduction(mask)) {
    return std::nullopt;
  }
  Interval interval{index, mask.operands[0].operands[0], mask.operands[0].operands[1],
                    mask.operands[1].operands[1]};
  std::set<IndexId> picking = free_indices(interval.low);
  picking.merge(free_indices(interval.high));
  const Expr& point = without_conversions(interval.point);
  const bool fits = picking == std::set{index} && point.as<IndexValue>() &&
                    !depends_on(point, index) && interval.point.kind < Kind::real &&
                    interval.point == mask.operands[1].operands[0];
  return fits ? std::optional(interval) : std::nullopt;
}

class Narrower {
 public:
  Narrower(Instance& instance, const Statement& statement, std::vector<Statement>& earlier)
      : instance_(instance), op_(instance.op), statement_(statement), earlier_(earlier) {}

  void visit(Expr& expr) {
    for (Expr& operand : expr.operands) visit(operand);
    if (!is_plain_sum(expr)) return;
    const Reduction sum = *expr.as<Reduction>();
    if (sum.reducer != Reducer::sum || !sum.domain.is_dense()) return;
    for (const Factor& factor : factors_of(expr.operands[0], /*opens_masks=*/true)) {
      const std::optional<Interval> interval = as_interval(factor, sum.domain.index);
      if (interval && contains(statement_.indices, *free_indices(interval->point).begin()))
        return confine(expr, hull(*interval));
    }
  }

 private:
  using Bounds = std::array<Expr, 2>;

  static void confine(Expr& reduction, const Bounds& bounds) {
    std::get<Reduction>(reduction.node).domain.form = range_between(bounds[0], bounds[1]);
    reduction.operands.insert(reduction.operands.end(), bounds.begin(), bounds.end());
  }

  Expr store(const char* name, IndexId index, Expr reduction) {
    const IndexId bound = reduction.as<Reduction>()->domain.index;
    rename_indices(reduction, {bound}, {op_.add_index(op_.indices[bound])});
    return target_of(earlier_.emplace_back(let_of(op_, name, {index}, std::move(reduction))));
  }

  // For each point, the indices from the first whose interval holds it to the last. Among many, it
  // first finds the groups of them that may. Intervals that are in order thus take log time.
  Bounds hull(const Interval& interval) {
    constexpr int fan_out = 16;
    const Extent range = op_.indices[interval.index].range;
    std::optional<Bounds> near;
    if (const auto count = range.evaluate(instance_.extents);
        count > 4 * fan_out && count < 1 << 30) {
      const IndexId group =
          op_.add_index({"group", {'/', {'+', range, Extent(fan_out - 1)}, Extent(fan_out)}});
      const IndexId member = op_.add_index({"member", Extent(fan_out)});
      const auto start_of = [](Expr at) {
        return integer_call(Function::multiply, std::move(at), of_integer(fan_out));
      };
      // Past the last interval, reads are clamped, which can only widen a group's.
      const auto over_group = [&](const char* name, Reducer reducer, Expr bound) {
        Substitution{{{interval.index,
                       integer_call(Function::add, start_of(of_index(group)), of_index(member))}}}
            .apply(op_, bound);
        const Kind kind = bound.kind;
        return store(name, group,
                     {Reduction{reducer, {member}},
                      {bound, converted(of_integer(0), kind)},
                      bound.where,
                      kind});
      };
      const Bounds groups = hull({group, over_group("low", Reducer::min, interval.low),
                                  interval.point, over_group("high", Reducer::max, interval.high)});
      near = {start_of(groups[0]), start_of(groups[1])};
    }
    const auto search = [&](const char* name, Reducer reducer, const Expr& value,
                            const Expr& none) {
      const Location where = interval.low.where;
      Expr found{Reduction{reducer, {interval.index}},
                 {{Function::where, {interval.holds(), value, none}, where, Kind::integer}, none},
                 where,
                 Kind::integer};
      if (near) confine(found, *near);
      return store(name, *free_indices(interval.point).begin(), found);
    };
    const Expr index = of_index(interval.index);
    return {search("first", Reducer::min, index, of_extent(range)),
            search("end", Reducer::max, integer_call(Function::add, index, of_integer(1)),
                   of_integer(0))};
  }

  const Instance& instance_;
  Op& op_;
  const Statement& statement_;
  std::vector<Statement>& earlier_;
};

}  // namespace

void narrow_sums(Instance& instance) {
  rewrite_statements(instance.op, [&](Statement& statement, std::vector<Statement>& earlier) {
    if (statement.as<Statement::Assign>() && !is_on_voxels(instance.op, statement))
      Narrower(instance, statement, earlier).visit(statement.value);
  });
}

}  // namespace spartile::compiler
