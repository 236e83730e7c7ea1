#pragma once

#include "compiler/family.hpp"

namespace spartile::compiler {

/// Every statement that runs over voxels.
Family conv_family();

}  // namespace spartile::compiler
