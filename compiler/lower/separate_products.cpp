#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "compiler/lower/product.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

class Separator {
 public:
  explicit Separator(Instance& instance) : instance_(instance), op_(instance.op) {}

  void add(Statement statement) {
    if (statement.as<Statement::Assign>() && !is_on_voxels(op_, statement))
      visit(statement.value, op_.loops_of(statement), false);
    statements.push_back(std::move(statement));
  }

  std::vector<Statement> statements;

 private:
  // Within a product, any other reduction would be repeated for each piece of an operand.
  void visit(Expr& expr, const Loops& loops, bool in_product) {
    std::optional<Storage> storage =
        expr.as<Reduction>() ? storage_for(free_indices(expr), loops) : std::nullopt;
    const std::optional<Product> product = as_product(instance_, expr, loops);
    const bool is_product = takes(product);
    if (is_product) {
      const IndexId last = product->axes[Product::features].back();
      std::ranges::stable_sort(storage->indices, {}, [&](IndexId index) {
        return index == last ? 2 : !Sizes(instance_).is_side(index);
      });
      Loops inner = loops;
      visit(innermost_term(expr, inner), inner, true);
    } else {
      for (Expr& operand : expr.operands)
        visit(operand, loops_of(expr, operand, loops), in_product && !storage);
    }
    if (!storage || !(is_product || in_product)) return;

    Statement let =
        let_of(op_, is_product ? "product" : "reduced", storage->indices, expr, storage->pattern);
    let.form = Statement::Assign{is_product && as_product(instance_, let)};
    expr = target_of(let);
    statements.push_back(std::move(let));
  }

  bool takes(const std::optional<Product>& product) const {
    if (!product) return false;
    const std::optional<Path> path = keys::path.in(op_.schedule);
    if (product->entries && (path == Path::rows || path == Path::segments)) return false;
    if (product->is_grouped() && has_attention(product->entries->pattern)) return false;
    // A value for each pair of rows, as in dense attention, would be larger than all else.
    const Sizes sizes(instance_);
    const auto is_width = [&](IndexId index) { return sizes.is_width(index); };
    return std::ranges::any_of(product->axes[Product::features], is_width) ||
           fits_a_tensor(product->sum);
  }

  // Whether it has no more axes than some dense tensor that the spec declares.
  bool fits_a_tensor(const Expr& value) const {
    return std::ranges::any_of(op_.tensors, [&](const Tensor& tensor) {
      std::vector<Extent> left = tensor.shape;
      return (!tensor.on_pattern() || tensor.shape.size() > 2) && !tensor.is_added &&
             std::ranges::all_of(free_indices(value), [&](IndexId index) {
               const auto axis = std::ranges::find(left, op_.indices[index].range);
               return axis != left.end() && (left.erase(axis), true);
             });
    });
  }

  // Heads that share a key look like a matrix for each row, but attention's own kernels do better.
  bool has_attention(TensorId pattern) const {
    return std::ranges::any_of(op_.statements, [&](const Statement& let) {
      return let.value.is(Function::softmax) && op_.tensors[let.target].pattern == pattern &&
             let.indices.size() > 2;
    });
  }

  Instance& instance_;
  Op& op_;
};

}  // namespace

void separate_products(Instance& instance) {
  if (keys::cores.in(instance.op.schedule) == Cores::cuda) return;
  Separator separator(instance);
  for (const Statement& statement : instance.op.statements) separator.add(statement);
  instance.op.statements = std::move(separator.statements);
}

}  // namespace spartile::compiler
