// A nest's scores as its kernels see them. templates/matrix/scores.cuh is the other half.
#pragma once

#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/matrix/message.hpp"

namespace spartile::compiler {

/// A score of the form factor × sum(d: left × right), which tensor cores can take.
struct DotScore {
  dsl::Expr left;  ///< The same for every entry of a row.
  dsl::Expr right;
  dsl::Expr factor;      ///< The same for the whole depth.
  ScalarType left_type;  ///< That of `right` if it holds `left` exactly, and otherwise f32.
};

/// One for each of the nest's scores, all of the same types. Otherwise says in `why_not` why not,
/// and returns none.
std::vector<DotScore> as_dots(const dsl::Op& op, const LoopNest& nest, std::string& why_not);

class Scoring {
 public:
  Scoring(const Problem& problem, const LoopNest& nest);

  /// The most elements of the depth that a lane can move at once.
  int vector() const { return vector_; }
  std::int64_t depth() const { return depth_; }
  dsl::Extent depth_extent() const { return width_of(problem_.op, nest_); }

  /// For each element of the depth: the bytes that vary by entry, and those that a row shares.
  int right_bytes() const { return bytes_of(right_); }
  int left_bytes() const { return bytes_of(left_); }
  bool gathers(dsl::TensorId tensor) const;
  /// For one vector of the depth, on CUDA cores.
  double instructions() const;

  /// Writes the parts that compute the scores on CUDA cores, `vector` elements at a time.
  void write(KernelWriter& kernel, int vector) const;

  /// Adds the parts for tensor cores, which take `slice` of the depth at a time.
  void write_dots(KernelWriter& kernel, std::span<const DotScore> dots, int slice) const;

 private:
  int bytes_of(const std::vector<dsl::Expr>& accesses) const;
  void write_score(KernelWriter& kernel, int vector) const;

  const Problem& problem_;
  LoopNest nest_;
  std::int64_t depth_;
  int vector_;
  std::vector<dsl::Expr> left_;
  std::vector<dsl::Expr> right_;
};

/// Prints the nest's scores as the variable `scores` holds them, and its softmax as `softmax`.
Resolver resolve_scores(KernelWriter& kernel, const LoopNest& nest);

}  // namespace spartile::compiler
