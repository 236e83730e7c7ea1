#include "compiler/lower/product.hpp"

#include <tuple>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/limits.hpp"

namespace spartile::compiler {

using namespace dsl;

namespace {

// Every way to deal them to the two operands is tried.
constexpr std::size_t most_factors = 8;

// Half an mma's side.
constexpr double least_size = 8;

// Puts last the index along which the largest tensors in `operand` are contiguous, and says if any
// is.
bool put_contiguous_last(std::vector<IndexId>& axis, const Expr& operand) {
  std::pair<std::size_t, bool> best;
  IndexId last = no_id;
  walk(operand, [&](const Expr& part) {
    const auto* access = part.as<Access>();
    if (tensor_of(part) == no_id || (access && access->indices.empty())) return;
    const auto* bare = access ? nullptr : part.operands.back().as<IndexValue>();
    const IndexId innermost = access ? access->indices.back() : bare ? bare->index : no_id;
    const std::pair own(access ? access->indices.size() : part.operands.size(),
                        contains(axis, innermost));
    if (own > best) last = innermost;
    best = std::max(best, own);
  });
  std::ranges::stable_partition(axis, [&](IndexId index) { return index != last; });
  return best.second;
}

class Matcher {
 public:
  Matcher(const Instance& instance, Loops loops, Storage result)
      : instance_(instance),
        sizes_(instance),
        loops_(std::move(loops)),
        result_(std::move(result)) {
    if (result_.pattern != no_id)
      common_.entries = {Product::rows, result_.pattern, result_.indices[0], result_.indices[1]};
  }

  std::optional<Product> match(const Expr& sum) {
    common_.sum = sum;
    const Expr* term = &sum;
    for (; is_plain_sum(*term); term = term->operands.data()) {
      if (!add_loop(*term->as<Reduction>())) return std::nullopt;
    }
    for (Factor& factor : factors_of(*term, /*opens_masks=*/true)) {
      const bool is_inside = std::ranges::any_of(
          summed_, [&](IndexId index) { return depends_on(factor.value, index); });
      (is_inside ? inside_ : common_.outside).push_back(std::move(factor));
    }
    if (inside_.size() > most_factors) return std::nullopt;

    std::optional<Product> best;
    for (unsigned on_left = 1; on_left + 1 < 1U << inside_.size(); ++on_left) {
      std::optional<Product> product = deal(on_left);
      if (product && is_large(*product) && (!best || rank(*product) < rank(*best)))
        best = std::move(product);
    }
    return best;
  }

 private:
  bool add_loop(const Reduction& sum) {
    const Domain& domain = sum.domain;
    std::vector<IndexId>& depth = common_.axes[Product::depth];
    summed_.push_back(domain.index);
    loops_.push_back(domain);
    if (domain.is_sparse()) {
      if (common_.entries || sum.reducer != Reducer::sum) return false;
      const std::vector<IndexId> ends = ends_of(domain);
      const bool takes_all = std::erase(depth, domain.anchor()) > 0;
      common_.entries = {Product::depth, domain.as<Domain::Sparse>()->pattern, ends[0], ends[1],
                         takes_all ? no_id : domain.anchor()};
      return true;
    }
    depth.push_back(domain.index);
    if (sum.reducer == Reducer::mean) {
      const Expr count{ExtentValue{instance_.op.indices[domain.index].range}, {}, 0, Kind::integer};
      common_.outside.push_back({{Function::convert, {count}}, Factor::Role::divides});
    }
    return true;
  }

  // `on_left` has a bit for each factor.
  std::optional<Product> deal(unsigned on_left) const {
    std::array<std::vector<Factor>, 2> sides;
    for (std::size_t at = 0; at < inside_.size(); ++at)
      sides.at(on_left >> at & 1).push_back(inside_[at]);
    Product product = common_;
    product.right = multiply_out(sides[0]);
    product.left = multiply_out(sides[1]);

    for (const IndexId index : result_.indices) {
      const bool in_left = depends_on(product.left, index);
      const bool in_right = depends_on(product.right, index);
      if (product.is_along(Product::depth) && index == product.entries->group) continue;
      if (!in_left && !in_right) return std::nullopt;
      if (product.entries && (index == product.entries->row || index == product.entries->column)) {
        if (in_right && std::exchange(product.entries->group, index) != no_id) return std::nullopt;
      } else {
        product.axes[!in_right ? Product::rows
                     : in_left ? Product::batch
                               : Product::features]
            .push_back(index);
      }
    }

    auto& [batch, rows, features, depth] = product.axes;
    if (features.empty() || (rows.empty() && !product.is_along(Product::rows)) ||
        batch.size() + rows.size() + features.size() + depth.size() > limits::rank) {
      return std::nullopt;
    }
    const bool is_contiguous = put_contiguous_last(depth, product.left);
    const bool is_deep = sizes_.of(depth) >= 64 * std::max(sizes_.of(rows), sizes_.of(features));
    product.is_outer =
        product.is_along(Product::depth) || (!product.entries && (!is_contiguous || is_deep));
    if (product.is_outer) {
      put_contiguous_last(rows, product.left);
      put_contiguous_last(features, product.right);
    }
    return product;
  }

  // A sum over all entries has no good kernel but this one, however thin one side is.
  bool is_large(const Product& product) const {
    const auto size = [&](Product::Axis axis) {
      if (product.is_along(axis)) return least_size;
      return product.is_grouped() ? actual_size(product.axes[axis]) : sizes_.of(product.axes[axis]);
    };
    const double rows = size(Product::rows), features = size(Product::features);
    if (product.is_along(Product::depth) && !product.is_grouped())
      return std::max(rows, features) >= least_size;
    return std::min({rows, features, size(Product::depth)}) >= least_size;
  }

  double actual_size(const std::vector<IndexId>& indices) const {
    double size = 1;
    for (const IndexId index : indices)
      size *= static_cast<double>(instance_.op.indices[index].range.evaluate(instance_.extents));
    return size;
  }

  // The least is best: operands that are small and simple, a left one that streams through the
  // kernel while the right one is packed, and results that lie along the features.
  std::tuple<double, bool, bool, bool> rank(const Product& product) const {
    const auto cost = [&](const Expr& operand) {
      return sizes_.volume(free_indices(operand), loops_) *
             static_cast<double>(factors_of(operand, true).size());
    };
    const std::vector<IndexId>& features = product.axes[Product::features];
    return {cost(product.left) + cost(product.right), product.is_outer,
            std::ranges::none_of(features, [&](IndexId id) { return sizes_.is_width(id); }),
            features.back() != result_.indices.back()};
  }

  const Instance& instance_;
  const Sizes sizes_;
  Loops loops_;
  const Storage result_;
  Product common_;
  std::vector<IndexId> summed_;
  std::vector<Factor> inside_;
};

// Null unless all the outermost reductions are the same.
Expr* only_reduction(Expr& expr) {
  const std::vector<Expr*> found = outermost_reductions(expr);
  const auto is_first = [&](const Expr* other) { return *other == *found.front(); };
  return !found.empty() && std::ranges::all_of(found, is_first) ? found.front() : nullptr;
}

}  // namespace

std::optional<Product> as_product(const Instance& instance, const Expr& sum, const Loops& loops) {
  if (!is_plain_sum(sum) || instance.op.working_type(sum.kind) != ScalarType::f32 ||
      softmax_in(sum))
    return std::nullopt;
  const std::optional<Storage> result = storage_for(free_indices(sum), loops);
  return result ? Matcher(instance, loops, *result).match(sum) : std::nullopt;
}

std::optional<ProductStatement> as_product(const Instance& instance, Statement statement) {
  Expr* const own = only_reduction(statement.value);
  if (own == nullptr || softmax_in(statement.value)) return std::nullopt;
  const Loops loops = instance.op.loops_of(statement);
  const std::size_t rank = statement.indices.size();
  const bool on_pattern = instance.op.tensors[statement.target].on_pattern();
  if (free_indices(*own).size() < rank) return std::nullopt;
  if (std::optional<Product> product = as_product(instance, *own, loops)) return {{*product}};

  const Domain& line = own->as<Reduction>()->domain;
  Expr* const inner = only_reduction(own->operands[0]);
  if (on_pattern || !line.is_sparse() || !inner || free_indices(*inner).size() <= rank)
    return std::nullopt;
  std::optional<Product> product = as_product(instance, *inner, nested(loops, line));
  if (!product || product->is_grouped()) return std::nullopt;
  // A tile's rows must be a run of entries and nothing else.
  std::ranges::move(std::exchange(product->axes[Product::rows], {}),
                    std::back_inserter(product->axes[Product::batch]));
  return {{*product, *own}};
}

}  // namespace spartile::compiler
