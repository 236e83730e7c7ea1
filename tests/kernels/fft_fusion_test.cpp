// Statements around transforms, and transforms of tensors as callers hold them.
#include "tests/support/ops.hpp"

using namespace spartile;
using namespace spartile::test;
using enum ScalarType;

namespace {

double launches_of(const Outcome& outcome) {
  double launches = 0;
  for (const StepReport& step : outcome.report.steps) {
    const std::map statistics(step.statistics.begin(), step.statistics.end());
    launches += statistics.contains("launches") ? statistics.at("launches") : 1;
  }
  if (is_simulated()) CHECK(outcome.counters.at("launches") == launches);
  return launches;
}

}  // namespace

TEST_CASE("forward, multiply, inverse shares its middle pass", "[sanitize]") {
  const Op op = builtin("spectral_filter").op();
  CHECK(launches_of(check(op, {{"x", Shape{6, 8, 12}}}, {{"lengths", "24_12"}})) == 3);
  CHECK(launches_of(check(op, {{"x", Shape{37, 2, 9}}, {"T", f16}}, {{"passes", "1"}})) == 1);
}

TEST_CASE("statements before, between and after run inside the passes") {
  const Op op = parse(R"(op f(x: f16[Z, B, Y], window: f32[Z], shift: f32)
      -> (inout y: f32[B, Y, Z]) {
    let windowed[n, b, c] = x[c, n, b] * window[c] + min(b, 2)
    let spectrum = rfft(windowed, axes = 2)
    let phase[b < Y] = shift * freq(b, Y)
    let power[n, b, c] = spectrum[n, b, c] * abs(spectrum[n, b, c]) * exp(complex(0, phase[b]))
    let signal = irfft(power, axes = 2)
    y[n, b, c] = y[n, b, c] + relu(signal[n, b, c]) })")
                    .op();
  CHECK(launches_of(check(op, {{"x", Shape{8, 3, 6}}}, {{"passes", "2"}})) == 3);
}

TEST_CASE("a real line turns around in the stage that untangles it") {
  const Op op = parse(R"(op f(gain: c64[N / 2 + 1]) -> (inout x: f32[A, B, N]) {
    let spectrum = rfft(x, axes = 1)
    let filtered[a, b, k] = spectrum[a, b, k] * gain[k] + a
    x = irfft(filtered, axes = 1) })")
                    .op();
  CHECK(launches_of(check(op, {{"x", Shape{3, 5, 12}}}, {{"lines", "4"}})) == 1);
}

TEST_CASE("a transform may overwrite its input", "[sanitize]") {
  const Op op = parse(R"(
    op plain() -> (inout x: c64[X, Y]) { x = fft(x, axes = 2) }
    op potential(v: f32[X, Y]) -> (inout x: c64[X, Y]) {
      let wave = ifft(x, axes = 2)
      let product[a, b] = v[a, b] * wave[a, b]
      let back = fft(product, axes = 2)
      x[a, b] = x[a, b] + back[a, b] }
    op transposed() -> (inout x: c64[X, X]) {
      let t[a, b] = x[b, a]
      x = fft(t, axes = 1) })")
                    .op(GENERATE("plain", "potential", "transposed"));
  CAPTURE(op.name());
  check(op, {{"x", Shape{6, 6}}}, {{"lengths", op.name() == "transposed" ? "6" : "12_3"}});
}

TEST_CASE("a transform that needs another's total runs after it, and an unused one not at all") {
  const Op op = parse(R"(op f(x: f32[N], kernel: i32[N]) -> (y: c64[N], energy: f32) {
    let p = fft(x, axes = 1)
    let q = fft(kernel, axes = 1)
    let unused = ifft(q, axes = 1)
    energy = sum(k: abs(q[k]))
    let product[k] = p[k] * conj(q[k]) / energy
    y = ifft(product, axes = 1) })")
                    .op();
  CHECK(launches_of(check(op, {{"N", 10}})) == 2);
}

TEST_CASE("transforms take any strides, and batches that change") {
  const Op op =
      parse("op f(x: f32[B, N]) -> (y: c64[B, N / 2 + 1]) { y = rfft(x, axes = 1) }").op();
  Plan plan = device().plan(op, {{"B", UpTo{9}}, {"N", 12}}, {{{"lines", "4"}}});
  const HostArray stored = harness::random_array(f32, {256}, 1);
  const Buffer buffer = device().allocate(stored.bytes.size());
  buffer.upload(stored.bytes.data());

  struct Placement {
    std::int64_t batch;
    std::int64_t first;
    Shape strides;
  };
  for (const Placement& placement :
       {Placement{9, 0, {12, 1}}, {5, 1, {12, 1}}, {3, 100, {-1, 7}}, {0, 0, {12, 1}}}) {
    CAPTURE(placement.batch);
    HostArray x(f32, {placement.batch, 12});
    for (std::int64_t at = 0; at < x.size(); ++at) {
      x.set(at, stored.get(placement.first + at / 12 * placement.strides[0] +
                           at % 12 * placement.strides[1]));
    }
    const Bindings bindings{{"x", x.shape}};
    const harness::DeviceTensors tensors(device(), op, bindings, {{"x", x}});
    const TensorView view(static_cast<float*>(buffer.data()) + placement.first, f32, x.shape,
                          placement.strides);
    plan.run({{"x", view}, {"y", tensors.view("y")}});
    require_close(tensors.download_outputs().at("y"),
                  harness::exact_outputs(op, bindings, {{"x", x}}).at("y"));
  }
}

TEST_CASE("reductions over a spectrum or a result run inside the passes", "[sanitize]") {
  const Op op =
      parse(
          R"(op f(q: f32[X, Y, Z], w: f32[X]) -> (phi: f32[X, Y, Z], E: f32, top: f32, size: f32) {
    let s = rfft(q)
    let green[a, b < Y, c < Z / 2 + 1] = w[a] / (1 + b + c)
    let t[a, b, c] = s[a, b, c] * green[a, b, c]
    phi = irfft(t)
    E = sum(c, a, b: abs(t[a, b, c] * conj(s[a, b, c]))) / 2
    top = max(a, b, c: real(s[a, b, c]))
    size = sqrt(mean(a, b, c: phi[a, b, c] * phi[a, b, c])) })")
          .op();
  const auto [shape, passes] = GENERATE(table<Shape, int>(
      {{{6, 8, 12}, 2}, {{5, 3, 7}, 1}, {{37, 2, 10}, 2}, {{1, 1, 16}, 1}, {{1, 1, 1}, 1}}));
  CAPTURE(shape[0], shape[2]);
  CHECK(launches_of(check(op, {{"q", shape}}, {{"passes", std::to_string(passes)}})) ==
        2 * passes - 1);
}

TEST_CASE(
    "a spectrum that is only reduced is not stored, and may have a total for each of a batch") {
  const Op op = parse(R"(op f(x: c64[B, N]) -> (power: f32[B]) {
    let s = fft(x, axes = 1)
    power[n] = sum(k: abs(s[n, k])) + n })")
                    .op();
  const Outcome outcome = check(op, {{"x", Shape{3, 1024}}}, {{"passes", "1"}});
  CHECK(launches_of(outcome) == 1);
  if (is_simulated()) CHECK(outcome.counters.at("global_store_bytes") < 1024);
  CHECK(launches_of(check(op, {{"x", Shape{3, 1200}}}, {{"lengths", "40_30"}})) == 2);
  check(op, {{"x", Shape{70, 8}}});
  check(op, {{"x", Shape{0, 1024}}});
}

TEST_CASE("a reduction rides only where what it reads and gives stays in order") {
  const std::string body = GENERATE(
      // The result needs the total, and the total needs a later statement.
      "let s = fft(x, axes = 1) E = sum(k: abs(s[k])) let t[k] = s[k] / E y = ifft(t, axes = 1)",
      "let s = fft(x, axes = 1) let n = sum(k: abs(x[k])) y[k] = s[k] E = sum(k: abs(s[k]) / n) + "
      "n",
      "let s = fft(x, axes = 1) y[k] = s[k] + y[k] E = sum(k: abs(s[k] * y[k]))",
      "let s = fft(x, axes = 1) E = sum(k: abs(s[k] * y[k])) y = ifft(s, axes = 1)",
      "y = fft(y, axes = 1) E = sum(k: abs(y[k] + x[k])) / max(k: abs(y[k]))",
      "let s = fft(x, axes = 1) let u = ifft(y, axes = 1) E = sum(k: abs(s[k] * u[k])) y[k] = s[k] "
      "* u[k]",
      "y = fft(x, axes = 1) E = sum(k, j: abs(y[k] * y[j]))");
  CAPTURE(body);
  check(parse("op f(x: c64[N]) -> (inout y: c64[N], E: f32) {" + body + "}").op(), {{"N", 24}});
}

TEST_CASE("transforms of one shape share their launches", "[sanitize]") {
  const Op op =
      parse(R"(op f(q: f32[B, X, Y]) -> (u: f32[B, X, Y], v: f16[B, X, Y], w: f32[B, X, Y]) {
    let s = rfft(q, axes = 2)
    let along_x[n, a, b] = s[n, a, b] * freq(a, X)
    u = irfft(along_x, axes = 2)
    let scale = max(n, a, b: q[n, a, b])
    let along_y[n, a, b] = s[n, a, b] * b / scale
    v = irfft(along_y, axes = 2)
    let back = irfft(s, axes = 2)
    w[n, a, b] = back[n, a, b] + n })")
          .op();
  for (const Settings& schedule :
       {Settings{{"lengths", "5_6"}}, Settings{{"passes", "1"}, {"lines", "2"}}}) {
    const Report report = check(op, {{"q", Shape{3, 6, 10}}}, schedule).report;
    CHECK_THAT(report.steps.back().summary, contains("u, v, w: irfft"));
  }
}

TEST_CASE("filters share their launches too, but not transforms that need each other") {
  const Spec spec =
      parse(R"(op f(x: c64[X, Y], g: f32[X, Y]) -> (inout y: c64[X, Y], z: c64[X, Y]) {
    let p = fft(x, axes = 2)
    let q = fft(y, axes = 2)
    let damped[a, b] = p[a, b] * g[a, b]
    let turned[a, b] = conj(q[a, b])
    z = ifft(damped, axes = 2)
    y = ifft(turned, axes = 2) }
  op chain(x: c64[X, Y]) -> (y: c64[X, Y], z: c64[X, Y]) {
    y = fft(x, axes = 2)
    z = fft(y, axes = 2) })");
  CHECK(launches_of(check(spec.op("f"), {{"x", Shape{6, 8}}}, {{"passes", "2"}})) == 3);
  CHECK(launches_of(check(spec.op("chain"), {{"x", Shape{6, 8}}}, {{"passes", "2"}})) == 4);
}

TEST_CASE("irfft ignores the imaginary parts that a real signal cannot have") {
  const Op op = parse("op f(x: c64[N / 2 + 1]) -> (y: f32[N]) { y = irfft(x, axes = 1) }").op();
  for (const int length : {4, 5}) {
    const HostArray x = array_of(c64, {3}, {{1, 1e20}, 1, {1, length == 4 ? 1e20 : 0}});
    CHECK(check(op, {{"N", length}}, {}, {{"x", x}}).outputs.at("y").get(0).real() == Approx(1));
  }
}
