#include "dsl/check/check.hpp"
#include "dsl/subscripts.hpp"

namespace spartile::dsl {
namespace {

void check_rank(const Scope& scope, const Token& tensor, std::size_t subscripts) {
  const std::size_t rank = scope.op.tensors[scope.tensor(tensor)].shape.size();
  if (subscripts == rank) return;
  scope.fail(tensor, "'{}' takes {} subscript{}, but has {}", tensor.text, rank,
             rank == 1 ? "" : "s", subscripts);
}

Expr check_element(Scope& scope, const syntax::Expr& written) {
  const Token& name = written.head;
  const TensorId id = scope.tensor(name);
  const Tensor tensor = scope.op.tensors[id];
  check_rank(scope, name, written.operands.size());
  const auto order = scope.written_orders.find(id);

  std::vector<Expr> subscripts;
  for (const Extent& extent : tensor.shape) {
    const std::size_t axis = subscripts.size();
    const syntax::Expr& own =
        written.operands[order == scope.written_orders.end() ? axis : order->second[axis]];
    if (own.form == syntax::Expr::Form::colon)
      scope.fail(own.head, "':' belongs in a domain, as in 'i in A[:, k]'");
    floor_divisions(subscripts.emplace_back(check_expression(scope, own)));
    const auto* bare = subscripts.back().as<IndexValue>();
    if (bare && !scope.has_bound(bare->index))
      scope.constrain(bare->index, extent, own.head, fmt::format("'{}'", name.text));
  }

  Gather gather{id};
  if (tensor.on_pattern()) {
    const auto is_end = [&](int axis) {
      const auto* bare = subscripts[axis].as<IndexValue>();
      return bare && scope.op.indices[bare->index].range == tensor.shape[axis];
    };
    const bool is_visited = is_end(0) && is_end(1) &&
                            scope.is_entry(tensor.pattern, subscripts[0].as<IndexValue>()->index,
                                           subscripts[1].as<IndexValue>()->index);
    gather.place = is_visited ? Gather::Place::visited : Gather::Place::searched;
  }
  return read_at(scope.op, gather, std::move(subscripts), name.where, Kind::real);
}

}  // namespace

Expr check_read(Scope& scope, const syntax::Expr& written) {
  const Token& name = written.head;
  const Tensor& tensor = scope.op.tensors[scope.tensor(name)];
  if (tensor.form == Tensor::Form::voxels)
    scope.fail(name, "'{}' holds voxels, which only 'window' and 'cell' read", name.text);
  if (!tensor.has_values)
    scope.fail(name, "'{}' is a pattern with no values; declare it as 'sparse f32[...]'",
               name.text);
  return check_element(scope, written);
}

Expr check_position(Scope& scope, const syntax::Expr& call) {
  constexpr std::string_view usage = "position(A[i, k])";
  const syntax::Expr& entry = Arguments(scope, call, 1, {}, usage)[0];
  if (entry.form != syntax::Expr::Form::subscript || entry.operands.size() != 2 ||
      !scope.op.tensors[scope.tensor(entry.head)].on_pattern()) {
    scope.fail(entry.head, "'position' takes an entry of a sparse input, as in {}", usage);
  }
  const Expr read = check_element(scope, entry);
  if (!read.as<Access>()) {
    scope.fail(entry.head,
               "this may not be a stored entry of '{0}'; take its position under 'k in {0}[i]'",
               entry.head.text);
  }
  const Access access{scope.op.tensors[tensor_of(read)].pattern, read.as<Access>()->indices};
  for (TensorId id = 0; id < std::ssize(scope.op.tensors); ++id) {
    const Tensor& given = scope.op.tensors[id];
    if (given.holds_positions && given.pattern == access.tensor)
      return {Access{id, access.indices}, {}, call.head.where};
  }
  return {Position{access}, {}, call.head.where};
}

void check_subscripts(Scope& scope, const Token& tensor, const std::vector<IndexId>& indices,
                      const std::vector<Token>& places) {
  check_rank(scope, tensor, indices.size());
  const std::vector<Extent>& shape = scope.op.tensors[scope.tensor(tensor)].shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    scope.constrain(indices[axis], shape[axis], places[axis], fmt::format("'{}'", tensor.text));
}

}  // namespace spartile::dsl
