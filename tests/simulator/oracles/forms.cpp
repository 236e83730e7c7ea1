#include "tests/simulator/oracles/forms.hpp"

#include <algorithm>
#include <regex>
#include <sstream>

namespace spartile::sim::test {
namespace {

struct Pieces {
  std::string code;      ///< Without comments and literals.
  std::string literals;  ///< Neighbours are joined as the compiler joins them, others by ';'.
};

Pieces split(const std::string& source) {
  static const std::regex token(R"re(//.*|/\*[\s\S]*?\*/|"((?:\\.|[^"\\])*)"|'\\?.'|\s+|\w+|.)re");
  static const std::regex escape(R"(\\.)");
  Pieces pieces;
  for (std::sregex_iterator match(source.begin(), source.end(), token), end; match != end;
       ++match) {
    const std::string text = match->str();
    if ((*match)[1].matched) {
      pieces.literals += std::regex_replace(match->str(1), escape, " ");
    } else if (text.starts_with("//") || text.starts_with("/*") || std::isspace(text[0])) {
      pieces.code += ' ';
    } else {
      pieces.code += text;
      if (!pieces.literals.ends_with(';')) pieces.literals += ';';
    }
  }
  return pieces;
}

/// The order of modifiers is free, and a prefetch hint changes no result. Types keep their order.
std::string normalized(const std::string& form) {
  static const std::regex type(R"((b|u|s|f|bf|tf)\d+|row|col)");
  const size_t space = std::min(form.find(' '), form.size());
  std::istringstream words(form.substr(0, space));
  std::set<std::string> modifiers;
  std::string result;
  for (std::string word; std::getline(words, word, '.');) {
    if (std::regex_match(word, type)) {
      result += word + '.';
    } else if (word != "L2::64B" && word != "L2::128B" && word != "L2::256B") {
      modifiers.insert(word);
    }
  }
  for (const std::string& modifier : modifiers) result += modifier + '.';
  return result + form.substr(space);
}

}  // namespace

std::vector<std::string> forms_in(const std::string& source) {
  static const std::regex statement(
      R"((?:^|[\s;{}])((?:mma|wmma|wgmma|tcgen05|ldmatrix|stmatrix|movmatrix|shfl|vote|match|redux)"
      R"(|elect|bar\.warp|cp|mbarrier|fence\.proxy)\.[^\s;]*)([^;]*))");
  static const std::regex literal_size(R"(\]\s*,\s*(\d+))");

  const std::string literals = split(source).literals;
  std::vector<std::string> forms;
  for (std::sregex_iterator match(literals.begin(), literals.end(), statement), end; match != end;
       ++match) {
    const std::string opcode = match->str(1);
    const std::string operands = match->str(2);
    if (!opcode.starts_with("cp.") || opcode.find(".global") == opcode.npos) {
      forms.push_back(opcode);
    } else if (std::smatch size; std::regex_search(operands, size, literal_size)) {
      forms.push_back(opcode + ' ' + size.str(1));
    } else if (opcode.find(".cg") != opcode.npos) {
      forms.push_back(opcode + " 16");
    } else {
      for (const char* bytes : {" 4", " 8", " 16"}) forms.push_back(opcode + bytes);
    }
  }
  return forms;
}

std::vector<std::string> coverage_gaps(const std::string& source,
                                       const std::set<std::string>& executed) {
  std::set<std::string> covered;
  for (const std::string& form : executed) covered.insert(normalized(form));

  std::vector<std::string> gaps;
  for (const std::string& form : forms_in(source)) {
    if (!covered.contains(normalized(form))) gaps.push_back("no oracle executes " + form);
  }

  static const std::regex intrinsic(
      R"(\b(__\w+_sync|__syncwarp|__pipeline_\w+|__mbarrier_\w+|__nvvm_\w+|__\w*mma_\w+)\b)");
  const std::string code = split(source).code;
  for (std::sregex_iterator match(code.begin(), code.end(), intrinsic), end; match != end;
       ++match) {
    gaps.push_back("write " + match->str() + " as inline PTX, so that its form can be checked");
  }
  return gaps;
}

}  // namespace spartile::sim::test
