#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/data/matrix_file.hpp"
#include "cli/data/text_reader.hpp"

namespace spartile::data {
namespace {

enum class Field { real, complex, pattern };
enum class Symmetry { general, symmetric, skew, hermitian };

class MatrixMarketReader {
 public:
  MatrixMarketReader(const std::string& name, std::string_view text) : reader_(name, text) {}

  Matrix read() {
    if (!reader_.next_line("")) reader_.fail("the file is empty");
    keyword("the banner", {"%%matrixmarket", "%matrixmarket"});
    keyword("the object", {"matrix"});
    const bool is_array = keyword("the format", {"coordinate", "array"}) == 1;
    const int field = keyword("the field", {"real", "complex", "pattern", "integer", "double"});
    field_ = field <= static_cast<int>(Field::pattern) ? static_cast<Field>(field) : Field::real;
    symmetry_ = static_cast<Symmetry>(
        keyword("the symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"}));
    if (is_array && field_ == Field::pattern) reader_.fail("an array cannot be a pattern");
    builder_ = MatrixBuilder(field_ == Field::complex);

    if (!reader_.next_line("%")) reader_.fail("the file ends before its size line");
    rows_ = reader_.integer("the number of rows", 0, INT32_MAX);
    columns_ = reader_.integer("the number of columns", 0, INT32_MAX);
    if (symmetry_ != Symmetry::general && rows_ != columns_) {
      reader_.fail("a matrix with symmetry is square, not {} by {}", rows_, columns_);
    }
    is_array ? read_array() : read_coordinates();
    if (reader_.next_line("%")) {
      reader_.fail("there are more entries than the {} that the size line promises", promised_);
    }
    return builder_.finish(rows_, columns_, reader_.name());
  }

 private:
  int keyword(std::string_view what, const std::vector<std::string>& known) {
    const auto found = std::ranges::find(known, reader_.lowered_word(what));
    if (found == known.end()) {
      reader_.fail("{} of a Matrix Market file is one of: {}", what, join(known));
    }
    return static_cast<int>(found - known.begin());
  }

  void read_coordinates() {
    promised_ = reader_.integer("the number of entries", 0, INT32_MAX);
    reader_.end_line();
    make_room();
    while (seen_ < promised_) {
      next_entry();
      const std::int64_t row = reader_.integer("the row", 1, rows_);
      read_value(row - 1, reader_.integer("the column", 1, columns_) - 1);
    }
  }

  // By columns. With symmetry only the lower triangle is there, and a skew matrix has no diagonal.
  void read_array() {
    reader_.end_line();
    const bool is_full = symmetry_ == Symmetry::general;
    const int skipped = symmetry_ == Symmetry::skew;
    promised_ = is_full ? rows_ * columns_ : rows_ * (rows_ + 1 - 2 * skipped) / 2;
    make_room();
    for (std::int64_t column = 0; seen_ < promised_; ++column) {
      for (std::int64_t row = is_full ? 0 : column + skipped; row < rows_; ++row) {
        next_entry();
        read_value(row, column);
      }
    }
  }

  // The header may lie, and so the file's own size bounds what is set aside.
  void make_room() {
    const auto entries = std::min<std::int64_t>(promised_, reader_.bytes_left() / 4);
    builder_.reserve(entries * (symmetry_ == Symmetry::general ? 1 : 2), reader_.name());
  }

  void next_entry() {
    if (!reader_.next_line("%")) {
      reader_.fail("the file ends after {} of its {} entries", seen_, promised_);
    }
    ++seen_;
  }

  void read_value(std::int64_t row, std::int64_t column) {
    std::complex<double> value = field_ == Field::pattern ? 1 : reader_.real("the value");
    if (field_ == Field::complex) value.imag(reader_.real("the imaginary part"));
    reader_.end_line();
    builder_.add(row, column, value);
    if (symmetry_ == Symmetry::general || row == column) return;
    builder_.add(column, row,
                 symmetry_ == Symmetry::skew        ? -value
                 : symmetry_ == Symmetry::hermitian ? std::conj(value)
                                                    : value);
  }

  TextReader reader_;
  MatrixBuilder builder_;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t promised_ = 0;
  std::int64_t seen_ = 0;
};

}  // namespace

Matrix parse_matrix_market(const std::string& name, std::string_view text) {
  return MatrixMarketReader(name, text).read();
}

std::string format_matrix_market(const Csr& pattern, const Array& values) {
  const bool complex = is_complex(values.type);
  std::string text = fmt::format("%%MatrixMarket matrix coordinate {} general\n{} {} {}\n",
                                 complex ? "complex" : "real", pattern.row_count(),
                                 pattern.column_count, pattern.entry_count());
  for (std::int32_t row = 0; row < pattern.row_count(); ++row) {
    for (std::int32_t entry = pattern.offsets[row]; entry < pattern.offsets[row + 1]; ++entry) {
      const std::complex<double> value = values.get(entry);
      text += fmt::format("{} {} {}", row + 1, pattern.columns[entry] + 1, value.real());
      text += complex ? fmt::format(" {}\n", value.imag()) : "\n";
    }
  }
  return text;
}

}  // namespace spartile::data
