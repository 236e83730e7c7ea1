#include "dsl/print/print.hpp"

#include <cmath>
#include <numbers>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/messages.hpp"
#include "dsl/print/wrap.hpp"

namespace spartile::dsl {
namespace {

enum Precedence { disjunction, conjunction, comparison, additive, multiplicative, prefix, atom };

Precedence precedence_of(const Expr& expr) {
  if (const auto* value = expr.as<ExtentValue>()) {
    return value->extent.text().find(' ') == std::string::npos ? atom : additive;
  }
  if (!expr.as<Function>() || !info_of(*expr.as<Function>()).is_operator()) return atom;
  if (expr.operands.size() == 1) return prefix;
  if (expr.is(Function::multiply) || expr.is(Function::divide) || expr.is(Function::remainder))
    return multiplicative;
  if (expr.is(Function::add) || expr.is(Function::subtract)) return additive;
  if (expr.is(Function::either)) return disjunction;
  return expr.is(Function::both) ? conjunction : comparison;
}

std::string number_text(const Number& number) {
  if (number.value == std::numbers::pi) return "pi";
  const std::string text = fmt::format("{}", number.value);
  return number.is_integer || text.find_first_of(".e") != std::string::npos ? text : text + ".0";
}

bool is_zero(const Expr& expr) { return expr.as<Number>() && expr.as<Number>()->value == 0; }

bool is_dense_sum(const Expr& expr) {
  const auto* reduction = expr.as<Reduction>();
  return reduction && reduction->reducer == Reducer::sum && reduction->domain.is_dense() &&
         is_zero(expr.operands[1]);
}

// Whether a tensor or a domain in `expr` tells the checker the range of `index`.
bool implies_range(const Expr& expr, IndexId index) {
  const auto* access = expr.as<Access>();
  const auto* reduction = expr.as<Reduction>();
  if (access) return contains(access->indices, index);
  if (reduction && contains(reduction->domain.bound(), index)) return false;
  const bool is_bare = std::ranges::any_of(expr.operands, [&](const Expr& subscript) {
    return subscript.as<IndexValue>() && subscript.as<IndexValue>()->index == index;
  });
  if (expr.as<Gather>() && is_bare) return true;
  if (reduction && !reduction->domain.as<Domain::Cell>() &&
      !reduction->domain.as<Domain::Range>() && !reduction->domain.as<Domain::Inverse>() &&
      contains(reduction->domain.inputs(), index)) {
    return true;
  }
  return std::ranges::any_of(expr.operands,
                             [&](const Expr& operand) { return implies_range(operand, index); });
}

class Printer {
 public:
  explicit Printer(const Op& op) : op_(op), taken_(op.extents) {
    for (const TypeParameter& type : op.types) taken_.push_back(type.name);
    for (const Tensor& tensor : op.tensors) taken_.push_back(tensor.name);
    for (const Tensor& tensor : op.tensors) {
      std::string name = tensor.band ? "band" : tensor.name;
      for (int number = 2; tensor.band && contains(taken_, name); ++number)
        name = fmt::format("band{}", number);
      tensor_names_.push_back(taken_.emplace_back(name));
    }
  }

  // A range's columns can be walked only by way of a `let` that lies on it.
  std::string bands() {
    std::string text;
    for (const Tensor& tensor : op_.tensors) {
      if (!tensor.band) continue;
      open_.clear();
      const std::string row = open(tensor.band->row);
      text += wrap_statement(
          fmt::format("let {}[{} < {}, {} < {} in {}]", tensor_names_[tensor.pattern], row,
                      tensor.shape[0].text(), open(no_id), tensor.shape[1].text(),
                      range_text(tensor.band->first, tensor.band->end)),
          "1");
    }
    return text;
  }

  std::string signature() const {
    std::vector<std::string> types;
    types.reserve(op_.types.size());
    for (const TypeParameter& type : op_.types) {
      if (type.is_for_indices()) continue;
      types.push_back(type.fallback ? fmt::format("{} = {}", type.name, name_of(*type.fallback))
                                    : type.name);
    }
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    for (const Tensor& tensor : op_.tensors) {
      if (tensor.role == Tensor::Role::let) continue;
      (tensor.role == Tensor::Role::input ? inputs : outputs)
          .push_back(fmt::format("{}{}: {}", tensor.role == Tensor::Role::inout ? "inout " : "",
                                 tensor.name, type_of(tensor)));
    }
    const std::string head = "op " + op_.name + (types.empty() ? "" : "<" + join(types) + ">");
    return wrap_signature(head, inputs, outputs);
  }

  std::string statement(const Statement& statement) {
    const Tensor& target = op_.tensors[statement.target];
    const bool is_let = target.role == Tensor::Role::let && !statement.iterates();
    open_.clear();
    std::vector<std::string> binders;
    for (const Domain& loop : op_.loops_of(statement)) {
      const bool has_range = !is_let || (target.on_pattern() && binders.empty());
      binders.push_back(has_range ? open(loop.index) : domain(loop, statement.value));
    }
    const auto* sweep = statement.as<Statement::Sweep>();
    const std::string keyword = is_let                 ? "let "
                                : statement.is_relax() ? "relax "
                                : !sweep               ? ""
                                : sweep->is_down       ? "sweep down "
                                                       : "sweep ";
    const std::string type = is_let && target.is_typed ? ": " + element_type(target) : "";
    const TensorId parents = statement.is_relax() ? parents_of(statement) : no_id;
    const std::string second =
        parents == no_id ? "" : ", " + subscripted(op_.tensors[parents].name, binders);
    return wrap_statement(keyword + subscripted(target.name, binders) + type + second,
                          value(statement.value));
  }

 private:
  static std::string subscripted(const std::string& name, const std::vector<std::string>& parts) {
    return parts.empty() ? name : fmt::format("{}[{}]", name, join(parts));
  }

  static std::string option(std::string_view name, const WindowShape::Axes& axes,
                            std::string_view fallback = "") {
    const std::vector texts{axes[0].text(), axes[1].text(), axes[2].text()};
    const std::string text =
        std::ranges::count(texts, texts[0]) == 3 ? texts[0] : "[" + join(texts) + "]";
    return text == fallback ? "" : fmt::format(", {} = {}", name, text);
  }

  static std::string element_type(const Tensor& tensor) {
    return tensor.type_parameter.empty() ? std::string(name_of(tensor.type))
                                         : tensor.type_parameter;
  }

  std::string type_of(const Tensor& tensor) const {
    const bool is_like = tensor.form == Tensor::Form::entries;
    std::vector<std::string> shape;
    for (const Extent& extent : std::span(tensor.shape).subspan(is_like ? 2 : 0)) {
      shape.push_back(extent.text());
    }
    const std::string element =
        tensor.bound ? subscripted("index", {tensor.bound->text()}) : element_type(tensor);
    if (is_like) {
      return subscripted(tensor.holds_positions ? "position" : element, shape) + " like " +
             op_.tensors[tensor.pattern].name;
    }
    if (tensor.form == Tensor::Form::dense) return subscripted(element, shape);

    if (tensor.form == Tensor::Form::sparse) {
      const std::string storage = tensor.is_graph ? "graph" : "sparse";
      std::vector<std::string> factors;
      factors.reserve(tensor.factors.size());
      for (const auto& [pattern, is_transposed] : tensor.factors)
        factors.push_back(is_transposed ? "transpose(" + op_.tensors[pattern].name + ")"
                                        : op_.tensors[pattern].name);
      return subscripted(tensor.has_values ? storage + " " + element : storage, shape) +
             (factors.empty() ? "" : " = product(" + join(factors) + ")");
    }
    if (tensor.window == no_id) return subscripted("voxels", shape);
    const WindowShape& window = op_.windows[tensor.window];
    return fmt::format("voxels[{}] = {}({}{}{}{}{})", shape[0],
                       window.is_transposed ? "transposed" : "strided",
                       op_.tensors[window.inputs].name, option("size", window.size),
                       option("stride", window.stride), option("padding", window.padding, "0"),
                       option("dilation", window.dilation, "1"));
  }

  // Brings an index into scope, under a name that hides no other.
  std::string open(IndexId index) {
    const std::string stem = index == no_id ? "j" : op_.indices[index].name;
    std::string name = stem;
    for (int number = 2; contains(taken_, name) || std::ranges::count(open_, name, &Open::name) > 0;
         ++number) {
      name = fmt::format("{:.100}{}", stem, number);
    }
    return open_.emplace_back(Open{index, name}).name;
  }

  std::string name(IndexId index) const {
    return std::ranges::find(open_.rbegin(), open_.rend(), index, &Open::index)->name;
  }

  std::vector<std::string> names(const std::vector<IndexId>& indices) const {
    std::vector<std::string> found;
    found.reserve(indices.size());
    for (const IndexId index : indices) found.push_back(name(index));
    return found;
  }

  std::string element(const Access& access) const {
    return subscripted(tensor_names_[access.tensor], names(access.indices));
  }

  std::string element(const Gather& gather, const std::vector<Expr>& subscripts) {
    std::vector<std::string> texts;
    texts.reserve(subscripts.size());
    for (const Expr& subscript : subscripts) texts.push_back(value(subscript));
    return subscripted(tensor_names_[gather.tensor], texts);
  }

  std::string range_text(const Expr& first, const Expr& end) {
    const auto side = [&](const Expr& bound) {
      return precedence_of(bound) >= additive ? value(bound) : "(" + value(bound) + ")";
    };
    return side(first) + " .. " + side(end);
  }

  std::string dense(IndexId index, const Expr& body) {
    return open(index) +
           (implies_range(body, index) ? "" : " < " + op_.indices[index].range.text());
  }

  std::string window_text(const Domain::Window& domain) const {
    const WindowShape& window = op_.windows[domain.window];
    const bool is_strided = window.inputs != window.outputs;
    return fmt::format(
        "{}window({}, {}{}){}", domain.is_inverse ? "inverse_" : "",
        op_.tensors[window.outputs].name, name(domain.anchor),
        is_strided ? "" : option("size", window.size) + option("dilation", window.dilation, "1"),
        domain.tap_is_given ? "[" + name(domain.tap) + "]" : "");
  }

  std::string domain(const Domain& domain, const Expr& body, std::span<const Expr> bounds = {}) {
    // `over` is printed first, since the indices that the domain binds are not in scope in it.
    const auto in = [&](const std::string& over) {
      std::vector<std::string> binders;
      for (const IndexId index : domain.bound()) {
        binders.push_back(domain.as<Domain::InverseCell>() || domain.as<Domain::Range>()
                              ? dense(index, body)
                              : open(index));
      }
      return join(binders) + " in " + over;
    };
    const auto tensor = [&](TensorId id) { return tensor_names_[id]; };
    const auto line_text = [&](const Domain::Sparse& line) {
      return fmt::format("{}[{}{}]", tensor(line.pattern), line.by_column ? ":, " : "",
                         name(line.anchor));
    };
    return std::visit(
        Overloaded{
            [&](const Domain::Dense&) { return dense(domain.index, body); },
            [&](const Domain::Sparse& line) { return in(line_text(line)); },
            [&](const Domain::Intersection& both) {
              return in(line_text(both.first) + " & " + line_text(both.second));
            },
            [&](const Domain::Window& window) { return in(window_text(window)); },
            [&](const Domain::Cell& cell) {
              return in(fmt::format("cell({}, {})", tensor(cell.cloud), join(names(cell.place))));
            },
            [&](const Domain::InverseCell& cell) {
              return in(fmt::format("inverse_cell({}, {})", tensor(cell.cloud), name(cell.anchor)));
            },
            [&](const Domain::Range&) { return in(range_text(bounds[0], bounds[1])); },
            [&](const Domain::Inverse& inverse) {
              return in(fmt::format("inverse({}, {})", tensor(inverse.keys), name(inverse.anchor)));
            },
            [](const Domain::Share&) -> std::string {
              fail(Error::Kind::internal, "a lowered op cannot be printed as a spec");
            }},
        domain.form);
  }

  std::string reduction(const Expr& expr) {
    const Expr& empty = expr.operands[1];
    const Reducer reducer = expr.as<Reduction>()->reducer;
    const std::string options =
        value(empty) == value(default_empty(reducer)) ? "" : ", empty = " + value(empty);
    const std::size_t outside = open_.size();
    std::vector<std::string> binders;
    const Expr* body = &expr;
    do {
      binders.push_back(domain(body->as<Reduction>()->domain, body->operands[0],
                               std::span(body->operands).subspan(2)));
      body = body->operands.data();
    } while (is_dense_sum(expr) && is_dense_sum(*body));
    const std::string message = value(*body);
    open_.resize(outside);

    return fmt::format("{}({}: {}{})", reducer_names.at(static_cast<int>(reducer)), join(binders),
                       message, options);
  }

  std::string transform(const Transform& transform) const {
    const Extent& length = transform.shape.back();
    const bool is_irfft = transform.real && transform.inverse;
    return fmt::format("{}{}fft({}{}{})", transform.inverse ? "i" : "", transform.real ? "r" : "",
                       op_.tensors[transform.input].name,
                       transform.axes == 3 ? "" : fmt::format(", axes = {}", transform.axes),
                       is_irfft && length.name().empty() ? ", length = " + length.text() : "");
  }

  std::string call(const Expr& expr) {
    const FunctionInfo& info = info_of(*expr.as<Function>());
    const int own = precedence_of(expr);
    std::vector<std::string> operands;
    for (const Expr& operand : expr.operands) {
      const int least = own + (!operands.empty() || own == comparison || own == prefix);
      const bool is_bare = own == atom || precedence_of(operand) >= least;
      operands.push_back(is_bare ? value(operand) : "(" + value(operand) + ")");
    }
    if (own == atom) return fmt::format("{}({})", info.spelling, join(operands));
    if (own == prefix) return fmt::format("{}{}", info.spelling, operands[0]);
    return fmt::format("{} {} {}", operands[0], info.spelling, operands[1]);
  }

  std::string value(const Expr& expr) {
    return std::visit(
        Overloaded{[](const Number& number) { return number_text(number); },
                   [](const ExtentValue& extent) { return extent.extent.text(); },
                   [&](const IndexValue& index) { return name(index.index); },
                   [&](const Access& access) { return element(access); },
                   [&](const Gather& gather) { return element(gather, expr.operands); },
                   [&](const Position& at) { return "position(" + element(at.entry) + ")"; },
                   [&](Function) { return call(expr); },
                   [&](const Reduction&) { return reduction(expr); },
                   [&](const Transform& node) { return transform(node); }},
        expr.node);
  }

  struct Open {
    IndexId index;
    std::string name;
  };

  const Op& op_;
  std::vector<std::string> taken_;
  std::vector<std::string> tensor_names_;
  std::vector<Open> open_;
};

}  // namespace

std::string print_spec(const Op& op) {
  Printer printer(op);
  std::string text = printer.signature() + printer.bands();
  std::vector<Statement> statements;
  for (const Statement& statement : op.statements) {
    if (const auto* relax = statement.as<Statement::Relax>(); !relax || !relax->joins_previous) {
      statements.push_back(statement);
      continue;
    }
    const bool is_min = statement.value.as<Reduction>()->reducer == Reducer::min;
    Expr& first = statements.back().value;
    first = {is_min ? Function::min : Function::max, {first, statement.value}};
  }
  for (const Statement& statement : statements) text += printer.statement(statement);
  text += "}\n";
  if (op.schedule.settings.empty()) return text;
  text += fmt::format("\nschedule {} {{\n", op.name);
  for (const auto& [key, setting] : op.schedule.settings) {
    text += fmt::format("  {} = {}\n", key, setting.value);
  }
  return text + "}\n";
}

}  // namespace spartile::dsl
