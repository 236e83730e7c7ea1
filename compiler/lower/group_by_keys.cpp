#include "compiler/lower/keyed_pattern.hpp"
#include "compiler/lower/lower.hpp"
#include "compiler/lower/product.hpp"
#include "dsl/limits.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// The subscript by which data picks this matrix, or null.
const Expr* key_in(const Expr& matrix, const Loops& summed) {
  if (!matrix.as<Gather>() || matrix.as<Gather>()->place != Gather::Place::dense) return nullptr;
  const auto is_summed = [&](const Expr& part) {
    return std::ranges::any_of(summed,
                               [&](const Domain& loop) { return depends_on(part, loop.index); });
  };
  const auto key = std::ranges::find_if_not(matrix.operands, is_static);
  const bool is_key = key != matrix.operands.end() &&
                      std::all_of(key + 1, matrix.operands.end(), is_static) &&
                      !free_indices(*key).empty() && !is_summed(*key) && is_summed(matrix);
  return is_key ? &*key : nullptr;
}

class Grouper {
 public:
  Grouper(Instance& instance, std::vector<Statement>& earlier)
      : instance_(instance), op_(instance.op), earlier_(earlier) {}

  void visit(Expr& expr, const Loops& loops) {
    Loops summed;
    for (const Factor& factor : factors_of(innermost_term(expr, summed), /*opens_masks=*/true)) {
      const Expr* key = key_in(factor.value, summed);
      if (key && group(expr, factor.value, key - factor.value.operands.data(), loops)) return;
    }
    for (Expr& operand : expr.operands) visit(operand, loops_of(expr, operand, loops));
  }

 private:
  bool group(Expr& sum, const Expr& matrix, std::ptrdiff_t axis, const Loops& loops) {
    const std::optional<Storage> result = storage_for(free_indices(sum), loops);
    if (!result || result->indices.size() == limits::rank || matrix.operands.size() < 3)
      return false;
    const Expr& key = matrix.operands[axis];
    Storage places{{}, result->pattern};
    std::vector<IndexId> others;
    for (const IndexId index : result->indices) {
      const bool is_end = result->pattern != no_id && places.indices.size() < 2;
      (is_end || depends_on(key, index) ? places.indices : others).push_back(index);
    }

    const auto declared = std::ssize(op_.tensors);
    const Extent count = op_.tensors[tensor_of(matrix)].shape[axis];
    const KeyedPattern keyed(instance_, places, key, count, /*drops_strays=*/false, earlier_);
    std::vector indices{keyed.row, op_.add_index({"key", count})};
    std::vector<Expr> subscripts = matrix.operands;
    subscripts[axis] = of_index(indices[1]);
    Expr value = sum;
    walk(value, [&](Expr& part) {
      if (part == matrix)
        part = read_at(op_, *matrix.as<Gather>(), subscripts, matrix.where, matrix.kind);
    });
    indices.insert(indices.end(), others.begin(), others.end());
    const Statement let = let_of(op_, "grouped", indices, keyed.at_row(op_, value), keyed.pattern);
    if (const auto whole = as_product(instance_, let); !whole || !whole->product.is_grouped()) {
      op_.tensors.resize(declared);
      std::erase_if(earlier_, [&](const Statement& added) { return added.target >= declared; });
      return false;
    }
    earlier_.push_back(let);
    sum = {Gather{let.target, Gather::Place::numbered},
           {flat_position(op_, places)},
           sum.where,
           sum.kind};
    std::ranges::transform(others, std::back_inserter(sum.operands), of_index);
    return true;
  }

  Instance& instance_;
  Op& op_;
  std::vector<Statement>& earlier_;
};

}  // namespace

void group_by_keys(Instance& instance) {
  Op& op = instance.op;
  if (keys::cores.in(op.schedule) == Cores::cuda) return;
  rewrite_statements(op, [&](Statement& statement, std::vector<Statement>& earlier) {
    if (statement.as<Statement::Assign>() && !is_on_voxels(op, statement))
      Grouper(instance, earlier).visit(statement.value, op.loops_of(statement));
  });
}

}  // namespace spartile::compiler
