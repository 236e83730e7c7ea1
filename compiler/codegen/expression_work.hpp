// What the user's expressions will cost a warp, in the PTX instructions that the simulator counts.
#pragma once

#include "compiler/lower/loop_nest.hpp"
#include "compiler/problem.hpp"

namespace spartile::compiler {

constexpr double widening_instructions = 2;  ///< From 16 bits, with the move that unpacks them.

/// How many values an index takes at once.
struct Spread {
  double in_warp = 1;
  double in_block = 1;
  bool is_scattered = false;  ///< They are not neighbours.
};

/// How a kernel lays its indices over lanes. One that is not listed has a single value in a block.
struct LaneMap {
  std::map<dsl::IndexId, Spread> indices;
  Spread entries;                     ///< Of the pattern that the kernel walks.
  dsl::IndexId feature = dsl::no_id;  ///< A lane has `vector` of these.
  int vector = 1;
  bool lists_taps =
      false;  ///< One loop over a window's neighbours serves all of a lane's features.
};

/// The work of evaluating some expressions once, in every lane.
class ExpressionWork {
 public:
  /// `given` are parts that the kernel has in registers already.
  ExpressionWork(const Problem& problem, LaneMap lanes, std::vector<dsl::Expr> given = {});

  ExpressionWork& add(const dsl::Expr& expr);
  /// With its store.
  ExpressionWork& add(const dsl::Statement& statement);
  ExpressionWork& add_tail(const LoopNest& nest);

  double instructions = 0;
  double most_instructions = 0;  ///< In the warp whose loops are longest.
  double load_bytes = 0;         ///< For a warp, by whole sectors.
  double direct_bytes = 0;       ///< The part of those that no scattered index addresses.
  double store_bytes = 0;
  double block_bytes = 0;     ///< The distinct ones that a block loads.
  double gathered_bytes = 0;  ///< The part of those that varies by entry or by a scattered index.

 private:
  struct Loop {
    std::vector<dsl::IndexId> indices;
    dsl::TensorId pattern = dsl::no_id;
    double trips = 1;  // With those of the loops around it.
    double most_trips = 1;
  };
  // What a value varies with: a bit for the feature, and one for each open loop.
  using Variation = std::uint64_t;

  Variation visit(const dsl::Expr& expr);
  Variation visit_read(const dsl::Expr& read);
  Variation visit_loop(const dsl::Expr& expr);
  Variation variation_of(dsl::IndexId index) const;
  Loop open_loop(const dsl::Domain& domain);
  double trips_of(Variation variation, double Loop::*which = &Loop::trips) const;
  void charge(Variation variation, double count);
  std::vector<std::pair<Spread, double>> axes_of(const dsl::Expr& read) const;
  double bytes_of(const dsl::Expr& read, double Spread::*among) const;

  const Problem& problem_;
  LaneMap lanes_;
  std::vector<dsl::Expr> known_;  // Given, or computed before.
  std::vector<Loop> loops_;
  std::set<dsl::TensorId> shifted_;
};

/// What one call of a function takes, without its operands.
double instructions_of(const dsl::Op& op, const dsl::Expr& call);

/// What adding a term to this reduction's total takes.
double combining_instructions(const dsl::Expr& reduction);

/// The bytes of every tensor that the statements read or write.
double footprint_of(const Problem& problem, std::span<const dsl::Statement> statements);

}  // namespace spartile::compiler
