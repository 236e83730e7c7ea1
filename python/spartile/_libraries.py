"""The array libraries other than PyTorch, and which one an array belongs to."""

import functools
import sys
from typing import Any

import numpy as np

from spartile import _devices, _native
from spartile._array_api import LIBRARY_OF_TYPE, Array, Library
from spartile._calls import Call
from spartile._definition import Definition
from spartile._devices import HOST
from spartile._errors import InputError
from spartile._signature import Bound
from spartile._topology import Topology


class NumpyLike(Library):
    """A library with no autograd or tracing for a call to take part in."""

    def run(
        self,
        op: Definition,
        topologies: list[Topology],
        values: list[Any],
        bound: Bound,
        device: str | None,
    ) -> list[Array]:
        return Call(op, self, topologies, values, bound, device).run()


class Numpy(NumpyLike):
    # It returns its argument, and is quicker than a function in Python.
    to_dlpack = staticmethod(np.asanyarray)  # type: ignore[assignment]

    def empty(self, shape: tuple[int, ...], type: str, ordinal: int) -> Array:
        return np.empty(shape, self.dtypes.get(type) or self.dtype(type))


class Cupy(NumpyLike):
    def to_dlpack(self, array: Array) -> object:
        return array.__dlpack__(stream=-1)

    def empty(self, shape: tuple[int, ...], type: str, ordinal: int) -> Array:
        with self.module.cuda.Device(ordinal):
            return super().empty(shape, type, ordinal)

    def place(self, array: Array) -> Any:
        return array.device.id

    def convert(self, array: Array, place: Any, dtype: Any = None) -> Array:
        with self.module.cuda.Device(place):
            return self.module.asarray(array, dtype)

    def ones(self, count: int, place: Any, dtype: Any) -> Array:
        with self.module.cuda.Device(place):
            return self.module.ones(count, dtype)

    def arange(self, count: int, like: Array) -> Array:
        with like.device:
            return self.module.arange(count, dtype=like.dtype)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def argsort(self, keys: Array) -> Array:
        return keys.argsort()  # It is always stable.

    def stream(self, ordinal: int) -> int:
        return int(self.module.cuda.get_current_stream(ordinal).ptr)

    def gpu_of(self, place: Any) -> int | None:
        return int(place)

    def copy(self, array: Array) -> Array:
        return array.copy()

    def is_capturing(self) -> bool:
        return bool(self.module.cuda.get_current_stream().is_capturing())


class Immutable(NumpyLike):
    """Any other library, such as JAX. Its arrays may be immutable and its streams are unknown, so
    outputs are Spartile's memory, and are handed over once they are written."""

    def run(
        self,
        op: Definition,
        topologies: list[Topology],
        values: list[Any],
        bound: Bound,
        device: str | None,
    ) -> list[Array]:
        if op.signature.updated:
            raise InputError(f"arrays of {self.module.__name__} cannot be passed as 'inout'")
        outputs = super().run(op, topologies, values, bound, device)
        if (ordinal := _native.locate(outputs[0])[0]) != HOST:
            _devices.runtime_for(ordinal, None).synchronize()
        return [self.from_dlpack(output) for output in outputs]

    def empty(self, shape: tuple[int, ...], type: str, ordinal: int) -> Array:
        runtime = _devices.runtime_for(ordinal, "cpu" if ordinal == HOST else None)
        return runtime._native.allocate(shape, type, ordinal)

    def packed(self, array: Array) -> Array:
        return self.module.asarray(array, copy=True)

    copy = packed


NUMPY = LIBRARY_OF_TYPE[np.ndarray] = Numpy(np, np.ndarray)


def library_of(array: Array, name: str) -> Library:
    if type(array) in LIBRARY_OF_TYPE:
        return LIBRARY_OF_TYPE[type(array)]
    if isinstance(array, np.ma.MaskedArray):
        raise InputError(f"'{name}' is a masked array, and no op reads a mask; pass its filled()")
    if isinstance(array, np.ndarray):
        return NUMPY
    # Spartile never imports these libraries first: a caller who has their arrays has done so.
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        return torch_library()
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return _library(Cupy, sys.modules["cupy"], sys.modules["cupy"].ndarray)
    if hasattr(array, "__dlpack__") and hasattr(array, "__array_namespace__"):
        array_type: type = type(array)
        return _library(Immutable, array.__array_namespace__(), array_type)
    raise InputError(f"'{name}' must be an array, and not a {type(array).__name__}")


def torch_library() -> Library:
    from spartile._torch import TORCH

    return TORCH


@functools.cache
def _library(kind: type[Library], module: Any, array_type: type) -> Library:
    return kind(module, array_type)
