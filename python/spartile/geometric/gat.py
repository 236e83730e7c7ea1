"""Graph attention: Veličković and others (2018), and GATv2 by Brody, Alon and Yahav (2022)."""

from typing import Any

import torch
from torch import Tensor, nn

from spartile._errors import InputError
from spartile._sparse import Sparse
from spartile.geometric._aggregation import REDUCTIONS
from spartile.geometric._attention import Attended, Attention, join_heads
from spartile.geometric._graphs import (
    Shape,
    check_rows,
    graph_of,
    sorted_by_receiver,
    with_self_loops,
)
from spartile.geometric._layer import Channels, Features, Layer, Size, both
from spartile.geometric._linear import glorot, linear, optional_parameter
from spartile.geometric.pool import scatter

_GAT = Attention("""
    op gat<T, S>(G: sparse[M, K], X: T[K, H, D], source: S[K, H], target: S[M, H],
                 slope: f32) -> (Y: T[M, H, D]) {
      let weight[i, j in G[i], h] = softmax(leaky_relu(source[j, h] + target[i, h], slope))
      Y[i, h, d] = sum(j in G[i]: weight[i, j, h] * X[j, h, d])
    }""")

_GAT_WITH_EDGES = Attention("""
    op gat_with_edges<T, S>(G: sparse[M, K], X: T[K, H, D], source: S[K, H], target: S[M, H],
                            edge: S[H] like G, slope: f32) -> (Y: T[M, H, D]) {
      let score[i, j in G[i], h] = leaky_relu(source[j, h] + target[i, h] + edge[i, j, h], slope)
      let weight[i, j in G[i], h] = softmax(score[i, j, h])
      Y[i, h, d] = sum(j in G[i]: weight[i, j, h] * X[j, h, d])
    }""")

_GATV2 = Attention("""
    op gatv2<T, S>(G: sparse[M, K], source: T[K, H, D], target: T[M, H, D], att: S[H, D],
                   slope: f32) -> (Y: T[M, H, D]) {
      let score[i, j in G[i], h] =
          sum(d: att[h, d] * leaky_relu(target[i, h, d] + source[j, h, d], slope))
      let weight[i, j in G[i], h] = softmax(score[i, j, h])
      Y[i, h, d] = sum(j in G[i]: weight[i, j, h] * source[j, h, d])
    }""")

_GATV2_WITH_EDGES = Attention("""
    op gatv2_with_edges<T, S>(G: sparse[M, K], source: T[K, H, D], target: T[M, H, D], att: S[H, D],
                              edge: T[H, D] like G, slope: f32) -> (Y: T[M, H, D]) {
      let score[i, j in G[i], h] = sum(d:
          att[h, d] * leaky_relu(target[i, h, d] + source[j, h, d] + edge[i, j, h, d], slope))
      let weight[i, j in G[i], h] = softmax(score[i, j, h])
      Y[i, h, d] = sum(j in G[i]: weight[i, j, h] * source[j, h, d])
    }""")


class _GraphAttention(Layer):
    """Everything but the scores."""

    AGGREGATIONS = ("sum", "add")
    NODE_DIM = 0

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        heads: int,
        concat: bool,
        negative_slope: float,
        dropout: float,
        add_self_loops: bool,
        edge_dim: int | None,
        fill_value: float | Tensor | str,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.heads, self.concat = heads, concat
        self.negative_slope, self.dropout = negative_slope, dropout
        self.add_self_loops, self.edge_dim, self.fill_value = add_self_loops, edge_dim, fill_value
        self._check_options()

    def _check_options(self) -> None:
        self._require_forward_flow("attention")
        if isinstance(self.fill_value, str) and self.fill_value not in REDUCTIONS:
            raise InputError(f"fill_value is a number, a tensor or one of {', '.join(REDUCTIONS)}")

    def _to_heads(self, channels: int, bias: bool = False) -> nn.Linear:
        return linear(channels, self.heads * self.out_channels, bias, is_glorot=True)

    def _add_last_parameters(self, bias: bool, residual: bool) -> None:
        """They come last, since an optimiser's state dict knows parameters by their order."""
        width = self.out_channels * (self.heads if self.concat else 1)
        target = both(self.in_channels)[1]
        self.residual = residual
        self.lin_edge = None if self.edge_dim is None else self._to_heads(self.edge_dim)
        self.res = linear(target, width, bias=False, is_glorot=True) if residual else None
        self.bias = optional_parameter(bias, width)
        self.reset_parameters()

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.view(x.shape[0], self.heads, self.out_channels)

    def _edges(
        self, edge_index: Tensor, edge_attr: Tensor | None, shape: Shape, shows: bool | None
    ) -> tuple[Sparse, Tensor | None, Tensor | None]:
        """With any self loops: the graph, its features by head, and any edges to show."""
        looped = with_self_loops(edge_index, shape) if self.add_self_loops else None
        edges = edge_index if looped is None else looped.edge_index
        graph = graph_of(edges, shape)
        if edge_attr is None or self.lin_edge is None:
            return graph, None, edges if shows else None
        check_rows(edge_attr, "edge_attr", edge_index.shape[1])
        features = edge_attr[:, None] if edge_attr.dim() == 1 else edge_attr
        if looped is not None:
            features = features.index_select(0, looped.kept)
            loops = self._loop_features(features, edges[1, : features.shape[0]], shape)
            features = torch.cat([features, loops])
        if not shows:
            graph, features = sorted_by_receiver(graph, features)
        return graph, self._split_heads(self.lin_edge(features)), edges if shows else None

    def _loop_features(self, features: Tensor, receivers: Tensor, shape: Shape) -> Tensor:
        if isinstance(self.fill_value, str):
            return scatter(features, receivers, 0, shape[0], self.fill_value)[: min(shape)]
        fill = torch.as_tensor(self.fill_value, dtype=features.dtype, device=features.device)
        return fill.expand(min(shape), features.shape[1])

    def _attend(
        self,
        attention: Attention,
        graph: Sparse,
        inputs: list[Tensor],
        root: Tensor | None,
        shown_edges: Tensor | None,
    ) -> Attended:
        heads, weights = attention(
            graph,
            inputs[0],
            *inputs[1:],
            self.negative_slope,
            dropout=self.dropout if self.training else 0,
            shows=shown_edges is not None,
        )
        out = join_heads(heads, self.concat)
        if self.res is not None and root is not None:
            out = out + self.res(root)
        if self.bias is not None:
            out = out + self.bias
        if shown_edges is None or weights is None:
            return out
        # A copy, since other layers share these edges.
        return out, (shown_edges.clone(), weights)


class GATConv(_GraphAttention):
    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        fill_value: float | Tensor | str = "mean",
        bias: bool = True,
        residual: bool = False,
        **options: Any,
    ) -> None:
        settings = heads, concat, negative_slope, dropout, add_self_loops, edge_dim, fill_value
        super().__init__(in_channels, out_channels, *settings, **options)
        self.lin: nn.Linear | None = None
        if isinstance(in_channels, int):
            self.lin = self._to_heads(in_channels)
        else:
            self.lin_src, self.lin_dst = map(self._to_heads, in_channels)
        self.att_src = nn.Parameter(torch.empty(1, heads, out_channels))
        self.att_dst = nn.Parameter(torch.empty(1, heads, out_channels))
        self.att_edge = optional_parameter(edge_dim is not None, 1, heads, out_channels)
        self._add_last_parameters(bias, residual)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        glorot(self.att_src, self.att_dst, self.att_edge)

    def forward(
        self,
        x: Features,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        size: Size = None,
        return_attention_weights: bool | None = None,
    ) -> Attended:
        x_source, x_target = self._ends(x)
        shape = self._shape(x_source, x_target, size)
        graph, edge, shown = self._edges(edge_index, edge_attr, shape, return_attention_weights)
        source = self._split_heads((self.lin or self.lin_src)(x_source))
        source_score = (source * self.att_src).sum(-1)
        if x_target is None:
            target_score = source_score.new_zeros(shape[0], self.heads)
        elif self.lin is not None and x_target is x_source:
            target_score = (source * self.att_dst).sum(-1)
        else:
            target = self._split_heads((self.lin or self.lin_dst)(x_target))
            target_score = (target * self.att_dst).sum(-1)
        attention, inputs = _GAT, [source, source_score, target_score]
        if edge is not None and self.att_edge is not None:
            attention, inputs = _GAT_WITH_EDGES, [*inputs, (edge * self.att_edge).sum(-1)]
        return self._attend(attention, graph, inputs, x_target, shown)


class GATv2Conv(_GraphAttention):
    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        fill_value: float | Tensor | str = "mean",
        bias: bool = True,
        share_weights: bool = False,
        residual: bool = False,
        **options: Any,
    ) -> None:
        settings = heads, concat, negative_slope, dropout, add_self_loops, edge_dim, fill_value
        super().__init__(in_channels, out_channels, *settings, **options)
        source, target = both(in_channels)
        self.share_weights = share_weights
        self.lin_l = self._to_heads(source, bias)
        self.lin_r = self.lin_l if share_weights else self._to_heads(target, bias)
        self.att = nn.Parameter(torch.empty(1, heads, out_channels))
        self._add_last_parameters(bias, residual)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        glorot(self.att)

    def forward(
        self,
        x: Features,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Attended:
        x_source, x_target = self._ends(x)
        if x_target is None:
            raise InputError("GATv2Conv needs the receivers' features")
        if edge_attr is not None and self.lin_edge is None:
            raise InputError("GATv2Conv takes edge_attr only if it is made with edge_dim")
        shape = self._shape(x_source, x_target)
        graph, edge, shown = self._edges(edge_index, edge_attr, shape, return_attention_weights)
        source = target = self._split_heads(self.lin_l(x_source))
        if not self.share_weights or x_target is not x_source:
            target = self._split_heads(self.lin_r(x_target))
        attention, inputs = _GATV2, [source, target, self.att[0]]
        if edge is not None:
            attention, inputs = _GATV2_WITH_EDGES, [*inputs, edge]
        return self._attend(attention, graph, inputs, x_target, shown)
