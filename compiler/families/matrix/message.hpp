#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/tensor_cores/precision.hpp"

namespace spartile::compiler {

/// The parts of a nest's messages that a kernel fetches ahead, as templates/matrix/slab.cuh lists.
struct MessageParts {
  std::vector<dsl::Expr> row;    ///< Reads, and costly functions of them.
  std::vector<dsl::Expr> entry;  ///< The largest expressions that vary by entry and not by feature.
  std::vector<dsl::Expr> source;  ///< Reads.
  /// Some other access needs the entry's column or position, so `Entry` carries those too.
  bool carries_place = false;

  /// Bytes of the `Entry` struct, and of the `Source` struct for vectors of `vector` features.
  int entry_bytes(const dsl::Op& op) const;
  int source_bytes(const dsl::Op& op, int vector) const;
};

MessageParts split_messages(const dsl::Op& op, const LoopNest& nest);

/// The type in which `Entry` holds one of its parts. A plain access stays as it lies in memory, so
/// that reading it ahead needs no arithmetic and hence no wait.
ScalarType held_type(const dsl::Op& op, const dsl::Expr& part);

/// Whether any of them reads a tensor that lies on a pattern.
bool reads_entries(const dsl::Op& op, const std::vector<dsl::Expr>& exprs);

/// The bytes that one feature's running totals take, at most.
int total_bytes(const dsl::Op& op, const LoopNest& nest);

/// A sum, as a product that tensor cores can take.
struct Factors {
  dsl::Expr gathered;
  dsl::Expr by_entry;    ///< The same for every feature.
  dsl::Expr by_feature;  ///< The same for every entry of a row.
};

/// Nothing if one of the nest's reductions is no such product. `why_not` then says why, and calls
/// the summand `what`.
std::optional<Factors> factorise(const dsl::Op& op, const LoopNest& nest,
                                 const dsl::Expr& reduction, std::string_view what,
                                 std::string& why_not);

/// A message of the form weight × source × scale, which tensor cores can take.
struct LinearMessage {
  dsl::Expr weight;  ///< The same for every feature.
  dsl::Expr dense;
  dsl::Expr scale;  ///< The same for every entry of a row.
  ScalarType weight_type;
};

/// One for each reduction, of which there may be `most`. Otherwise says in `why_not` why they are
/// not such products, and returns none.
std::vector<LinearMessage> as_products(const dsl::Op& op, const LoopNest& nest, std::size_t most,
                                       std::string& why_not);

/// The same for a nest with one reduction.
std::optional<LinearMessage> as_linear(const dsl::Op& op, const LoopNest& nest,
                                       std::string& why_not);

}  // namespace spartile::compiler
