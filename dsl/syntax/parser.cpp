#include "dsl/syntax/parser.hpp"

#include <algorithm>

#include "dsl/limits.hpp"

namespace spartile::dsl {
namespace syntax {
namespace {

enum Precedence { none, disjunction, conjunction, comparison, additive, multiplicative, prefix };

Precedence precedence_of(const Token& token) {
  const std::string_view text = token.text;
  if (text == "||") return disjunction;
  if (text == "&&") return conjunction;
  if (text == "+" || text == "-") return additive;
  if (text == "*" || text == "/" || text == "%") return multiplicative;
  const bool compares =
      text.starts_with('<') || text.starts_with('>') || text == "==" || text == "!=";
  return compares ? comparison : none;
}

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source), tokens_(tokenize(source)) {}

  syntax::File file() {
    syntax::File result;
    while (peek().kind != Token::Kind::end) {
      if (accept("op")) {
        result.ops.push_back(op());
      } else if (accept("schedule")) {
        result.schedules.push_back(schedule());
      } else if (accept("fn")) {
        result.functions.push_back(function());
      } else {
        unexpected("'op', 'fn' or 'schedule'");
      }
    }
    return result;
  }

 private:
  syntax::Op op() {
    terms_ = 0;
    syntax::Op result{.name = name("the op's name")};
    if (accept("<")) result.types = list(">", &Parser::type_parameter);
    expect("(");
    result.inputs = list(")", &Parser::parameter);
    expect("->");
    expect("(");
    result.outputs = list(")", &Parser::parameter);
    expect("{");
    while (!accept("}")) result.statements.push_back(statement());
    return result;
  }

  syntax::Function function() {
    terms_ = 0;
    const Token own = name("the function's name");
    expect("(");
    std::vector<Token> parameters = list(")", &Parser::parameter_name);
    expect("=");
    return {own, std::move(parameters), expression()};
  }

  Token parameter_name() { return name("a parameter"); }

  syntax::TypeParameter type_parameter() {
    syntax::TypeParameter result{.name = name("a type parameter")};
    if (accept("=")) result.fallback = name("a type");
    return result;
  }

  syntax::Parameter parameter() {
    syntax::Parameter result{.inout = accept_keyword("inout"), .name = name("a parameter")};
    expect(":");
    if (at("sparse") || at("graph") || at("voxels") || at("index")) result.storage = take();
    if (!result.storage || !at("[")) result.element = name("a type");
    if (accept("[")) result.shape = list("]", &Parser::expression);
    if (result.storage && result.storage->text == "index") {
      result.bound = std::exchange(result.shape, {});
      if (accept("[")) result.shape = list("]", &Parser::expression);
    }
    if (accept("like")) result.like = name("a sparse input");
    if (accept("=")) result.definition = expression();
    return result;
  }

  syntax::Schedule schedule() {
    syntax::Schedule result{.op = name("an op's name")};
    expect("{");
    while (!accept("}")) {
      const Token first = name("a schedule key or '}'");
      std::string key(first.text);
      if (accept(".")) key.append(".").append(name("a schedule key").text);
      expect("=");
      const Token value = peek().kind == Token::Kind::number ? take() : name("a value");
      result.settings.push_back({key, first.where, value});
      accept(",");
    }
    return result;
  }

  syntax::Statement statement() {
    using Form = syntax::Statement::Form;
    terms_ = 0;
    Form form = Form::output;
    if (accept_keyword("let")) {
      form = Form::let;
    } else if (accept_keyword("relax")) {
      form = Form::relax;
    } else if (accept_keyword("sweep")) {
      form = accept_keyword("down") ? Form::sweep_down : Form::sweep;
    }
    syntax::Statement result{.form = form, .target = name("a statement or '}'")};
    if (accept("[")) result.binders = list("]", &Parser::binder);
    if (form == Form::relax && accept(",")) result.parents = operand();
    if (form == Form::let && accept(":")) result.type = name("a type");
    expect("=");
    result.value = expression();
    return result;
  }

  syntax::Binder binder() {
    syntax::Binder result{.name = name("an index name")};
    if (accept("<")) result.bound = binary(additive);
    if (accept("in")) {
      result.domain = binary(additive);
      if (accept("..")) {
        result.end = binary(additive);
      } else if (accept("&")) {
        result.other = binary(additive);
      } else if (result.domain->form == Expr::Form::call && accept("[")) {
        result.tap = name("an index name");
        expect("]");
      }
    }
    return result;
  }

  Expr expression() { return binary(disjunction); }

  Expr binary(int weakest) {
    if (++depth_ > limits::nesting) too_deep(peek());
    Expr left = operand();
    while (precedence_of(peek()) >= weakest) {
      const Token symbol = take();
      std::vector<Expr> sides;
      sides.push_back(std::move(left));
      sides.push_back(binary(precedence_of(symbol) + 1));
      left = node(Expr::Form::call, symbol, std::move(sides));
      if (precedence_of(symbol) == comparison && precedence_of(peek()) == comparison) {
        source_.fail(peek().where, "comparisons do not chain; join them with '&&'");
      }
    }
    --depth_;
    return left;
  }

  Expr operand() {
    if (at("-") || at("!")) {
      const Token symbol = take();
      return node(Expr::Form::call, symbol, {binary(prefix)});
    }
    if (accept("(")) {
      Expr inner = expression();
      expect(")");
      return inner;
    }
    if (peek().kind == Token::Kind::number) return node(Expr::Form::number, take());
    const Token head = name("an expression");
    if (accept("[")) return node(Expr::Form::subscript, head, list("]", &Parser::subscript));
    if (!accept("(")) return node(Expr::Form::name, head);
    if (!binders_follow()) return node(Expr::Form::call, head, list(")", &Parser::argument));

    std::vector<syntax::Binder> binders = list(":", &Parser::binder);
    Expr reduction = node(Expr::Form::reduction, head, list(")", &Parser::argument));
    reduction.binders = std::move(binders);
    return reduction;
  }

  Expr subscript() { return at(":") ? node(Expr::Form::colon, take()) : expression(); }

  Expr argument() {
    if (peek(1).text != "=") return expression();
    const Token key = name("an option's name");
    take();
    if (!at("[")) return node(Expr::Form::option, key, {expression()});
    const Token bracket = take();
    return node(Expr::Form::option, key,
                {node(Expr::Form::list, bracket, list("]", &Parser::expression))});
  }

  // Tells `max(k in A[i]: x)` from `max(a, b)` by an `in` or `:` directly inside the parentheses.
  bool binders_follow() const {
    int depth = 0;
    for (std::size_t ahead = 0; depth >= 0 && peek(ahead).kind != Token::Kind::end; ++ahead) {
      const std::string_view text = peek(ahead).text;
      if (depth == 0 && (text == ":" || (ahead == 1 && text == "in"))) return true;
      depth += (text == "(" || text == "[") - (text == ")" || text == "]");
    }
    return false;
  }

  Expr node(Expr::Form form, const Token& head, std::vector<Expr> operands = {}) {
    Expr result{form, head, std::move(operands)};
    for (const Expr& part : result.operands) {
      result.height = std::max(result.height, part.height + 1);
    }
    if (result.height > limits::nesting) too_deep(head);
    if (++terms_ > limits::statement_terms) {
      source_.fail(head.where, "a statement has at most {} terms; split it with 'let'",
                   limits::statement_terms);
    }
    return result;
  }

  template <class Item>
  std::vector<Item> list(std::string_view closer, Item (Parser::*item)()) {
    std::vector<Item> items;
    while (!accept(closer)) {
      items.push_back((this->*item)());
      if (!at(closer) && !accept(",")) unexpected(fmt::format("',' or '{}'", closer));
    }
    return items;
  }

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  Token take() { return tokens_[next_++]; }
  bool at(std::string_view text) const { return peek().text == text; }

  bool accept(std::string_view text) {
    const bool found = at(text);
    next_ += found;
    return found;
  }

  // A keyword is followed by a name. Otherwise the word is itself a name.
  bool accept_keyword(std::string_view word) {
    return peek(1).kind == Token::Kind::name && accept(word);
  }

  void expect(std::string_view text) {
    if (!accept(text)) unexpected(fmt::format("'{}'", text));
  }

  Token name(std::string_view what) {
    if (peek().kind != Token::Kind::name) unexpected(what);
    return take();
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const Token& found = peek();
    if (found.kind == Token::Kind::end) {
      source_.fail(found.where, "expected {}, but the file ends here", wanted);
    }
    source_.fail(found.where, "expected {}, but found '{}'", wanted, found.text);
  }

  [[noreturn]] void too_deep(const Token& token) const {
    source_.fail(token.where, "an expression nests at most {} deep; split it with 'let'",
                 limits::nesting);
  }

  const Source& source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
  int terms_ = 0;
};

}  // namespace
}  // namespace syntax

syntax::File parse(const Source& source) { return syntax::Parser(source).file(); }

}  // namespace spartile::dsl
