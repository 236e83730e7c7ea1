#include <fmt/core.h>

#include "tests/gradient/checks.hpp"
#include "tests/support/voxels.hpp"

using namespace spartile;
using namespace spartile::test;

namespace {

using Names = std::vector<std::string>;
constexpr auto f64 = ScalarType::f64;

struct Case {
  Bindings bindings;
  harness::Arrays inputs;
};

// Binds whatever the op has, to small values that differ.
Case small_case(const Op& op, std::map<std::string, int> sizes = {}) {
  Case result;
  bool has_voxels = false;
  for (const Parameter& parameter : op.parameters()) {
    if (parameter.form == Parameter::Form::sparse) {
      result.bindings.emplace(parameter.name, small_pattern(11, 11, result.bindings.size() + 1));
    } else if (parameter.form == Parameter::Form::voxels) {
      has_voxels = true;
      sizes[parameter.count] = 0;
      if (parameter.pattern.empty())
        result.inputs.emplace(parameter.name, frame_of(scattered(40, 4)));
    } else if (parameter.name == "dropout") {
      result.inputs.emplace("dropout", array_of(f64, {}, {0.25}));
    }
  }
  sizes.insert({{"M", 11}, {"L", 11}, {"K", has_voxels ? 3 : 11}, {"S", 2}, {"A", 1}, {"B", 2}});
  sizes.insert({{"H", 2}, {"G", 1}, {"X", 3}, {"Y", 5}, {"C", 3}, {"F", 2}});
  if (op.name().starts_with("spgemm")) sizes.emplace("N", 11);
  for (const std::string& extent : op.extents()) {
    if (const int size = sizes.emplace(extent, 4).first->second)
      result.bindings.emplace(extent, size);
  }
  return result;
}

void check_small(const Op& op, const Bindings& types = {},
                 const std::map<std::string, int>& sizes = {}) {
  Case small = small_case(op, sizes);
  small.bindings.insert(types.begin(), types.end());
  check_by_differences(op, small.bindings, small.inputs);
  check_gradient_on(Runtime({.device = Device::cpu}), op, small.bindings, small.inputs);
}

void check_small_on_device(const Op& op) {
  const Case small = small_case(op);
  check_gradient_on(device(), op, small.bindings, small.inputs);
}

std::vector<Op> differentiable_builtins() {
  std::vector<Op> ops;
  for (const std::string& name : builtin_names()) {
    const Op op = builtin(name).op();
    const bool iterates = op.source().find("relax ") != std::string::npos ||
                          op.source().find("sweep ") != std::string::npos;
    if (!iterates && !op.differentiable_inputs().empty()) ops.push_back(op);
  }
  REQUIRE(ops.size() >= 17);
  return ops;
}

Op on_graph(const std::string& body) {
  return parse(R"(op f(A: sparse f32[M, M], G: sparse[M, M], X: f32[M, N], W: f32[N, N],
                       dense: f32[M, M], E: f32[N] like A, w: f32[M], s: f32) -> (Y: f32[M, N]) {)" +
               body + "}")
      .op();
}

Op on_voxels(const std::string& output, const std::string& body) {
  return parse(fmt::format(R"(
    op f(P: voxels[V], Q: voxels[U] = strided(P, size = [3, 2, 3], stride = 2, padding = 1),
         I: f32[V, C], J: f32[U, C], W: f32[C, 27, C], grid: f32[B, X, Y, Z], s: f32)
        -> (O: f32[{}]) {{ {} }})",
                           output, body))
      .op();
}

HostArray gradient_for(const Op& op, const std::string& input, const Bindings& bindings,
                       const harness::Arrays& inputs) {
  const Op gradient = op.gradient({input});
  const harness::Arrays values = gradient_inputs(op, gradient, bindings, inputs);
  return check(gradient, bindings, {}, values).outputs.at("grad_" + input);
}

Names signature(const Op& op) {
  Names parameters;
  for (const Parameter& parameter : op.parameters()) {
    parameters.push_back((parameter.role == Parameter::Role::input ? "" : "out ") + parameter.name +
                         (parameter.gradient_of.empty() ? "" : " of " + parameter.gradient_of));
  }
  return parameters;
}

}  // namespace

TEST_CASE("a derived spec reads as a person would write it") {
  CHECK(builtin("gcn").op().gradient().source() ==
        R"(# The gradient of gcn with respect to A, X, bias.
op gcn_gradient<T = f16>(A: sparse T[M, K], X: T[K, N], bias: f32[N], Y: T[M, N], grad_Y: T[M, N])
    -> (grad_A: T like A, grad_X: T[K, N], grad_bias: f32[N]) {
  let grad_Y_sum[i, n] = where(Y[i, n] > 0, grad_Y[i, n], 0)
  grad_A[i, k] = sum(n: grad_Y_sum[i, n] * X[k, n])
  grad_X[k, n] = sum(i in A[:, k]: grad_Y_sum[i, n] * A[i, k])
  grad_bias[n] = sum(i: where(Y[i, n] > 0, grad_Y[i, n], 0))
}

schedule gcn_gradient {
  reorder = similarity
}
)");
}

TEST_CASE("a gradient's parameters say whose they are") {
  const Op gatv2 = builtin("gatv2").op();
  CHECK(gatv2.differentiable_inputs() == Names{"target", "source", "edge", "att", "dropout"});
  CHECK(gatv2.gradient({"att", "edge"}).source() ==
        gatv2.gradient({"edge", "att", "att"}).source());
  CHECK(gatv2.gradient().extents() == gatv2.extents());
  CHECK(signature(builtin("spmm_accumulate").op().gradient({"Y", "alpha"})) ==
        Names{"alpha", "A", "X", "beta", "Y", "grad_Y of Y", "out grad_alpha of alpha",
              "out grad_Y_2 of Y"});

  const Op clashing = parse(R"(op f(x: f32[N], grad_y: f32[grad_x]) -> (y: f32[N], at: i32[R]) {
                                 y[n] = x[n] * sum(m: grad_y[m])
                                 at[r] = r })")
                          .op();
  CHECK(signature(clashing.gradient()) == Names{"x", "grad_y", "at", "grad_y_2 of y",
                                                "out grad_x_2 of x", "out grad_grad_y of grad_y"});
  check_small(clashing);
}

TEST_CASE("what has no gradient is refused") {
  CHECK_THAT(refusal([] { builtin("shortest_paths").op().gradient(); }, Error::Kind::spec),
             contains("shortest_paths.spt:4:9: error: 'relax' has no gradient"));
  const Op counts = parse("op counts(x: f32[N]) -> (y: i32[N]) { y[n] = x[n] > 0 }", "my.spt").op();
  CHECK(counts.differentiable_inputs().empty());
  CHECK_THAT(refusal([&] { counts.gradient(); }, Error::Kind::spec),
             contains("my.spt:1:4: error: 'counts' has no gradient"));
  for (const char* name : {"seed", "G", "O", "nothing"}) {
    CHECK_THAT(refusal([&] { builtin("gatv2").op().gradient({name}); }),
               contains("only to target, source, edge, att, dropout"));
  }
}

TEST_CASE("built-in specs have first and second gradients") {
  for (const Op& op : differentiable_builtins()) {
    check_small(op);
    check_small(op.gradient());
  }
}

TEST_CASE("built-in specs' gradients run on the device") {
  for (const Op& op : differentiable_builtins()) {
    if (!op.name().ends_with("_backward")) check_small_on_device(op);
  }
}

TEST_CASE("every function has its derivative") {
  for (const char* value :
       {"a - b / (2 + a * a)", "-a * min(a, b) + max(b, a)", "relu(a)", "relu(a) * abs(b)",
        "leaky_relu(a, b)", "sqrt(1 + a * a)", "log(1 + exp(a))", "exp(a * b)", "tanh(a)",
        "sigmoid(a)", "sin(a) * cos(pi * b)", "pow(a, 2) + pow(b, 3) + pow(a, 1) + pow(b, 0)",
        "pow(1 + a * a, b)", "where(a < b && !(a > 1), a, 2 * b)", "a * (a > b) * freq(n, N)",
        "imag(exp(complex(a, b)) / complex(b, 2)) + abs(complex(a, b))",
        "real(conj(complex(a, 1)) * complex(b, a)) + imag(a)"}) {
    check_small(parse(fmt::format(R"(op f(x: f32[N], y: f32[N]) -> (z: f32[N], u: f32[N]) {{
                                       let a = sum(n: x[n]) / N
                                       let b = mean(n: y[n])
                                       z[n] = {}
                                       u[n] = z[n] * x[n] }})",
                                  value))
                    .op());
  }
}

TEST_CASE("any subscripts and nesting of reductions") {
  for (const char* body : {
           "Y[i, n] = dense[i, i] * W[n, n]",
           "Y[i, n] = sum(k in A[i]: dense[i, k] * dense[k, i] * A[i, k] * E[i, k, n])",
           "Y[i, n] = sum(k in A[i]: A[i, k] * mean(j in G[:, k]: X[j, n] * dense[i, j]))",
           "Y[i, n] = max(k in A[i]: min(j in A[k]: A[k, j] * X[j, n] * w[i], empty = s * w[k]))",
           "Y[i, n] = max(k in A[i]: relu(sum(c: (X[k, c] - X[i, c]) * W[c, n])) + A[i, k])",
           "Y[i, n] = sum(k in A[i]: tanh(max(c: X[i, c] * E[i, k, c])) * X[k, n], empty = s)",
           "Y[i, n] = max(a, b: X[i, a] * W[a, b] * W[b, n]) * mean(c < N / 3: s, empty = w[i])",
           ("let p[i, k in A[i], n] = softmax(softmax(E[i, k, n]) * s) + softmax(w[k]) * softmax(s)"
            "Y[k, n] = mean(i in A[:, k]: p[i, k, n] * position(A[i, k]))"),
       }) {
    check_small(on_graph(body));
    check_small(on_graph(body).gradient());
  }
  check_small_on_device(
      on_graph("Y[i, n] = max(k in A[:, i]: dense[i, k] * E[k, i, n], empty = s) +"
               "mean(k in A[i]: A[i, k] * min(j in G[k]: X[j, n] * w[i]))"));
}

TEST_CASE("windows and cells") {
  const std::vector<Op> ops{
      on_voxels("U, C", "O[q, c] = max(u in window(Q, q): I[u, c])"),
      on_voxels("V, C",
                "O[v, c] = sum(b, x, y, z in inverse_cell(P, v): grid[b, x, y, z]) * I[v, c]"),
      on_voxels("V, C", "O[v, c] = mean(q in inverse_window(Q, v): J[q, c] * I[v, c], empty = s)"),
      on_voxels("V, C",
                "O[v, f] = tanh(mean(u, t in window(P, v, size = 3, dilation = 2):"
                "sum(c: I[u, c] * W[f, t, c])) - mean(u: I[u, f]))"),
      on_voxels("V, 27",
                "O[v, t] = max(u in window(P, v, size = 3)[t]: min(c: I[u, c] * W[c, t, c]))"),
      on_voxels("X, Y", "O[x, y] = mean(v in cell(P, x, y, x): sum(c: I[v, c] * s), empty = s)"),
      on_voxels("V", "O[v] = sum(x < X, y < 2, z < Z in inverse_cell(P, v): s * x, empty = s)"),
      on_voxels("V", "O[v] = min(u in window(P, v, size = K): s * u) * sum(c: I[v, c])")};
  for (const Op& op : ops) {
    check_small(op);
    check_small(op.gradient());
  }
  for (const int at : {0, 1, 5}) check_small_on_device(ops[at]);
}

TEST_CASE("transforms of odd and even lengths") {
  for (const char* text : {
           "op f(x: f32[X, Y, Z]) -> (y: c64[X, Y, Z / 2 + 1]) { y = rfft(x, axes = 2) }",
           "op f(x: c64[X, Y, Z / 2 + 1]) -> (y: f32[X, Y, Z]) { y = irfft(x) }",
           "op f(x: f32[Y, Z]) -> (y: c64[Y, Z], z: f32[Y, Z]) { y = ifft(x, axes = 1) "
           "z[a, b] = abs(y[a, b]) }",
           "op f(g: f32) -> (inout x: c64[Z], inout y: c64[Z]) { x = fft(x, axes = 1) "
           "y[a] = y[a] * x[a] * g }",
           "op f(x: f32[3 * Z / 2]) -> (y: f32[3 * Z / 2]) { let s = rfft(x, axes = 1) "
           "let t[a] = s[a] * s[a]  y = irfft(t, axes = 1) }",
       }) {
    for (const int length : {1, 2, 5, 6}) check_small(parse(text).op(), {}, {{"Z", length}});
    check_small(parse(text).op().gradient());
  }
}

TEST_CASE("one gradient serves real and complex types") {
  const Op op = parse(R"(op f<T, U, R>(A: sparse T[M, M], x: U[M], s: f32) -> (y: R[M]) {
                           y[i] = exp(sum(k in A[i]: A[i, k] / x[k]) * s / 9) + abs(x[i]) })")
                    .op();
  for (const int complex : {0, 4, 5, 6, 7}) {
    const auto type = [&](int bit) { return complex & bit ? ScalarType::c128 : f64; };
    const Bindings types{{"T", type(1)}, {"U", type(2)}, {"R", type(4)}};
    check_small(op, types);
    check_small(op.gradient(), types);
  }
  for (const char* name : {"spmm", "sddmm", "spmm_accumulate", "strided_conv"}) {
    check_small(builtin(name).op(), {{"T", ScalarType::c128}});
  }
}

TEST_CASE("a long statement's gradient keeps within the limits") {
  std::string value = "X[i, n]";
  for (int level = 0; level < 40; ++level) value = fmt::format("sin({} + X[i, n] * s)", value);
  check_small(on_graph("Y[i, n] = " + value));
}

TEST_CASE("ties go to the first entry in the caller's order") {
  const Bindings bindings{{"A", pattern_of(3, {{2, 0, 2, 1}, {}, {1, 2, 1}})}};
  const harness::Arrays inputs{{"A", array_of(f64, {7}, {1, 1, 1, 0, 0, 2, 1})},
                               {"x", array_of(f64, {3}, {5, 5, 5})},
                               {"grad_y", array_of(f64, {3}, {1, 10, 100})}};
  const auto op = [](const char* reduction) {
    return parse(fmt::format("op f(A: sparse f32[M, M], x: f32[M]) -> (y: f32[M]) {{ y[i] = {} }}",
                             reduction))
        .op();
  };
  const auto require = [&](const Op& tied, const char* input,
                           const std::vector<std::complex<double>>& expected) {
    require_close(gradient_for(tied, input, bindings, inputs),
                  array_of(f64, {std::ssize(expected)}, expected));
  };
  require(op("max(k in A[i]: x[k])"), "x", {0, 100, 1});
  require(op("max(k in A[i]: A[i, k] * x[k])"), "A", {5, 0, 0, 0, 0, 500, 0});
  require(op("min(k in A[:, i]: A[k, i])"), "A", {100, 1, 0, 10, 0, 0, 0});
  require(op("min(k: x[k])"), "x", {111, 0, 0});
}

TEST_CASE("a branch that where discards gives no NaN") {
  const Op op =
      parse("op f(x: f32[3]) -> (y: f32[3]) { y[n] = where(x[n] > 0, sqrt(x[n]), 0) }").op();
  const harness::Arrays inputs{{"x", array_of(f64, {3}, {-1, 0, 4})},
                               {"grad_y", array_of(f64, {3}, {1, 1, 1})}};
  require_close(gradient_for(op, "x", {}, inputs), array_of(f64, {3}, {0, 0, 0.25}));
}
