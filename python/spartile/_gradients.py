"""The backward pass of a call under PyTorch's autograd, which is a call of the derived op."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from spartile._errors import Error
from spartile._op import Op


@functools.lru_cache(maxsize=1024)
def _derived(op: Op, wanted: tuple[str, ...]) -> Op:
    return op.gradient(*wanted)


def remember(ctx: Any, op: Op, values: Sequence[Tensor], outputs: list[Tensor]) -> list[Tensor]:
    """Notes the call in `ctx`, and returns the tensors that must be saved first."""
    known = dict(zip(op._signature.value_names, values, strict=True))
    ctx.op, ctx.wanted = op, tuple(name for name, value in known.items() if value.requires_grad)
    # An op that has no gradient is refused only if one is asked for.
    with contextlib.suppress(Error):
        needed = _derived(op, ctx.wanted)._signature.position
        named = zip(op._signature.output_names, outputs, strict=True)
        known = {name: value for name, value in named if name in needed} | known
    ctx.saved_names = list(known)
    return list(known.values())


def gradients(
    ctx: Any,
    saved: Sequence[Tensor],
    grads: Sequence[Tensor],
    run: Callable[[Op, list[Tensor]], list[Tensor]],
) -> list[Tensor | None]:
    """One for each of the remembered call's values. `run` calls an op on the same supports."""
    forward, derived = ctx.op._signature, _derived(ctx.op, ctx.wanted)
    known = dict(zip(ctx.saved_names, saved, strict=True))
    given = dict(zip(forward.output_names, grads, strict=True))
    values = [
        given[each.gradient_of].contiguous() if each.gradient_of else known[each.name]
        for each in derived._signature.values
    ]
    found = {
        each.gradient_of: result.to(known[each.gradient_of])
        for each, result in zip(derived._signature.outputs, run(derived, values), strict=True)
    }
    return [found.get(name) for name in forward.value_names]
