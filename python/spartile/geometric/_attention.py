"""What the attention layers share: dropout, returning the weights, and joining the heads."""

import torch
from torch import Tensor

from spartile._errors import InputError
from spartile._op import compile
from spartile._sparse import Sparse
from spartile.geometric._precision import run

Attended = Tensor | tuple[Tensor, tuple[Tensor, Tensor]]
"""A layer's output, and if they are asked for, the edges with their weights."""

_WEIGHT = "weight[i, j, h]"
_DROPPED = f"where(random(seed[0], position(G[i, j]), h) < rate, 0, {_WEIGHT} / (1 - rate))"


class Attention:
    """The op of a spec whose last statement weighs values by `weight[i, j, h]`, and its variants.

    `shows_dropout` says whether the weights that it returns are those after dropout.
    """

    def __init__(self, spec: str, shows_dropout: bool = True) -> None:
        self._ops = {
            (drops, shows): compile(_variant(spec, drops, shows, shows_dropout))
            for drops in (False, True)
            for shows in (False, True)
        }

    def __call__(
        self, graph: Sparse, x: Tensor, *others: Tensor | float, dropout: float, shows: bool
    ) -> tuple[Tensor, Tensor | None]:
        """The heads' outputs, and if it `shows` them, the weights."""
        if not 0 <= dropout <= 1:
            raise InputError(f"dropout must lie from 0 to 1, and is {dropout}")
        if dropout > 0:
            # It is drawn on the device, so each replay of a CUDA graph has another.
            seed = torch.randint(2**31 - 1, (1,), dtype=torch.int32, device=x.device)
            others = (*others, dropout, seed)
        outputs = run(self._ops[dropout > 0, shows], graph, x, *others)
        return (outputs[0], outputs[1]) if shows else (outputs, None)


def join_heads(heads: Tensor, concat: bool) -> Tensor:
    return heads.flatten(1) if concat else heads.mean(dim=1)


def _variant(spec: str, drops: bool, shows: bool, shows_dropout: bool) -> str:
    shown = _DROPPED if drops and shows_dropout else _WEIGHT
    if drops:
        spec = spec.replace(_WEIGHT, _DROPPED)
        spec = spec.replace(") -> (", ", rate: f32, seed: i32[1]) -> (")
    if shows:
        spec = spec.replace(") {", ", shown: T[H] like G) {")
        spec = spec.replace("}", f"  shown[i, j, h] = {shown}\n    }}")
    return spec
