"""The graph transformer of Shi and others (2021)."""

from typing import Any

import torch
from torch import Tensor

from spartile._errors import InputError
from spartile.geometric._attention import Attended, Attention, join_heads
from spartile.geometric._graphs import graph_of, sorted_by_receiver
from spartile.geometric._layer import Channels, Features, Layer, both
from spartile.geometric._linear import linear

_TRANSFORMER = Attention(
    """
    op transformer<T>(G: sparse[M, K], query: T[M, H, D], key: T[K, H, D],
                      value: T[K, H, D]) -> (Y: T[M, H, D]) {
      let score[i, j in G[i], h] = sum(d: query[i, h, d] * key[j, h, d]) / sqrt(D)
      let weight[i, j in G[i], h] = softmax(score[i, j, h])
      Y[i, h, d] = sum(j in G[i]: weight[i, j, h] * value[j, h, d])
    }""",
    shows_dropout=False,
)

_TRANSFORMER_WITH_EDGES = Attention(
    """
    op transformer_with_edges<T>(G: sparse[M, K], query: T[M, H, D], key: T[K, H, D],
                                 value: T[K, H, D], edge: T[H, D] like G) -> (Y: T[M, H, D]) {
      let score[i, j in G[i], h] =
          sum(d: query[i, h, d] * (key[j, h, d] + edge[i, j, h, d])) / sqrt(D)
      let weight[i, j in G[i], h] = softmax(score[i, j, h])
      Y[i, h, d] = sum(j in G[i]: weight[i, j, h] * (value[j, h, d] + edge[i, j, h, d]))
    }""",
    shows_dropout=False,
)


class TransformerConv(Layer):
    AGGREGATIONS = ("sum", "add")
    NODE_DIM = 0

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        beta: bool = False,
        dropout: float = 0.0,
        edge_dim: int | None = None,
        bias: bool = True,
        root_weight: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.heads, self.concat, self.dropout, self.edge_dim = heads, concat, dropout, edge_dim
        self.root_weight, self.beta = root_weight, beta and root_weight
        source, target = both(in_channels)
        inner = heads * out_channels
        width = inner if concat else out_channels
        self.lin_key = linear(source, inner, bias)
        self.lin_query = linear(target, inner, bias)
        self.lin_value = linear(source, inner, bias)
        self.lin_edge = None if edge_dim is None else linear(edge_dim, inner, bias=False)
        self.lin_skip = linear(target, width, bias)  # State dicts have it even if it is unused.
        self.lin_beta = linear(3 * width, 1, bias=False) if self.beta else None

    def forward(
        self,
        x: Features,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Attended:
        source, target = self._ends(x)
        if target is None:
            raise InputError("TransformerConv needs the receivers' features")
        if (edge_attr is None) != (self.lin_edge is None):
            raise InputError("TransformerConv takes edge_attr if, and only if, it has an edge_dim")
        graph = graph_of(edge_index, self._shape(source, target), self.flow)
        shows = return_attention_weights is not None  # In PyTorch Geometric, False shows them too.
        attention = _TRANSFORMER
        inputs = [self.lin_query(target), self.lin_key(source), self.lin_value(source)]
        if edge_attr is not None and self.lin_edge is not None:
            if not shows:
                graph, edge_attr = sorted_by_receiver(graph, edge_attr)
            attention, inputs = _TRANSFORMER_WITH_EDGES, [*inputs, self.lin_edge(edge_attr)]
        heads, weights = attention(
            graph,
            *[each.view(each.shape[0], self.heads, self.out_channels) for each in inputs],
            dropout=self.dropout if self.training else 0,
            shows=shows,
        )
        out = join_heads(heads, self.concat)
        if self.root_weight:
            out = self._add_root(out, self.lin_skip(target))
        return out if weights is None else (out, (edge_index, weights))

    def _add_root(self, out: Tensor, root: Tensor) -> Tensor:
        if self.lin_beta is None:
            return out + root
        gate: Tensor = self.lin_beta(torch.cat([out, root, out - root], dim=-1)).sigmoid()
        return gate * root + (1 - gate) * out
