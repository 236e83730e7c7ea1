// The instruction set. Each file of this folder holds one family: for every opcode, a decoder that
// reads the statement and the handler that it picks to run it.
#pragma once

#include <string_view>
#include <vector>

namespace spartile::sim {

class Decoder;

/// Fills in `decoder.instruction`. Branches and calls are the loader's own business.
void decode(Decoder& decoder);

struct Opcode {
  std::string_view name;
  void (*decode)(Decoder&);
};

using Opcodes = std::vector<Opcode>;

Opcodes floating_opcodes();
Opcodes integer_opcodes();
Opcodes bit_opcodes();
Opcodes comparison_opcodes();
Opcodes conversion_opcodes();
Opcodes memory_opcodes();
Opcodes collective_opcodes();
Opcodes matrix_opcodes();
Opcodes warpgroup_opcodes();
Opcodes async_copy_opcodes();

}  // namespace spartile::sim
