#pragma once

#include "dsl/substitution.hpp"

namespace spartile::compiler {

/// A pattern with a row for each of some places, whose one entry lies in the column of that place's
/// key. So a column lists the places that have its key, in order. Each run derives it anew.
struct KeyedPattern {
  /// `key` is a function of `places`, and `count` the number of columns. A key that is out of range
  /// is in no column if it `drops_strays`, and else in the first. It inserts the statement that
  /// lists the keys, unless that is among the `earlier` ones.
  KeyedPattern(dsl::Instance& instance, const dsl::Storage& places, dsl::Expr key,
               const dsl::Extent& count, bool drops_strays, std::vector<dsl::Statement>& earlier);

  /// Makes an expression of the places one of `row`.
  dsl::Expr at_row(dsl::Op& op, dsl::Expr expr) const;

  dsl::TensorId pattern;
  dsl::IndexId row;
  dsl::Substitution place_of_row;
};

}  // namespace spartile::compiler
