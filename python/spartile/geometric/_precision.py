"""The types in which the layers' ops run."""

from typing import Any

import torch
from torch import Tensor

from spartile._op import Op


def widened(tensor: Tensor) -> Tensor:
    """In at least float32, if it is real."""
    return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor


def run(op: Op, *inputs: Any, **named: Any) -> Any:
    """Calls `op` in its inputs' own types. Autocast acts on a layer's linear maps alone."""
    if not torch._C._is_any_autocast_enabled():
        return op(*inputs, **named)
    place = next(each.device.type for each in inputs if isinstance(each, Tensor))
    with torch.autocast(place, enabled=False):
        return op(*inputs, **named)
