"""From an `edge_index` to the `Sparse` that all of a model's layers share."""

from typing import NamedTuple

import torch
from torch import Tensor

from spartile._errors import InputError
from spartile._sparse import Sparse
from spartile._torch import TORCH
from spartile.geometric._sharing import shared

Shape = tuple[int, int]
"""The numbers of receiving and of sending nodes."""


class Looped(NamedTuple):
    """Edges whose own self loops gave way to one for each node, after all the others."""

    edge_index: Tensor
    kept: Tensor  # The places of the other edges in the caller's `edge_index`.
    dropped: Tensor  # And those of its self loops.


def graph_of(edge_index: Tensor, shape: Shape, flow: str = "source_to_target") -> Sparse:
    """The `Sparse` of `edge_index`, which has a row for each receiving node.

    Equal calls give one object, with its plans, until `edge_index` changes or is freed.
    """
    check_flow(flow)
    return shared(_graph, (_checked(edge_index),), tuple(shape), flow)


def with_self_loops(edge_index: Tensor, shape: Shape) -> Looped:
    return shared(_looped, (_checked(edge_index),), min(shape))


def by_relation(
    edge_index: Tensor, edge_type: Tensor, shape: Shape, relations: int, flow: str, splits: bool
) -> Sparse:
    """Has a row for each receiver and relation. If it `splits` senders, a column likewise."""
    if edge_type.dim() != 1 or edge_type.dtype not in (torch.int32, torch.int64):
        raise InputError("edge_type must be a vector of int32 or int64")
    check_rows(edge_type, "edge_type", count_edges(edge_index))
    return shared(_relational, (edge_index, edge_type), shape, relations, flow, splits)


def sorted_by_receiver(graph: Sparse, edge_attr: Tensor) -> tuple[Sparse, Tensor]:
    """Sorting before a linear map widens the features saves each op a copy of the wide ones."""
    return graph._as_csr(), graph._sorted(TORCH, edge_attr, "edge_attr")


def count_edges(edge_index: Tensor) -> int:
    return _checked(edge_index).shape[1]


def check_flow(flow: str) -> None:
    if flow not in ("source_to_target", "target_to_source"):
        raise InputError(f"flow is 'source_to_target' or 'target_to_source', and not {flow!r}")


def check_rows(values: Tensor, name: str, edges: int) -> None:
    if values.shape[:1] != (edges,):
        raise InputError(f"{name} has the shape {tuple(values.shape)}, and there are {edges} edges")


def _checked(edge_index: Tensor) -> Tensor:
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        raise InputError(
            "edge_index must be a dense tensor of the shape (2, edges). An adjacency matrix is not "
            "supported: torch_geometric.utils.to_edge_index converts one"
        )
    is_integer = edge_index.dtype in (torch.int32, torch.int64)
    if not is_integer or edge_index.dim() != 2 or edge_index.shape[0] != 2:
        raise InputError(
            "edge_index must be int32 or int64 of the shape (2, edges), "
            f"and not {edge_index.dtype} of {tuple(edge_index.shape)}"
        )
    return edge_index


def _senders_first(edge_index: Tensor, flow: str) -> Tensor:
    return edge_index if flow == "source_to_target" else edge_index.flip(0)


def _graph(edge_index: Tensor, shape: Shape, flow: str) -> Sparse:
    return Sparse(_senders_first(edge_index, flow), shape)


def _looped(edge_index: Tensor, count: int) -> Looped:
    is_loop = edge_index[0] == edge_index[1]
    kept, dropped = (~is_loop).nonzero()[:, 0], is_loop.nonzero()[:, 0]
    TORCH.require_below(edge_index[0, dropped], count, "a self loop's node does not exist")
    nodes = torch.arange(count, dtype=edge_index.dtype, device=edge_index.device)
    return Looped(torch.cat([edge_index[:, kept], nodes.expand(2, -1)], dim=1), kept, dropped)


def _relational(
    edge_index: Tensor, edge_type: Tensor, shape: Shape, relations: int, flow: str, splits: bool
) -> Sparse:
    (rows, columns), (senders, receivers) = shape, _senders_first(edge_index, flow).long()
    TORCH.require_below(edge_type, relations, "edge_type must lie from 0 to below num_relations")
    if splits:
        TORCH.require_below(senders, columns, "edge_index names a sender that does not exist")
        senders, columns = edge_type * columns + senders, relations * columns
    edges = torch.stack([senders, receivers * relations + edge_type])
    return Sparse(edges, (rows * relations, columns))
