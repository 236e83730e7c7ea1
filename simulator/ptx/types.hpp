// PTX's types and state spaces.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace spartile::sim {

// clang-format off
enum class Type : uint8_t {
  pred,
  b8, b16, b32, b64,
  u8, u16, u32, u64,
  s8, s16, s32, s64,
  f32, f64, f16, bf16, f16x2, bf16x2, tf32,
};

struct TypeInfo {
  std::string_view name;
  int bits;
};

inline constexpr auto type_table = std::to_array<TypeInfo>({
  {"pred", 1},
  {"b8", 8}, {"b16", 16}, {"b32", 32}, {"b64", 64},
  {"u8", 8}, {"u16", 16}, {"u32", 32}, {"u64", 64},
  {"s8", 8}, {"s16", 16}, {"s32", 32}, {"s64", 64},
  {"f32", 32}, {"f64", 64}, {"f16", 16}, {"bf16", 16}, {"f16x2", 32}, {"bf16x2", 32}, {"tf32", 32},
});
// clang-format on

constexpr std::string_view name_of(Type type) { return type_table[static_cast<int>(type)].name; }
constexpr int bits_of(Type type) { return type_table[static_cast<int>(type)].bits; }

constexpr bool is_floating(Type type) { return type >= Type::f32; }

constexpr std::optional<Type> type_named(std::string_view name) {
  for (size_t index = 0; index < type_table.size(); ++index) {
    if (type_table[index].name == name) return static_cast<Type>(index);
  }
  return std::nullopt;
}

enum class Space : uint8_t { generic, global, shared, local, constant, param, reg };

constexpr std::optional<Space> space_named(std::string_view name) {
  if (name == "global") return Space::global;
  if (name == "shared" || name == "shared::cta") return Space::shared;
  if (name == "local") return Space::local;
  if (name == "const") return Space::constant;
  if (name == "param") return Space::param;
  if (name == "reg") return Space::reg;
  return std::nullopt;
}

}  // namespace spartile::sim
