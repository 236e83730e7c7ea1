#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/limits.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// Each takes a register or two in every thread.
constexpr int most_riders = 8;
// A total for each member of a batch gives each member blocks of its own, which it must fill.
constexpr std::int64_t least_points_of_member = 1024;

const Transform* transform_of(const Statement& statement) {
  const Expr* call = statement.is_rider() ? nullptr : transform_in(statement.value);
  return call ? call->as<Transform>() : nullptr;
}

class Attacher {
 public:
  explicit Attacher(Problem& problem)
      : problem_(problem), op_(problem.op), statements_(op_.statements) {}

  // Returns whether it has taken one of the statement's reductions.
  bool attach(std::size_t position) {
    Statement& statement = statements_[position];
    if (!statement.as<Statement::Assign>() || op_.tensors[statement.target].on_pattern())
      return false;
    const std::vector<Expr*> reductions = outermost_reductions(statement.value);
    return std::ranges::any_of(reductions, [&](Expr* reduction) {
      return attach(position, *reduction, reductions.size() == 1);
    });
  }

 private:
  bool attach(std::size_t position, Expr& reduction, bool is_alone) {
    Expr expanded = reduction;
    const Chain chain(expanded);
    if (chain.indices.empty() || !outermost_reductions(*chain.term).empty()) return false;
    const std::optional<std::size_t> host = expand(*chain.term, position);
    if (!host) return false;
    const TensorId result = statements_[*host].target;
    const std::optional<std::vector<IndexId>> point = only_point(*chain.term, result);
    if (!point || !covers(expanded, chain.indices, *point, *host)) return false;
    const std::vector kept(point->begin(), point->end() - std::ssize(chain.indices));
    walk(*chain.term, [&](Expr& part) {
      if (part == Expr{Access{result, *point}, {}, 0, part.kind}) {
        Transform marker = *transform_of(statements_[*host]);
        marker.input = no_id;
        part.node = marker;
      }
    });

    // The rest of the statement comes along if it can, and else reads a `let`.
    const Expr written = std::exchange(reduction, expanded);
    Statement rider = statements_[position];
    reduction = written;
    const bool is_whole = is_alone && rider.indices == kept &&
                          !tensors_read(rider.value).contains(result) &&
                          op_.tensors[rider.target].role != Tensor::Role::inout &&
                          place_for(rider.value, *host, position);
    const std::optional<std::size_t> place =
        place_for(is_whole ? rider.value : expanded, *host, position);
    if (!place) return false;
    if (is_whole) {
      statements_.erase(statements_.begin() + static_cast<std::ptrdiff_t>(position));
    } else {
      rider = let_of(op_, "total", kept, expanded);
      reduction.node = Access{rider.target, kept};
      reduction.operands.clear();
    }
    rider.form = Statement::Rider{*point};
    const auto first = statements_.begin() + static_cast<std::ptrdiff_t>(*host);
    const auto end = statements_.begin() + static_cast<std::ptrdiff_t>(*place);
    std::rotate(first, first + 1 + riders_of(*host), end);
    statements_.insert(end, std::move(rider));
    return true;
  }

  // Writes out the element-wise `let`s that stand between the term and any transform, and returns
  // the position of the last transform that it then reads.
  std::optional<std::size_t> expand(Expr& term, std::size_t position) const {
    std::set<TensorId> derived;
    for (Statement& earlier : std::span(statements_).first(position)) {
      const bool reads_derived = std::ranges::any_of(
          tensors_read(earlier.value), [&](TensorId id) { return derived.contains(id); });
      if (transform_of(earlier) ||
          (reads_derived && op_.tensors[earlier.target].is_plain_let() &&
           outermost_reductions(earlier.value).empty() && !reads_updated(op_, earlier.value))) {
        derived.insert(earlier.target);
      }
    }
    std::optional<std::size_t> host;
    while (position-- > 0 && term_count(term) <= limits::statement_terms) {
      const Statement& earlier = statements_[position];
      if (!derived.contains(earlier.target) || !tensors_read(term).contains(earlier.target))
        continue;
      if (!transform_of(earlier)) substitute(term, earlier);
      if (transform_of(earlier) && !host) host = position;
    }
    return term_count(term) <= limits::statement_terms ? host : std::nullopt;
  }

  static std::optional<std::vector<IndexId>> only_point(const Expr& term, TensorId result) {
    std::vector<std::vector<IndexId>> points;
    walk(term, [&](const Expr& part) {
      if (part.as<Access>() && part.as<Access>()->tensor == result)
        intern(points, part.as<Access>()->indices);
    });
    return points.size() == 1 ? std::optional(points.front()) : std::nullopt;
  }

  // Whether the reduction is over all of the result, or all of each member of its batch. There must
  // be some block to store the total, and its count of terms must fit an `int`.
  bool covers(const Expr& reduction, const std::vector<IndexId>& reduced,
              const std::vector<IndexId>& point, std::size_t host) const {
    const Statement& statement = statements_[host];
    const Expr& call = *transform_in(statement.value);
    const std::ptrdiff_t kept = std::ssize(point) - std::ssize(reduced);
    if (kept < 0 || (kept > 0 && std::ssize(reduced) != call.as<Transform>()->axes) ||
        !std::ranges::is_permutation(std::span(point).subspan(kept), reduced) ||
        free_indices(reduction) != std::set(point.begin(), point.begin() + kept) ||
        std::ssize(free_indices(reduction)) != kept ||
        op_.tensors[statement.target].type != op_.working_type(call.kind)) {
      return false;
    }
    double points = 1;
    for (const IndexId index : reduced) {
      const Extent& range = op_.indices[index].range;
      points *= problem_.varies(range) ? 0 : static_cast<double>(problem_.value_of(range));
    }
    const std::ptrdiff_t riders = riders_of(host);
    return points >= (kept > 0 ? least_points_of_member : 1) && points <= INT32_MAX &&
           riders < most_riders &&
           (riders == 0 || std::ssize(statements_[host + 1].indices) == kept);
  }

  std::ptrdiff_t riders_of(std::size_t host) const {
    const auto rest = std::span(statements_).subspan(host + 1);
    return std::ranges::find_if_not(rest, &Statement::is_rider) - rest.begin();
  }

  // The position before which the host and its riders must go, to follow all that `value` reads.
  // None if they cannot go there, or if the host overwrites something that it reads.
  std::optional<std::size_t> place_for(const Expr& value, std::size_t host,
                                       std::size_t position) const {
    const std::set<TensorId> wanted = tensors_read(value);
    const std::span moved = std::span(statements_).subspan(host, 1 + riders_of(host));
    std::size_t place = host + moved.size();
    for (std::size_t at = host; at < position; ++at) {
      const Statement& other = statements_[at];
      const bool is_wanted = wanted.contains(other.target) || other.is_relax();
      if (is_wanted && at < host + moved.size()) return std::nullopt;
      if (is_wanted || (other.is_rider() && at == place)) place = at + 1;
    }
    for (std::size_t at = host + moved.size(); at < place; ++at) {
      const Statement& other = statements_[at];
      for (const Statement& own : moved) {
        if (tensors_read(other.value).contains(own.target) ||
            tensors_read(own.value).contains(other.target)) {
          return std::nullopt;
        }
      }
    }
    return place;
  }

  const Problem& problem_;
  Op& op_;
  std::vector<Statement>& statements_;
};

}  // namespace

void attach_riders(Problem& problem) {
  Attacher attacher(problem);
  bool has_attached = false;
  for (std::size_t position = 0; position < problem.op.statements.size();) {
    const bool attaches = attacher.attach(position);
    has_attached |= attaches;
    position += !attaches;
  }
  if (has_attached) inline_lets(problem.op);
}

}  // namespace spartile::compiler
