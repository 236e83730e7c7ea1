#pragma once

#include "compiler/family.hpp"

namespace spartile::compiler {

/// Matrix products on tensor cores, dense or for each entry of a pattern.
Family product_family();

}  // namespace spartile::compiler
