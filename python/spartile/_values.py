"""A sparse matrix's values, and the arrays that calls make for it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spartile._array_api import TYPE_NAMES, Array, Library
from spartile._errors import InputError
from spartile._libraries import NUMPY, library_of
from spartile._versions import mark_changeable, mark_constant


def ones(library: Library, count: int, place: Any, dtype: Any) -> Array:
    """The values of a matrix that has none."""
    made = library.ones(count, place, dtype)
    return mark_constant(made) if library.makes_real_arrays() else made


class Constants:
    """Arrays that are made once for each library, device and stream."""

    def __init__(self) -> None:
        self._made: dict[object, dict[int, Array]] = {}
        self._captured: dict[int, Array] = {}

    def get(
        self, library: Library, place: Any, name: object, make: Callable[..., Array], *given: Any
    ) -> Array:
        made = self._made.get((library, place, name))
        gpu = library.gpu_of(place)
        if made is not None and gpu is None:
            return made[0]
        if not library.makes_real_arrays():
            if made is None:
                return make(*given)
            # A capture starts with the device idle, so any stream's will do.
            array = next(iter(made.values()))
            if not library.is_tracing():
                self._captured[id(array)] = array
            return array
        stream = 0 if gpu is None else library.stream(gpu)
        if made is None or stream not in made:
            with library.making_constants():
                made = (made or {}) | {stream: make(*given)}
            self._made[library, place, name] = made
        return made[stream]

    def clear(self) -> None:
        """Arrays that a CUDA graph has captured stay alive, since its replays read them."""
        self._made = {}


class Values:
    """If the array `is_shared` with the user, it may change in place at any time. None is ones."""

    def __init__(self, array: Array, is_shared: bool = True) -> None:
        self.array = array
        self._is_shared = is_shared
        self._dtype_name = "" if array is None else _name_of(array.dtype)
        self._converted = Constants()
        self._converted_from = b""
        if not is_shared:
            mark_constant(array)

    def share(self) -> Array:
        """The array, for a caller who may then change it."""
        self._is_shared = True
        mark_changeable(self.array)
        return self.array

    def type(self) -> str | None:
        """Spartile's name for their type, if that is real or complex."""
        name = self._dtype_name
        known = (type for type in TYPE_NAMES if TYPE_NAMES[type] == name)
        return next(known, None) if _kind_of(name) > 0 else None

    def convert(
        self, library: Library, place: Any, dtype: Any, sort: Callable[[Library, Array], Array]
    ) -> Array:
        """The values for a call. Those converted from NumPy's are cached until they change."""
        array = self.array
        is_own = isinstance(array, library.array_type)
        if is_own and (library is not NUMPY or array.dtype == dtype):
            is_ready = array.dtype == dtype
            return sort(
                library, array if is_ready else self._cast(library, library.place(array), dtype)
            )

        def make() -> Array:
            return sort(library, self._cast(library, place, dtype))

        if not isinstance(array, np.ndarray) or (self._is_shared and library.is_tracing()):
            return make()
        if self._is_shared and (present := array.tobytes()) != self._converted_from:
            self._converted.clear()
            self._converted_from = present

        def make_constant() -> Array:
            made = make()
            # On the host, another library's array of the same type is a view of NumPy's.
            is_copy = _name_of(made.dtype) != self._dtype_name or library.gpu_of(place) is not None
            return mark_constant(made) if is_copy and library.makes_real_arrays() else made

        return self._converted.get(library, place, dtype, make_constant)

    def _cast(self, library: Library, place: Any, dtype: Any) -> Array:
        """Rounding is allowed, but not dropping a fraction or an imaginary part."""
        array = self.array
        given, wanted = self._dtype_name, _name_of(dtype)
        if given == wanted or _kind_of(given) > _kind_of(wanted):
            return library.convert(array, place)
        if _kind_of(wanted) == 0:
            own = library_of(array, "values")
            type = next(type for type in TYPE_NAMES if TYPE_NAMES[type] == wanted)
            narrowed = own.convert(array, own.place(array), own.dtype(type))
            own.require(narrowed == array, f"the values are {given}, and {wanted} cannot hold them")
        elif isinstance(array, np.ndarray) and not library.is_tracing():
            _require_range(array, wanted)
        return library.convert(array, place, dtype)


def _require_range(values: Array, wanted: str) -> None:
    limits = np.finfo("float32" if wanted == "bfloat16" else wanted)
    largest = float(np.abs(values).max(initial=0, where=np.isfinite(values)))
    if largest > float(limits.max) or 0 < largest < float(limits.tiny):
        raise InputError(
            f"the matrix's values reach {largest:g}, which {wanted} cannot hold. They take the "
            "type of the call's dense inputs, so widen those, or else convert the values yourself"
        )


def _name_of(dtype: Any) -> str:
    return str(getattr(dtype, "__name__", dtype)).rpartition(".")[2]


def _kind_of(name: str) -> int:
    return 2 if "complex" in name else 1 if "float" in name else 0


def common_type(all_values: list[Values]) -> str:
    """As NumPy promotes them, except that integers are i64. For none it is f32."""
    names = {values._dtype_name for values in all_values} or {"float32"}
    if names != {"bfloat16"}:
        names = {np.result_type(*(name.replace("bfloat16", "float32") for name in names)).name}
    (name,) = names
    known = (type for type in TYPE_NAMES if TYPE_NAMES[type] == name)
    return next(known, "f64") if _kind_of(name) > 0 else "i64"
