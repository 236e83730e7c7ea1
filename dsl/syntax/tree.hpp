// A spec as it was written, before any name is resolved.
#pragma once

#include <optional>
#include <vector>

#include "dsl/lexer.hpp"

namespace spartile::dsl::syntax {

struct Binder;

struct Expr {
  enum class Form {
    number,
    name,
    subscript,  ///< `head[operands]`
    call,       ///< `head(operands)`, or an operator
    option,     ///< `head = operand`, among a call's arguments
    list,       ///< `[operands]`, as an option's value
    colon,      ///< The `:` in `A[:, k]`
    reduction,  ///< `head(binders: operands)`
  };

  Form form;
  Token head;
  std::vector<Expr> operands;
  std::vector<Binder> binders;
  int height = 1;
};

/// Introduces an index: `n`, `n < bound`, `k in domain`, `k in domain .. end` or `u in
/// domain[tap]`.
struct Binder {
  Token name;
  std::optional<Expr> bound;
  std::optional<Expr> domain;
  std::optional<Token> tap;
  std::optional<Expr> end;
  std::optional<Expr> other;  ///< In `k in domain & other`.
};

struct Parameter {
  bool inout = false;
  Token name;
  std::optional<Token> storage;  ///< `sparse`, `graph`, `voxels` or `index`
  std::optional<Token> element;
  std::vector<Expr> shape;
  std::vector<Expr> bound;  ///< Of an `index`, whose shape follows that.
  std::optional<Token> like;
  std::optional<Expr> definition;
};

struct TypeParameter {
  Token name;
  std::optional<Token> fallback;
};

struct Statement {
  enum class Form { output, let, relax, sweep, sweep_down };

  Form form;
  Token target;
  std::vector<Binder> binders;
  std::optional<Token> type;
  std::optional<Expr> parents;
  Expr value;
};

struct Op {
  Token name;
  std::vector<TypeParameter> types;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  std::vector<Statement> statements;
};

struct Setting {
  std::string key;  ///< Perhaps after a step's name and a dot.
  Location where;
  Token value;
};

struct Schedule {
  Token op;
  std::vector<Setting> settings;
};

struct Function {
  Token name;
  std::vector<Token> parameters;
  Expr body;
};

struct File {
  std::vector<Function> functions;
  std::vector<Op> ops;
  std::vector<Schedule> schedules;
};

}  // namespace spartile::dsl::syntax
