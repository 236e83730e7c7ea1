// A map's pairs of voxels, tap by tap. See templates/conv/pairs.cuh.
#pragma once

#include "compiler/clouds/structures.hpp"

namespace spartile::compiler {

enum PairsBuffer { pairs_list, pairs_starts };

/// Returns the structure's number.
int pairs_structure(Program& program, const Problem& problem, const Map& map);

/// The launches that it takes for each frame.
std::vector<Work> pairs_work(const Target& target, double voxels, int taps, double pairs);

}  // namespace spartile::compiler
