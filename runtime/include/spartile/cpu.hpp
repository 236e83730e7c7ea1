#pragma once

#include "spartile/error.hpp"

namespace spartile {

/// Sets the most threads that a run on the `cpu` device uses, for the whole process. Results do not
/// depend on it. 0 is the default: `OMP_NUM_THREADS`, or else the cores that the caller may run on.
SPARTILE_API void set_cpu_threads(int count);

SPARTILE_API int cpu_threads();

}  // namespace spartile
