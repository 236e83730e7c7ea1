"""GraphSAGE: Hamilton, Ying and Leskovec (2017)."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from spartile._errors import InputError
from spartile._sparse import Sparse
from spartile.geometric._aggregation import NEIGHBOURS, REDUCTIONS
from spartile.geometric._graphs import graph_of
from spartile.geometric._layer import Channels, Features, Layer, Size, both
from spartile.geometric._linear import linear

_LEAST_VARIANCE = 1e-5
"""Up to this, `std` is 0, since its gradient grows without bound."""


class SAGEConv(Layer):
    AGGREGATIONS = (*REDUCTIONS, "var", "std")

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        aggr: str | Sequence[str] = "mean",
        normalize: bool = False,
        root_weight: bool = True,
        project: bool = False,
        bias: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(aggr, **options)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.normalize, self.root_weight, self.project = normalize, root_weight, project
        self._check_options()
        source, target = both(in_channels)
        if project:
            if source <= 0:
                raise InputError("SAGEConv needs to be told in_channels for project=True")
            self.lin = linear(source, source)
        self.lin_l = linear(source * len(_listed(aggr)), out_channels, bias)
        if root_weight:
            self.lin_r = linear(target, out_channels, bias=False)

    def forward(self, x: Features, edge_index: Tensor, size: Size = None) -> Tensor:
        source, target = self._ends(x)
        graph = graph_of(edge_index, self._shape(source, target, size), self.flow)
        if self.project:
            source = self.lin(source).relu()
        parts = [_aggregate(aggr, graph, source) for aggr in _listed(self.aggr)]
        out: Tensor = self.lin_l(parts[0] if len(parts) == 1 else torch.cat(parts, dim=-1))
        if self.root_weight and target is not None:
            out = out + self.lin_r(target)
        return torch.nn.functional.normalize(out, dim=-1) if self.normalize else out

    def _check_options(self) -> None:
        if self.project:
            self._require_forward_flow("project=True")

    def _check_aggr(self, aggr: Any) -> None:
        for each in _listed(aggr):
            super()._check_aggr(each)


def _listed(aggr: Any) -> Sequence[str]:
    return aggr if isinstance(aggr, list | tuple) and aggr else [aggr]


def _aggregate(aggr: str, graph: Sparse, x: Tensor) -> Tensor:
    if aggr not in ("var", "std"):
        return NEIGHBOURS(aggr, graph, x)
    variance = NEIGHBOURS("mean", graph, x * x) - NEIGHBOURS("mean", graph, x).square()
    if aggr == "var":
        return variance
    deviation = variance.clamp(min=_LEAST_VARIANCE).sqrt()
    return torch.where(deviation <= math.sqrt(_LEAST_VARIANCE), 0, deviation)
