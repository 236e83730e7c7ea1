"""The forces on charges in a periodic box, by particle-mesh Ewald, beside a direct Ewald sum."""

import numpy as np
import scipy.spatial
import scipy.special
from numpy.typing import NDArray

import spartile

Array = NDArray[np.float64]
ALPHA, CUTOFF, GRID = 9.0, 0.45, 48

short_range = spartile.compile("""
    fn nearest(x) = x - round(x)

    op short_range(near: sparse[N, N], x: f64[N, 3], charge: f64[N], alpha: f64)
        -> (force: f64[N, 3]) {
      let r[i, j in near[i]] = sqrt(sum(d: pow(nearest(x[i, d] - x[j, d]), 2)))
      let push[i, j in near[i]] = charge[j] / pow(r[i, j], 2) * (
          erfc(alpha * r[i, j]) / r[i, j] + 2 * alpha / sqrt(pi) * exp(-pow(alpha * r[i, j], 2)))
      force[i, d] = charge[i] * sum(j in near[i]: push[i, j] * nearest(x[i, d] - x[j, d]))
    }""")

# `blur` is what spreading by the spline does to a frequency, and is divided out.
influence = spartile.compile("""
    fn blur(m) = (2 + cos(2 * pi * m)) / 3

    op influence(alpha: f64) -> (g: f64[K, K, K / 2 + 1]) {
      let m2[a < K, b < K, c < K / 2 + 1] = pow(freq(a, K), 2) + pow(freq(b, K), 2) + c * c
      g[a, b, c] = where(m2[a, b, c] == 0, 0,
          exp(-pow(pi / alpha, 2) * m2[a, b, c]) / (pi * m2[a, b, c])
          * K * K * K / pow(blur(a / K) * blur(b / K) * blur(c / K), 2))
    }""")


def particle_mesh_forces(x: Array, charge: Array) -> Array:
    pairs = scipy.spatial.KDTree(x, boxsize=1).query_pairs(CUTOFF, output_type="ndarray").T
    near = spartile.Sparse(np.hstack([pairs, pairs[::-1]]), shape=(len(x), len(x)))
    long_range = spartile.ops.particle_mesh(x, charge, influence(ALPHA, K=GRID))
    return np.asarray(short_range(near, x, charge, ALPHA) + long_range)


def direct_forces(x: Array, charge: Array) -> Array:
    """Over every pair, and every wave that matters."""
    apart = x[:, None] - x
    apart -= apart.round()
    r = np.linalg.norm(apart, axis=2) + np.diag(np.full(len(x), np.inf))
    screened = scipy.special.erfc(ALPHA * r) / r + 2 * ALPHA / np.sqrt(np.pi) * np.exp(
        -((ALPHA * r) ** 2)
    )
    near = np.einsum("j,ij,ijd->id", charge, screened / r**2, apart)

    waves = np.mgrid[-12:13, -12:13, -12:13].reshape(3, -1).T
    waves = waves[waves.any(axis=1)]
    squares = (waves**2).sum(axis=1)
    phases = np.exp(2j * np.pi * x @ waves.T)
    weights = 2 * np.exp(-((np.pi / ALPHA) ** 2) * squares) / squares
    far = ((phases * (charge @ phases).conj()).imag * weights) @ waves
    return np.asarray(charge[:, None] * (near + far))


def main() -> None:
    x = np.random.default_rng(0).random((200, 3))
    charge = np.resize([1.0, -1.0], len(x))
    exact = direct_forces(x, charge)
    error = np.linalg.norm(particle_mesh_forces(x, charge) - exact) / np.linalg.norm(exact)
    print(f"The forces on {len(x)} charges differ from the direct sum's by {error:.1e}.")


if __name__ == "__main__":
    main()
