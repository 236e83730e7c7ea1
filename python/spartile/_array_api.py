"""What Spartile needs of an array library: making arrays, moving them, and streams."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from spartile._definition import Definition
from spartile._errors import InputError
from spartile._signature import Bound

Array = Any
"""An array of NumPy, PyTorch, CuPy, JAX, or another library that has DLPack."""

TYPE_NAMES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "i32": "int32",
    "i64": "int64",
    "bool": "bool",
    "c64": "complex64",
    "c128": "complex128",
}


class Library:
    """The defaults are for arrays that can be written in place, and follow the array API.

    A `place` is a device as the library names it, and an `ordinal` is one as Spartile does.
    """

    def __init__(self, module: Any, array_type: type) -> None:
        self.module = module
        self.array_type = array_type
        self.dtypes = {
            type: getattr(module, name)
            for type, name in TYPE_NAMES.items()
            if hasattr(module, name)
        }

    def run(
        self,
        op: Definition,
        topologies: list[Any],
        values: list[Any],
        bound: Bound,
        device: str | None,
    ) -> list[Array]:
        """Calls `op` on this library's arrays."""
        raise NotImplementedError

    def to_dlpack(self, array: Array) -> object:
        """Something that DLPack can read, with no copy and no wait."""
        return array

    def from_dlpack(self, exported: object) -> Array:
        return self.module.from_dlpack(exported)

    def dtype(self, type: str) -> Any:
        if type not in self.dtypes:
            known = ", ".join(self.dtypes)
            raise InputError(f"{self.module.__name__} has no type '{type}', only {known}")
        return self.dtypes[type]

    def empty(self, shape: tuple[int, ...], type: str, ordinal: int) -> Array:
        return self.module.empty(shape, self.dtype(type))

    def place(self, array: Array) -> Any:
        return array.device

    def convert(self, array: Array, place: Any, dtype: Any = None) -> Array:
        """`array`, of any library, in this one. It is a copy only if it must be."""
        return self.module.asarray(array, dtype=dtype, device=place)

    def to_numpy(self, array: Array) -> Array:
        """On the host. It waits for a GPU."""
        return np.asarray(array)

    def packed(self, array: Array) -> Array:
        return self.module.ascontiguousarray(array)

    def copy(self, array: Array) -> Array:
        return self.module.array(array, order="C")

    def plain(self, array: Array) -> Array:
        """A copy that DLPack can export, if `array` is of a subclass that it cannot."""
        return array

    def untracked(self, indices: Array) -> Array:
        """The integers themselves, if a transform that takes derivatives has wrapped them."""
        return indices

    def ones(self, count: int, place: Any, dtype: Any) -> Array:
        return self.module.ones((count,), dtype=dtype, device=place)

    def take(self, array: Array, rows: Array) -> Array:
        return self.module.take(array, rows, axis=0)

    def move_axis(self, array: Array, source: int, destination: int) -> Array:
        return self.module.moveaxis(array, source, destination)

    def arange(self, count: int, like: Array) -> Array:
        return self.module.arange(count, dtype=like.dtype, device=like.device)

    def argsort(self, keys: Array) -> Array:
        return self.module.argsort(keys, stable=True)

    def require_below(self, indices: Array, end: int, message: str) -> None:
        self.require((indices >= 0) & (indices < end), message)

    def require(self, conditions: Array, message: str) -> None:
        if not bool(conditions.all()):
            raise InputError(message)

    def gpu_of(self, place: Any) -> int | None:
        """Its ordinal, if it is a GPU whose streams are known."""
        return None

    def stream(self, ordinal: int) -> int:
        return 0

    def is_capturing(self) -> bool:
        return False

    def is_compiling(self) -> bool:
        """Whether what is made now will be made anew in each call of a compiled function."""
        return False

    def is_tracing(self) -> bool:
        """Whether arrays are placeholders for those of later calls, and so must not be kept."""
        return False

    def makes_real_arrays(self) -> bool:
        """False while tracing, and in a capture, where arrays get no values until a replay."""
        return not (self.is_tracing() or self.is_capturing())

    def outside_graphs(self, action: Callable[..., None], *arguments: Any) -> None:
        """Calls `action` where no compiler traces it."""
        action(*arguments)

    def making_constants(self) -> contextlib.AbstractContextManager[object]:
        """Surrounds the making of arrays that are kept for later calls."""
        return contextlib.nullcontext()


LIBRARY_OF_TYPE: dict[type, Library] = {}
"""For the types of array that can be used as they are. Their subclasses need more checks."""
