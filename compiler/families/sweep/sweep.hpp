#pragma once

#include "compiler/family.hpp"

namespace spartile::compiler {

/// A `sweep`: Gauss-Seidel, and the triangular solve.
Family sweep_family();

}  // namespace spartile::compiler
