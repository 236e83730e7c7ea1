"""A message function of one's own, and its gradient, with NumPy alone.

Each point takes the mean of its neighbours' features, weighed by a Gaussian of their distance.
It is one kernel, and no array has a row for each edge.

    python custom_message.py [cpu | sim | cuda]
"""

import sys

import numpy as np

import spartile

smooth = spartile.compile("""
op smooth<T>(G: sparse[V, V], place: T[V, D], X: T[V, N], sharpness: T) -> (Y: T[V, N]) {
  let distance[i, j in G[i]] = sum(d: (place[i, d] - place[j, d]) * (place[i, d] - place[j, d]))
  let weight[i, j in G[i]] = softmax(-sharpness * distance[i, j])
  Y[i, n] = sum(j in G[i]: weight[i, j] * X[j, n])
}
""")


def main() -> None:
    spartile.configure(device=sys.argv[1] if sys.argv[1:] else "cpu")
    random = np.random.default_rng(0)
    place, x = random.random((200, 3)), random.random((200, 16))
    distance = np.square(place[:, None] - place).sum(axis=2)
    is_near = distance < 0.1
    graph = spartile.Sparse(np.stack(is_near.nonzero()), shape=is_near.shape)

    y = smooth(graph, place, x, sharpness=20)

    weight = is_near * np.exp(-20 * distance)
    weight /= weight.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(y, weight @ x)
    print(f"{graph}: the result matches NumPy's")
    print(f"The compiler derives this gradient:\n{smooth.gradient('place').source}")


if __name__ == "__main__":
    main()
