// Follows the gradient of one statement's target down to each element that the statement reads.
#include "base/utility.hpp"
#include "dsl/gradient/passes.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::dsl::gradient {
namespace {

using Contributions = std::vector<Contribution>;

constexpr std::size_t most_merged_terms = 256;

// Adds `more`. Terms for the same element in the same loops are summed, so that they share one
// gather.
void merge(Contributions& contributions, Contributions more, const std::optional<Guard>& guard) {
  for (Contribution& contribution : more) {
    if (guard) contribution.term = (*guard)(contribution.term);
    contribution.is_guarded |= guard.has_value();
    const auto same = std::ranges::find_if(contributions, [&](const Contribution& other) {
      return other.element == contribution.element && other.loops == contribution.loops &&
             term_count(other.term) + term_count(contribution.term) <= most_merged_terms;
    });
    if (same == contributions.end()) {
      contributions.push_back(std::move(contribution));
    } else {
      same->term = same->term + contribution.term;
    }
  }
}

// Another reduction over the same terms.
Expr reduce_like(Expr reduction, Reducer reducer, Expr message) {
  std::get<Reduction>(reduction.node).reducer = reducer;
  reduction.operands[0] = std::move(message);
  reduction.operands[1] = default_empty(reducer);
  return reduction;
}

class Tracer {
 public:
  Tracer(Draft& draft, const std::set<TensorId>& active, TensorId target)
      : draft_(draft), active_(active), name_(draft.op.tensors[target].name) {}

  // `result` has the value of `expr`, and may be cheaper.
  Contributions trace(const Expr& expr, const Expr& result, Expr gradient, const Loops& loops) {
    if (draft_.kinds.is_real(expr)) gradient = draft_.kinds.project(gradient, expr);
    if (const auto* access = expr.as<Access>()) return {{*access, loops, gradient}};
    if (const auto* gather = expr.as<Gather>())
      return {scatter(gather->tensor, expr.operands, gradient, loops)};
    if (const auto* transform = expr.as<Transform>()) return {transform_back(*transform, gradient)};
    if (expr.as<Reduction>()) return trace_reduction(expr, result, gradient, loops);
    if (expr.is(Function::softmax)) {
      const Expr weighted =
          draft_.with_fresh_indices(reduce(Reducer::sum, loops[1], result * gradient));
      const Expr centre = draft_.try_let("grad_" + name_ + "_mean", weighted, loops);
      return trace(expr.operands[0], expr.operands[0], result * (gradient - centre), loops);
    }
    Contributions contributions;
    for (std::size_t position = 0; position < expr.operands.size(); ++position) {
      const Expr& operand = expr.operands[position];
      if (!is_smooth_in(expr, position) || !depends_on(operand, active_)) continue;
      const OperandGradient passed = chain(draft_.kinds, expr, position, result, gradient);
      const Draft::Branch branch(draft_, expr.is(Function::where));
      merge(contributions, trace(operand, operand, passed.gradient, loops), passed.guard);
    }
    return contributions;
  }

 private:
  Contributions trace_reduction(const Expr& expr, const Expr& result, Expr gradient,
                                const Loops& loops) {
    const Reducer reducer = expr.as<Reduction>()->reducer;
    Contributions contributions;
    if (const Expr& empty = expr.operands[1]; depends_on(empty, active_)) {
      const Guard is_empty{is_equal(count(expr, loops), number(0))};
      merge(contributions, trace(empty, empty, gradient, loops), is_empty);
    }
    if (!depends_on(expr.operands[0], active_)) return contributions;

    Expr own = draft_.with_fresh_indices(expr);
    Domain& domain = std::get<Reduction>(own.node).domain;
    if (is_extreme(reducer)) name_tap(draft_.op, domain);
    const Expr& message = own.operands[0];
    std::optional<Guard> guard;
    if (reducer == Reducer::mean && !domain.is_lookup()) {
      gradient = gradient / count(own, loops);
      // A convolution's kernel scales by the voxel that it writes, and not by those that it reads.
      if (domain.as<Domain::Window>()) {
        gradient = draft_.try_let("grad_" + name_ + "_term", gradient, loops);
      }
    } else if (is_extreme(reducer) && !domain.is_lookup()) {
      guard = {is_first_extreme(own, result, loops)};
    } else if (reducer == Reducer::logsumexp) {
      gradient = gradient * call(Function::exp, message - result);
      guard = {is_equal(message, -number(HUGE_VAL)), false};
    } else if (reducer == Reducer::prod) {
      gradient = gradient * draft_.kinds.conjugate(product_of_others(own, loops));
    }

    Contributions inner;
    merge(inner, trace(message, message, gradient, nested(loops, domain)), guard);
    if (domain.as<Domain::Range>()) open_range(own, loops, inner);
    // Each of an intersection's lines can be walked from either end.
    for (Contribution& contribution :
         domain.as<Domain::Intersection>() ? std::span(inner) : std::span<Contribution>()) {
      contribution.loops[loops.size()] = domain.lines().back();
      contribution.loops.insert(contribution.loops.begin() + std::ssize(loops),
                                domain.lines().front());
    }
    merge(contributions, std::move(inner), std::nullopt);
    return contributions;
  }

  // A range that is no pattern has no transpose, so every index is tried against it. But one of a
  // single index is a gather, whose keys can be inverted.
  void open_range(const Expr& range, const Loops& loops, Contributions& inner) {
    const Domain& domain = range.as<Reduction>()->domain;
    const Expr &first = range.operands[2], &end = range.operands[3];
    const std::vector<IndexId> place = domain.inputs();
    const auto is_free = [&](IndexId index) {
      return contains(loops, Domain{index}) && std::ranges::none_of(loops, [&](const Domain& loop) {
               return contains(loop.inputs(), index);
             });
    };
    const bool is_single = end.is(Function::add) && end.operands[0] == first &&
                           end.operands[1].as<Number>() && end.operands[1].as<Number>()->value == 1;
    const bool is_gather = is_single && !place.empty() && std::ranges::all_of(place, is_free);
    const TensorId keys = is_gather ? tensor_of(draft_.let(name_ + "_key", {place}, first)) : no_id;
    const Expr index = value_of(domain.index);
    for (Contribution& contribution : inner) {
      Loops& own = contribution.loops;
      own[loops.size()].form = Domain::Dense{};
      contribution.is_guarded = true;
      if (is_gather) {
        own.insert(own.begin() + std::ssize(loops) + 1,
                   {place.front(), Domain::Inverse{keys, no_id, domain.index, place}});
        std::erase_if(own, [&](const Domain& loop) {
          return loop.is_dense() && contains(place, loop.index);
        });
      } else {
        contribution.term = Guard{call(Function::both, call(Function::less_equal, first, index),
                                       is_less(index, end))}(contribution.term);
      }
    }
  }

  Contribution scatter(TensorId tensor, const std::vector<Expr>& subscripts, const Expr& gradient,
                       const Loops& loops) {
    Contribution contribution{{tensor}, loops, gradient};
    std::vector<IndexId>& indices = contribution.element.indices;
    for (const Expr& subscript : subscripts) {
      if (const auto* bare = subscript.as<IndexValue>()) {
        indices.push_back(bare->index);
        continue;
      }
      const std::set<IndexId> used = free_indices(subscript);
      const bool is_shift = is_static(subscript) && !used.empty();
      indices.push_back(draft_.op.add_index({is_shift ? draft_.op.indices[*used.begin()].name : "v",
                                             draft_.op.tensors[tensor].shape[indices.size()]}));
      contribution.computed.emplace(indices.back(), subscript);
    }
    return contribution;
  }

  // Dividing the whole product by a term would fail where that is 0. One other zero stays a factor,
  // for the sake of the second derivative.
  Expr product_of_others(const Expr& product, const Loops& loops) {
    const auto unless_zero = [](const Expr& term) {
      return call(Function::where, is_equal(term, number(0)), number(1), term);
    };
    const Expr own = draft_.with_fresh_indices(product);
    const Expr rest = draft_.try_let(
        name_ + "_nonzero", reduce_like(own, Reducer::prod, unless_zero(own.operands[0])), loops);
    const Expr zeros =
        draft_.try_let(name_ + "_zeros",
                       reduce_like(own, Reducer::sum, is_equal(own.operands[0], number(0))), loops);
    const auto if_zero = [](const Expr& term) { return Guard{is_equal(term, number(0))}(term); };
    const Expr zero = draft_.try_let(
        name_ + "_zero", reduce_like(own, Reducer::sum, if_zero(own.operands[0])), loops);
    const Expr& term = product.operands[0];
    const Expr others = zeros - is_equal(term, number(0));
    return Guard{is_less(others, number(2))}(
        rest / unless_zero(term) *
        call(Function::where, is_equal(others, number(0)), number(1), zero - if_zero(term)));
  }

  // Whether a term is the first, in the caller's order, that `extreme` does not beat. In an
  // intersection it takes a position in each line to tell the terms apart.
  Expr is_first_extreme(const Expr& expr, const Expr& extreme, const Loops& loops) {
    const auto places_of = [&](const Expr& reduction) {
      const Domain& domain = reduction.as<Reduction>()->domain;
      std::vector places{term_position(draft_.op, domain)};
      if (domain.as<Domain::Intersection>())
        places.push_back(term_position(draft_.op, domain.lines().back()));
      return places;
    };
    const Function loses =
        expr.as<Reduction>()->reducer == Reducer::max ? Function::less : Function::greater;
    std::optional<Expr> is_first, earlier;
    for (const Expr& place : places_of(expr)) {
      const Expr own = draft_.with_fresh_indices(expr);
      const std::vector<Expr> places = places_of(own);
      Expr is_out = call(loses, own.operands[0], extreme);
      if (earlier)
        is_out =
            call(Function::either, is_out, call(Function::not_equal, places.front(), *earlier));
      const Expr candidate =
          call(Function::where, is_out, number(HUGE_VAL), earlier ? places.back() : places.front());
      earlier = draft_.try_let(name_ + "_first", reduce_like(own, Reducer::min, candidate), loops);
      is_first = is_first ? call(Function::both, *is_first, is_equal(place, *earlier))
                          : is_equal(place, *earlier);
    }
    return *is_first;
  }

  Expr count(const Expr& reduction, const Loops& loops) {
    const Domain& domain = reduction.as<Reduction>()->domain;
    if (domain.is_dense()) return length(draft_.op.indices[domain.index].range);
    const Expr steps = draft_.with_fresh_indices(reduce_like(reduction, Reducer::sum, number(1)));
    return draft_.try_let(name_ + "_count", steps, loops);
  }

  static Expr length(const Extent& extent) {
    return extent.text().find('/') == std::string::npos ? Expr{ExtentValue{extent}}
                                                        : of_extent(extent);
  }

  // The adjoint of a transform is its inverse but for the scale. A bin of a half spectrum stands
  // for two, unless it is its own mirror image.
  Contribution transform_back(const Transform& transform, Expr gradient) {
    Expr points = number(1);
    for (const Extent& extent : std::span(transform.shape).last(transform.axes)) {
      points = points * length(extent);
    }
    const auto copies = [&](IndexId index) {
      const Expr bin = value_of(index);
      const Expr is_last = is_equal(number(2) * bin, length(transform.shape.back()));
      return call(Function::where, call(Function::either, is_equal(bin, number(0)), is_last),
                  number(1), number(2));
    };
    if (transform.real && !transform.inverse) {
      const std::vector<IndexId> bins = gradient.as<Access>()->indices;
      gradient = draft_.let("grad_" + name_ + "_bin", {bins}, gradient / copies(bins.back()));
    }
    Transform back = transform;
    back.inverse = !transform.inverse;
    back.input = gradient.as<Access>()->tensor;
    const std::vector<Extent> shape = draft_.op.tensors[transform.input].shape;
    const TensorId result = draft_.declare(
        {.name = "grad_" + name_ + "_back", .role = Tensor::Role::let, .shape = shape});
    draft_.assign(result, {}, {back});

    const std::vector<IndexId> indices = draft_.add_indices(shape);
    Expr term{Access{result, indices}};
    if (transform.real && transform.inverse) term = term * copies(indices.back());
    return {{transform.input, indices},
            draft_.op.loops_of({result, indices}),
            transform.inverse ? term / points : term * points};
  }

  Draft& draft_;
  const std::set<TensorId>& active_;
  std::string name_;
};

}  // namespace

bool depends_on(const Expr& expr, const std::set<TensorId>& tensors) {
  if (const auto* access = expr.as<Access>()) return tensors.contains(access->tensor);
  if (const auto* gather = expr.as<Gather>()) return tensors.contains(gather->tensor);
  if (const auto* transform = expr.as<Transform>()) return tensors.contains(transform->input);
  for (std::size_t position = 0; position < expr.operands.size(); ++position) {
    if (is_smooth_in(expr, position) && depends_on(expr.operands[position], tensors)) return true;
  }
  return false;
}

std::vector<Contribution> trace_contributions(Draft& draft, const Statement& statement,
                                              const Expr& gradient,
                                              const std::set<TensorId>& active) {
  // An output may be complex though its value is real.
  const Expr target{Access{statement.target, statement.indices}};
  const bool is_held = draft.kinds.causes(target) == draft.kinds.causes(statement.value);
  return Tracer(draft, active, statement.target)
      .trace(statement.value, is_held ? target : statement.value, gradient,
             draft.op.loops_of(statement));
}

}  // namespace spartile::dsl::gradient
