#pragma once

#include "cpu/translate/builder.hpp"

namespace spartile::cpu {

/// Turns expressions into instructions. translate.cpp has statements and leaves, calls.cpp
/// functions and operators, and reductions.cpp reductions.
class Translator {
 public:
  Translator(dsl::Instance& instance, const Loops& loops, std::vector<Relation>& relations)
      : instance_(instance),
        op_(instance.op),
        loops_(loops),
        builder_(instance, loops, relations) {}

  Routine assignment(const dsl::Statement& statement) &&;
  Routine outer_products(const dsl::Statement& statement) &&;
  MessageRoutine message(const dsl::Statement& relax) &&;

 private:
  /// A complex number is a register for each part, so the inner loops need only real types.
  struct Value {
    RegisterId real;
    RegisterId imaginary = no_id;

    bool is_complex() const { return imaginary != no_id; }
    std::vector<RegisterId> parts() const {
      return is_complex() ? std::vector{real, imaginary} : std::vector{real};
    }
  };
  /// A reduction that is translated already, so that an equal one is not run again.
  struct Reduced {
    LevelId level;
    const dsl::Expr* expr;
    Value value;
  };

  Value value_of(LevelId level, const dsl::Expr& expr);
  bool is_invariant(LevelId id, const dsl::Expr& expr) const;
  Value load(LevelId level, const dsl::Expr& read);
  /// Of an `Access` or a `Gather`, for 0 on the lanes of the level.
  Elements elements_of(LevelId level, const dsl::Expr& read);
  /// The type of `expr`'s tensor if a loop can read its 16 bits in place, else the working type.
  ScalarType row_type(LevelId level, const dsl::Expr& expr) const;
  RowSource rows_of(LevelId level, const dsl::Expr& expr, ScalarType type);
  ScalarType type_of(dsl::Kind kind) const { return part_type(op_.working_type(kind)); }

  Value call(LevelId level, const dsl::Expr& expr);
  Value convert(LevelId level, Value value, dsl::Kind kind);
  Value complex_call(LevelId level, dsl::Function function, const std::vector<Value>& operands);
  Value complex_root(LevelId level, Value z);
  Value complex_product(LevelId level, Value a, Value b);
  Value complex_quotient(LevelId level, Value a, Value b);
  RegisterId apply(LevelId level, dsl::Function function, const std::vector<RegisterId>& operands);

  Value reduce(LevelId level, const dsl::Expr& expr);
  Value reduce_terms(LevelId level, LevelId inner, const dsl::Expr& expr);
  std::optional<Value> gather_dots(LevelId level, LevelId inner, const dsl::Expr& expr);
  Value reduce_lanes(LevelId level, const dsl::Expr& expr);
  std::optional<Value> contract(LevelId level, const dsl::Expr& expr);

  dsl::Instance& instance_;
  dsl::Op& op_;
  const Loops& loops_;
  RoutineBuilder builder_;
  std::vector<Reduced> reduced_;
  dsl::TensorId relaxed_ = no_id;  ///< In a message, whose reads of it are of `sent_`.
  RegisterId sent_ = no_id;
};

}  // namespace spartile::cpu
