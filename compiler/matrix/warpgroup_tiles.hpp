// The tiles path with `mma = warpgroup`.
#pragma once

#include "compiler/matrix/path.hpp"

namespace spartile::compiler {

/// Says why warpgroups cannot take the job, whatever the schedule, or returns "".
std::string warpgroup_obstacle(const Job& job);

/// Whether the schedule asks for warpgroups and the job can take them. If not, `report` says why.
bool takes_warpgroups(const Job& job, StepReport& report);

/// One for each shape of tile that the schedule allows. The job must take warpgroups.
std::vector<Proposal> propose_warpgroup_tiles(const Job& job);

}  // namespace spartile::compiler
