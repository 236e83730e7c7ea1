"""What every layer has: the options of PyTorch Geometric's `MessagePassing`, and its inputs."""

from collections.abc import Collection
from typing import Any, ClassVar

from torch import Tensor, nn

from spartile._errors import InputError
from spartile.geometric._aggregation import REDUCTIONS
from spartile.geometric._graphs import Shape, check_flow

Channels = int | tuple[int, int]
"""A width, or those of the senders and of the receivers."""

Features = Tensor | tuple[Tensor, Tensor | None]
"""Those of all nodes, or of the senders and of the receivers."""

Size = tuple[int | None, int | None] | None
"""The numbers of sending and of receiving nodes."""


class Layer(nn.Module):
    AGGREGATIONS: ClassVar[Collection[str]] = REDUCTIONS
    NODE_DIM: ClassVar[int] = -2

    def __init__(self, aggr: Any = "add", flow: str = "source_to_target", **others: Any) -> None:
        super().__init__()
        defaults = {"aggr_kwargs": None, "node_dim": self.NODE_DIM, "decomposed_layers": 1}
        for name, value in others.items():
            if name not in defaults or value not in (defaults[name], {}):
                raise InputError(f"{type(self).__name__} does not support {name}={value!r}")
        self._check_aggr(aggr)
        check_flow(flow)
        self.aggr, self.flow = aggr, flow

    def reset_parameters(self) -> None:
        for child in self.children():
            _reset(child)
        if (bias := getattr(self, "bias", None)) is not None:
            nn.init.zeros_(bias)

    def _check_options(self) -> None:
        """Refuses values of the layer's own attributes that PyTorch Geometric would take."""

    def _check_aggr(self, aggr: Any) -> None:
        if not isinstance(aggr, str) or aggr not in self.AGGREGATIONS:
            raise InputError(
                f"{type(self).__name__} does not support aggr={aggr!r}; "
                f"choose from {', '.join(self.AGGREGATIONS)}"
            )

    def _shape(self, source: Tensor, target: Tensor | None, size: Size = None) -> Shape:
        """That of the graph from `source` to `target`, which `size` completes."""
        self._check_options()  # Attributes may have been set since the layer was made.
        if "aggr_module" in self._modules:
            raise InputError(f"{type(self).__name__} has no aggr_module; set its aggr to a name")
        for each in source, target:
            if each is not None and (each.dim() < 2 or (self.NODE_DIM == 0 and each.dim() > 2)):
                raise InputError(
                    f"{type(self).__name__} takes features of the shape (nodes, channels), "
                    f"and not {tuple(each.shape)}"
                )
        senders, receivers = size or (None, None)
        columns = source.shape[-2]
        rows = target.shape[-2] if target is not None else receivers
        if senders not in (None, columns) or receivers not in (None, rows):
            raise InputError(f"size is {size}, which does not match the features")
        return columns if rows is None else rows, columns

    def _ends(self, x: Features) -> tuple[Tensor, Tensor | None]:
        if isinstance(x, Tensor):
            return x, x
        self._require_forward_flow("a pair of features")
        source, target = x
        return source, target

    def _require_forward_flow(self, what: str) -> None:
        """With the other flow, PyTorch Geometric swaps the two ends in only part of a layer."""
        if self.flow != "source_to_target":
            raise InputError(f"{what} needs flow='source_to_target'; flip edge_index instead")


def both(channels: Channels) -> tuple[int, int]:
    return (channels, channels) if isinstance(channels, int) else channels


def _reset(module: nn.Module) -> None:
    if callable(reset := getattr(module, "reset_parameters", None)):
        reset()
    else:
        for child in module.children():
            _reset(child)
