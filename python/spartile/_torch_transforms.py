"""A call under `torch.func`, or in forward mode. PyTorch's custom operators support neither."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from spartile import _torch_autograd
from spartile._definition import Definition


def are_active() -> bool:
    return forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active()


@dataclasses.dataclass(frozen=True)
class Transformable:
    """`launch` runs an op on index arrays and values that no transform wraps.

    The index arrays are arguments, since those that were made under a transform are wrapped too.
    """

    op: Definition
    launch: Callable[[Definition, Sequence[Tensor], Sequence[Tensor]], list[Tensor]]

    @torch._compile._disable_dynamo  # Dynamo cannot trace a function that has a `jvp`.
    def __call__(self, indices: Sequence[Tensor], values: Sequence[Tensor]) -> list[Tensor]:
        return list(_Function.apply(self, *values, *indices))

    def split(self, tensors: Sequence[Tensor]) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
        """The index arrays and the values among `_Function`'s tensors."""
        count = len(self.op.signature.values)
        return tensors[count:], tensors[:count]

    def on(self, indices: Sequence[Tensor]) -> _torch_autograd.Run:
        """Runs other ops on the same topologies."""
        return lambda op, values: Transformable(op, self.launch)(indices, values)


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(call: Transformable, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(call.launch(call.op, *call.split(tensors)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        ctx.call, *tensors = inputs
        indices, values = ctx.call.split(tensors)
        saved = _torch_autograd.setup_context(ctx, ctx.call.op, values, list(output))
        ctx.save_for_backward(*saved, *indices)
        ctx.save_for_forward(*tensors, *output)
        # Otherwise an input with no tangent would get zeros, and its derivative would be computed.
        ctx.set_materialize_grads(False)
        ctx.layouts = [(each.shape, each.dtype, each.device) for each in output]

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        saved, count = ctx.saved_tensors, len(ctx.saved_names)
        indices = saved[count:]
        given = [
            torch.zeros(shape, dtype=dtype, device=device) if grad is None else grad
            for grad, (shape, dtype, device) in zip(grads, ctx.layouts, strict=True)
        ]
        found = _torch_autograd.gradients(ctx, saved[:count], given, ctx.call.on(indices))
        return None, *found, *[None] * len(indices)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
        # PyTorch turns forward mode off here, which would make `jvp` of `jvp` zero. So turn it on,
        # and drop only this level's tangents.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = [_primal(each) for each in ctx.saved_tensors]
            indices, values = ctx.call.split(saved[: len(tangents)])
            outputs, run = saved[len(tangents) :], ctx.call.on(indices)
            return tuple(
                _torch_autograd.tangents(ctx.op, values, outputs, tangents[: len(values)], run)
            )

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[int | None, ...], call: Transformable, *tensors: Tensor
    ) -> tuple[tuple[Tensor, ...], int]:
        """A spec's ranks are fixed, so each sample is a call. They all share one plan."""
        count = max(info.batch_size, 1)
        columns = [
            [tensor] * count if dim is None else _samples(tensor, dim)
            for tensor, dim in zip(tensors, in_dims[1:], strict=True)
        ]
        results = [call(*call.split(sample)) for sample in zip(*columns, strict=True)]
        return tuple(torch.stack(each)[: info.batch_size] for each in zip(*results, strict=True)), 0


def _primal(tensor: Tensor) -> Tensor:
    primal: Tensor = forward_ad.unpack_dual(tensor).primal  # type: ignore[no-untyped-call]
    return primal


def _samples(tensor: Tensor, dim: int) -> Sequence[Tensor]:
    """An empty batch gives one sample of zeros, from which the outputs get their shapes."""
    return tensor.unbind(dim) or [tensor.sum(dim, dtype=tensor.dtype)]
