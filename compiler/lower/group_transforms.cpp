#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/messages.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// Each member's loads and stores are compiled into every launch.
constexpr std::size_t most_members = 16;
// Between passes, a transform's volume stays in L2 if it can. Sharing launches is worth less than
// that. This is about what an H100 keeps, but serves all GPUs, so that their kernels are the same.
constexpr double most_bytes = 32 << 20;

struct Accesses {
  Accesses(const Op& op, const LoopNest& nest) {
    // Any nest may walk a pattern that is derived from keys.
    for (const Tensor& tensor : op.tensors) {
      if (tensor.keys != no_id) read.insert(tensor.keys);
    }
    for (const Statement& statement : nest.tail) {
      read.merge(tensors_read(statement.value));
      written.insert(statement.target);
    }
    for (const LoopNest* part = &nest; part != nullptr; part = part->second.get()) {
      for (const Statement& statement : part->statements) {
        read.merge(tensors_read(statement.value));
        written.insert(statement.target);
        if (statement.is_relax() && parents_of(statement) != no_id)
          written.insert(parents_of(statement));
      }
    }
  }

  bool conflicts_with(const Accesses& other) const {
    const auto meet = [](const std::set<TensorId>& some, const std::set<TensorId>& others) {
      return std::ranges::any_of(some, [&](TensorId id) { return others.contains(id); });
    };
    return meet(written, other.read) || meet(written, other.written) || meet(read, other.written);
  }

  std::set<TensorId> read, written;
};

// The transforms that a nest runs, the last first. None if it has riders.
std::vector<Transform> pipeline_of(const LoopNest& nest) {
  std::vector<Transform> pipeline;
  if (nest.statements.back().is_rider()) return pipeline;
  for (const Expr* call = transform_in(nest.statements.front().value); call;
       call = transform_in(call->operands[0])) {
    pipeline.push_back(*call->as<Transform>());
  }
  return pipeline;
}

std::size_t most_members_for(const Problem& problem, const Transform& transform) {
  double bytes = static_cast<double>(
      size_of(problem.op.working_type(transform.real ? Kind::real : Kind::complex)));
  for (const Extent& extent : transform.shape)
    bytes *= static_cast<double>(problem.value_of(extent));
  return static_cast<std::size_t>(
      std::clamp<double>(most_bytes / std::max(bytes, 1.0), 1, most_members));
}

// Adds the last of these nests to the first, and puts what it needs of the others before that.
// Returns false if the last depends on the first.
bool join_ends(const Op& op, std::span<LoopNest> nests) {
  std::vector<Accesses> needed{Accesses(op, nests.back())};
  const auto is_needed = [&](const Accesses& own) {
    return std::ranges::any_of(needed,
                               [&](const Accesses& later) { return own.conflicts_with(later); });
  };
  std::vector<bool> goes_first(nests.size());
  for (std::size_t at = nests.size() - 2; at > 0; --at) {
    const Accesses own(op, nests[at]);
    goes_first[at] = is_needed(own);
    if (goes_first[at]) needed.push_back(own);
  }
  if (is_needed(Accesses(op, nests.front()))) return false;
  nests.front().statements.push_back(nests.back().statements.front());
  std::size_t group = 0;
  for (std::size_t at = 1; at + 1 < nests.size(); ++at) {
    if (!goes_first[at]) continue;
    const std::span moved = nests.subspan(group, at + 1 - group);
    std::ranges::rotate(moved, moved.end() - 1);
    ++group;
  }
  return true;
}

}  // namespace

void group_transforms(const Problem& problem, std::vector<LoopNest>& nests) {
  for (std::size_t last = 1; last < nests.size(); ++last) {
    const std::vector<Transform> pipeline = pipeline_of(nests[last]);
    if (pipeline.empty()) continue;
    const std::size_t most = most_members_for(problem, pipeline.front());
    for (std::size_t first = 0; first < last; ++first) {
      if (nests[first].statements.size() >= most || pipeline_of(nests[first]) != pipeline ||
          !join_ends(problem.op, std::span(nests).subspan(first, last + 1 - first))) {
        continue;
      }
      nests.erase(nests.begin() + static_cast<std::ptrdiff_t>(last--));
      break;
    }
  }
}

}  // namespace spartile::compiler
