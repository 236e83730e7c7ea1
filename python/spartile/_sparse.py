"""Sparse matrices and graphs."""

from collections.abc import Sequence
from typing import Any, Self

from spartile import _matmul
from spartile._array_api import Array, Library
from spartile._errors import InputError
from spartile._libraries import NUMPY, library_of, torch_library
from spartile._signature import whole_number
from spartile._topology import Pattern
from spartile._values import Constants, Values, ones


class Sparse:
    """A sparse pattern, with a value for each entry. It keeps its plans, so make it once.

    `source` is a SciPy or CuPy sparse matrix, a PyTorch sparse tensor, or an `edge_index`, which
    needs a `shape` of (rows, columns). As in PyTorch Geometric, `edge_index[1]` are the rows, which
    receive, and `edge_index[0]` the columns. Arrays with a row for each edge keep its order.

    `values` replace the source's own. Those of an `edge_index` are 1. Each call reads them anew.

    With `reuse` true the pattern is planned at once, and with false never. By default one on a GPU
    is planned after it has been reused for a while.
    """

    _pattern: Pattern
    _order: Array  # The caller's entry at each position of the pattern.
    __array_ufunc__ = None  # So that NumPy leaves `array @ sparse` to `__rmatmul__`.

    def __init__(
        self,
        source: Any,
        shape: Sequence[int] | None = None,
        values: Array = None,
        *,
        reuse: bool | None = None,
    ) -> None:
        self._clear()
        if hasattr(source, "tocsr"):
            self._set_from_scipy(source, reuse)
        elif _is_sparse_tensor(source):
            library_of(source, "source").outside_graphs(self._set_from_tensor, source, reuse)
        else:
            self._set_from_edges(source, shape, reuse)
            self._is_edge_index = True
        if shape is not None and tuple(shape) != self.shape:
            raise InputError(f"the matrix has the shape {self.shape}, and not {tuple(shape)}")
        if values is not None:
            self._set_values(values)

    @classmethod
    def from_csr(
        cls,
        offsets: Array,
        indices: Array,
        shape: Sequence[int],
        values: Array = None,
        *,
        reuse: bool | None = None,
    ) -> Self:
        """From CSR arrays. They are copied, unless `reuse` is false and each call reads them."""
        sparse = object.__new__(cls)
        sparse._clear()
        sparse._set_from_csr(offsets, indices, shape, reuse, copies=reuse is not False)
        sparse._set_values(values)
        return sparse

    @property
    def shape(self) -> tuple[int, int]:
        return self._pattern.sizes[0], self._pattern.sizes[1]

    @property
    def nnz(self) -> int:
        return int(self._pattern.sizes[2])

    @property
    def values(self) -> Array:
        """In the caller's order. None stands for ones."""
        self._refresh()
        return self._values.share()

    def with_values(self, values: Array) -> Self:
        """The same pattern and plans, with other values."""
        self._refresh()
        other = object.__new__(type(self))
        other._clear()
        other._share_pattern(self)
        other._is_edge_index, other._has_two_orders = self._is_edge_index, self._has_two_orders
        other._set_values(values)
        return other

    @property
    def T(self) -> Self:
        """The transpose, with the same values and the same order of entries."""
        other = object.__new__(type(self))
        other._clear()
        other._set_transpose_of(self)
        return other

    def to(self, device: Any) -> Self:
        """This matrix as PyTorch's tensors on `device`. It is itself if it is there already."""
        library, values = torch_library(), self.values
        try:
            place = library.module.device(device)
        except (RuntimeError, TypeError) as error:
            raise InputError(
                f"'to' takes one of PyTorch's devices, and not {device!r}. Values take the type of "
                "each call's dense inputs, and `configure` chooses where the host's arrays run"
            ) from error
        own = [*self._pattern.arrays, self._order, values]
        moved = [None if each is None else library.convert(each, place) for each in own]
        if all(after is before for after, before in zip(moved, own, strict=True)):
            return self
        offsets, indices, order, values = moved
        other = self.from_csr(offsets, indices, self.shape, values, reuse=self._pattern.reuse)
        other._order = order
        other._is_edge_index, other._has_two_orders = self._is_edge_index, self._has_two_orders
        return other

    def csr(self) -> tuple[Array, Array, Array]:
        """Copies of the values, columns and offsets, as SciPy's `csr_array` takes them."""
        values, library = self.values, self._pattern.library
        offsets, indices = map(library.copy, self._pattern.arrays)
        if values is None:
            values = library.ones(self.nnz, library.place(offsets), library.dtype("f32"))
        library = library_of(values, "values")
        return library.copy(self._in_pattern_order(library, values)), indices, offsets

    def product(self, other: "Sparse") -> Self:
        """The pattern of `self @ other`, with sorted rows and no values. It is derived once."""
        if not isinstance(other, Sparse):
            raise InputError(f"'product' takes a Sparse, and not a {type(other).__name__}")
        self._refresh()
        other._refresh()
        result = object.__new__(type(self))
        result._clear()
        result._pattern = self._pattern.times(other._pattern)
        return result

    def __matmul__(self, other: "Array | Sparse") -> "Array | Sparse":
        if hasattr(other, "tocsr") or _is_sparse_tensor(other):
            other = Sparse(other)
        if isinstance(other, Sparse):
            result = self.product(other)
            patterns = [self._pattern, other._pattern, result._pattern]
            factors = [(each._values, each._values_as) for each in (self, other)]
            return result.with_values(_matmul.of_two_sparse(patterns, factors))
        self._refresh()
        return _matmul.from_left(self._pattern, self._values_as, other)

    def __rmatmul__(self, dense: Array) -> Array:
        self._refresh()
        return _matmul.from_right(self._pattern, self._values_as, dense)

    def __repr__(self) -> str:
        return f"spartile.Sparse(shape={self.shape}, nnz={self.nnz})"

    def __copy__(self) -> Self:
        self._values.share()  # The user can reach them through the copy.
        other = object.__new__(type(self))
        other.__setstate__(self.__getstate__())
        return other

    def __getstate__(self) -> tuple[Any, ...]:
        if self._followed is not None:
            self._refresh()
        csr = *self._pattern.arrays, self.shape, self._pattern.reuse
        values = None if self._is_tracking else self._values.array
        tensor = self._tensor if self._is_tracking else None
        return *csr, self._order, values, self._is_edge_index, self._has_two_orders, tensor

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._clear()
        self._set_from_csr(*state[:4])
        self._order, self._values = state[4], Values(state[5])
        self._is_edge_index, self._has_two_orders, tensor = state[6:] or (False, False, None)
        if tensor is not None:
            self._set_from_tensor(tensor, self._pattern.reuse)

    def _clear(self) -> None:
        self._order = None
        self._is_edge_index = False
        self._has_two_orders = False  # The source's order of entries is not its CSR form's.
        self._values = Values(None)
        self._constants = Constants()
        # Empty or of one element, so that all matrices with this pattern can share it.
        self._transposed_pattern: list[Sparse] = []
        self._transpose: Sparse | None = None  # The same, with this matrix's values.
        self._is_tracking = self._tensor_keeps_values = False
        self._followed: Sparse | None = None  # The transpose, if that tracks a tensor.

    def _share_pattern(self, other: "Sparse") -> None:
        self._pattern, self._order, self._constants = other._pattern, other._order, other._constants
        self._transposed_pattern = other._transposed_pattern

    def _set_transpose_of(self, other: "Sparse") -> None:
        self._values = Values(other.values)
        self._share_pattern(other._swapped())
        self._is_edge_index, self._has_two_orders = other._is_edge_index, other._has_two_orders
        self._followed = other if other._is_tracking or other._followed is not None else None

    def _set_from_csr(
        self,
        offsets: Array,
        indices: Array,
        shape: Sequence[int],
        reuse: bool | None,
        copies: bool = False,
    ) -> None:
        rows, columns = _checked_shape(shape)
        library = library_of(offsets, "offsets")
        if library_of(indices, "indices") is not library or indices.ndim != 1:
            raise InputError("a pattern's offsets and indices are vectors of one library")
        if tuple(offsets.shape) != (rows + 1,):
            raise InputError(f"{rows} rows need {rows + 1} offsets, not {tuple(offsets.shape)}")
        take = library.copy if copies else library.packed
        offsets, indices = take(library.plain(offsets)), take(library.plain(indices))
        self._pattern = Pattern(library, offsets, indices, columns, reuse)
        self._pattern.register(library)

    def _set_from_scipy(self, matrix: Any, reuse: bool | None) -> None:
        # A copy, since SciPy sorts a matrix's arrays in place when it sees fit.
        csr = matrix.tocsr(copy=True)
        if reuse is None and library_of(csr.data, "data") is NUMPY:
            reuse = True
        self._set_from_csr(csr.indptr, csr.indices, csr.shape, reuse)
        self._values = Values(csr.data, is_shared=False)
        if matrix.format in ("csc", "coo"):
            own, sorted = matrix.tocoo(), csr.tocoo()
            self._has_two_orders = own.nnz != csr.nnz or bool(
                ((own.row != sorted.row) | (own.col != sorted.col)).any()
            )

    def _set_from_tensor(self, tensor: Any, reuse: bool | None) -> None:
        from spartile._torch_sparse import TrackedTensor

        self._tensor, self._tracked = tensor, TrackedTensor(tensor)
        self._is_tracking = True
        self._tensor_keeps_values = not tensor.is_sparse and not tensor.requires_grad
        self._read_tensor(reuse)

    def _read_tensor(self, reuse: bool | None) -> None:
        is_new, values = self._tracked.read()
        if is_new:
            self._order, self._constants, self._transposed_pattern = None, Constants(), []
            self._has_two_orders = self._tracked.has_two_orders()
            with library_of(values, "values").making_constants():
                if csr := self._tracked.csr():
                    self._set_from_csr(*csr, self._tensor.shape, reuse)
                else:
                    self._set_from_edges(self._tracked.edges(), self._tensor.shape, reuse)
        self._values = Values(values)

    def _refresh(self) -> None:
        """Reads the source again if it is a sparse tensor, which an optimiser changes in place."""
        library = self._pattern.library
        if self._followed is not None:
            self._set_transpose_of(self._followed)
        elif self._is_tracking and not (self._tensor_keeps_values and library.is_compiling()):
            library.outside_graphs(self._read_tensor, self._pattern.reuse)

    def _set_from_edges(
        self, edges: Array, shape: Sequence[int] | None, reuse: bool | None
    ) -> None:
        library = library_of(edges, "the source of a Sparse")
        module = library.module
        if (
            edges.ndim != 2
            or edges.shape[0] != 2
            or edges.dtype not in (module.int32, module.int64)
        ):
            raise InputError(
                "an edge_index is int32 or int64 of the shape (2, edges), "
                f"and not {edges.dtype} of {tuple(edges.shape)}"
            )
        if shape is None:
            raise InputError("an edge_index needs a shape: (receiving nodes, sending nodes)")
        rows, columns = _checked_shape(shape)
        edges = library.plain(edges)
        senders, receivers = edges[0, :], edges[1, :]
        library.require_below(senders, columns, "edge_index[0] must lie from 0 to below shape[1]")
        library.require_below(receivers, rows, "edge_index[1] must lie from 0 to below shape[0]")
        self._order = library.argsort(receivers)
        starts = library.arange(rows + 1, like=receivers)
        offsets = module.searchsorted(library.take(receivers, self._order), starts)
        offsets = library.convert(offsets, library.place(edges), edges.dtype)
        self._set_from_csr(offsets, library.take(senders, self._order), shape, reuse)

    def _set_values(self, values: Array) -> None:
        if values is not None:
            library_of(values, "values")
            self._require_one_order("values")
            if tuple(values.shape) != (self._pattern.sizes[2],):
                raise InputError(
                    f"values have the shape {tuple(values.shape)}, and there are {self.nnz} entries"
                )
        self._values, self._is_tracking, self._transpose = Values(values), False, None

    def _require_one_order(self, name: str) -> None:
        if self._has_two_orders:
            raise InputError(
                f"'{name}' could be in the matrix's own order of entries or in that of its CSR "
                "form; make the Sparse from matrix.tocsr(), or from tensor.coalesce()"
            )

    def _for_call(self, is_graph: bool) -> "Sparse":
        """An input declared `graph` sends from its rows, so an edge_index is transposed for it."""
        if self._is_tracking or self._followed is not None:
            self._refresh()
        if not (is_graph and self._is_edge_index):
            return self
        if self._transpose is not None:
            return self._transpose
        transpose = self._swapped().with_values(self._values.array)
        if self._pattern.library.makes_real_arrays():
            self._transpose = transpose
        return transpose

    def _swapped(self) -> "Sparse":
        """The transposed pattern, without values."""
        if self._transposed_pattern:
            return self._transposed_pattern[0]
        library = self._pattern.library
        offsets, senders = self._pattern.arrays
        with library.making_constants():
            entries = library.arange(senders.shape[0], like=offsets)
            receivers = library.module.searchsorted(offsets, entries, side="right") - 1
            receivers = library.convert(receivers, library.place(senders), senders.dtype)
            ends = [self._in_callers_order(library, each) for each in (receivers, senders)]
            other = Sparse(library.module.stack(ends), self.shape[::-1], reuse=self._pattern.reuse)
        if library.makes_real_arrays():
            self._transposed_pattern[:] = [other]
        return other

    def _as_csr(self) -> "Sparse":
        """The same pattern and plans, with no values, for arrays that are already `_sorted`."""
        other = self.with_values(None)
        other._order, other._constants, other._transposed_pattern = None, Constants(), []
        other._is_edge_index = False
        return other

    def _values_as(self, library: Library, like: Array, dtype: Any) -> Array:
        """The values in the pattern's order, and on the device of `like`."""
        array = self._values.array
        if self._order is None and array.__class__ is library.array_type and array.dtype == dtype:
            return array
        place = library.place(like)
        if array is None:
            count = self._pattern.sizes[2]
            return self._constants.get(library, place, dtype, ones, library, count, place, dtype)
        return self._values.convert(library, place, dtype, self._in_pattern_order)

    def _positions(self, library: Library, place: Any) -> Array:
        dtype = library.dtype("i32")
        order = self._order
        if order is None:
            order = self._pattern.library.arange(self._pattern.sizes[2], self._pattern.arrays[1])
        return self._constants.get(
            library, place, "positions", library.convert, order, place, dtype
        )

    def _sorted(self, library: Library, array: Array, name: str) -> Array:
        """From the caller's order of entries to the pattern's."""
        self._require_one_order(name)
        if self._order is not None and array.shape[:1] != (self._pattern.sizes[2],):
            raise InputError(
                f"'{name}' has the shape {tuple(array.shape)}, and there are {self.nnz} edges"
            )
        return self._in_pattern_order(library, array)

    def _in_pattern_order(self, library: Library, array: Array) -> Array:
        if self._order is None:
            return array
        return library.take(array, self._order_at(library, library.place(array)))

    def _unsorted(self, library: Library, array: Array, name: str) -> Array:
        self._require_one_order(name)
        return self._in_callers_order(library, array)

    def _in_callers_order(self, library: Library, array: Array) -> Array:
        if self._order is None:
            return array
        place = library.place(array)
        order = self._order_at(library, place)
        inverse = self._constants.get(library, place, "inverse", library.argsort, order)
        return library.take(array, inverse)

    def _order_at(self, library: Library, place: Any) -> Array:
        return self._constants.get(library, place, "order", library.convert, self._order, place)


def _is_sparse_tensor(value: object) -> bool:
    return "sparse" in str(getattr(value, "layout", ""))


def _checked_shape(shape: Sequence[int]) -> tuple[int, int]:
    if not isinstance(shape, Sequence) or len(shape) != 2:
        raise InputError(f"a sparse matrix's shape is (rows, columns), and not {shape}")
    return whole_number(shape[0], "shape[0]"), whole_number(shape[1], "shape[1]")
