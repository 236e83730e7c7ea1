#pragma once

#include <string>
#include <vector>

#include "compiler/codegen/kernel_writer.hpp"
#include "compiler/codegen/printer.hpp"
#include "compiler/lower/loop_nest.hpp"

namespace spartile::compiler {

/// Writes one member function of `Op`, in which `at` is a `Point` and `e` counts a lane's features.
class FunctionWriter {
 public:
  /// `custom` is asked about each node first.
  FunctionWriter(KernelWriter& kernel, const LoopNest& nest, int vector, Resolver custom = nullptr);

  /// The expression for feature `e`. Vectors that it needs are loaded at the top of the function.
  std::string value(const dsl::Expr& expr);

  /// The same for a term of a total, which is the one product that may fuse with an add.
  std::string term(const dsl::Expr& expr);

  /// A read as it lies in memory: a reference to one element, or to a lane's vector of them.
  std::string element(const dsl::Expr& read);
  std::string vector(const dsl::Expr& read);
  std::string vector_type(dsl::TensorId tensor) const;

  /// The arguments that say what a loop over `domain` runs over.
  std::string loop_range(const dsl::Domain& domain);
  /// The text of each of a read's subscripts in memory.
  std::vector<std::string> subscripts(const dsl::Expr& read, bool first_feature);

  /// Adds the nest's statements, and its tail. Everything is read before anything is stored.
  void store_outputs();

  /// Puts a statement ahead of the loads.
  void begin_with(std::string statement) { opening_.push_back(std::move(statement)); }
  void add(std::string statement) { statements_.push_back(std::move(statement)); }
  void define(std::string_view signature);

  /// Returns `text(items[n])`, where the function's parameter `n` is a constant once it is inlined.
  void return_nth(const auto& items, const auto& text) {
    for (std::size_t n = 0; n < items.size(); ++n) {
      const std::string test = n + 1 < items.size() ? fmt::format("if (n == {}) ", n) : "";
      add(fmt::format("{}return {};", test, text(items[n])));
    }
  }

  /// Whether anything written so far needs `at.row` or `at.column`.
  bool used_ends() const { return used_ends_; }

 private:
  std::optional<std::string> resolve(const dsl::Expr& expr);
  std::string index(dsl::IndexId id, bool first_feature);
  std::string entry(const dsl::Access& access) const;

  std::string subscript(const dsl::Expr& written, const dsl::Extent& extent);
  std::string vector_at(dsl::TensorId tensor, const std::vector<std::string>& subscripts);
  std::optional<std::string> from_shifted_vectors(const dsl::Expr& read);
  std::string store(const dsl::Statement& statement, const std::string& result);

  KernelWriter& kernel_;
  const dsl::Op& op_;
  const LoopNest& nest_;
  int vector_;
  Resolver custom_;
  std::vector<std::string> loaded_;
  std::map<dsl::TensorId, std::string>
      results_;  // Of the statements so far, which are not yet stored.
  std::vector<std::string> opening_;
  std::vector<std::string> statements_;
  bool used_ends_ = false;
  bool shares_subscripts_ = false;
};

/// The extent of the nest's feature index, or 1.
dsl::Extent width_of(const dsl::Op& op, const LoopNest& nest);

std::vector<dsl::Extent> batch_extents(const dsl::Op& op, const LoopNest& nest);

/// Adds a parameter for each extent, and returns the `Batch` that holds them.
std::string batch_argument(KernelWriter& kernel, const std::vector<dsl::Extent>& extents);

/// The most features that a lane can move at once: a power of two that divides the width, and
/// makes 16 bytes of the narrowest type that moves so.
int widest_vector(const Problem& problem, const LoopNest& nest, bool loops_in_threads = false);

/// Such as "Y, Z".
std::string output_names(const dsl::Op& op, const LoopNest& nest);

}  // namespace spartile::compiler
