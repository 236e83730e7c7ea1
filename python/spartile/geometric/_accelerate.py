"""Swaps PyTorch Geometric's layers for Spartile's in a model that exists."""

import inspect
import warnings
from typing import Any, TypeVar, cast

from torch import nn

from spartile._errors import InputError
from spartile.geometric._layer import Layer
from spartile.geometric.gat import GATConv, GATv2Conv
from spartile.geometric.gcn import GCNConv
from spartile.geometric.gin import GINConv, GINEConv
from spartile.geometric.rgcn import RGCNConv
from spartile.geometric.sage import SAGEConv
from spartile.geometric.transformer import TransformerConv

_Model = TypeVar("_Model", bound=nn.Module)

_LAYERS = (GATConv, GATv2Conv, GCNConv, GINConv, GINEConv, RGCNConv, SAGEConv, TransformerConv)
_MACHINERY = ("aggr", "aggr_module", "fuse", "inspector")
"""The attributes of a `MessagePassing` that its replacement does not take over."""


class LayersLeftWarning(UserWarning):
    """`accelerate` left some layers as they were. `reasons` says why, by their names."""

    def __init__(self, reasons: dict[str, str]) -> None:
        super().__init__(reasons)
        self.reasons = reasons

    def __str__(self) -> str:
        lines = [f"\n  {name or 'the model'}: {reason}" for name, reason in self.reasons.items()]
        return "these layers stay PyTorch Geometric's:" + "".join(lines)


def accelerate(model: _Model) -> _Model:
    """Replaces the layers of `model` in place, and returns it, or its replacement if it is one.

    The new layers hold the old ones' parameters, so an optimiser goes on working. A
    `LayersLeftWarning` names each message-passing layer that was left, with the reason.
    """
    from torch_geometric.nn import MessagePassing

    if not isinstance(model, nn.Module):
        raise InputError(f"accelerate takes a torch.nn.Module, and not a {type(model).__name__}")
    replacements: dict[nn.Module, nn.Module] = {}
    reasons: dict[str, str] = {}
    for name, module in model.named_modules():
        if isinstance(module, MessagePassing):
            try:
                replacements[module] = _replacement(module)
            except InputError as error:
                reasons[name] = str(error)
    if reasons:  # First, so that a filter which makes this an error leaves the model as it was.
        warnings.warn(LayersLeftWarning(reasons), stacklevel=2)
    for parent in [*model.modules(), *replacements.values()]:
        for name, child in parent._modules.items():
            if child in replacements:
                parent._modules[name] = replacements[child]
    return cast(_Model, replacements.get(model, model))


def _replacement(theirs: Any) -> Layer:
    kind = _counterpart(theirs)
    _require_unmodified(theirs)
    # A constructor would draw random numbers, and reset the network inside a GINConv.
    ours = kind.__new__(kind)
    Layer.__init__(
        ours,
        _aggr_of(theirs.aggr_module),
        theirs.flow,
        node_dim=theirs.node_dim,
        decomposed_layers=theirs.decomposed_layers,
    )
    for name, value in vars(theirs).items():
        if not name.startswith("_") and name not in _MACHINERY and not inspect.ismethod(value):
            setattr(ours, name, value)
    ours._parameters.update(theirs._parameters)
    ours._buffers.update(theirs._buffers)
    ours._non_persistent_buffers_set.update(theirs._non_persistent_buffers_set)
    ours._modules.update(item for item in theirs._modules.items() if item[0] not in _MACHINERY)
    if isinstance(ours, GCNConv):
        ours._cached_edge_index = theirs._cached_edge_index
    ours._check_options()
    return ours


def _counterpart(theirs: Any) -> type[Layer]:
    import torch_geometric.nn

    name = type(theirs).__name__
    for kind in _LAYERS:
        original = getattr(torch_geometric.nn, kind.__name__)
        if type(theirs) is original:
            return kind
        if isinstance(theirs, original):
            raise InputError(f"{name} is a subclass of {kind.__name__}, and may compute otherwise")
    raise InputError(f"Spartile has no {name}")


def _require_unmodified(theirs: Any) -> None:
    if theirs.explain:
        raise InputError("it is being explained, which masks its messages")
    for name, value in vars(theirs).items():
        if name.endswith("_hooks") and value:
            raise InputError("it has hooks, which its replacement would not call")
        if name in ("forward", "message", "aggregate", "update", "edge_update"):
            raise InputError(f"its method '{name}' was replaced")


def _aggr_of(module: Any) -> Any:
    """The name of an aggregation module, or a list of them. One that has none is returned."""
    from torch_geometric.nn import aggr

    if type(module) is aggr.MultiAggregation and module.mode == "cat":
        return [_aggr_of(each) for each in module.aggrs]
    names = {
        aggr.SumAggregation: "sum",
        aggr.MeanAggregation: "mean",
        aggr.MinAggregation: "min",
        aggr.MaxAggregation: "max",
        aggr.MulAggregation: "mul",
        aggr.VarAggregation: "var",
        aggr.StdAggregation: "std",
    }
    if any(getattr(each, "semi_grad", False) for each in (module, *module.children())):
        return module
    return names.get(type(module), module)
