"""Reductions over groups of rows, such as the nodes of each graph in a batch."""

import torch
from torch import Tensor

from spartile._errors import InputError
from spartile.geometric._aggregation import Aggregation
from spartile.geometric._sharing import unwrapped

_SCATTER = Aggregation("""
    op scatter<T>(index: index[M][K], X: T[K, C]) -> (Y: T[M, C]) {
      Y[i, c] = sum(j in inverse(index, i): X[j, c])
    }""")


def scatter(
    src: Tensor, index: Tensor, dim: int = 0, dim_size: int | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces the slices of `src` along `dim` that have the same `index`.

    Without `dim_size`, it waits for the device to find the largest index.
    """
    if not -src.dim() <= dim < src.dim():
        raise InputError(f"dim is {dim}, and src has the shape {tuple(src.shape)}")
    if index.shape != (src.shape[dim],):
        raise InputError(f"index must have the shape ({src.shape[dim]},), not {tuple(index.shape)}")
    if dim_size is None:
        dim_size = int(index.max()) + 1 if index.numel() else 0
    if reduce == "mean" and not (src.is_floating_point() or src.is_complex()):
        src = src.to(torch.get_default_dtype())
    reduce = {"amin": "min", "amax": "max"}.get(reduce, reduce)
    return _SCATTER(reduce, unwrapped(index), src, dim=dim, M=dim_size)


def global_add_pool(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    if batch is None:
        return x.sum(_node_dim(x), keepdim=x.dim() <= 2)
    return scatter(x, batch, _node_dim(x), size, "sum")


def global_mean_pool(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    if batch is None:
        return x.mean(_node_dim(x), keepdim=x.dim() <= 2)
    return scatter(x, batch, _node_dim(x), size, "mean")


def global_max_pool(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    if batch is None:
        return x.max(_node_dim(x), keepdim=x.dim() <= 2).values
    return scatter(x, batch, _node_dim(x), size, "max")


def _node_dim(x: Tensor) -> int:
    return max(x.dim() - 2, 0)
