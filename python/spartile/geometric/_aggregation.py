"""One spec for all of PyTorch Geometric's simple aggregations."""

import math
import re
from typing import Any

import torch
from torch import Tensor

from spartile import _torch_transforms
from spartile._errors import InputError
from spartile._op import compile
from spartile.geometric._precision import run, widened

REDUCTIONS = {"sum": "sum", "add": "sum", "mean": "mean", "min": "min", "max": "max", "mul": "prod"}
"""From PyTorch Geometric's names to the spec language's."""

_SUM = re.compile(r"Y\[i, c\] = sum\((?P<terms>[^:]+): (?P<message>.+)\)")

# It equals `peak` exactly, and has the gradient of the mean of the messages that tie for it.
# PyTorch's `scatter_reduce` also counts the zero that its output starts from, so this does.
_SHARED_PEAK = r"""let ties[i, c] = sum(\g<terms>: \g<message> == peak[i, c]) + (peak[i, c] == 0)
      let excess[i, c] = sum(\g<terms>: where(\g<message> == peak[i, c] && abs(peak[i, c]) < inf,
                                              \g<message> - peak[i, c], 0))
      Y[i, c] = peak[i, c] + excess[i, c] / max(ties[i, c], 1)"""


class Aggregation:
    """The op of a spec that ends in `Y[i, c] = sum(...)`, with any reduction in that sum's place.

    Its inputs start with the graph and `X`, and its output is `Y: T[M, C]`.
    """

    def __init__(self, spec: str) -> None:
        self._ops = {
            name: compile(_SUM.sub(rf"Y[i, c] = {reduction}(\g<terms>: \g<message>)", spec))
            for name, reduction in REDUCTIONS.items()
        }
        with_peak = spec.replace(") -> (", ", peak: T[M, C]) -> (")
        self._shared_peak = compile(_SUM.sub(_SHARED_PEAK, with_peak))

    def __call__(
        self, aggr: str, graph: Any, x: Tensor, *others: Tensor, dim: int = -2, **extents: int
    ) -> Tensor:
        """Nodes lie along `dim` of `x`, whose other axes together are the spec's channels."""
        if aggr not in self._ops:
            raise InputError(f"{aggr!r} is not supported; choose from {', '.join(self._ops)}")
        if x.dim() != 2 or dim not in (0, -2):
            nodes, *rest = x.movedim(dim, 0).shape
            matrix = x.movedim(dim, 0).reshape(nodes, math.prod(rest))
            y: Tensor = self(aggr, graph, matrix, *others, dim=0, **extents)
            return y.reshape(y.shape[0], *rest).movedim(0, dim)
        if aggr in ("min", "max") and _may_be_differentiated(x, *others):
            # A message that is computed equals its stored peak only in the arithmetic's own type.
            inputs = [widened(each) for each in (x, *others)]
            peak = run(self._ops[aggr], graph, *inputs, **extents).detach()
            y = run(self._shared_peak, graph, *inputs, peak, **extents).to(x.dtype)
        else:
            y = run(self._ops[aggr], graph, x, *others, **extents)
        return y


def _may_be_differentiated(*tensors: Tensor) -> bool:
    if _torch_transforms.are_active():
        return tensors[0].is_floating_point()
    return torch.is_grad_enabled() and any(each.requires_grad for each in tensors)


NEIGHBOURS = Aggregation("""
    op neighbours<T>(G: sparse[M, K], X: T[K, C]) -> (Y: T[M, C]) {
      Y[i, c] = sum(j in G[i]: X[j, c])
    }""")
