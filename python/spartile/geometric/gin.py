"""Graph isomorphism networks: Xu and others (2019), and with edge features Hu and others (2020)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from spartile._errors import InputError
from spartile.geometric._aggregation import NEIGHBOURS, Aggregation
from spartile.geometric._graphs import graph_of, sorted_by_receiver
from spartile.geometric._layer import Features, Layer, Size
from spartile.geometric._linear import linear

_GINE = Aggregation("""
    op gine<T, E>(G: sparse[M, K], X: T[K, C], edge: E[C] like G) -> (Y: T[M, C]) {
      Y[i, c] = sum(j in G[i]: relu(X[j, c] + edge[i, j, c]))
    }""")


class _Isomorphism(Layer):
    eps: Tensor

    def __init__(
        self,
        nn: Callable[[Tensor], Tensor],
        eps: float = 0.0,
        train_eps: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.nn, self.initial_eps = nn, eps
        if train_eps:
            self.eps = torch.nn.Parameter(torch.empty(1))
        else:
            self.register_buffer("eps", torch.empty(1))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        torch.nn.init.constant_(self.eps, self.initial_eps)

    def _update(self, gathered: Tensor, target: Tensor | None) -> Tensor:
        return self.nn(gathered if target is None else gathered + (1 + self.eps) * target)


class GINConv(_Isomorphism):
    def forward(self, x: Features, edge_index: Tensor, size: Size = None) -> Tensor:
        source, target = self._ends(x)
        graph = graph_of(edge_index, self._shape(source, target, size), self.flow)
        return self._update(NEIGHBOURS(self.aggr, graph, source), target)


class GINEConv(_Isomorphism):
    def __init__(
        self,
        nn: Callable[[Tensor], Tensor],
        eps: float = 0.0,
        train_eps: bool = False,
        edge_dim: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(nn, eps, train_eps, **options)
        self.lin = None if edge_dim is None else linear(edge_dim, _input_width(nn))

    def forward(
        self, x: Features, edge_index: Tensor, edge_attr: Tensor | None = None, size: Size = None
    ) -> Tensor:
        source, target = self._ends(x)
        graph = graph_of(edge_index, self._shape(source, target, size), self.flow)
        if edge_attr is None:
            raise InputError("GINEConv needs edge_attr")
        graph, edge_attr = sorted_by_receiver(graph, edge_attr)
        edge = edge_attr if self.lin is None else self.lin(edge_attr)
        if source.dim() != 2:
            raise InputError(f"GINEConv takes no batch of features, such as {tuple(source.shape)}")
        if edge.shape != (graph.nnz, source.shape[1]):
            raise InputError(
                f"GINEConv adds a row of {tuple(edge.shape)} to one of {tuple(source.shape)} for "
                f"each of {graph.nnz} edges. If the widths differ, give it edge_dim"
            )
        return self._update(_GINE(self.aggr, graph, source, edge), target)


def _input_width(nn: object) -> int:
    first = nn[0] if isinstance(nn, torch.nn.Sequential) else nn
    width = getattr(first, "in_features", getattr(first, "in_channels", None))
    if not isinstance(width, int) or width <= 0:
        raise InputError("for edge_dim, nn must start with a module of known input width")
    return width
