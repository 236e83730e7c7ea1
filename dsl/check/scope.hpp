#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsl/op.hpp"
#include "dsl/syntax/tree.hpp"

namespace spartile::dsl {

/// A spec's own function. In its body, index n stands for its nth argument.
struct UserFunction {
  std::string_view name;
  std::size_t arity;
  Expr body;
};

/// The op being checked, and what each name means at the current point in it.
/// Tensors, extents, type parameters and indices share one namespace, and nothing is shadowed.
class Scope {
 public:
  Scope(Op& checked, std::span<const UserFunction> defined) : op(checked), functions(defined) {}

  template <class... Args>
  [[noreturn]] void fail(const Token& at, fmt::format_string<Args...> format,
                         Args&&... args) const {
    op.source->fail(at.where, format, std::forward<Args>(args)...);
  }

  /// Refuses a name that is taken.
  void claim(const Token& name) const;

  /// Refuses `name`, which should have been `wanted`, saying what it is or what it is close to.
  [[noreturn]] void misused(const Token& name, std::string_view wanted) const;

  std::optional<TensorId> find_tensor(std::string_view name) const;
  std::optional<IndexId> find_index(std::string_view name) const;
  TensorId tensor(const Token& name) const;
  IndexId index(const syntax::Expr& written) const;

  /// In a parameter's shape a new name declares an extent. Elsewhere it is a mistake.
  Extent extent(const syntax::Expr& written, bool may_declare = false);

  /// Brings an index into scope until `close`.
  IndexId open(const Token& name);

  /// Records that `index` runs over `range` at the place `origin` describes, or refuses a conflict.
  void constrain(IndexId index, const Extent& range, const Token& at, const std::string& origin);

  /// The same for an index's own bound, after which it may read an axis of another length.
  void bind(IndexId index, const Extent& bound, const Token& at);
  bool has_bound(IndexId index) const;

  /// Ends the scope of `first` and of the indices opened after it. Each must have a range by now.
  void close(IndexId first);

  /// Notes that `[row, column]` is a stored entry of `pattern` for as long as both are in scope.
  void add_entry(TensorId pattern, IndexId row, IndexId column);
  void add_entry(const Band& band, IndexId column) { bands_.emplace(column, band); }
  bool is_entry(TensorId pattern, IndexId row, IndexId column) const;

  Op& op;
  std::span<const UserFunction> functions;
  /// For a `let` whose entry's indices are not its first two: where each of its axes is written.
  std::map<TensorId, std::vector<std::size_t>> written_orders;
  bool declares_extents = false;  ///< A new name is one, as in a range's bounds.

 private:
  struct OpenIndex {
    IndexId id;
    Token name;
    std::string origin;  ///< Empty until the index has a range.
    bool has_bound = false;
  };

  std::optional<std::string_view> describe(std::string_view name) const;

  std::vector<OpenIndex> open_;
  std::set<std::tuple<TensorId, IndexId, IndexId>> entries_;
  std::map<IndexId, Band> bands_;  // By the index that runs over each.
};

}  // namespace spartile::dsl
