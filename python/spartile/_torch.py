"""PyTorch: its tensors, and the operator `spartile::run`, which stands for every op.

The operator is a pure function of its arguments: an op as text, the index arrays and the values.
So it can be traced, cached and exported, and its gradient is another call of itself. It costs far
more than a small kernel, so calls that nothing traces go around it.

Inductor records a CUDA graph on copies of the inputs, and replays it on any others of their sizes.
No plan of one pattern can serve that, so `run` is tagged to stay outside such graphs. Calls that
need no such plan go through its twin, `run_capturable`.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from spartile import _devices, _torch_autograd, _torch_transforms
from spartile._array_api import LIBRARY_OF_TYPE, Array, Library
from spartile._calls import Call, as_number
from spartile._definition import Definition, definition_of
from spartile._devices import HOST
from spartile._errors import InputError
from spartile._signature import Bound
from spartile._topology import Coordinates, Pattern, Topology


class Torch(Library):
    # Unlike `Tensor.__dlpack__` it is not written in Python, and it orders no streams.
    to_dlpack = staticmethod(torch.to_dlpack)  # type: ignore[assignment, attr-defined]

    def run(
        self,
        op: Definition,
        topologies: list[Topology],
        values: list[Any],
        bound: Bound,
        device: str | None,
    ) -> list[Array]:
        if _is_intercepted(values):
            return _run_intercepted(op, topologies, values, bound, device)
        outputs = Call(op, self, topologies, values, bound, device).run()
        for at in op.signature.updated:
            torch.autograd.graph.increment_version(outputs[at])
        return outputs

    def empty(self, shape: tuple[int, ...], type: str, ordinal: int) -> Array:
        place = _CPU if ordinal == HOST else ordinal
        return torch.empty(size=shape, dtype=self.dtypes[type], device=place)

    def convert(self, array: Array, place: Any, dtype: Any = None) -> Array:
        return torch.as_tensor(array, dtype=dtype, device=place)

    def to_numpy(self, array: Array) -> Array:
        return array.cpu().numpy()

    def packed(self, array: Array) -> Array:
        return array.contiguous()

    def take(self, array: Array, rows: Array) -> Array:
        return array.index_select(0, rows)

    def move_axis(self, array: Array, source: int, destination: int) -> Array:
        return array.movedim(source, destination)  # Its alias `moveaxis` fails under `vmap`.

    def copy(self, array: Array) -> Array:
        with self.making_constants():
            return array.clone(memory_format=torch.contiguous_format)

    def plain(self, array: Array) -> Array:
        if type(array) in LIBRARY_OF_TYPE or self.is_tracing():
            return array
        return torch.empty(array.shape, dtype=array.dtype, device=array.device).copy_(array)

    def untracked(self, indices: Array) -> Array:
        while not self.is_compiling() and torch._C._functorch.is_gradtrackingtensor(indices):
            indices = torch._C._functorch.get_unwrapped(indices)
        return indices

    def require(self, conditions: Array, message: str) -> None:
        if conditions.is_cuda or self.is_tracing():
            # As PyTorch checks its own indices: on the device, with no wait.
            torch._assert_async(conditions.all(), message)
        else:
            super().require(conditions, message)

    def gpu_of(self, place: Any) -> int | None:
        return place.index if place.type == "cuda" else None

    def stream(self, ordinal: int) -> int:
        return torch._C._cuda_getCurrentRawStream(ordinal)

    def is_capturing(self) -> bool:
        is_started: bool = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
        return is_started and torch.cuda.is_current_stream_capturing()

    def is_compiling(self) -> bool:
        return torch.compiler.is_compiling()

    def is_tracing(self) -> bool:
        return (
            torch.compiler.is_compiling()
            or torch._C._len_torch_dispatch_stack() > 0
            or torch._C._are_functorch_transforms_active()
        )

    def outside_graphs(self, action: Callable[..., None], *arguments: Any) -> None:
        # Importing Dynamo takes seconds.
        if self.is_tracing() or "torch._dynamo" in sys.modules:
            _call_untraced(action, *arguments)
        else:
            action(*arguments)

    def making_constants(self) -> contextlib.AbstractContextManager[object]:
        # An inference tensor could not be saved for a later call's backward pass.
        return contextlib.nullcontext() if self.is_tracing() else torch.inference_mode(False)


TORCH = Torch(torch, Tensor)
LIBRARY_OF_TYPE.update({Tensor: TORCH, torch.nn.Parameter: TORCH})
_CPU = torch.device("cpu")
_TYPES = {dtype: type for type, dtype in TORCH.dtypes.items()}


@torch._compile._disable_dynamo
def _call_untraced(action: Callable[..., None], *arguments: Any) -> None:
    with torch._C._DisableFuncTorch(), torch._C._DisableTorchDispatch():
        action(*arguments)


def _needs_dispatcher(values: list[Any]) -> bool:
    if TORCH.is_tracing() or torch._C._is_tracing():
        return True
    for value in values:
        kind = type(value)
        if kind is Tensor or kind is torch.nn.Parameter:
            if value.is_conj() or value.is_neg():
                return True
        elif isinstance(value, Tensor):
            return True
    return False


def _is_intercepted(values: list[Any]) -> bool:
    """Whether the dispatcher, autocast or autograd must see the call."""
    if _needs_dispatcher(values) or torch._C._is_any_autocast_enabled():
        return True
    if forward_ad._current_level >= 0:
        return True
    for value in values:
        if getattr(value, "requires_grad", False):
            return torch.is_grad_enabled()
    return False


def _run_intercepted(
    op: Definition, topologies: list[Topology], values: list[Any], bound: Bound, device: str | None
) -> list[Tensor]:
    signature = op.signature
    tensors = [
        _scalar(value, parameter.name) if parameter.form == "scalar" else value
        for parameter, value in zip(signature.values, values, strict=True)
    ]
    for at in signature.updated.values():
        tensors[at] = tensors[at].clone()  # The gradient reads it as it was.
    place = _place(op, [array for topology in topologies for array in topology.arrays], tensors)
    if torch.is_autocast_enabled(place.type) and not signature.updated:
        tensors = _autocast(op, tensors, bound, place)
    # The backward pass runs where the forward did, whatever is configured by then.
    device = device or ("cuda" if place.type == "cuda" else _devices.settings.device)
    outputs = _apply(topologies, bound, device, op, tensors)
    return [
        values[signature.updated[at]].copy_(output) if at in signature.updated else output
        for at, output in enumerate(outputs)
    ]


def _apply(
    topologies: list[Topology], bound: Bound, device: str, op: Definition, values: list[Tensor]
) -> list[Tensor]:
    """A call that changes no input, and that autograd records."""
    is_transformed = _torch_transforms.are_active()
    if not is_transformed and not _needs_dispatcher(values):
        return list(_Eager.apply((topologies, bound, device), op, *values))
    indices = []
    for topology in topologies:
        topology.register(TORCH)
        indices += [torch.as_tensor(array) for array in topology.arrays]
    if is_transformed:
        launch = functools.partial(_dispatch, topologies, bound, device)
        return _torch_transforms.Transformable(op, launch)(indices, values)
    return _dispatch(topologies, bound, device, op, indices, values)


def _dispatch(
    topologies: list[Topology],
    bound: Bound,
    device: str,
    op: Definition,
    indices: Sequence[Tensor],
    values: Sequence[Tensor],
) -> list[Tensor]:
    """Calls the operator. `indices` are the topologies' arrays."""
    numbers = [number for topology in topologies for number in topology.numbers]
    extents = [(name, value) for name, value in bound if not isinstance(value, str)]
    types = [f"{name}={value}" for name, value in bound if isinstance(value, str)]
    names = " ".join([name for name, _ in extents] + types)
    sizes = [value for _, value in extents]
    run = _run_capturable if _is_capturable(op, topologies) else _run
    outputs: list[Tensor] = run(
        op.origin, device, list(indices), numbers, list(values), names, sizes
    )
    return outputs


def _is_capturable(op: Definition, topologies: list[Topology]) -> bool:
    """Not with scalars, which the host reads in each call, nor voxels, whose buffer is reused."""
    path = op.schedule.get("path")
    return not op.signature.scalars and all(
        isinstance(each, Pattern) and (path == "dynamic" if path else each.is_single_use)
        for each in topologies
    )


def _compute(
    topologies: list[Topology], bound: Bound, device: str, op: Definition, values: list[Tensor]
) -> list[Tensor]:
    values = list(values)
    for at in op.signature.updated.values():
        values[at] = values[at].clone(memory_format=torch.contiguous_format)
    return Call(op, TORCH, topologies, values, bound, device).run()


class _Eager(torch.autograd.Function):
    """`setting` is the topologies, the bindings and the device, which both passes share."""

    @staticmethod
    def forward(
        ctx: Any, setting: tuple[list[Topology], Bound, str], op: Definition, *values: Tensor
    ) -> tuple[Tensor, ...]:
        outputs = _compute(*setting, op, list(values))
        if any(ctx.needs_input_grad):
            ctx.run = functools.partial(_apply, *setting)
            ctx.save_for_backward(*_torch_autograd.setup_context(ctx, op, values, outputs))
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        if not TORCH.is_compiling() and any(
            map(torch._C._functorch.is_legacy_batchedtensor, grads)
        ):
            raise InputError(
                "torch.autograd's vectorize and is_grads_batched are not supported; use jacrev, "
                "hessian or vmap of torch.func"
            )
        return None, None, *_torch_autograd.gradients(ctx, ctx.saved_tensors, grads, ctx.run)


def _scalar(value: Any, name: str) -> Tensor:
    if isinstance(value, Tensor) and value.numel() == 1:
        return value.reshape(()) if value.dim() else value
    number = value if isinstance(value, int | float) else as_number(value, name)
    dtype = torch.complex128 if isinstance(number, complex) else torch.float64
    return torch.scalar_tensor(number, dtype=dtype, device=_CPU)


def _place(op: Definition, indices: list[Array], values: list[Tensor]) -> torch.device:
    for at, value in enumerate(values):
        if at not in op.signature.scalars:
            return value.device
    return torch.as_tensor(indices[0]).device if indices else _CPU


def _autocast(
    op: Definition, values: list[Tensor], bound: Bound, place: torch.device
) -> list[Tensor]:
    """Sparse products and convolutions take the lower precision, and transforms take float32."""
    chosen = torch.get_autocast_dtype(place.type) if op.signature.topologies else torch.float32
    cast = []
    for parameter, value in zip(op.signature.values, values, strict=True):
        name = parameter.type_parameter
        fixed = dict(bound).get(name) if name else parameter.type
        dtype = TORCH.dtype(str(fixed)) if fixed else chosen
        is_eligible = value.is_floating_point() and value.dtype != torch.float64
        should_cast = is_eligible and dtype.is_floating_point and parameter.form != "scalar"
        cast.append(value.to(dtype) if should_cast else value)
    return cast


def _topologies_of(
    op: Definition, indices: list[Tensor], numbers: list[int], reuse: bool | None = None
) -> Iterator[Topology]:
    arrays, sizes = iter(indices), iter(numbers)
    for parameter in op.signature.topologies:
        if parameter.form == "sparse":
            yield Pattern(TORCH, next(arrays), next(arrays), next(sizes), reuse)
        else:
            bounds = next(sizes), next(sizes), next(sizes)
            yield Coordinates(TORCH, next(arrays), bounds if any(bounds) else None)


def _bound_of(names: str, extents: list[int]) -> Bound:
    words = names.split()
    types = [word.partition("=")[::2] for word in words[len(extents) :]]
    return *zip(words, extents, strict=False), *types


def _fake_outputs(
    origin: str,
    device: str,
    indices: list[Tensor],
    numbers: list[int],
    values: list[Tensor],
    names: str,
    extents: list[int],
) -> list[Tensor]:
    op = definition_of(origin)
    layouts = [
        None if at in op.signature.scalars else (tuple(value.shape), _TYPES.get(value.dtype, ""))
        for at, value in enumerate(values)
    ]
    sizes = [each.sizes for each in _topologies_of(op, indices, numbers)]
    return [
        torch.empty(shape, dtype=TORCH.dtype(type), device=_place(op, indices, values))
        for shape, type in op.native.output_layouts(sizes, layouts, _bound_of(names, extents))
    ]


def _setup_context(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    origin, ctx.device, indices, ctx.numbers, values, ctx.names, ctx.extents = inputs
    op = definition_of(origin)
    ctx.save_for_backward(*_torch_autograd.setup_context(ctx, op, values, output), *indices)
    if not TORCH.is_tracing():  # Keeps their plans alive for the backward pass.
        ctx.topologies = [each.registered() for each in _topologies_of(op, indices, ctx.numbers)]


def _define_operator(name: str, is_capturable: bool) -> Any:
    tags = () if is_capturable else (torch.Tag.cudagraph_unsafe,)

    @torch.library.custom_op(name, mutates_args=(), tags=tags)
    def operator(
        origin: str,
        device: str,
        indices: list[Tensor],
        numbers: list[int],
        values: list[Tensor],
        names: str,
        extents: list[int],
    ) -> list[Tensor]:
        op = definition_of(origin)
        if is_capturable:
            topologies = list(_topologies_of(op, indices, numbers, reuse=False))
        else:
            topologies = [
                topology.registered() for topology in _topologies_of(op, indices, numbers)
            ]
        return _compute(topologies, _bound_of(names, extents), device, op, values)

    def backward(ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
        saved, count = ctx.saved_tensors, len(ctx.saved_names)
        indices = list(saved[count:])

        def run(op: Definition, values: list[Tensor]) -> Any:
            return operator(
                op.origin, ctx.device, indices, ctx.numbers, values, ctx.names, ctx.extents
            )

        nothing = [
            [None] * len(each) if isinstance(each, list) else None for each in ctx.needs_input_grad
        ]
        return *nothing[:4], _torch_autograd.gradients(ctx, saved[:count], grads, run), *nothing[5:]

    operator.register_fake(_fake_outputs)
    operator.register_autograd(backward, setup_context=_setup_context)
    return operator


_run = _define_operator("spartile::run", is_capturable=False)
_run_capturable = _define_operator("spartile::run_capturable", is_capturable=True)
