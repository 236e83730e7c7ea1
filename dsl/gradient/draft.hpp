#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dsl/gradient/algebra.hpp"
#include "dsl/gradient/kinds.hpp"
#include "dsl/loops.hpp"

namespace spartile::dsl::gradient {

/// The op that is being written. It starts with the forward op's names, and with no statements.
class Draft {
 public:
  explicit Draft(Op forward);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  /// While one lasts that `is_guarded`, values come from a branch that `where` may discard. A `let`
  /// is computed everywhere, so it then reads nothing that is out of range.
  class Branch {
   public:
    Branch(Draft& draft, bool is_guarded)
        : draft_(draft),
          was_guarded_(std::exchange(draft.is_guarded_, draft.is_guarded_ || is_guarded)) {}
    Branch(const Branch&) = delete;
    ~Branch() { draft_.is_guarded_ = was_guarded_; }

   private:
    Draft& draft_;
    bool was_guarded_;
  };

  bool is_guarded() const { return is_guarded_; }

  /// Gives the tensor another name if its own is taken.
  TensorId declare(Tensor tensor);

  /// Appends a statement, and returns what reads its target.
  Expr assign(TensorId target, std::vector<IndexId> indices, Expr value);
  Expr let(std::string name, const Storage& storage, Expr value);

  /// A `let` for a value inside `loops`. If it has no `storage_for`, this returns the value itself.
  Expr try_let(std::string name, const Expr& value, const Loops& loops);

  /// Makes each gather in `expr` give 0 where it would be out of range.
  void guard_reads(Expr& expr) const;

  /// An index for each axis.
  std::vector<IndexId> add_indices(const std::vector<Extent>& shape);
  std::vector<IndexId> copy_indices(const std::vector<IndexId>& indices);

  /// The same reduction with fresh indices, so that it can be nested in the scope of the old ones.
  Expr with_fresh_indices(Expr reduction);

  Op op;
  Kinds kinds;

 private:
  bool is_guarded_ = false;
};

}  // namespace spartile::dsl::gradient
