"""Linear maps that start as PyTorch Geometric's do."""

import math

import torch
from torch import Tensor, nn


def linear(inputs: int, outputs: int, bias: bool = True, is_glorot: bool = False) -> nn.Linear:
    """With -1 `inputs`, the first call or a state dict gives their number."""
    if inputs <= 0:
        return (_LazyGlorotLinear if is_glorot else nn.LazyLinear)(outputs, bias)
    return (_GlorotLinear if is_glorot else nn.Linear)(inputs, outputs, bias)


def glorot(*weights: Tensor | None) -> None:
    """Unlike `xavier_uniform_`, it takes the last two axes for the matrix."""
    for each in weights:
        if each is not None:
            bound = math.sqrt(6 / sum(each.shape[-2:]))
            nn.init.uniform_(each, -bound, bound)


def optional_parameter(is_present: bool, *shape: int) -> nn.Parameter | None:
    return nn.Parameter(torch.empty(shape)) if is_present else None


class _GlorotLinear(nn.Linear):
    def reset_parameters(self) -> None:
        super().reset_parameters()
        glorot(self.weight)


class _LazyGlorotLinear(nn.LazyLinear, _GlorotLinear):
    cls_to_become = _GlorotLinear
