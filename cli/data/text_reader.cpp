#include "cli/data/text_reader.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/fail.hpp"

namespace spartile::data {
namespace {

// Lambdas, since an algorithm would call a function through a pointer for every character.
constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
constexpr auto is_separator = [](char c) { return is_blank(c) || c == ',' || c == ';'; };
constexpr auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };

std::string_view without_plus(std::string_view field) {
  return field.substr(field.starts_with('+'));
}

// Short, and safe for a terminal.
std::string quoted(std::string_view field) {
  std::string text(field.substr(0, 40));
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + text + "'";
}

}  // namespace

TextReader::TextReader(std::string name, std::string_view text)
    : name_(std::move(name)), rest_(text) {
  if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  if (rest_.substr(0, 256).find('\0') != std::string_view::npos) {
    reject("{} is binary or UTF-16; a matrix file is plain text in UTF-8", name_);
  }
}

bool TextReader::next_line(std::string_view comment_marks) {
  while (!rest_.empty()) {
    line_ = {rest_.begin(), std::ranges::find_if(rest_, is_line_end)};
    rest_.remove_prefix(line_.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : !rest_.empty());
    ++line_number_;
    skip_blanks();
    const bool has_field = !std::ranges::all_of(line_, is_separator);
    if (has_field && comment_marks.find(line_.front()) == std::string_view::npos) return true;
  }
  return false;
}

void TextReader::skip_blanks() {
  while (!line_.empty() && is_blank(line_.front())) line_.remove_prefix(1);
}

bool TextReader::at_line_end() const {
  const auto* next = std::ranges::find_if_not(line_, is_separator);
  return next == line_.end() || *next == '%' || *next == '#';
}

bool TextReader::at_column_names() const {
  TextReader ahead = *this;
  const auto takes_name = [&] {
    const std::string_view field = ahead.at_line_end() ? "" : ahead.word("a column's name");
    return !field.empty() && std::isalpha(static_cast<unsigned char>(field.front()));
  };
  const bool names_source = takes_name();
  return names_source && takes_name();
}

std::string_view TextReader::word(std::string_view what) {
  if (line_.empty()) fail("the line ends before {}", what);
  const std::string_view field(line_.begin(), std::ranges::find_if(line_, is_separator));
  if (field.empty()) fail("{} is an empty cell", what);
  line_.remove_prefix(field.size());
  skip_blanks();
  if (!line_.empty() && is_separator(line_.front())) line_.remove_prefix(1);
  skip_blanks();
  const bool is_quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return is_quoted ? field.substr(1, field.size() - 2) : field;
}

std::string TextReader::lowered_word(std::string_view what) {
  std::string text(word(what));
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::int64_t TextReader::integer(std::string_view what, std::int64_t least, std::int64_t most) {
  const std::string_view field = without_plus(word(what));
  std::int64_t whole = 0;
  const auto plain = std::from_chars(field.begin(), field.end(), whole);
  if (plain.ec == std::errc{} && plain.ptr == field.end() && whole >= least && whole <= most) {
    return whole;
  }
  double value = 0;  // numpy.savetxt writes 1 as 1.000e+00.
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  if (error != std::errc{} || end != field.end() || value != std::floor(value) || value < least ||
      value > most) {
    fail("{} is {}, but must be a whole number from {} to {}", what, quoted(field), least, most);
  }
  return static_cast<std::int64_t>(value);
}

double TextReader::real(std::string_view what) {
  const std::string_view field = without_plus(word(what));
  double value = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  if (error == std::errc{} && end == field.end()) return value;

  // The rare forms: a D exponent, and a value beyond f64, which becomes 0 or Inf.
  std::string text(field);
  std::ranges::replace_if(
      text, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  char* stop = nullptr;
  value = std::strtod(text.c_str(), &stop);
  if (text.empty() || stop != text.data() + text.size() ||
      text.find_first_of("xX") != std::string::npos) {
    fail("{} is {}, which is not a number", what, quoted(field));
  }
  return value;
}

void TextReader::end_line() {
  if (!at_line_end()) {
    fail("unexpected {} at the end of the line (a decimal point is '.')", quoted(line_));
  }
}

void TextReader::raise(const std::string& message) const {
  if (line_number_ == 0) reject("{}: {}", name_, message);
  reject("{}:{}: {}", name_, line_number_, message);
}

}  // namespace spartile::data
