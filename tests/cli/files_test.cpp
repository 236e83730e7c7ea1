#include "cli/data/files.hpp"

#include <zlib.h>

#include <cmath>
#include <random>

#include "cli/data/compare.hpp"
#include "cli/data/matrix_file.hpp"
#include "cli/data/npy.hpp"
#include "tests/support/ops.hpp"
#include "tests/support/scratch.hpp"

using namespace spartile;
using namespace spartile::test;
using enum ScalarType;
using Values = std::vector<std::complex<double>>;

namespace {

Values values_of(const data::Array& array) {
  Values values;
  for (std::int64_t at = 0; at < array.size(); ++at) values.push_back(array.get(at));
  return values;
}

data::Matrix market(const std::string& text) {
  return data::parse_matrix_market("m.mtx", "%%MatrixMarket matrix " + text);
}
Values dense(const std::string& text) { return values_of(market(text).to_dense()); }

std::string npy(const std::string& type, const std::string& order, const std::string& shape,
                const std::vector<unsigned char>& bytes) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(bytes.begin(), bytes.end());
}

}  // namespace

TEST_CASE("Matrix Market layouts") {
  CHECK(dense("coordinate pattern symmetric\n2 2 2\n2 1\n2 2") == Values{0, 1, 1, 1});
  CHECK(dense("coordinate integer skew-symmetric\n2 2 1\n2 1 5\n") == Values{0, -5, 5, 0});
  CHECK(dense("coordinate complex hermitian\n2 2 2\n1 1 3 0\n2 1 1 2\n") ==
        Values{3, {1, -2}, {1, 2}, 0});
  CHECK(dense("array real general\n2 3\n1\n2\n3\n4\n5\n6\n") == Values{1, 3, 5, 2, 4, 6});
  CHECK(dense("array real symmetric\n2 2\n1\n2\n3\n") == Values{1, 2, 2, 3});
  CHECK(dense("array real skew-symmetric\n3 3\n1\n2\n3\n") == Values{0, -1, -2, 1, 0, -3, 2, 3, 0});
  CHECK(dense("COORDINATE Real general\r\n%\r\n\r\n 1\t2  2 \r\n1 2 +1.5D-1\r\n% late\r\n1 1 "
              "2.\r\n\r\n") == Values{2, 0.15});
}

TEST_CASE("columns are sorted, duplicates summed and zeros kept") {
  const data::Matrix matrix =
      market("coordinate real general\n2 4 5\n2 4 1\n2 1 0\n1 4 2\n2 4 -1\n2 2 7\n");
  CHECK(matrix.csr.offsets == std::vector{0, 1, 4});
  CHECK(matrix.csr.columns == std::vector{3, 0, 1, 3});
  CHECK(values_of(matrix.values) == Values{2, 0, 7, 0});
  CHECK(
      values_of(data::parse_matrix_market("", data::format_matrix_market(matrix.csr, matrix.values))
                    .values) == Values{2, 0, 7, 0});
}

TEST_CASE("a broken matrix is refused with its name, line and cause") {
  const auto error_for = [](const std::string& text) { return refusal([&] { market(text); }); };
  CHECK_THAT(error_for("coordinate banana general\n"), contains("m.mtx:1: the field"));
  CHECK_THAT(error_for("coordinate real general\n2 2 1\n3 1 1\n"),
             contains("m.mtx:3: the row is '3', but must be a whole number from 1 to 2"));
  CHECK_THAT(error_for("coordinate real general\n2 2 1\n1 1 1,5\n"),
             contains("m.mtx:3: unexpected '5'"));
  CHECK_THAT(error_for("coordinate real general\n2 2 1\n1 1\n"), contains("ends before the value"));
  CHECK_THAT(error_for("coordinate real general\n2 2 2000000000\n1 1 1\n"),
             contains("ends after 1 of its 2000000000"));
  CHECK_THAT(error_for("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n"),
             contains("m.mtx:4: there are more entries"));
  CHECK_THAT(error_for("coordinate real symmetric\n2 3 0\n"), contains("square"));
}

TEST_CASE("edge lists, and gzipped files") {
  const Scratch scratch;
  const std::string text = "\xEF\xBB\xBF# From\tTo\r\n0\t2\r\n2,1\r\n";
  gzFile file = gzopen((scratch / "edges.txt.gz").c_str(), "wb");
  gzputs(file, text.c_str());
  gzclose(file);
  CHECK(values_of(data::load_matrix(scratch / "edges.txt.gz").to_dense()) ==
        Values{0, 0, 1, 0, 0, 0, 0, 1, 0});
  const std::string whole = scratch.read("edges.txt.gz");
  CHECK_THAT(refusal([&] {
               data::load_matrix(scratch.write("cut.gz", whole.substr(0, whole.size() - 9)));
             }),
             contains("cut.gz: unexpected end"));
}

TEST_CASE("edge lists from spreadsheets and from numpy.savetxt") {
  for (const char* text : {"0;1;\n;;\n1; 0\n", "\"0\",\"1\"\n\"1\",\"0\"",
                           "0.000e+00 1.000e+00\n1.000e+00 0.000e+00 # last"}) {
    CHECK(values_of(data::parse_edge_list("e.csv", text).to_dense()) == Values{0, 1, 1, 0});
  }
  for (const char* text :
       {"node_1,node_2\n0,1\n1,0\n", "# note\r\n\"from\"\t\"to\"\tw\r\n0 1 1\r\n1 0 1"}) {
    CHECK(values_of(data::parse_edge_list("e.csv", text).to_dense()) == Values{0, 1, 1, 0});
  }
  CHECK_THAT(refusal([] { data::parse_edge_list("e.csv", "ann bob\nbob cy\n"); }),
             contains("e.csv:2: an edge's source is 'bob'"));
  CHECK_THAT(refusal([] { data::parse_edge_list("e.csv", "Weight,Source,Target\n5,0,1\n"); }),
             contains("e.csv:1: column 1 is 'weight'"));
  CHECK_THAT(refusal([] { data::parse_edge_list("e.csv", "id,src,dst\n0,0,1\n"); }),
             contains("e.csv:1: column 2 is 'src'"));
  CHECK_THAT(refusal([] { data::parse_edge_list("e.csv", "0,1,5\n0,,2\n"); }),
             contains("e.csv:2: an edge's target is an empty cell"));
  CHECK_THAT(refusal([] { data::parse_edge_list("e.csv", "0,1,\n1,0,2"); }),
             contains("e.csv:2: this edge has a weight, unlike the first"));
  CHECK_THAT(refusal([] { data::parse_edge_list("e.csv", "0 1.5"); }), contains("a whole number"));
}

TEST_CASE("generators have the shapes that they promise") {
  const data::Matrix fem = data::load_matrix("gen:fem:4:2");
  CHECK(fem.csr.row_count() == 128);
  CHECK(fem.csr.entry_count() == 10 * 10 * 10 * 4);
  const auto longest_row = [](const data::Matrix& matrix) {
    std::int32_t longest = 0;
    for (std::int32_t row = 0; row < matrix.csr.row_count(); ++row) {
      longest = std::max(longest, matrix.csr.length(row));
    }
    return longest;
  };
  CHECK(longest_row(data::load_matrix("gen:uniform:5000:8")) == 8);
  CHECK(longest_row(data::load_matrix("gen:powerlaw:5000:8")) > 800);
  CHECK_THAT(refusal([] { data::load_matrix("gen:fem:100000"); }), contains("the limit is"));
  CHECK_THAT(refusal([] { data::load_matrix("gen:mesh:4"); }), contains("gen:fem:SIDE"));
}

TEST_CASE("npy in any order, byte order and type") {
  CHECK(values_of(data::parse_npy("", npy(">i2", "True", "(2, 2)", {0, 1, 0, 2, 255, 253, 1, 0}))
                      .array) == Values{1, -3, 2, 256});
  CHECK(values_of(data::parse_npy("", npy("|u1", "False", "(2,)", {1, 200})).array) ==
        Values{1, 200});
  CHECK(values_of(data::parse_npy("", npy(">c8", "False", "()", {0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0}))
                      .array) == Values{{1, -2}});
  for (const ScalarType type : {f16, bf16, f32, f64, i32, c64, c128}) {
    const data::Array array = data::random_array(type, {3, 1, 2}, 1);
    CHECK(values_of(data::parse_npy("", data::format_npy(array)).array) == values_of(array));
  }
  CHECK_THAT(refusal([] {
               data::parse_npy("x.npy", npy("<f4", "False", "(9999999999, 9999999999)", {0}));
             }),
             contains("x.npy has 1 bytes"));
  CHECK_THAT(refusal([] { data::parse_npy("x.npy", npy("|O", "False", "(1,)", {})); }),
             contains("plain numbers"));
}

TEST_CASE("a mangled file is read or refused, and never crashes") {
  const std::string array = data::format_npy(data::random_array(f16, {2, 3}, 1));
  const std::string matrix =
      "%%MatrixMarket matrix coordinate complex hermitian\n3 3 2\n2 1 1e3 2\n3 3 1 0\n";
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string bytes = trial % 2 == 0 ? array : matrix;
    bytes[random() % bytes.size()] = bytes[random() % bytes.size()];
    if (trial % 5 == 0) bytes.resize(random() % bytes.size());
    try {
      trial % 2 == 0 ? void(data::parse_npy("", bytes))
                     : void(data::parse_matrix_market("", bytes));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 1000);
}

TEST_CASE("conversion never loses data silently") {
  CHECK(data::convert(array_of(f64, {3}, {1e9, 1, HUGE_VAL}), f16, "x").overflows == 1);
  CHECK_THAT(refusal([] { data::convert(array_of(c64, {1}, {1}), f32, "x.npy"); }),
             contains("x.npy holds complex"));
  CHECK_THAT(refusal([] { data::convert(array_of(f64, {1}, {0.5}), i32, "x.npy"); }),
             contains("x.npy holds 0.5"));
}

TEST_CASE("the comparison catches what it should") {
  const auto passes = [](const Values& result, const Values& exact) {
    return data::compare(array_of(f16, {std::ssize(result)}, result),
                         array_of(f64, {std::ssize(exact)}, exact), 7e-4)
        .passed();
  };
  CHECK(passes({1, HUGE_VAL, NAN, 0}, {1.0003, 1e6, NAN, 1e-9}));
  CHECK(!passes({1, 2}, {1, 2.01}));
  CHECK(!passes({1, NAN}, {1, 2}));
  CHECK(!passes({1, 2}, {1, NAN}));
  CHECK(!passes({1, 2}, {1, HUGE_VAL}));
  CHECK(!passes({1, -HUGE_VAL}, {1, HUGE_VAL}));
  CHECK(!passes({0.001}, {0}));
}

TEST_CASE("a failed write leaves every old file as it was") {
  const Scratch scratch;
  const std::string old = scratch.write("old.npy", "earlier");
  CHECK_THAT(refusal([&] {
               data::write_files({{old, "new"}, {scratch / "missing/b.npy", "new"}});
             }),
             contains("missing/b.npy"));
  CHECK(scratch.read("old.npy") == "earlier");
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.path()), {}) == 1);
}
