// Conjugate gradients, preconditioned by a multigrid V-cycle with Galerkin coarse operators and
// symmetric Gauss-Seidel smoothing. An iteration is one captured graph.
//
//   multigrid [LEVELS]    on a grid of 2^LEVELS - 1 points a side
#include <cstdio>
#include <string>

#include "graph.hpp"
#include "grid.hpp"

namespace {

using namespace spartile;

struct Matrix {
  Pattern pattern;
  TensorView values;
};

// Owns the device's memory, and lists the calls that make an iteration.
class Solver {
 public:
  Solver(const Runtime& runtime, const HostMatrix& system, const std::vector<double>& b, int side)
      : runtime_(runtime), x_(upload(std::vector<double>(b.size()))), norm_(upload({0})) {
    const Matrix a = upload(system, side * side);
    const TensorView r = vector_of(upload(b)), z = zeros(b.size()), p = zeros(b.size());
    const TensorView rz = upload({0}).view(ScalarType::f64, {});
    add_cycle(a, side, r, z);
    add(spec_.op("turn"), {{"r", r}}, {{"r", r}, {"z", z}, {"p", p}, {"rz", rz}});
    add(spec_.op("step"), {{"A", a.pattern}},
        {{"A", a.values},
         {"p", p},
         {"rz", rz},
         {"x", vector_of(x_)},
         {"r", r},
         {"norm", norm_.view(ScalarType::f64, {})}});
  }

  void enqueue_iteration(Stream stream) {
    for (auto& [plan, arguments] : calls_) plan.run(arguments, stream);
  }

  // These wait for the device.
  double residual_norm() const { return download(norm_).front(); }
  std::vector<double> solution() const { return download(x_); }

 private:
  // x ≈ A⁻¹ b. The coarsest grid has one point, where a triangular solve is exact.
  void add_cycle(const Matrix& a, int side, const TensorView& b, const TensorView& x) {
    if (side == 1) {
      add(builtin("triangular_solve").op(), {{"A", a.pattern}, {"T", ScalarType::f64}},
          {{"A", a.values}, {"b", b}, {"x", x}});
      return;
    }
    const int coarse_points = side / 2 * (side / 2);
    const Matrix p = upload(interpolation(side), coarse_points);
    const TensorView coarse_b = zeros(coarse_points), coarse_x = zeros(coarse_points);
    const Bindings patterns{{"A", a.pattern}, {"P", p.pattern}};
    add(spec_.op("descend"), patterns,
        {{"A", a.values}, {"P", p.values}, {"b", b}, {"x", x}, {"coarse_b", coarse_b}});
    add_cycle(galerkin(a, p), side / 2, coarse_b, coarse_x);
    add(spec_.op("ascend"), patterns,
        {{"A", a.values}, {"P", p.values}, {"b", b}, {"coarse_x", coarse_x}, {"x", x}});
  }

  Matrix galerkin(const Matrix& a, const Matrix& p) {
    const Pattern right = product(a.pattern, p.pattern);
    const Pattern pattern = product(p.pattern.transposed(), right);
    const TensorView values = zeros(pattern.entries());
    Plan plan = runtime_.plan(spec_.op("galerkin"),
                              {{"A", a.pattern}, {"P", p.pattern}, {"AP", right}, {"S", pattern}},
                              {.packed_tensors = true});
    plan.run({{"A", a.values}, {"P", p.values}, {"coarse", values}});
    runtime_.synchronize();
    return {pattern, values};
  }

  void add(const Op& op, const Bindings& bindings, std::vector<Argument> arguments) {
    calls_.emplace_back(runtime_.plan(op, bindings, {.packed_tensors = true}),
                        std::move(arguments));
  }

  Buffer upload(const std::vector<double>& values) {
    buffers_.push_back(runtime_.allocate(values.size() * sizeof(double)));
    buffers_.back().upload(values.data());
    return buffers_.back();
  }
  Matrix upload(const HostMatrix& matrix, int columns) {
    return {{std::ssize(matrix.offsets) - 1, columns, matrix.offsets, matrix.columns},
            vector_of(upload(matrix.values))};
  }
  TensorView zeros(std::size_t count) { return vector_of(upload(std::vector<double>(count))); }

  static TensorView vector_of(const Buffer& buffer) {
    return buffer.view(ScalarType::f64,
                       {static_cast<std::int64_t>(buffer.size() / sizeof(double))});
  }
  static std::vector<double> download(const Buffer& buffer) {
    std::vector<double> values(buffer.size() / sizeof(double));
    buffer.download(values.data());
    return values;
  }

  Runtime runtime_;
  Spec spec_ = load(MULTIGRID_SPEC);
  std::vector<Buffer> buffers_;
  Buffer x_, norm_;
  std::vector<std::pair<Plan, std::vector<Argument>>> calls_;
};

void solve(int levels) {
  if (levels < 1 || levels > 14) throw std::runtime_error("there can be 1 to 14 levels");
  const int side = (1 << levels) - 1;
  const HostMatrix system = diffusion(side);
  const std::vector<double> b(system.offsets.size() - 1, 1.0);
  const double norm_of_b = side;

  const Runtime runtime({.device = Device::automatic});
  Solver solver(runtime, system, b, side);
  const Graph iteration(runtime, [&](Stream stream) { solver.enqueue_iteration(stream); });
  int iterations = 0;
  do {
    iteration.launch();
  } while (++iterations < 100 && solver.residual_norm() > 1e-9 * norm_of_b);

  std::printf("On %s, %zu unknowns took %d iterations. The true relative residual is %.0e.\n",
              runtime.device().name.c_str(), b.size(), iterations,
              residual_norm(system, solver.solution(), b) / norm_of_b);
}

}  // namespace

int main(int count, char** words) {
  try {
    solve(count > 1 ? std::stoi(words[1]) : 5);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
