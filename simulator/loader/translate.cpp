#include <algorithm>
#include <unordered_map>

#include "simulator/error.hpp"
#include "simulator/isa/opcodes.hpp"
#include "simulator/loader/decoder.hpp"
#include "simulator/loader/passes.hpp"

namespace spartile::sim {
namespace {

using Shape = ptx::Operand::Shape;

constexpr size_t max_instructions = 1 << 19;
constexpr size_t max_call_depth = 32;

class Translator {
 public:
  Translator(Kernel& kernel, const ptx::Module& module, const GlobalAddresses& globals)
      : kernel_(kernel), module_(module), symbols_(kernel, module, globals) {}

  void translate_kernel(const ptx::Function& entry) {
    symbols_.open_scope(true);
    for (const ptx::Variable& parameter : entry.parameters) {
      symbols_.declare_kernel_parameter(parameter);
    }
    translate(entry.body);
    emit({.flow = Flow::exit, .counted = false, .line = entry.line, .position = ptx::no_position},
         "ret");

    for (Instruction& instruction : kernel_.code) {
      if (instruction.flow == Flow::branch) instruction.target = label_places_[instruction.target];
    }
    symbols_.place_dynamic_shared_memory();
  }

 private:
  struct Call {
    const ptx::Function* callee;
    int return_label;
  };

  void translate(const ptx::Scope& scope) {
    symbols_.open_scope();
    for (const ptx::Statement& statement : scope.statements) {  // a branch may precede its label
      if (const auto* label = std::get_if<ptx::Label>(&statement.content)) {
        const Symbol symbol{.kind = Symbol::Kind::label, .value = uint64_t(new_label())};
        symbols_.bind(label->name, symbol, label->line);
      }
    }
    for (const ptx::Statement& statement : scope.statements) {
      std::visit([this](const auto& content) { this->translate(content); }, statement.content);
    }
    symbols_.close_scope();
  }

  void translate(const ptx::Variable& variable) { symbols_.declare(variable); }

  void translate(const ptx::Label& label) {
    place_label(static_cast<int>(symbols_.find(label.name, label.line).value));
  }

  void translate(const ptx::Operation& operation) {
    Decoder decoder(operation, symbols_);
    Instruction& instruction = decoder.instruction;
    if (decoder.name() == "call") return inline_call(decoder);
    if (decoder.name() == "wgmma") {
      const ptx::Target& target = module_.target;
      if (target.architecture != 90 || !target.exact) decoder.refuse("it needs .target sm_90a");
      kernel_.has_wgmma = true;
    }

    if (decoder.name() == "bra") {
      decoder.take("uni");
      instruction.flow = Flow::branch;
      instruction.target = label_operand(decoder);
    } else if (decoder.name() == "ret" && !calls_.empty()) {
      decoder.take("uni");
      instruction.flow = Flow::branch;
      instruction.target = calls_.back().return_label;
    } else if (decoder.name() == "ret" || decoder.name() == "exit") {
      decoder.take("uni");
      instruction.flow = Flow::exit;
    } else {
      decode(decoder);
    }
    decoder.check_nothing_is_left();
    emit(instruction, decoder.form);
  }

  /// `call (results), function, (arguments)`. The callee's parameters become other names for the
  /// caller's `.param` variables, so nothing is copied.
  void inline_call(Decoder& decoder) {
    decoder.take("uni");
    const ptx::Operand* name = &decoder.take_operand();
    std::vector<Symbol> results;
    std::vector<Symbol> arguments;
    if (name->shape == Shape::list) {
      results = call_variables(decoder, *name);
      name = &decoder.take_operand();
    }
    if (decoder.has_more_operands()) arguments = call_variables(decoder, decoder.take_operand());
    const ptx::Function& callee = find_callee(decoder, *name);
    decoder.check_nothing_is_left();

    // What is left of the call itself is a jump over the body, for lanes that fail its guard.
    Instruction& skip = decoder.instruction;
    skip.flow = Flow::branch;
    skip.guard.negated = !skip.guard.negated;
    skip.target = new_label();
    emit(skip, decoder.form);

    calls_.push_back({&callee, skip.target});
    symbols_.open_scope(true);
    bind_parameters(decoder, callee.results, results);
    bind_parameters(decoder, callee.parameters, arguments);
    translate(callee.body);
    symbols_.close_scope();
    calls_.pop_back();
    place_label(skip.target);
  }

  const ptx::Function& find_callee(const Decoder& decoder, const ptx::Operand& operand) const {
    if (operand.shape != Shape::single) decoder.refuse("expected a function's name");
    const std::string_view name = operand.terms[0].name;
    const auto found = module_.functions.find(name);
    if (found == module_.functions.end() || found->second.is_kernel) {
      decoder.refuse(fmt::format("'{}' is not a device function defined in this module", name));
    }
    const auto is_callee = [&](const Call& call) { return call.callee == &found->second; };
    if (std::any_of(calls_.begin(), calls_.end(), is_callee)) {
      decoder.refuse("recursion is not supported");
    }
    if (calls_.size() == max_call_depth) decoder.refuse("calls nest too deeply");
    return found->second;
  }

  std::vector<Symbol> call_variables(const Decoder& decoder, const ptx::Operand& list) {
    if (list.shape != Shape::list) decoder.refuse("expected a list in parentheses");
    std::vector<Symbol> variables;
    for (const ptx::Term& term : list.terms) {
      variables.push_back(symbols_.find(term.name, decoder.instruction.line));
      if (variables.back().space != Space::local) decoder.refuse("expected .param variables");
    }
    return variables;
  }

  void bind_parameters(const Decoder& decoder, const std::vector<ptx::Variable>& parameters,
                       const std::vector<Symbol>& variables) {
    const auto same_size = [](const ptx::Variable& parameter, const Symbol& symbol) {
      return parameter.bytes() == symbol.variable->bytes();
    };
    if (!std::equal(parameters.begin(), parameters.end(), variables.begin(), variables.end(),
                    same_size)) {
      decoder.refuse("it does not match the function's parameters");
    }
    for (size_t index = 0; index < parameters.size(); ++index) {
      symbols_.bind(parameters[index].name, variables[index], parameters[index].line);
    }
  }

  int label_operand(Decoder& decoder) {
    const ptx::Operand& operand = decoder.take_operand();
    if (operand.shape != Shape::single) decoder.refuse("expected a label");
    const Symbol symbol = symbols_.find(operand.terms[0].name, decoder.instruction.line);
    if (symbol.kind != Symbol::Kind::label) decoder.refuse("expected a label");
    return static_cast<int>(symbol.value);
  }

  int new_label() {
    label_places_.emplace_back();
    return static_cast<int>(label_places_.size()) - 1;
  }

  void place_label(int label) { label_places_[label] = static_cast<int>(kernel_.code.size()); }

  void emit(Instruction instruction, const std::string& form) {
    if (kernel_.code.size() == max_instructions) {
      refuse_line(instruction.line, "the kernel has more than {} instructions", max_instructions);
    }
    const auto [entry, is_new] = form_numbers_.try_emplace(form, kernel_.forms.size());
    if (is_new) kernel_.forms.push_back(form);
    instruction.form = entry->second;
    kernel_.code.push_back(instruction);
  }

  Kernel& kernel_;
  const ptx::Module& module_;
  Symbols symbols_;
  std::vector<Call> calls_;
  std::vector<int> label_places_;
  std::unordered_map<std::string, int> form_numbers_;
};

}  // namespace

Kernel translate(const ptx::Function& entry, const ptx::Module& module,
                 const GlobalAddresses& globals) {
  Kernel kernel{.name = std::string(entry.name),
                .max_block = entry.max_block,
                .required_block = entry.required_block};
  Translator(kernel, module, globals).translate_kernel(entry);
  return kernel;
}

}  // namespace spartile::sim
