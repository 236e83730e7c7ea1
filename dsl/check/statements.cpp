#include <array>

#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/check/check.hpp"
#include "dsl/limits.hpp"
#include "dsl/messages.hpp"
#include "dsl/ranges.hpp"

namespace spartile::dsl {
namespace {

using StatementForm = syntax::Statement::Form;

bool is_transform(const syntax::Statement& written) {
  return written.binders.empty() && written.value.form == syntax::Expr::Form::call &&
         contains(std::array{"fft", "ifft", "rfft", "irfft"}, written.value.head.text);
}

class StatementChecker {
 public:
  explicit StatementChecker(Scope& scope) : scope_(scope), op_(scope.op) {}

  void check(const syntax::Statement& written) {
    if (op_.statements.size() >= limits::statements) {
      scope_.fail(written.target, "an op has at most {} statements", limits::statements);
    }
    Statement statement{.target = check_target(written), .where = written.target.where};
    if (written.form == StatementForm::relax) statement.form = Statement::Relax{};
    if (written.form >= StatementForm::sweep)
      statement.form = Statement::Sweep{.is_down = written.form == StatementForm::sweep_down};
    // A `let` joins the op only after its value is checked, so that it cannot read itself.
    Tensor target = written.form == StatementForm::let ? Tensor{std::string(written.target.text),
                                                                statement.where, Tensor::Role::let}
                                                       : op_.tensors[statement.target];
    if (is_transform(written) && !written.parents && written.form < StatementForm::sweep) {
      check_transform(scope_, written, statement, target);
    } else {
      check_assignment(written, statement, target);
    }
    if (written.type) {
      if (target.on_pattern() || is_transform(written)) {
        scope_.fail(*written.type, "a 'let' on entries or of a transform takes no type");
      }
      check_type(scope_, *written.type, target);
      target.is_typed = true;
    }
    if (written.form == StatementForm::let) {
      statement.target = static_cast<TensorId>(op_.tensors.size());
      op_.tensors.push_back(target);
      if (!std::ranges::is_sorted(order_)) scope_.written_orders[statement.target] = order_;
    }
    order_.clear();
    if (statement.as<Statement::Sweep>()) start_sweep(statement);
    check_reads(statement);
    check_softmax(statement.value, target.on_pattern());
    written_.insert(statement.target);
    if (written.parents) written_.insert(parents_of(statement));
    if (statement.is_relax()) return add_relax(op_, std::move(statement));
    op_.statements.push_back(std::move(statement));
  }

  void finish() const {
    for (TensorId id = 0; id < std::ssize(op_.tensors); ++id) {
      const Tensor& tensor = op_.tensors[id];
      if (tensor.role != Tensor::Role::input && !tensor.band && !written_.contains(id)) {
        op_.source->fail(tensor.where, "the output '{}' is never defined", tensor.name);
      }
    }
  }

 private:
  TensorId check_target(const syntax::Statement& written) const {
    const Token& name = written.target;
    if (written.form == StatementForm::let) {
      scope_.claim(name);
      return no_id;
    }
    const TensorId id = scope_.tensor(name);
    const Tensor::Role role = op_.tensors[id].role;
    if (role == Tensor::Role::input) {
      scope_.fail(name, "'{}' is an input; only outputs are written", name.text);
    }
    if (written.form == StatementForm::output && written_.contains(id)) {
      scope_.fail(name, "'{}' is already defined", name.text);
    }
    if (written.form == StatementForm::relax && role == Tensor::Role::output &&
        !written_.contains(id)) {
      scope_.fail(name, "define the starting value of '{}' before 'relax'", name.text);
    }
    return id;
  }

  void check_assignment(const syntax::Statement& written, Statement& statement, Tensor& target) {
    const bool is_let = written.form == StatementForm::let;
    const auto first_index = static_cast<IndexId>(op_.indices.size());
    if (written.binders.size() > limits::rank) {
      scope_.fail(written.target, "a tensor has at most {} axes", limits::rank);
    }
    // The entry's column is opened last, so that its row is in scope wherever that stands.
    std::vector<Token> places;
    std::optional<std::size_t> column;
    for (const syntax::Binder& binder : written.binders) {
      if (binder.name.text == written.target.text)
        scope_.fail(binder.name, "'{}' is already a tensor", binder.name.text);
      if (binder.domain && std::exchange(column, places.size())) refuse_domain(binder);
      statement.indices.push_back(binder.domain ? no_id : check_domain(scope_, {&binder, 1}).index);
      places.push_back(binder.name);
    }
    const std::optional<Band> band =
        column ? check_entries(written, *column, statement.indices, target) : std::nullopt;
    if (!is_let) check_subscripts(scope_, written.target, statement.indices, places);
    if (target.on_pattern()) {
      scope_.add_entry(target.pattern, statement.indices[0], statement.indices[1]);
    }
    if (written.parents)
      statement.form = Statement::Relax{.parents = check_parents(*written.parents, statement)};
    statement.value = check_expression(scope_, written.value);
    check_size(scope_, statement.value, written.target);
    scope_.close(first_index);
    if (band) target.pattern = pattern_of(op_, *band, statement.indices[1]);
    settle_ranges(op_, statement.value);
    if (is_let) {
      for (const IndexId index : statement.indices) {
        target.shape.push_back(op_.indices[index].range);
      }
    }
  }

  [[noreturn]] void refuse_domain(const syntax::Binder& binder) const {
    scope_.fail(
        binder.name,
        "a statement ranges over a sparse input's entries, as in '[i, j in A[i]', or over a "
        "range whose bounds use one index, extents and whole numbers, and over no other domain");
  }

  // Puts the entry's indices first. A range has no pattern until its indices have their extents.
  std::optional<Band> check_entries(const syntax::Statement& written, std::size_t column,
                                    std::vector<IndexId>& indices, Tensor& target) {
    const syntax::Binder& binder = written.binders[column];
    const CheckedDomain domain = check_domain(scope_, {&binder, 1});
    std::optional<Band> band =
        binder.end ? as_band(domain.bounds[0], domain.bounds[1]) : std::nullopt;
    if (!band && !domain.is_row()) refuse_domain(binder);
    indices[column] = domain.index;
    const std::size_t row = *position_in(indices, band ? band->row : domain.anchor());
    const TensorId pattern = band ? no_id : domain.as<Domain::Sparse>()->pattern;
    if (written.form != StatementForm::let) {
      if (band) scope_.fail(binder.name, "only a 'let' can lie on a range");
      if (pattern != target.pattern)
        scope_.fail(binder.name, "'{}' is not declared 'like {}'", target.name,
                    op_.tensors[pattern].name);
      if (row != 0 || column != 1)
        scope_.fail(binder.name, "an output has its entry's indices first");
    }
    target.form = Tensor::Form::entries;
    target.pattern = pattern;
    order_ = {row, column};
    for (std::size_t place = 0; place < indices.size(); ++place) intern(order_, place);
    const std::vector<IndexId> as_written = indices;
    for (std::size_t axis = 0; axis < indices.size(); ++axis)
      indices[axis] = as_written[order_[axis]];
    return band;
  }

  TensorId check_parents(const syntax::Expr& written, const Statement& relax) const {
    const Expr read = check_expression(scope_, written);
    const auto* access = read.as<Access>();
    const Tensor* tensor = access ? &op_.tensors[access->tensor] : nullptr;
    if (!access || access->indices != relax.indices || tensor->role != Tensor::Role::output ||
        tensor->type != ScalarType::i32 || !tensor->type_parameter.empty() ||
        tensor->on_pattern()) {
      scope_.fail(written.head, "parents are an i32 output with the same subscripts as '{}'",
                  op_.tensors[relax.target].name);
    }
    if (written_.contains(access->tensor))
      scope_.fail(written.head, "'{}' is already defined", tensor->name);
    return access->tensor;
  }

  // An output that has no value yet starts at 0, which makes the sweep a triangular solve.
  void start_sweep(Statement& sweep) {
    std::get<Statement::Sweep>(sweep.form).line = swept_line(op_, sweep);
    if (op_.tensors[sweep.target].role != Tensor::Role::output ||
        !written_.insert(sweep.target).second)
      return;
    op_.statements.push_back(
        {sweep.target, sweep.indices, {Number{0, true}, {}, sweep.where}, sweep.where});
  }

  void check_reads(const Statement& statement) const {
    walk(statement.value, [&](const Expr& part) {
      for_each_tensor(part, [&](TensorId id) {
        const Tensor& tensor = op_.tensors[id];
        if (tensor.role == Tensor::Role::output && !written_.contains(id)) {
          op_.source->fail(
              part.where,
              "'{}' is read before it is defined; to read what it held, make it 'inout'",
              tensor.name);
        }
        const bool is_in_place =
            part.as<Transform>() ||
            (part.as<Access>() && part.as<Access>()->indices == statement.indices);
        if (id == statement.target && !statement.iterates() && !is_in_place)
          op_.source->fail(part.where, "'{}' can be read only at the index being written",
                           tensor.name);
      });
    });
  }

  void check_softmax(const Expr& expr, bool allowed) const {
    if (expr.is(Function::softmax) && !allowed) {
      op_.source->fail(expr.where,
                       "softmax belongs in a statement over entries, outside any reduction");
    }
    for (const Expr& operand : expr.operands) {
      check_softmax(operand, allowed && !expr.as<Reduction>() && !expr.as<Gather>());
    }
  }

  Scope& scope_;
  Op& op_;
  std::set<TensorId> written_;
  std::vector<std::size_t> order_;  // Where each axis of the statement at hand is written.
};

}  // namespace

void check_statements(Scope& scope, const std::vector<syntax::Statement>& written) {
  StatementChecker checker(scope);
  for (const syntax::Statement& statement : written) checker.check(statement);
  checker.finish();
}

}  // namespace spartile::dsl
