"""Relational graph convolution: Schlichtkrull and others (2018).

The graph gets a row for each node and relation. So one aggregation serves all the relations, and
one dense product applies all their weights.
"""

from typing import Any

import torch
from torch import Tensor, nn

from spartile._errors import InputError
from spartile.geometric._aggregation import NEIGHBOURS
from spartile.geometric._graphs import by_relation
from spartile.geometric._layer import Channels, Layer, both
from spartile.geometric._linear import glorot, optional_parameter


class RGCNConv(Layer):
    """Nodes that have no features are given as a vector of their numbers, or as None for all."""

    NODE_DIM = 0

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        num_relations: int,
        num_bases: int | None = None,
        num_blocks: int | None = None,
        aggr: str = "mean",
        root_weight: bool = True,
        is_sorted: bool = False,
        bias: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(aggr, **options)
        source, target = both(in_channels)
        if num_blocks is None:
            shape = [num_relations if num_bases is None else num_bases, source, out_channels]
        elif num_bases is not None:
            raise InputError("RGCNConv takes num_bases or num_blocks, and not both")
        elif source % num_blocks or out_channels % num_blocks:
            raise InputError(f"num_blocks must divide {source} and {out_channels}")
        else:
            shape = [num_relations, num_blocks, source // num_blocks, out_channels // num_blocks]
        self.in_channels, self.out_channels = in_channels, out_channels
        self.num_relations, self.num_bases, self.num_blocks = num_relations, num_bases, num_blocks
        self.is_sorted = is_sorted  # A promise that no result depends on.
        self.weight = nn.Parameter(torch.empty(shape))
        self.comp = optional_parameter(num_bases is not None, num_relations, num_bases or 0)
        self.root = optional_parameter(root_weight, target, out_channels)
        self.bias = optional_parameter(bias, out_channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        glorot(self.weight, self.comp, self.root)

    def forward(
        self,
        x: Tensor | tuple[Tensor | None, Tensor] | None,
        edge_index: Tensor,
        edge_type: Tensor | None = None,
    ) -> Tensor:
        if edge_type is None:
            raise InputError("RGCNConv needs edge_type")
        source, target = self._nodes(x)
        has_features = target.is_floating_point()
        shape = self._shape(source, target) if has_features else (len(target), len(source))
        relations = self.num_relations
        graph = by_relation(edge_index, edge_type, shape, relations, self.flow, not has_features)
        weight = self.weight if self.comp is None else torch.tensordot(self.comp, self.weight, 1)
        if has_features:
            gathered = NEIGHBOURS(self.aggr, graph, source)
            gathered = gathered.view(shape[0], *weight.shape[:-1])
            if self.num_blocks is None:
                out = gathered.flatten(1) @ weight.flatten(0, 1)
            else:
                out = torch.einsum("nrbc,rbcf->nbf", gathered, weight).flatten(1)
        elif self.num_blocks is None:
            gathered = NEIGHBOURS(self.aggr, graph, weight[:, source].flatten(0, 1))
            out = gathered.view(shape[0], relations, self.out_channels).sum(1)
        else:
            raise InputError("RGCNConv needs features for num_blocks")
        if self.root is not None:
            out = out + (target @ self.root if has_features else self.root[target])
        return out if self.bias is None else out + self.bias

    def _nodes(self, x: Tensor | tuple[Tensor | None, Tensor] | None) -> tuple[Tensor, Tensor]:
        source = x if x is None or isinstance(x, Tensor) else x[0]
        if source is None:
            source = torch.arange(both(self.in_channels)[0], device=self.weight.device)
        if x is None or isinstance(x, Tensor):
            return source, source
        self._require_forward_flow("a pair of features")
        return source, x[1]
