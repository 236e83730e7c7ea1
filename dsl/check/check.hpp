// The checker's passes. Each turns a piece of syntax into part of `scope.op`, or refuses it.
#pragma once

#include <initializer_list>
#include <span>

#include "dsl/check/scope.hpp"

namespace spartile::dsl {

void check_signature(Scope& scope, const syntax::Op& written);

/// Gives `tensor` the type, or the type parameter, of that name.
void check_type(const Scope& scope, const Token& name, Tensor& tensor);

void check_statements(Scope& scope, const std::vector<syntax::Statement>& written);

/// Resolves names and infers index ranges. When a tensor may be read is a matter for statements.
Expr check_expression(Scope& scope, const syntax::Expr& written);

/// A tensor's element, or a scalar.
Expr check_read(Scope& scope, const syntax::Expr& written);
Expr check_position(Scope& scope, const syntax::Expr& call);
Expr check_call(Scope& scope, const syntax::Expr& call);

/// It can call only those that come before it, so none calls itself.
UserFunction check_function(const std::shared_ptr<const Source>& source,
                            const syntax::Function& written, std::span<const UserFunction> earlier);

/// Refuses a statement's value, or a function's, that calls have made too large.
void check_size(const Scope& scope, const Expr& value, const Token& at);

struct CheckedDomain : Domain {
  std::vector<Expr> bounds;  ///< Of a range.
};

/// Opens the indices of one domain: `d`, `d < D`, `k in A[i]`, or `u, tap in window(...)`.
CheckedDomain check_domain(Scope& scope, std::span<const syntax::Binder> binders);

Domain window_domain(Scope& scope, std::span<const syntax::Binder> binders);
Domain cell_domain(Scope& scope, std::span<const syntax::Binder> binders);
Domain inverse_cell_domain(Scope& scope, std::span<const syntax::Binder> binders);

/// `y = fft(x, axes = 3)` and its kin. A `let` gets its shape here.
void check_transform(Scope& scope, const syntax::Statement& written, Statement& statement,
                     Tensor& target);

/// Checks a `relax`, and adds it. `min(min(...), min(...))` becomes a statement for each reduction.
void add_relax(Op& op, Statement statement);

/// The row or column through which a `sweep` reads its target. Refuses any other read of that.
Domain::Sparse swept_line(const Op& op, const Statement& sweep);

/// The definition in `Q: voxels[U] = strided(P, ...)`.
void check_strided(Scope& scope, const syntax::Expr& written, TensorId cloud);

/// Gives each of `indices` the range of its axis of `tensor`. `places` says where they stand.
void check_subscripts(Scope& scope, const Token& tensor, const std::vector<IndexId>& indices,
                      const std::vector<Token>& places);

/// A call's arguments: exactly `count` plain ones, then any of the named `options`.
class Arguments {
 public:
  Arguments(const Scope& scope, const syntax::Expr& call, std::size_t count,
            const std::vector<std::string>& options, std::string_view usage);

  const syntax::Expr& operator[](std::size_t position) const { return all_[position]; }
  const syntax::Expr* option(std::string_view name) const;

 private:
  std::span<const syntax::Expr> all_;
};

}  // namespace spartile::dsl
