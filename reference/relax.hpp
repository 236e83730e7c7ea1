#pragma once

#include <functional>

#include "dsl/instance.hpp"
#include "reference/array.hpp"

namespace spartile::reference {

struct Edge {
  std::size_t way;  ///< Which of the reductions has it.
  std::int32_t sender;
  std::int32_t receiver;
  std::int32_t entry;
  std::int64_t batch;  ///< Counts the target's other indices.
};

/// Improves `values` by what edges offer until nothing changes, or throws if a cycle keeps
/// improving them. `ways` has a statement for each reduction. `links` gets the parents, unless it
/// is null.
void relax(const dsl::Instance& instance, std::span<const dsl::Statement> ways, Array& values,
           Array* links, const std::function<double(const Edge&)>& offer);

}  // namespace spartile::reference
