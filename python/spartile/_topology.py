"""Where a sparse input has its elements: a CSR pattern, or the coordinates of voxels."""

import weakref
from collections.abc import MutableMapping
from typing import Any, ClassVar, Self

from spartile import _native
from spartile._array_api import Array, Library
from spartile._errors import InputError

Axes = tuple[int, int, int]


class Topology:
    """Index arrays that never change, and the `numbers` that complete their meaning.

    PyTorch's operators take only tensors and numbers. To get back to this object, and so to its
    plans, they look it up in a registry by the arrays' addresses.
    """

    _registry: ClassVar[weakref.WeakValueDictionary[object, Any]] = weakref.WeakValueDictionary()
    sizes: tuple[int, ...]

    def __init__(self, library: Library, arrays: list[Array], numbers: list[int]) -> None:
        self.library = library
        self.arrays = arrays
        self.numbers = numbers
        self._locations: list[tuple[int, int, int]] = []

    # Not `cached_property`, whose one lock a forked child may inherit held.
    @property
    def locations(self) -> list[tuple[int, int, int]]:
        if not self._locations:
            self._locations = [_native.locate(self.library.to_dlpack(each)) for each in self.arrays]
        return self._locations

    @property
    def ordinal(self) -> int:
        return self.locations[0][0]

    def native(self) -> _native.CsrArrays | tuple[int, int]:
        """What `_native.Call` takes."""
        raise NotImplementedError

    def register(self, caller: Library) -> None:
        if not caller.is_tracing():
            self._registry[self._key()] = self

    def registered(self) -> Self:
        """The live topology that has the same arrays, or else this one."""
        found: Self = self._registry.get(self._key(), self)
        return found

    def _key(self) -> object:
        return type(self), *self.locations, *self.numbers


class Pattern(Topology):
    """A CSR pattern, whose `sizes` are its rows, columns and entries. `reuse` is as in `Sparse`."""

    def __init__(
        self,
        library: Library,
        offsets: Array,
        indices: Array,
        columns: int,
        reuse: bool | None = None,
    ) -> None:
        super().__init__(library, [offsets, indices], [columns])
        self.sizes = (offsets.shape[0] - 1, columns, indices.shape[0])
        self.reuse = reuse
        self.is_single_use = reuse is False or library.is_compiling()
        self._native: _native.CsrArrays | None = None
        self._products: weakref.WeakKeyDictionary[Pattern, Pattern] | None = None

    def native(self) -> _native.CsrArrays:
        """It holds the pattern's plans. It is made late, since traced arrays have no memory."""
        if self._native is None:
            offsets, indices = map(self.library.to_dlpack, self.arrays)
            reuse = None if self.reuse is None else bool(self.reuse)
            self._native = _native.CsrArrays(self.sizes[0], self.sizes[1], offsets, indices, reuse)
        return self._native

    def times(self, right: "Pattern") -> "Pattern":
        """The product's pattern. It is kept, unless either one's arrays may change."""
        if self._products is None or self.reuse is False or right.reuse is False:
            self._products = weakref.WeakKeyDictionary()
        if right not in self._products:
            self.library.outside_graphs(self._derive_product, self._products, right)
        return self._products[right]

    def _derive_product(
        self, products: MutableMapping["Pattern", "Pattern"], right: "Pattern"
    ) -> None:
        library = self.library
        if library.is_capturing():
            raise InputError("a product's pattern must be derived before a graph is captured")
        derived = _native.pattern_product(self._on_host(), right._on_host())
        with library.making_constants():
            place = library.place(self.arrays[0])
            offsets, indices = (library.convert(each, place) for each in derived)
        products[right] = Pattern(library, offsets, indices, right.sizes[1], self.reuse)
        products[right].register(library)

    def _on_host(self) -> tuple[Array, Array, int]:
        offsets, indices = (self.library.to_numpy(each).astype("int64") for each in self.arrays)
        return offsets, indices, self.sizes[1]


class Coordinates(Topology):
    """Those of one `Voxels`. `level` counts the strided layers that led to them."""

    def __init__(self, library: Library, coordinates: Array, bounds: Axes | None) -> None:
        super().__init__(library, [coordinates], list(bounds or (0, 0, 0)))
        self.sizes = (coordinates.shape[0],)
        self.bounds = bounds
        self.level = 0
        self.buffers: dict[object, Any] = {}  # Those it has used, whose plans it keeps alive.

    def native(self) -> tuple[int, int]:
        return self.sizes[0], self.ordinal
