#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <utility>

namespace spartile::dsl {

/// A byte offset into a source's text.
using Location = std::uint32_t;

/// The text of a spec, kept so that every later stage can point into it.
struct Source {
  std::string name;
  std::string text;

  /// Such as `layers.spt:3:14`.
  std::string place_of(Location where) const;

  /// The call that starts there, shortened, with its line. Empty if no call does.
  std::string quote_call(Location where) const;

  /// Throws `name:line:column: error: message`, with the line and a caret.
  [[noreturn]] void raise(Location where, const std::string& message) const;

  template <class... Args>
  [[noreturn]] void fail(Location where, fmt::format_string<Args...> format, Args&&... args) const {
    raise(where, fmt::format(format, std::forward<Args>(args)...));
  }
};

}  // namespace spartile::dsl
