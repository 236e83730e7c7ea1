"""A sparse product over several ranks, which hold runs of rows with about equal numbers of entries.

The ranks share one cache, so a kernel that one has compiled is there for the rest.

    python sharded_spmm.py --ranks 2 [--device cpu | sim | cuda]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
import torch.distributed as dist
from torch import Tensor
from torch.multiprocessing.spawn import spawn

import spartile


def power_law_matrix(size: int) -> scipy.sparse.csr_array:
    """Its first rows are by far the longest, so equal numbers of rows would not balance."""
    random = np.random.default_rng(0)
    rows = (size * random.random(8 * size) ** 3).astype(np.int32)
    columns = random.integers(size, size=len(rows), dtype=np.int32)
    values = random.random(len(rows), dtype=np.float32)
    return scipy.sparse.csr_array((values, (rows, columns)), shape=(size, size))


class ShardedMatrix:
    """Rank r holds the rows from `cuts[r]` to `cuts[r + 1]`, of the matrix and of its operands."""

    def __init__(self, matrix: scipy.sparse.csr_array) -> None:
        shares = np.linspace(0, matrix.nnz, dist.get_world_size(), endpoint=False)
        self.cuts = [*np.searchsorted(matrix.indptr, shares).tolist(), matrix.shape[0]]
        self.rows = slice(*self.cuts[dist.get_rank() :][:2])
        self.shard = spartile.Sparse(matrix[self.rows])

    def __matmul__(self, x: Tensor) -> Tensor:
        y: Tensor = spartile.ops.spmm(self.shard, self.gather(x))
        return y

    def gather(self, own: Tensor) -> Tensor:
        """All ranks' rows. They differ in number, which Gloo's `all_gather` does not allow."""
        whole = own.new_empty(self.cuts[-1], own.shape[1])
        whole[self.rows] = own
        for rank, part in enumerate(whole.tensor_split(self.cuts[1:-1])):
            dist.broadcast(part, src=rank)
        return whole


def run_rank(rank: int, arguments: argparse.Namespace, meeting_place: str) -> None:
    has_gpu = arguments.device == "cuda"
    place = torch.device("cuda", rank) if has_gpu else torch.device("cpu")
    if has_gpu:
        torch.cuda.set_device(place)
    spartile.configure(device=str(place) if has_gpu else arguments.device)
    backend = "nccl" if has_gpu else "gloo"
    dist.init_process_group(backend, meeting_place, rank=rank, world_size=arguments.ranks)

    matrix = power_law_matrix(arguments.size)
    x = torch.rand(arguments.size, 64, generator=torch.Generator().manual_seed(0)).to(place)
    sharded = ShardedMatrix(matrix)
    y = sharded.gather(sharded @ (sharded @ x[sharded.rows]))
    compiled = spartile.runtime().compilations
    print(f"rank {rank}: {sharded.shard}, {compiled} kernels compiled\n", end="", flush=True)

    if rank == 0:
        whole = spartile.Sparse(matrix)
        torch.testing.assert_close(y, spartile.ops.spmm(whole, spartile.ops.spmm(whole, x)))
        print(f"{arguments.ranks} ranks match one")
    dist.barrier()
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "sim", "cuda"], default=default)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--size", type=int, default=20_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        meeting_place = Path(folder, "ranks").as_uri()
        spawn(run_rank, (arguments, meeting_place), arguments.ranks)  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    main()
