#!/usr/bin/env python3
"""Times the Python package on the host's cores, and prints a JSON line for each case."""

import argparse
import json
import statistics
import timeit
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse
import torch

import spartile

WIDTH = 64


def median_seconds(
    implementations: dict[str, Callable[[], object]],
    calls: int,
    wait: Callable[[], None] = lambda: None,
    samples: int = 15,
) -> dict[str, float]:
    """Samples are interleaved, so that other load slows all alike. `wait` synchronises a GPU."""
    taken: dict[str, list[float]] = {name: [] for name in implementations}
    for _ in range(samples):
        for name, action in implementations.items():
            action()
            wait()
            seconds = timeit.timeit(action, number=calls) + timeit.timeit(wait, number=1)
            taken[name].append(seconds / calls)
    return {name: statistics.median(seconds) for name, seconds in taken.items()}


def as_torch(matrix: scipy.sparse.csr_array) -> torch.Tensor:
    arrays = [torch.from_numpy(array) for array in (matrix.indptr, matrix.indices, matrix.data)]
    return torch.sparse_csr_tensor(arrays[0], arrays[1], arrays[2], matrix.shape)


def generated_matrices() -> Iterator[tuple[str, Any]]:
    random = np.random.default_rng(0)
    size = 100_000
    rows = np.repeat(np.arange(size), 16)
    for name, (receivers, senders) in {
        "banded": (rows, (rows + random.integers(-200, 200, len(rows))) % size),
        "uniform": (rows, random.integers(size, size=len(rows))),
        "power law": random.permutation(size)[
            (size * random.random((2, len(rows))) ** 3).astype(int)
        ],
    }.items():
        places = receivers.astype(np.int32), senders.astype(np.int32)
        yield name, scipy.sparse.coo_array((random.random(len(rows)), places), (size, size))


def time_product(name: str, source: Any) -> dict[str, object]:
    matrix = scipy.sparse.csr_array(source, dtype=np.float32)
    x = np.random.default_rng(0).random((matrix.shape[1], WIDTH), np.float32)
    ours, theirs, tensor = spartile.Sparse(matrix), as_torch(matrix), torch.from_numpy(x)
    expected = matrix @ x
    error = np.abs(spartile.ops.spmm(ours, x) - expected).max() / np.abs(expected).max()
    if not error < 1e-4:
        raise SystemExit(f"{name}: the product differs from SciPy's by {error}")
    seconds = median_seconds(
        {
            "spartile": lambda: spartile.ops.spmm(ours, x),
            "scipy": lambda: matrix @ x,
            "torch": lambda: torch.sparse.mm(theirs, tensor),
        },
        calls=1 + 500_000 // (matrix.nnz + 1000),
    )
    case = {"case": "spmm", "matrix": name, "entries": matrix.nnz, "width": WIDTH}
    return case | {f"{library}_ms": round(1e3 * each, 4) for library, each in seconds.items()}


def time_call() -> dict[str, object]:
    """With one entry, the whole call bounds what Python adds."""
    matrix = scipy.sparse.csr_array(np.ones((1, 1), np.float32))
    graph, array = spartile.Sparse(matrix), np.ones((1, WIDTH), np.float32)
    tensor, leaf = torch.ones(1, WIDTH), torch.ones(1, WIDTH, requires_grad=True)
    spmm = spartile.ops.spmm
    seconds = median_seconds(
        {
            "numpy": lambda: spmm(graph, array),
            "torch": lambda: spmm(graph, tensor),
            "torch_autograd": lambda: spmm(graph, leaf),
        },
        calls=200,
    )
    return {"case": "call"} | {f"{name}_us": round(1e6 * each, 2) for name, each in seconds.items()}


def read_matrix(path: str) -> scipy.sparse.csr_array:
    sparse = spartile.read(path)
    if not isinstance(sparse, spartile.Sparse):
        raise SystemExit(f"{path} holds no sparse matrix")
    offsets, indices = sparse._pattern.arrays
    return scipy.sparse.csr_array((sparse.values, indices, offsets), sparse.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", nargs="*", help="files, or else generated ones")
    paths = parser.parse_args().matrices
    warnings.filterwarnings("ignore", "Sparse")
    print(json.dumps(time_call()), flush=True)
    read = ((path, read_matrix(path)) for path in paths)
    for name, matrix in read if paths else generated_matrices():
        print(json.dumps(time_product(name, matrix)), flush=True)


if __name__ == "__main__":
    main()
