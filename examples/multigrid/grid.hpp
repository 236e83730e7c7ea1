// The problem, on the host: -div(k grad u) = 1 in the unit square, with u = 0 on its edge.
#pragma once

#include <spartile/spartile.hpp>

#include <cmath>
#include <vector>

struct HostMatrix {
  void add(int column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { offsets.push_back(static_cast<std::int32_t>(columns.size())); }

  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
};

// Five-point differences on side × side inner points, with k varying a hundredfold.
inline HostMatrix diffusion(int side) {
  const double h = 1.0 / (side + 1);
  HostMatrix matrix;
  for (int point = 0; point < side * side; ++point) {
    const int x = point / side, y = point % side;
    double diagonal = 0;
    for (const auto& [dx, dy] : {std::pair(-1, 0), {0, -1}, {0, 1}, {1, 0}}) {
      const double k =
          std::pow(10, std::sin(6 * h * (x + 1 + dx / 2.0)) * std::cos(4 * h * (y + 1 + dy / 2.0)));
      diagonal += k / (h * h);
      if (std::min(x + dx, y + dy) >= 0 && std::max(x + dx, y + dy) < side)
        matrix.add(point + dx * side + dy, -k / (h * h));
    }
    matrix.add(point, diagonal);
    matrix.end_row();
  }
  return matrix;
}

// Bilinear, from the grid of the points whose coordinates are both odd.
inline HostMatrix interpolation(int side) {
  const int coarse = side / 2;
  const auto weight = [](int fine, int at) { return 1 - std::abs(fine - 2 * at - 1) / 2.0; };
  HostMatrix matrix;
  for (int point = 0; point < side * side; ++point) {
    const int x = point / side, y = point % side;
    for (int a = std::max(x - 1, 0) / 2; a <= std::min(x / 2, coarse - 1); ++a) {
      for (int b = std::max(y - 1, 0) / 2; b <= std::min(y / 2, coarse - 1); ++b)
        matrix.add(a * coarse + b, weight(x, a) * weight(y, b));
    }
    matrix.end_row();
  }
  return matrix;
}

// |b - A x|, to check the residual that the iteration carries along.
inline double residual_norm(const HostMatrix& a, const std::vector<double>& x,
                            const std::vector<double>& b) {
  double squares = 0;
  for (std::size_t row = 0; row < b.size(); ++row) {
    double rest = b[row];
    for (int at = a.offsets[row]; at < a.offsets[row + 1]; ++at)
      rest -= a.values[at] * x[a.columns[at]];
    squares += rest * rest;
  }
  return std::sqrt(squares);
}
