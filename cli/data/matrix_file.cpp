#include "cli/data/matrix_file.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "cli/data/files.hpp"
#include "cli/data/generators.hpp"
#include "cli/data/text_reader.hpp"

namespace spartile::data {
namespace {

// Columns in another order would be read without complaint, as another graph.
void check_column_names(TextReader& reader) {
  static const std::map<std::string, int> places{
      {"source", 1}, {"src", 1}, {"from", 1}, {"row", 1},    {"target", 2},
      {"dst", 2},    {"to", 2},  {"col", 2},  {"weight", 3}, {"value", 3}};
  for (int place = 1; !reader.at_line_end(); ++place) {
    const std::string name = reader.lowered_word("a column's name");
    if (places.contains(name) && places.at(name) != place) {
      reader.fail("column {} is '{}', but the order must be source, target, weight", place, name);
    }
  }
}

}  // namespace

Matrix load_matrix(const std::string& source, std::uint64_t seed) {
  if (source.starts_with("gen:")) return generate_matrix(source, seed);
  return parse_matrix(source, read_file(source));
}

Matrix parse_matrix(const std::string& name, std::string_view text) {
  const bool has_banner = text.substr(0, 32).find("%%") != std::string::npos;
  const bool is_named_so = name.ends_with(".mtx") || name.ends_with(".mtx.gz");
  return has_banner || is_named_so ? parse_matrix_market(name, text) : parse_edge_list(name, text);
}

Matrix parse_edge_list(const std::string& name, std::string_view text) {
  TextReader reader(name, text);
  MatrixBuilder builder;
  std::int64_t vertices = 0;
  bool weighted = false;
  for (bool is_first = true; reader.next_line("#%"); is_first = false) {
    if (is_first && reader.at_column_names()) {
      check_column_names(reader);
      continue;
    }
    const std::int64_t source = reader.integer("an edge's source", 0, INT32_MAX - 1);
    const std::int64_t target = reader.integer("an edge's target", 0, INT32_MAX - 1);
    if (vertices == 0) weighted = !reader.at_line_end();
    if (weighted == reader.at_line_end()) {
      reader.fail("this edge has {} weight, unlike the first", weighted ? "no" : "a");
    }
    builder.add(source, target, weighted ? reader.real("an edge's weight") : 1);
    reader.end_line();
    vertices = std::max({vertices, source + 1, target + 1});
  }
  if (vertices == 0) reject("{} has no Matrix Market banner and no edges", name);
  return builder.finish(vertices, vertices, name);
}

}  // namespace spartile::data
