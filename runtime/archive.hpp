// The frame that cache entries, bundles and saved plans share: a header, a JSON index, raw parts
// and a checksum. docs/formats.md lays it out. The frame never changes. A reader passes over fields
// that it does not know, so a format's version rises only when an older reader would go wrong.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

#include "base/fail.hpp"
#include "runtime/binary.hpp"

namespace spartile::runtime {

using Json = nlohmann::ordered_json;

struct Format {
  std::string_view magic;  ///< At most 16 bytes.
  std::uint32_t version;
  std::string_view noun;
  std::string_view remedy;  ///< For a file that cannot be read.
};

/// What is thrown for a file that is intact, but from a later release.
struct NewerFormat : Error {
  using Error::Error;
};

/// Reads no further than the start of a file that is of another kind.
std::string read_file(const std::string& path, const Format& format);

class ArchiveWriter {
 public:
  // These return what stands for the part in the index.
  Json add(std::string_view part);
  Json add(const Binary& binary);

  std::string finish(const Format& format, const Json& index) const;

 private:
  std::string parts_;
};

/// A view of checked bytes.
class Archive {
 public:
  /// Returns `reader(archive)`, or refuses the bytes under `name`.
  template <class Reader>
  static auto read(const Format& format, std::string_view bytes, std::string_view name,
                   const Reader& reader) {
    try {
      return reader(Archive(format, bytes, name));
    } catch (const Json::exception& error) {
      refuse(format, name, error.what());
    }
  }

  const Json& index() const { return index_; }
  std::string_view part(const Json& place) const;
  Binary binary(const Json& entry) const;

 private:
  Archive(const Format& format, std::string_view bytes, std::string_view name);
  [[noreturn]] static void refuse(const Format& format, std::string_view name,
                                  std::string_view damage);

  const Format& format_;
  std::string_view name_;
  std::string_view parts_;
  Json index_;
};

}  // namespace spartile::runtime
