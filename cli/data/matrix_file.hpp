#pragma once

#include <string>
#include <string_view>

#include "cli/data/matrix.hpp"

namespace spartile::data {

/// Reads a generator such as `gen:fem:40`, a Matrix Market file, or an edge list. A file is Matrix
/// Market if its name has `.mtx` or its text starts with `%%`.
Matrix load_matrix(const std::string& source, std::uint64_t seed = 0);
Matrix parse_matrix(const std::string& name, std::string_view text);

/// Expands symmetry, and gives a pattern the value 1. `name` heads any refusal.
Matrix parse_matrix_market(const std::string& name, std::string_view text);

/// Lines of `source target [weight]`, counted from 0, as a square matrix with a row per source.
/// The first may name the columns.
Matrix parse_edge_list(const std::string& name, std::string_view text);

std::string format_matrix_market(const Csr& pattern, const Array& values);

}  // namespace spartile::data
