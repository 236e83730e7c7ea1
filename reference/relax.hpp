#pragma once

#include <functional>

#include "dsl/instance.hpp"
#include "reference/array.hpp"

namespace spartile::reference {

/// What the entry from `sender` to `receiver` offers, at the batch index that `batch` counts.
using Offer = std::function<double(std::int32_t sender, std::int32_t receiver, std::int32_t entry,
                                   std::int64_t batch)>;

/// Improves `values` until nothing changes, or throws if a cycle keeps improving them.
void relax(const dsl::Instance& instance, const dsl::Statement& statement, Array& values,
           const Offer& offer);

}  // namespace spartile::reference
