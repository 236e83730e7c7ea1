#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/kernel.hpp"

namespace spartile::sim {

namespace ptx {
struct Operand;
struct Operation;
struct Term;
}  // namespace ptx

class Symbols;

/// Loads, stores and conversions accept a register that is wider than their type.
enum class Fit { exact, at_least };

/// Turns one PTX statement into an instruction. An opcode's decoder takes the modifiers that it
/// understands, in any order, and the operands from left to right. Whatever it leaves is refused,
/// so nothing in the text can be ignored by accident.
class Decoder {
 public:
  using Names = std::initializer_list<std::string_view>;

  Decoder(const ptx::Operation& operation, Symbols& symbols);

  /// The opcode without its modifiers.
  std::string_view name() const { return name_; }

  bool take(std::string_view modifier);
  void require(std::string_view modifier) { require_one_of({modifier}); }
  /// These return the index of the one that is present.
  std::optional<int> take_one_of(Names modifiers);
  int require_one_of(Names modifiers);
  Space take_space();
  /// The first type that has not been taken.
  Type peek_type() const;
  Type take_type();
  bool has_floating_type() const;

  /// A predicate is an operand of 1 bit.
  void destination(int bits, Fit fit = Fit::exact) { destinations(1, bits, fit); }
  void source(int bits, Fit fit = Fit::exact) { sources(1, bits, fit); }
  /// `{a, b, ...}`
  void destinations(int count, int bits, Fit fit = Fit::exact);
  void sources(int count, int bits, Fit fit = Fit::exact);
  /// A vector of 32-bit registers for `Instruction::accumulators`.
  void accumulators(int count);
  /// `d` or `d|p`. It makes two operands either way.
  void destination_and_predicate(int bits);
  /// `[a+offset]`. Returns the offset, and corrects `space` if the variable named lives elsewhere.
  uint64_t address(Space& space);
  /// An integer that the text must spell out. It makes no operand.
  uint64_t literal();
  /// An operand that the text only implies.
  void implied(const Operand& operand);
  void implied_constant(uint64_t value);

  bool has_more_operands() const;
  /// How many terms an operand that is still to come has.
  int terms_ahead(int skipped) const;
  /// For branches and calls, whose operands are not values.
  const ptx::Operand& take_operand();

  [[noreturn]] void refuse(std::string_view reason) const;
  void check_nothing_is_left() const;

  Instruction instruction;
  /// What sets this apart from other instructions, for the record of what has been run.
  std::string form;

 private:
  const std::vector<ptx::Term>& take_terms(int count);
  Operand read(const ptx::Term& term, int bits, Fit fit);
  Operand written(const ptx::Term& term, int bits, Fit fit);

  const ptx::Operation& operation_;
  Symbols& symbols_;
  std::string_view name_;
  std::vector<std::string_view> modifiers_;
  size_t next_operand_ = 0;
};

}  // namespace spartile::sim
