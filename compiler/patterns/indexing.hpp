// Builds a pattern's row and column indices on the device, in each run:
// templates/patterns/indexing.cuh.
#pragma once

#include "compiler/codegen/kernel_writer.hpp"

namespace spartile::compiler {

/// Has the indexing step cut a pattern's long rows or columns into pieces, and returns where those
/// will be listed. The first step to ask sets their length and the room for them.
LongLines long_lines(Program& program, const Problem& problem, dsl::TensorId pattern,
                     bool by_column, std::optional<int> spawn, std::optional<int> queue);

/// Returns the text of a `SpawnQueue`, as templates/scheduler/spawn.cuh has it.
std::string queue_argument(KernelWriter& kernel, const QueueBuffers& queue);

/// Puts a step ahead of the others for each pattern that they expect the device to list. That of
/// some keys follows them: `written_by` has the number of steps after which each tensor is written.
void add_indexing_steps(Program& program, const Problem& problem,
                        const std::map<dsl::TensorId, std::size_t>& written_by);

/// The entries in a piece of a long line.
int piece_length(const Problem& problem, dsl::TensorId pattern, std::optional<int> spawn);

/// What a warp runs in either launch of a radix sort's pass, whose `parts` blocks have `keys` each.
double radix_instructions(double keys, double parts, bool scatters);

}  // namespace spartile::compiler
