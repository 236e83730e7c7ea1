// A peer is cuSPARSE or cuFFT, timed on the same op. Both are opened at run time, and not linked.
#pragma once

#include "runtime/timing/peers/matching.hpp"

namespace spartile::runtime {

/// A library, made ready to compute a workload's outputs on the default stream. The runtime's
/// context must be current for as long as it lives.
struct Peer {
  struct Algorithm {
    std::string name;
    std::function<void()> enqueue;
    std::string refusal;  ///< Why it does not take the case, and so cannot be enqueued.
  };

  std::string name;
  std::vector<Algorithm> algorithms;
  // Neither of these is timed, and either may be empty.
  std::function<void()> reset;     ///< Comes before each run, in place of the workload's own.
  std::function<void()> complete;  ///< Scales the results, which the library cannot.
};

/// These throw the reason why there is none.
Peer find_peer(const Runtime& runtime, const dsl::Instance& instance, const Workload& workload);
Peer cusparse_peer(const Runtime& runtime, const SparseProduct& product);
Peer cusparse_peer(const Runtime& runtime, const TwoSparse& product);
Peer cusparse_peer(const Runtime& runtime, const TriangularSolve& solve);
Peer cufft_peer(const Runtime& runtime, const Transforms& transforms);

/// A function that enqueues `values = scale * values * factors`, element by element, by a kernel of
/// our own. Both must be packed.
std::function<void()> scaler(const Runtime& runtime, const TensorView& values, double scale,
                             const std::optional<TensorView>& factors);

/// Refuses a tensor that is not packed and row-major.
void require_packed(const TensorView& view, std::string_view library);

}  // namespace spartile::runtime
