#include <random>

#include "tests/support/ops.hpp"

using namespace spartile;
using namespace spartile::test;

namespace {

// `@` marks where the diagnostic must point.
void require_error(std::string text, const std::string& message) {
  CAPTURE(text);
  const std::size_t column = text.find('@');
  text.erase(column, 1);
  const std::string error = refusal([&] { parse(text, "my.spt"); }, Error::Kind::spec);
  CHECK_THAT(error, contains("my.spt:1:" + std::to_string(column + 1) + ": error: "));
  CHECK_THAT(error, contains(message));
}

void require_body_error(const std::string& body, const std::string& message) {
  require_error(
      "op f(A: sparse f32[M, K], G: sparse[M, K], feature: f32[K, N], z: c64, P: voxels[V]) -> (C: "
      "f32[M, N]) { " +
          body + " }",
      message);
}

}  // namespace

TEST_CASE("every built-in spec checks") {
  REQUIRE(builtin_names().size() >= 13);
  for (const std::string& name : builtin_names()) CHECK(builtin(name).op().name() == name);
}

TEST_CASE("a diagnostic quotes its line") {
  CHECK(refusal([] { parse("op f(x: f32[N]) -> (y: f32[N]) {\r\n  y[n] = x[m]\r\n}", "my.spt"); },
                Error::Kind::spec) ==
        "my.spt:2:12: error: unknown name 'm'\n  y[n] = x[m]\n           ^");
}

TEST_CASE("a spec may be saved on Windows, and no word is reserved") {
  CHECK(parse("\xEF\xBB\xBF# Größe\r\nop op(let: f32[N], in: f32,) -> (relax: f32[N]) "
              "{\r\n\trelax[max] = let[max] * in\r\n}")
            .op()
            .name() == "op");
}

TEST_CASE("mistakes of syntax") {
  require_error("@", "defines no op");
  require_error("@def f()", "expected 'op'");
  require_error("op f(x @f32)", "expected ':'");
  require_error("op f(x: f32) -> (y: f32) { y = x@", "the file ends here");
  require_body_error("C[i, n] = 1 @$ 2", "unexpected character '$'");
  require_body_error("C[i, n] = 1 @× 2", "ASCII outside its comments");
  require_body_error("C[i, n] = @1.2.3", "not a number");
  require_body_error("C[i, n] = @1e999", "outside the range");
  require_body_error("C[i, n] = 1 < i @< 3", "do not chain");
  require_body_error("C[i, n] = sum(k in A[i] @A[i, k])", "expected ',' or ':'");
}

TEST_CASE("mistakes in a signature") {
  require_error("op f(x: @f33[N]) -> (y: f32) {}", "did you mean 'f32'");
  require_error("op f(x: f32, @x: f32) -> (y: f32) {}", "'x' is already a scalar");
  require_error("op f(x: f32[N], @N: f32) -> (y: f32) {}", "'N' is already an extent");
  require_error("op f(x: f32[@2.5]) -> (y: f32) {}", "an extent is a name");
  require_error("op f(x: @sparse[M]) -> (y: f32) {}", "two extents");
  require_error("op f(x: f32[N]) -> (y: f32 like @x) {}", "needs a sparse input");
  require_error("op f(x: f32) -> (y: @sparse f32[M, M]) {}", "an output cannot be 'sparse'");
  require_error("op f(inout @x: f32) -> (y: f32) {}", "among the outputs");
  require_error("op f(@x: f32[A, B, C, D, E, F, G, H, I]) -> (y: f32) {}", "at most 8 axes");
  require_error("op f(x: f32) -> (@y: f32) {}", "never defined");
  require_error("op f() -> (y: f32) { y = 1 } op @f() -> (y: f32) { y = 1 }", "already an op");
}

TEST_CASE("mistakes of names and shapes") {
  require_body_error("C[i, n] = sum(k in A[i]: @featur[k, n])", "did you mean 'feature'");
  require_body_error("C[i, n] = @rellu(1)", "did you mean 'relu'");
  require_body_error("C[i, n] = @pow(1)", "takes 2 arguments, but has 1");
  require_body_error("C[i, n] = @summ(k: 1)", "did you mean 'sum'");
  require_body_error("C[i, n] = feature[@i, n]", "runs over M in 'C', but over K in 'feature'");
  require_body_error("C[i, n] = @feature[n]", "takes 2 subscripts, but has 1");
  require_body_error("C[i, n] = sum(@k: feature[k + 1, n])", "needs a bound");
  require_body_error("C[i, n] = sum(@d: 1)", "needs a bound");
  require_body_error("C[i, n] = sum(@i in A[i]: 1)", "already an index");
  require_body_error("C[i, n] = sum(k in G[i]: position(@A[i, k]))", "may not be a stored entry");
  require_body_error("C[i, n] = @relu6(1)", "define it first");
  require_body_error("C[i, n] = sum(k in @inverse(feature, i): 1)", "an index for each axis");
  require_error("fn f(x) = @f(x) op g() -> (y: f32) { y = 1 }", "cannot call itself");
  require_body_error("C[i, n] = sum(k in G[i]: @G[i, k])", "no values");
  require_body_error("C[i, n] = sum(k in @feature[i]: 1)", "needs a sparse input");
  require_body_error("C[i, n] = sum(k in A[i]: 1, @emty = 2)", "unknown option");
  require_body_error("let t[v] = sum(u, tap in @window(P, v): 1)", "needs a size");
}

TEST_CASE("mistakes with voxels") {
  require_body_error("let t[v] = sum(u in window(P, v, size = @[3, 3]): 1)", "three axes");
  require_body_error("let t[v] = sum(u in window(@A, v, size = 3): 1)", "'voxels' input");
  require_body_error("let t[x < 4] = sum(u in @cell(P, x): 1)", "cell(P, x, y, z)");
  require_body_error("C[i, n] = sum(u in window(P, @i, size = 3): 1)", "shape mismatch");
  require_error("op f(P: voxels[V], Q: voxels[@V]) -> (y: f32) { y = 1 }", "no other voxels");
  require_error("op f(P: voxels[V], Q: voxels[U] = @strided(P, size = 2)) -> (y: f32) { y = 1 }",
                "needs a size and a stride");
  require_error("op f(P: f32[V] = @strided(P)) -> (y: f32) { y = 1 }", "only voxels");
  require_body_error("let t[v < V]: @f17 = 1", "not a type");
  require_body_error("let t[i, k in A[i]]: @f16 = 1", "takes no type");
}

TEST_CASE("mistakes with parents") {
  const auto relax = [](const std::string& outputs, const std::string& parents) {
    return "op f(G: sparse[V, V]) -> (d: i32[V], " + outputs + ") { d[v] = v relax d[v], @" +
           parents + " = min(u in G[v]: d[u]) }";
  };
  require_error(relax("p: f32[V]", "p[v]"), "an i32 output");
  require_error(relax("p: i32", "p"), "same subscripts");
  require_error(relax("p: i32[V]", "d[v]"), "already defined");
}

TEST_CASE("mistakes of order and type") {
  require_body_error("@feature[k, n] = 1", "is an input");
  require_body_error("C[i, n] = 1 @C[i, n] = 2", "already defined");
  require_body_error("C[i, n] = @C[i, n]", "'inout'");
  require_body_error("let t[i < M] = @t[i]", "unknown name 't'");
  require_body_error("@C[i, n] = z", "'C' is f32, but the value is complex");
  require_body_error("C[i, n] = @relu(z)", "takes real numbers, but this argument is complex");
  require_body_error("C[i, n] = @random(0.5)", "takes integers");
  require_body_error("C[i, n] = @softmax(1)", "over entries");
  require_body_error("C[i, n] = 1 relax C[i, n] = @sum(k in A[i]: 1)", "'min' or 'max'");
  require_body_error("C[i, n] = 1 relax C[i, n] = min(k in A[i]: @k)", "reads C[k, n] and no");
  require_body_error("C[i, n] = 1 relax C[i, n] = min(k in A[i]: @C[i, n])", "reads C[k, n]");
  require_body_error("let t = fft(@feature)", "too few to transform 3");
  require_error("op f(x: f32[N]) -> (y: c64[N]) { @y = rfft(x, axes = 1) }",
                "gives [N / 2 + 1], but 'y' is [N]");
  require_error("op f(A: sparse[M, M]) -> (inout y: f32[M]) { y[i] = sum(k in A[i]: @y[k]) }",
                "only at the index being written");
  require_error("op f(x: f32[N]) -> (y: i32[N]) { @y[n] = n / 2 }",
                "'y' is i32, but the value is real");
}

TEST_CASE("mistakes in a schedule") {
  const std::string op = "op first() -> (y: f32) { y = 1 } ";
  require_error(op + "schedule @frst {}", "did you mean 'first'");
  require_error(op + "schedule first { @tiel = 8x16 }", "not a schedule key");
  require_error(op + "schedule first { @tile = 7x7 }", "it takes auto, 8x16, 16x16");
  require_error(op + "schedule first { path = rows @path = tiles }", "set twice");
}

TEST_CASE("equal extents match however they are written") {
  CHECK_NOTHROW(parse("op f(x: f32[N + N]) -> (y: f32[2 * N]) { y[n] = x[n] }"));
  require_error("op f(x: f32[N / 2 * 2]) -> (y: f32[N]) { y[n] = x[@n] }", "shape mismatch");
}

TEST_CASE("the forms that only later families run are checked") {
  CHECK_NOTHROW(
      parse(R"(op gradient(P: voxels[V], X: f32[V, C], D: f32[V, F]) -> (W: f32[F, 125, C]) {
      W[f, tap, c] =
          sum(v: sum(u in window(P, v, size = 5, dilation = 2)[tap]: X[u, c] * D[v, f])) }
    op poisson(h: f32) -> (inout x: f32[X, Y, Z]) {
      let s = rfft(x)
      let k[a < X] = 2 * pi * freq(a, X) / h
      let t[a, b, c] = s[a, b, c] / (1 + k[a] * k[a])
      x = irfft(t) })"));
}

TEST_CASE("size and nesting have limits") {
  const auto error_for = [](const std::string& value) {
    return refusal([&] { parse("op f(x: f32) -> (y: f32) { y = " + value + " }"); },
                   Error::Kind::spec);
  };
  const auto repeat = [](const std::string& text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
  };
  for (const char* piece : {"(", "-", "x + ", "abs(", "sum(d < ("}) {
    CHECK_THAT(error_for(repeat(piece, 50'000) + "x"), contains("nests at most"));
  }
  CHECK_THAT(error_for("random(" + repeat("1, ", 2000) + ")"), contains("at most 1024 terms"));
  CHECK(error_for(repeat("(", 50'000)).size() < 200);
  CHECK_THAT(refusal([&] { parse(repeat("#", 2'000'000)); }), contains("at most 1048576 bytes"));
}

TEST_CASE("a mangled spec is accepted or refused, and never crashes") {
  const std::vector<std::string> tokens{
      "op",      "f",  "<",   "T",      "=", "f32", ">", "(", "A",      ":",    "sparse", "T",
      "[",       "M",  ",",   "M",      "]", ",",   "P", ":", "voxels", "[",    "M",      "]",
      ")",       "->", "(",   "y",      ":", "T",   "[", "M", "]",      ")",    "{",      "let",
      "w",       "[",  "i",   ",",      "j", "in",  "A", "[", "i",      "]",    "]",      "=",
      "softmax", "(",  "1",   ")",      "y", "[",   "v", "]", "=",      "sum",  "(",      "u",
      ",",       "t",  "in",  "window", "(", "P",   ",", "v", ",",      "size", "=",      "3",
      ")",       ":",  "max", "(",      "k", "in",  "A", "[", ":",      ",",    "u",      "]",
      ":",       "w",  "[",   "k",      ",", "u",   "]", ")", ")",      "}"};
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text;
    for (const std::string& token : tokens) {
      const auto roll = random() % 150;
      if (roll != 0) text += (roll == 1 ? tokens[random() % tokens.size()] : token) + " ";
    }
    try {
      parse(text);
      ++accepted;
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::spec) FAIL(text);
    }
  }
  CHECK(accepted > 1000);
  CHECK(accepted < 2500);
}

TEST_CASE("mistakes in products and sweeps") {
  const auto sweep = [](const std::string& statement, const std::string& message) {
    require_error(
        "op f(A: sparse f32[M, M], B: sparse[M, M]) -> (inout x: f32[M]) { " + statement + " }",
        message);
  };
  const std::string reads = "reads its own row and those of one row or column";
  sweep("sweep x[i] = sum(k: @x[k])", reads);
  sweep("sweep x[i] = sum(k in A[i]: x[k]) + @x[0]", reads);
  sweep("sweep x[i] = sum(k in A[i]: x[k]) + sum(k in B[i]: @x[k])", reads);
  sweep("sweep x[i] = sum(k in A[i]: sum(l in A[k]: @x[l]))", reads);

  const auto product = [](const std::string& declared, const std::string& message) {
    require_error("op f(A: sparse[M, K], b: f32[K, M], S: " + declared + ") -> (y: f32) { y = 1 }",
                  message);
  };
  product("sparse[M, M] = @product(A, A)", "[M, K] times [M, K] does not give [M, M]");
  product("sparse[M, M] = product(A, @b)", "sparse inputs that come before it");
  product("sparse f32[M, M] = @product(A, transpose(A))",
          "write 'S: sparse[M, N] = product(A, B)'");
}
