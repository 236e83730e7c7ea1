#include "simulator/isa/opcodes.hpp"

#include <unordered_map>

#include "simulator/loader/decoder.hpp"

namespace spartile::sim {
namespace {

using Table = std::unordered_map<std::string_view, void (*)(Decoder&)>;

/// Where two families share a name, the earlier one has it.
Table merge(std::initializer_list<Opcodes> families) {
  Table table;
  for (const Opcodes& family : families) {
    for (const Opcode& opcode : family) table.emplace(opcode.name, opcode.decode);
  }
  return table;
}

}  // namespace

void decode(Decoder& decoder) {
  // `add.f32` and `add.s32` have little in common but the name.
  static const Table floating = merge({floating_opcodes()});
  static const Table all =
      merge({integer_opcodes(), floating_opcodes(), bit_opcodes(), comparison_opcodes(),
             conversion_opcodes(), memory_opcodes(), collective_opcodes(), matrix_opcodes(),
             warpgroup_opcodes(), async_copy_opcodes()});

  const bool is_floating = floating.contains(decoder.name()) && decoder.has_floating_type();
  const Table& table = is_floating ? floating : all;
  const auto found = table.find(decoder.name());
  if (found == table.end()) decoder.refuse("this instruction is not supported");
  found->second(decoder);
}

}  // namespace spartile::sim
