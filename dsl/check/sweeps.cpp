#include "dsl/check/check.hpp"
#include "dsl/loops.hpp"

namespace spartile::dsl {
namespace {

class ReadChecker {
 public:
  ReadChecker(const Op& op, const Statement& sweep)
      : op_(op), sweep_(sweep), name_(op.tensors[sweep.target].name) {}

  void visit(const Expr& expr, const Loops& loops) {
    const auto* reduction = expr.as<Reduction>();
    for (const Expr& operand : expr.operands) {
      const bool is_place =
          expr.as<Gather>() || (reduction && &operand - expr.operands.data() >= 2);
      if (is_place && tensors_read(operand).contains(sweep_.target))
        op_.source->fail(operand.where,
                         "a subscript or a bound cannot depend on '{}' while that is swept", name_);
      visit(operand, loops_of(expr, operand, loops));
    }
    for_each_tensor(expr, [&](TensorId id) {
      if (id == sweep_.target) check_read(expr, loops);
    });
  }

  [[noreturn]] void refuse(Location where) const {
    op_.source->fail(where,
                     "a sweep runs along its first index, and reads its own row and those of one "
                     "row or column of a pattern, as in "
                     "'sweep {0}[i] = b[i] - sum(k in A[i]: A[i, k] * {0}[k])'",
                     name_);
  }

  std::optional<Domain::Sparse> line;

 private:
  void check_read(const Expr& read, const Loops& loops) {
    const auto* bare = read.as<Gather>() ? read.operands[0].as<IndexValue>() : nullptr;
    const IndexId row = read.as<Access>() ? read.as<Access>()->indices[0]
                        : bare            ? bare->index
                                          : no_id;
    if (row == sweep_.indices[0]) return;
    const auto loop = std::ranges::find(loops, row, &Domain::index);
    const auto* own = loop == loops.end() ? nullptr : loop->as<Domain::Sparse>();
    if (!own || own->anchor != sweep_.indices[0] || line.value_or(*own) != *own) refuse(read.where);
    line = *own;
  }

  const Op& op_;
  const Statement& sweep_;
  const std::string& name_;
};

}  // namespace

Domain::Sparse swept_line(const Op& op, const Statement& sweep) {
  ReadChecker checker(op, sweep);
  if (sweep.indices.empty() || op.tensors[sweep.target].on_pattern()) checker.refuse(sweep.where);
  checker.visit(sweep.value, {});
  if (!checker.line) checker.refuse(sweep.where);
  return *checker.line;
}

}  // namespace spartile::dsl
