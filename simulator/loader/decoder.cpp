#include "simulator/loader/decoder.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "simulator/error.hpp"
#include "simulator/loader/symbols.hpp"

namespace spartile::sim {

using Shape = ptx::Operand::Shape;

Decoder::Decoder(const ptx::Operation& operation, Symbols& symbols)
    : instruction{.line = operation.line, .position = operation.position},
      form(operation.opcode),
      operation_(operation),
      symbols_(symbols) {
  std::string_view rest = operation.opcode;
  name_ = rest.substr(0, rest.find('.'));
  for (size_t dot = rest.find('.'); dot != rest.npos; dot = rest.find('.')) {
    rest.remove_prefix(dot + 1);
    modifiers_.push_back(rest.substr(0, rest.find('.')));
  }
  if (operation.guard) instruction.guard = read(*operation.guard, 1, Fit::exact);
}

bool Decoder::take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::optional<int> Decoder::take_one_of(Names modifiers) {
  for (const std::string_view& modifier : modifiers) {
    if (take(modifier)) return &modifier - modifiers.begin();
  }
  return std::nullopt;
}

int Decoder::require_one_of(Names modifiers) {
  if (const auto index = take_one_of(modifiers)) return *index;
  refuse(fmt::format("it is supported only with .{}", fmt::join(modifiers, " or .")));
}

Space Decoder::take_space() {
  for (const std::string_view modifier : modifiers_) {
    if (const auto space = space_named(modifier); space && space != Space::reg) {
      take(modifier);
      return *space;
    }
  }
  return Space::generic;
}

Type Decoder::peek_type() const {
  for (const std::string_view modifier : modifiers_) {
    if (const auto type = type_named(modifier)) return *type;
  }
  refuse("its type is missing or not supported");
}

Type Decoder::take_type() {
  const Type type = peek_type();
  take(name_of(type));
  return type;
}

bool Decoder::has_floating_type() const {
  return std::any_of(modifiers_.begin(), modifiers_.end(), [](std::string_view modifier) {
    return is_floating(type_named(modifier).value_or(Type::pred));
  });
}

void Decoder::destinations(int count, int bits, Fit fit) {
  for (const ptx::Term& term : take_terms(count)) implied(written(term, bits, fit));
}

void Decoder::sources(int count, int bits, Fit fit) {
  for (const ptx::Term& term : take_terms(count)) implied(read(term, bits, fit));
}

void Decoder::accumulators(int count) {
  for (const ptx::Term& term : take_terms(count)) {
    instruction.accumulators.push_back(written(term, 32, Fit::exact));
  }
}

void Decoder::destination_and_predicate(int bits) {
  if (has_more_operands() && operation_.operands[next_operand_].shape == Shape::pair) {
    const ptx::Operand& pair = take_operand();
    implied(written(pair.terms[0], bits, Fit::exact));
    implied(written(pair.terms[1], 1, Fit::exact));
  } else {
    destination(bits);
    implied({.index = discarded, .written = true});
  }
}

uint64_t Decoder::address(Space& space) {
  const ptx::Operand& operand = take_operand();
  if (operand.shape != Shape::address) refuse("expected an address in brackets");
  ptx::Term base = operand.terms[0];
  if (base.kind != ptx::Term::Kind::name) {
    implied(read(base, 64, Fit::exact));
    return 0;
  }
  if (const Symbol symbol = symbols_.find(base.name, operation_.line);
      symbol.kind == Symbol::Kind::variable) {
    if (space != Space::generic && space != symbol.space && space != symbol.variable->space) {
      refuse(fmt::format("'{}' is in another state space", base.name));
    }
    space = symbol.space;
  }
  const uint64_t offset = std::exchange(base.value, 0);
  implied(read(base, 32, Fit::at_least));
  return offset;
}

uint64_t Decoder::literal() {
  const ptx::Term& term = take_terms(1)[0];
  if (term.kind != ptx::Term::Kind::integer) refuse("expected an integer constant");
  return term.value;
}

void Decoder::implied(const Operand& operand) {
  instruction.operands.at(instruction.operand_count++) = operand;
}

void Decoder::implied_constant(uint64_t value) { implied(symbols_.constant(value)); }

bool Decoder::has_more_operands() const { return next_operand_ < operation_.operands.size(); }

int Decoder::terms_ahead(int skipped) const {
  const size_t index = next_operand_ + skipped;
  if (index >= operation_.operands.size()) refuse("it has too few operands");
  return static_cast<int>(operation_.operands[index].terms.size());
}

const ptx::Operand& Decoder::take_operand() {
  if (!has_more_operands()) refuse("it has too few operands");
  return operation_.operands[next_operand_++];
}

void Decoder::refuse(std::string_view reason) const {
  refuse_line(operation_.line, "{}: {}", operation_.opcode, reason);
}

void Decoder::check_nothing_is_left() const {
  if (!modifiers_.empty()) refuse(fmt::format("the modifier .{} is not supported", modifiers_[0]));
  if (has_more_operands()) refuse("it has more operands than are supported");
}

const std::vector<ptx::Term>& Decoder::take_terms(int count) {
  const ptx::Operand& operand = take_operand();
  if ((operand.shape != Shape::single && operand.shape != Shape::vector) ||
      std::ssize(operand.terms) != count) {
    refuse(fmt::format("operand {} should be {}", next_operand_,
                       count == 1 ? "one value" : fmt::format("a vector of {}", count)));
  }
  return operand.terms;
}

Operand Decoder::read(const ptx::Term& term, int bits, Fit fit) {
  if (term.kind != ptx::Term::Kind::name) {
    if (term.kind != ptx::Term::Kind::integer && bits < 32) refuse("expected an integer");
    if (bits == 1) return {.index = always, .negated = term.value == 0};
    return symbols_.constant(term.literal_bits(bits));
  }
  if (term.negated && bits != 1) refuse("only a predicate can be negated");

  const Symbol symbol = symbols_.find(term.name, operation_.line);
  if (symbol.kind == Symbol::Kind::variable && bits >= 32) {
    return symbols_.address_of(symbol, term.value);
  }
  if (symbol.kind != Symbol::Kind::reg || term.value != 0) {
    refuse(fmt::format("expected a register at '{}'", term.name));
  }
  if (fit == Fit::exact ? symbol.bits != bits : symbol.bits < bits) {
    refuse(fmt::format("'{}' has {} bits where {} are needed", term.name, symbol.bits, bits));
  }
  return {.index = static_cast<uint32_t>(symbol.value),
          .bank = bits == 1 ? Operand::Bank::predicates : Operand::Bank::registers,
          .wide = symbol.bits == 64,
          .negated = term.negated};
}

Operand Decoder::written(const ptx::Term& term, int bits, Fit fit) {
  Operand operand = term.name == "_" ? symbols_.new_register(bits) : read(term, bits, fit);
  const bool is_special =
      operand.bank == Operand::Bank::registers && operand.index < special_registers.size();
  if (term.kind != ptx::Term::Kind::name || operand.bank == Operand::Bank::constants ||
      operand.negated || is_special) {
    refuse("its destination cannot be written");
  }
  operand.written = true;
  return operand;
}

}  // namespace spartile::sim
