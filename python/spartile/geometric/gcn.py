"""Graph convolution: Kipf and Welling (2017)."""

from typing import Any

import torch
from torch import Tensor

from spartile._errors import InputError
from spartile._op import compile
from spartile._torch import TORCH
from spartile.geometric._aggregation import NEIGHBOURS, Aggregation
from spartile.geometric._graphs import Shape, check_rows, count_edges, graph_of, with_self_loops
from spartile.geometric._layer import Layer
from spartile.geometric._linear import linear, optional_parameter
from spartile.geometric._precision import run

_NORMALISE = compile("""
    op gcn_norm<W>(G: sparse[M, M], weight: W like G) -> (normalised: W like G) {
      let degree[i] = sum(j in G[i]: weight[i, j])
      let scale[i] = where(degree[i] == 0, 0, rsqrt(degree[i]))
      normalised[i, j] = scale[j] * weight[i, j] * scale[i]
    }""")

_WEIGHTED = Aggregation("""
    op gcn<T, W>(G: sparse[M, K], X: T[K, C], weight: W like G) -> (Y: T[M, C]) {
      Y[i, c] = sum(j in G[i]: weight[i, j] * X[j, c])
    }""")


class GCNConv(Layer):
    # The normalised edges and their weights. Users of PyTorch Geometric clear it by this name.
    _cached_edge_index: tuple[Tensor, Tensor] | None = None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if add_self_loops and not normalize:
            raise InputError("GCNConv adds self loops only with normalize=True")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.improved, self.cached, self.normalize = improved, cached, normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.lin = linear(in_channels, out_channels, bias=False, is_glorot=True)
        self.bias = optional_parameter(bias, out_channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self._cached_edge_index = None

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        if not isinstance(x, Tensor):
            raise InputError("GCNConv takes no pair of features; SAGEConv does")
        shape, x = self._shape(x, x), self.lin(x)
        dtype = torch.promote_types(x.dtype, torch.float32)  # That of the arithmetic.
        if self._cached_edge_index is not None:
            edge_index, edge_weight = self._cached_edge_index
        elif edge_weight is not None:
            edge_weight = edge_weight.flatten().to(dtype)
            check_rows(edge_weight, "edge_weight", count_edges(edge_index))
        if self.normalize and self._cached_edge_index is None:
            edge_index, edge_weight = self._normalised(edge_index, edge_weight, shape, dtype)
        graph = graph_of(edge_index, shape, self.flow)
        if edge_weight is None:
            out = NEIGHBOURS(self.aggr, graph, x)
        else:
            out = _WEIGHTED(self.aggr, graph, x, edge_weight)
        return out if self.bias is None else out + self.bias

    def _normalised(
        self, edge_index: Tensor, weight: Tensor | None, shape: Shape, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        if self.add_self_loops:
            edges, kept, dropped = with_self_loops(edge_index, shape)
            if weight is not None:
                loops = weight.new_full(shape[:1], 2.0 if self.improved else 1.0)
                loops = loops.index_put((edge_index[0, dropped],), weight[dropped])
                weight = torch.cat([weight[kept], loops])
            edge_index = edges
        graph = graph_of(edge_index, shape, self.flow)
        if weight is None:  # As in PyTorch Geometric, `improved` then has no effect.
            weight = torch.ones(count_edges(edge_index), dtype=dtype, device=edge_index.device)
        normalised = edge_index, run(_NORMALISE, graph, weight)
        # Tensors of a trace or of inference mode would be of no use to a later call.
        if self.cached and TORCH.makes_real_arrays() and not torch.is_inference_mode_enabled():
            self._cached_edge_index = normalised
        return normalised
