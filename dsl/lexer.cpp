#include "dsl/lexer.hpp"

#include <llvm/ADT/StringExtras.h>

#include <array>

#include "base/utility.hpp"
#include "dsl/limits.hpp"

namespace spartile::dsl {
namespace {

constexpr std::array<std::string_view, 8> digraphs{"..", "->", "==", "!=", "<=", ">=", "&&", "||"};
constexpr std::string_view punctuation = "()[]{}<>,.:=+-*/%!&";

bool is_word_character(char c) { return llvm::isAlnum(c) || c == '_'; }

std::size_t name_length(std::string_view text) {
  return std::ranges::find_if_not(text, is_word_character) - text.begin();
}

std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool exponent_sign = (c == '+' || c == '-') && llvm::toLower(text[length - 1]) == 'e';
    if (!is_word_character(c) && c != '.' && !exponent_sign) break;
    if (text.substr(length, 2) == "..") break;
  }
  return length;
}

Token next_token(const Source& source, Location where) {
  const std::string_view rest = std::string_view(source.text).substr(where);
  const char first = rest.front();
  if (llvm::isDigit(first) || (first == '.' && rest.size() > 1 && llvm::isDigit(rest[1]))) {
    return {Token::Kind::number, rest.substr(0, number_length(rest)), where};
  }
  if (is_word_character(first)) {
    return {Token::Kind::name, rest.substr(0, name_length(rest)), where};
  }
  if (contains(digraphs, rest.substr(0, 2))) return {Token::Kind::symbol, rest.substr(0, 2), where};
  if (contains(punctuation, first)) return {Token::Kind::symbol, rest.substr(0, 1), where};
  if (llvm::isPrint(first)) source.fail(where, "unexpected character '{}'", first);
  source.fail(where, "unexpected byte 0x{:02x}; a spec is UTF-8, and ASCII outside its comments",
              static_cast<unsigned char>(first));
}

}  // namespace

std::vector<Token> tokenize(const Source& source) {
  const std::string& text = source.text;
  std::vector<Token> tokens;
  std::size_t position = 0;
  while (position < text.size()) {
    if (llvm::isSpace(text[position])) {
      ++position;
    } else if (text[position] == '#') {
      position = text.find_first_of("\r\n", position);
    } else {
      const Token token = tokens.emplace_back(next_token(source, position));
      if (token.text.size() > limits::name_length) {
        source.fail(token.where, "a name or number has at most {} characters", limits::name_length);
      }
      position += token.text.size();
    }
  }
  const Location end = tokens.empty() ? 0 : tokens.back().where + tokens.back().text.size();
  tokens.push_back({Token::Kind::end, "", end});
  return tokens;
}

}  // namespace spartile::dsl
