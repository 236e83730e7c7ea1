#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace spartile::data {

/// Reads a text file by lines and fields. Fields are parted by blanks, a comma or a semicolon.
class TextReader {
 public:
  TextReader(std::string name, std::string_view text);

  /// Moves to the next line that has a field and starts with none of `comment_marks`.
  bool next_line(std::string_view comment_marks);

  /// Whether only empty cells or a comment remain.
  bool at_line_end() const;
  /// Whether it has several fields, and the first two start with letters.
  bool at_column_names() const;
  std::size_t bytes_left() const { return rest_.size(); }
  const std::string& name() const { return name_; }

  // Each of these takes a field. `what` names it in a refusal.
  std::string_view word(std::string_view what);
  std::string lowered_word(std::string_view what);
  std::int64_t integer(std::string_view what, std::int64_t least, std::int64_t most);
  /// Also reads Fortran's `1.5D-2`.
  double real(std::string_view what);

  /// Refuses anything more on the line.
  void end_line();

  /// Throws `name:line: message`.
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    raise(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  [[noreturn]] void raise(const std::string& message) const;
  void skip_blanks();

  std::string name_;
  std::string_view rest_;
  std::string_view line_;
  std::int64_t line_number_ = 0;
};

}  // namespace spartile::data
