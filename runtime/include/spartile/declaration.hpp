// An op's parameters as its spec writes them, for hosts that work out shapes symbolically.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spartile/spec.hpp"

namespace spartile {

/// An extent is text: a name, a number, or `+ - * /` of these with parentheses, where `/` floors.
struct Declaration {
  /// The fixed type, or the type parameter's default if it has one.
  std::optional<ScalarType> type;
  /// An extent for each subscript. On a pattern, the first two are its rows and columns.
  std::vector<std::string> shape;
  /// For strided voxels, the three extents of each of size, stride, padding and dilation.
  std::vector<std::string> window;
};

/// One for each of `op.parameters()`.
SPARTILE_API std::vector<Declaration> declarations(const Op& op);

}  // namespace spartile
