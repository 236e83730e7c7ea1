#!/usr/bin/env python3
"""Times traversals, SpMV and transforms on one thread of the `cpu` device, beside SciPy.

It prints a JSON line for each case. Each kind of input comes in two sizes, a factor of ten apart.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import scipy.sparse
from scipy.sparse import csgraph

import spartile
from from_python import median_seconds
from spartile import ops

Action = Callable[[], Any]
SPMV = spartile.compile("""
op spmv<T = f32>(A: sparse T[M, K], x: T[K]) -> (y: T[M]) { y[i] = sum(k in A[i]: A[i, k] * x[k]) }
""")
SHAPES = [
    (32,) * 3,
    (69,) * 3,
    (64,) * 3,
    (140,) * 3,
    (97,) * 3,
    (12, 2000),
    (100, 4096),
    (1 << 17,),
    (1310720,),
]


def graphs() -> Iterator[tuple[str, scipy.sparse.csr_array]]:
    """Undirected, with lengths from 0 to 1. A road map is a grid less a third of its edges."""
    random = np.random.default_rng(0)
    for size in 100_000, 1_000_000:
        side = int(size**0.5)
        cells = np.arange(side * side).reshape(side, side)
        grid = np.hstack([np.reshape([a[:-1], a[1:]], (2, -1)) for a in (cells, cells.T)])
        skewed = random.permutation(size)[(size * random.random((2, 4 * size)) ** 3).astype(int)]
        for name, ends in (
            ("road", grid[:, random.random(grid.shape[1]) < 2 / 3]),
            ("power law", skewed),
        ):
            lengths = random.random(ends.shape[1]) + 1e-6
            half = scipy.sparse.csr_array((lengths, tuple(ends.astype(np.int32))), (size, size))
            yield f"{name}, {size}", scipy.sparse.csr_array(half.maximum(half.T))


def transform(function: str, shape: tuple[int, ...]) -> Any:
    axes = 3 if len(shape) == 3 else 1
    names = list("ABC"[: len(shape)])
    spectrum = [*names[:-1], f"{names[-1]} / 2 + 1"] if function == "rfft" else names
    element = "f32" if function == "rfft" else "c64"
    return spartile.compile(
        f"op f(x: {element}[{', '.join(names)}]) -> (y: c64[{', '.join(spectrum)}]) "
        + f"{{ y = {function}(x, axes = {axes}) }}"
    )


def graph_cases(graph: scipy.sparse.csr_array) -> Iterator[tuple[str, Action, Action, Action]]:
    """Ours, SciPy's quickest, and the right result. SciPy gets f64, to spare it a conversion."""
    ours = spartile.Sparse(graph)
    labels = csgraph.connected_components(graph)[1]
    source = int(np.argmax(labels == np.argmax(np.bincount(labels))))
    yield (
        "bfs",
        lambda: ops.bfs(ours, source),
        lambda: csgraph.breadth_first_order(graph, source),
        lambda: np.minimum(csgraph.dijkstra(graph, indices=source, unweighted=True), 2**31 - 1),
    )
    single = graph.astype(np.float32)
    ours_single = spartile.Sparse(single)

    def dijkstra() -> Any:
        return csgraph.dijkstra(graph, indices=source)

    yield "shortest_paths", lambda: ops.shortest_paths(ours_single, source), dijkstra, dijkstra
    yield (
        "connected_components",
        lambda: ops.connected_components(ours),
        lambda: csgraph.connected_components(graph, connection="strong"),
        lambda: np.unique(labels, return_index=True)[1][labels],
    )
    x = np.random.default_rng(0).random(graph.shape[1], np.float32)
    yield "spmv", lambda: SPMV(ours_single, x), lambda: single @ x, lambda: single @ x


def transform_cases(shape: tuple[int, ...]) -> Iterator[tuple[str, Action, Action, Action]]:
    real = np.random.default_rng(0).random(shape, np.float32) - 0.5
    axes = (-3, -2, -1) if len(shape) == 3 else (-1,)
    for name, theirs, x in (
        ("fft", scipy.fft.fftn, real + 1j * real[::-1]),
        ("rfft", scipy.fft.rfftn, real),
    ):
        expected = partial(theirs, x, axes=axes)
        yield name, partial(transform(name, shape), x), expected, expected


def time_case(name: str, given: str, ours: Action, theirs: Action, expected: Action) -> None:
    exact = expected()
    if not np.allclose(ours(), exact, rtol=1e-4, atol=1e-3 * np.median(abs(exact))):
        raise SystemExit(f"{name} on {given} differs from SciPy's result")
    seconds = median_seconds({"spartile": ours, "scipy": theirs}, calls=1, samples=5)
    times = {f"{library}_ms": round(1e3 * each, 3) for library, each in seconds.items()}
    ratio = round(seconds["spartile"] / seconds["scipy"], 2)
    print(json.dumps({"case": name, "input": given} | times | {"ratio": ratio}), flush=True)


def main() -> None:
    spartile.configure(cpu_threads=1)
    for given, graph in graphs():
        for name, *actions in graph_cases(graph):
            time_case(name, given, *actions)
    for shape in SHAPES:
        for name, *actions in transform_cases(shape):
            time_case(name, "x".join(map(str, shape)), *actions)


if __name__ == "__main__":
    main()
