"""The derivatives of a call under PyTorch's autograd, which are calls of derived ops."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from spartile._definition import Definition
from spartile._errors import Error

Run = Callable[[Definition, list[Tensor]], list[Tensor]]
"""Calls an op on the topologies of the call that is being differentiated."""


@functools.lru_cache(maxsize=1024)
def _derived(op: Definition, wanted: tuple[str, ...]) -> Definition:
    return op.gradient(wanted)


def setup_context(
    ctx: Any, op: Definition, values: Sequence[Tensor], outputs: list[Tensor]
) -> list[Tensor]:
    """Notes the call in `ctx`, and returns the tensors that `gradients` needs as `saved`."""
    known = dict(zip(op.signature.value_names, values, strict=True))
    ctx.op, ctx.wanted = op, tuple(name for name, value in known.items() if value.requires_grad)
    # An op that has no gradient is refused only if one is asked for.
    with contextlib.suppress(Error):
        needed = _derived(op, ctx.wanted).signature.position
        named = zip(op.signature.output_names, outputs, strict=True)
        known = {name: value for name, value in named if name in needed} | known
    ctx.saved_names = list(known)
    return list(known.values())


def gradients(
    ctx: Any, saved: Sequence[Tensor], grads: Sequence[Tensor], run: Run
) -> list[Tensor | None]:
    """One for each value of the call in `ctx`."""
    forward, derived = ctx.op.signature, _derived(ctx.op, ctx.wanted)
    known = dict(zip(ctx.saved_names, saved, strict=True))
    given = dict(zip(forward.output_names, grads, strict=True))
    values = _inputs_of(derived, known, given)
    found = {
        each.gradient_of: result.to(known[each.gradient_of])
        for each, result in zip(derived.signature.outputs, run(derived, values), strict=True)
    }
    return [found.get(name) for name in forward.value_names]


def tangents(
    op: Definition,
    values: Sequence[Tensor],
    outputs: Sequence[Tensor],
    given: Sequence[Tensor | None],
    run: Run,
) -> list[Tensor | None]:
    """One for each output, from those `given` for the values.

    The gradient op applies the Jacobian's adjoint to the outputs' gradients. It is linear in those,
    so its own gradient with respect to them applies the Jacobian, wherever it is taken.
    """
    names = op.signature.value_names
    moving = {name: each for name, each in zip(names, given, strict=True) if each is not None}
    adjoint = _derived(op, tuple(moving))
    seeds = {each.gradient_of: each.name for each in adjoint.signature.values if each.gradient_of}
    jacobian = _derived(adjoint, tuple(seeds.values()))

    results = dict(zip(op.signature.output_names, outputs, strict=True))
    zeros = {name: torch.zeros_like(results[name]) for name in seeds}
    inputs = _inputs_of(adjoint, results | dict(zip(names, values, strict=True)), zeros)
    known = dict(zip(adjoint.signature.value_names, inputs, strict=True))
    directions = {each.name: moving[each.gradient_of] for each in adjoint.signature.outputs}
    # At a gradient of zero, the gradient op's outputs are zero.
    known |= {
        name: torch.zeros_like(each)
        for name, each in directions.items()
        if name in jacobian.signature.position
    }
    products = run(jacobian, _inputs_of(jacobian, known, directions))
    found = {
        each.gradient_of: product
        for each, product in zip(jacobian.signature.outputs, products, strict=True)
    }
    return [found[seeds[name]] if name in seeds else None for name in results]


def _inputs_of(
    derived: Definition, known: dict[str, Tensor], grads: dict[str, Tensor]
) -> list[Tensor]:
    """`known` has the forward op's inputs and outputs, and `grads` its outputs' gradients."""
    return [
        grads[each.gradient_of].contiguous() if each.gradient_of else known[each.name]
        for each in derived.signature.values
    ]
