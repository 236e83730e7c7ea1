#include "formats/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "formats/writers.hpp"

namespace spartile::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<std::pair<std::string_view, ScalarType>, 5> floating_types{
    {{"f2", ScalarType::f16},
     {"f4", ScalarType::f32},
     {"f8", ScalarType::f64},
     {"c8", ScalarType::c64},
     {"c16", ScalarType::c128}}};
constexpr std::array<std::string_view, 9> integer_types{"b1", "i1", "i2", "i4", "i8",
                                                        "u1", "u2", "u4", "u8"};

struct Header {
  char kind;  // b, i, u, f or c
  std::size_t item_bytes;
  ScalarType type = ScalarType::i64;
  bool big_endian;
  bool fortran_order;
  Shape shape;
};

// The header is a Python dictionary of three plain values. This returns the text from one of them
// on.
std::string_view value_of(const std::string& name, std::string_view dictionary,
                          std::string_view key) {
  const std::size_t start =
      dictionary.find_first_not_of(": ", dictionary.find(':', dictionary.find(key)));
  if (start == std::string_view::npos) reject("{} has no '{}' in its header", name, key);
  return dictionary.substr(start);
}

Shape parse_shape(const std::string& name, std::string_view text) {
  std::vector<std::int64_t> extents;
  if (!text.starts_with('(')) reject("{} has a damaged shape in its header", name);
  // An L follows each number in files from Python 2.
  const auto skip_punctuation = [&] {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of("(, L")));
  };
  for (skip_punctuation(); !text.starts_with(')'); skip_punctuation()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), extents.emplace_back());
    if (error != std::errc{} || extents.back() < 0) {
      reject("{} has a damaged shape in its header", name);
    }
    if (extents.size() > Shape::max_rank) reject("{} has more than {} axes", name, Shape::max_rank);
    text = {end, text.end()};
  }
  return extents;
}

Header parse_header(const std::string& name, std::string_view dictionary) {
  const std::string_view quoted = value_of(name, dictionary, "descr");
  const std::string_view description = quoted.substr(1, quoted.find(quoted.front(), 1) - 1);
  const std::string_view code = description.substr(!description.empty());
  const auto* floating =
      std::ranges::find(floating_types, code, &decltype(floating_types)::value_type::first);
  if (floating == floating_types.end() && !contains(integer_types, code)) {
    reject(
        "{} does not hold plain numbers; save it as bool, an integer, float16 to float64, "
        "complex64 or complex128",
        name);
  }
  Header header{.kind = code.front(),
                .item_bytes = std::stoul(std::string(code.substr(1))),
                .big_endian = description.starts_with('>'),
                .fortran_order = value_of(name, dictionary, "fortran_order").starts_with("True"),
                .shape = parse_shape(name, value_of(name, dictionary, "shape"))};
  if (floating != floating_types.end()) header.type = floating->second;
  return header;
}

void decode(const Header& header, const char* item, std::byte* element) {
  std::array<char, 16> bytes{};
  std::copy_n(item, header.item_bytes, bytes.begin());
  const std::size_t part = header.kind == 'c' ? header.item_bytes / 2 : header.item_bytes;
  for (std::size_t first = 0; header.big_endian && first < header.item_bytes; first += part) {
    std::reverse(&bytes[first], bytes.begin() + first + part);
  }
  if (header.kind == 'f' || header.kind == 'c') {
    std::memcpy(element, bytes.data(), header.item_bytes);
    return;
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), sizeof bits);
  const std::size_t unused = 64 - 8 * header.item_bytes;
  if (header.kind == 'i') bits = static_cast<std::int64_t>(bits << unused) >> unused;
  std::memcpy(element, &bits, sizeof bits);
}

HostArray narrowed(HostArray integers, bool is_unsigned, const std::string& name) {
  bool fits = true;
  for (std::int64_t at = 0; at < integers.size(); ++at) {
    const double value = integers.get(at).real();
    if (is_unsigned && value < 0) reject("{} holds an integer of 2^63 or more", name);
    fits &= value >= INT32_MIN && value <= INT32_MAX;
  }
  return fits ? integers.as(ScalarType::i32) : std::move(integers);
}

// The header's dictionary, and the data.
std::pair<std::string_view, std::string_view> split_header(const File& file) {
  const std::string& name = file.name;
  std::string_view bytes = file.bytes;
  if (!bytes.starts_with(npy_magic) || bytes.size() < 12) {
    reject("{} is not an .npy file; save it with numpy.save", name);
  }
  const int version = static_cast<unsigned char>(bytes[npy_magic.size()]);
  if (version < 1 || version > 3) {
    reject("{} is .npy version {}, and only 1 to 3 are known", name, version);
  }
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, &bytes[8], length_bytes);
  bytes.remove_prefix(8 + length_bytes);
  if (header_bytes > bytes.size()) reject("{} ends inside its header", name);
  return {bytes.substr(0, header_bytes), bytes.substr(header_bytes)};
}

}  // namespace

std::string parse_npy_string(const File& file) {
  std::string text(split_header(file).second);
  std::erase(text, '\0');  // Padding, or the other bytes of UTF-32.
  return text;
}

HostArray parse_npy(const File& file) {
  const std::string& name = file.name;
  const auto [dictionary, bytes] = split_header(file);
  const Header header = parse_header(name, dictionary);
  auto promised = static_cast<double>(header.item_bytes);
  for (const std::int64_t extent : header.shape) promised *= extent;
  if (promised != bytes.size()) {
    reject("{} has {} bytes of data, but its shape {} needs {:.0f}", name, bytes.size(),
           shape_text(header.shape), promised);
  }

  HostArray array(header.type, header.shape);
  const Shape strides = header.shape.row_major_strides();
  for (std::int64_t item = 0; item < array.size(); ++item) {
    std::int64_t at = item;
    if (header.fortran_order) {
      at = 0;
      for (std::int64_t axis = 0, rest = item; axis < std::ssize(header.shape);
           rest /= header.shape[axis++]) {
        at += rest % header.shape[axis] * strides[axis];
      }
    }
    decode(header, &bytes[item * header.item_bytes], &array.bytes[at * size_of(array.type)]);
  }
  if (array.type != ScalarType::i64) return array;
  return narrowed(std::move(array), header.kind == 'u', name);
}

std::string format_npy(const HostArray& array) {
  if (array.type == ScalarType::bf16) return format_npy(array.as(ScalarType::f32));
  const auto* floating =
      std::ranges::find(floating_types, array.type, &decltype(floating_types)::value_type::second);
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  floating != floating_types.end()    ? floating->first
                  : array.type == ScalarType::i64     ? "i8"
                  : array.type == ScalarType::boolean ? "b1"
                                                      : "i4",
                  fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  constexpr int preamble_bytes = 10;
  header.resize(ceil_div(preamble_bytes + std::ssize(header) + 1, 64) * 64 - preamble_bytes, ' ');
  header.back() = '\n';

  std::string bytes(npy_magic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return bytes.append(header).append(reinterpret_cast<const char*>(array.bytes.data()),
                                     array.bytes.size());
}

}  // namespace spartile::formats
