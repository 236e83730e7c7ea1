#pragma once

#include "compiler/family.hpp"

namespace spartile::compiler {

/// A reduction over the entries that two rows or columns share, as in a sparse product.
Family intersection_family();

}  // namespace spartile::compiler
