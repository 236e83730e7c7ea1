"""Sparse matrices and graphs."""

from collections.abc import Sequence
from typing import Any, Self

from spartile._errors import InputError
from spartile._libraries import NUMPY, TYPE_NAMES, Array, Library, library_of
from spartile._signature import whole_number
from spartile._supports import Pattern


class Sparse:
    """A sparse pattern, with a value for each entry. It keeps its plans, so make it once.

    `source` is a SciPy or CuPy sparse matrix, a PyTorch sparse tensor, or an `edge_index`, which
    needs a `shape` of (rows, columns). As in PyTorch Geometric, `edge_index[1]` are the rows, which
    receive, and `edge_index[0]` the columns. Arrays with a row for each edge keep its order.

    `values` replace the source's own. Those of an `edge_index` are 1.

    With `reuse` true the pattern is planned at once, and with false never. By default one on a GPU
    is planned after it has been reused for a while.
    """

    def __init__(
        self,
        source: Any,
        shape: Sequence[int] | None = None,
        values: Array = None,
        *,
        reuse: bool | None = None,
    ) -> None:
        self._order: Array = None  # The caller's entry at each position of the pattern.
        self._moved: dict[object, Array] = {}
        if hasattr(source, "tocsr"):
            own = self._take_scipy(source, reuse)
        elif "sparse" in str(getattr(source, "layout", "")):
            own = self._take_torch(source, reuse)
        else:
            own = self._take_edges(source, shape, reuse)
        if shape is not None and tuple(shape) != self.shape:
            raise InputError(f"the matrix has the shape {self.shape}, and not {tuple(shape)}")
        self._set_values(own if values is None else values)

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
        """From CSR arrays, which are not copied and must not change."""
        sparse = object.__new__(cls)
        sparse._order, sparse._moved = None, {}
        sparse._take_csr(offsets, indices, shape, reuse)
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
        return self._values

    def with_values(self, values: Array) -> Self:
        """The same pattern and plans, with other values."""
        other = object.__new__(type(self))
        other._pattern, other._order, other._moved = self._pattern, self._order, self._moved
        other._set_values(values)
        return other

    def __repr__(self) -> str:
        return f"spartile.Sparse(shape={self.shape}, nnz={self.nnz})"

    def __getstate__(self) -> tuple[Any, ...]:
        return *self._pattern.arrays, self.shape, self._pattern.reuse, self._order, self._values

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        *csr, self._order, values = state
        self._moved = {}
        self._take_csr(*csr)
        self._set_values(values)

    def _take_csr(
        self, offsets: Array, indices: Array, shape: Sequence[int], reuse: bool | None
    ) -> None:
        rows, columns = _checked_shape(shape)
        library = library_of(offsets, "offsets")
        if library_of(indices, "indices") is not library or indices.ndim != 1:
            raise InputError("a pattern's offsets and indices are vectors of one library")
        if tuple(offsets.shape) != (rows + 1,):
            raise InputError(f"{rows} rows need {rows + 1} offsets, not {tuple(offsets.shape)}")
        offsets, indices = library.packed(offsets), library.packed(indices)
        self._pattern = Pattern(library, offsets, indices, columns, reuse)
        self._pattern.publish(library)

    def _take_scipy(self, matrix: Any, reuse: bool | None) -> Array:
        # A copy, since SciPy sorts a matrix's arrays in place when it sees fit.
        csr = matrix.tocsr(copy=True)
        if reuse is None and library_of(csr.data, "data") is NUMPY:
            reuse = True
        self._take_csr(csr.indptr, csr.indices, csr.shape, reuse)
        return csr.data

    def _take_torch(self, matrix: Any, reuse: bool | None) -> Array:
        if matrix.dim() != 2 or matrix.dense_dim() != 0:
            raise InputError(f"a sparse tensor must be a matrix, not {tuple(matrix.shape)}")
        if matrix.is_sparse:
            matrix = matrix.coalesce()
            self._take_edges(matrix.indices().flip(0), matrix.shape, reuse)
        else:
            matrix = matrix.to_sparse_csr()
            self._take_csr(matrix.crow_indices(), matrix.col_indices(), matrix.shape, reuse)
        return matrix.values()

    def _take_edges(self, edges: Array, shape: Sequence[int] | None, reuse: bool | None) -> Array:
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
        senders, receivers = edges[0, :], edges[1, :]
        library.require_below(senders, columns, "edge_index[0] must lie from 0 to below shape[1]")
        library.require_below(receivers, rows, "edge_index[1] must lie from 0 to below shape[0]")
        self._order = library.argsort(receivers)
        starts = library.arange(rows + 1, like=receivers)
        offsets = module.searchsorted(library.take(receivers, self._order), starts)
        offsets = library.convert(offsets, library.place(edges), edges.dtype)
        self._take_csr(offsets, library.take(senders, self._order), shape, reuse)
        return None

    def _set_values(self, values: Array) -> None:
        if values is not None:
            library_of(values, "values")
            if tuple(values.shape) != (self._pattern.sizes[2],):
                raise InputError(
                    f"values have the shape {tuple(values.shape)}, and there are {self.nnz} entries"
                )
        self._values = values
        self._dtype_name = "" if values is None else str(values.dtype).rpartition(".")[2]
        self._converted: dict[object, Array] = {}

    def _type(self) -> str | None:
        """That of the values, if they are real or complex."""
        name = self._dtype_name
        return next((type for type in TYPE_NAMES if TYPE_NAMES[type] == name != "int32"), None)

    def _values_as(self, library: Library, place: Any, dtype: Any) -> Array:
        """The values in the pattern's order, as a call's other arrays are."""
        values = self._values
        if library.may_change(values):
            if values.dtype != dtype and _can_cast(self._dtype_name, dtype):
                values = library.convert(values, library.place(values), dtype)
            return values if self._order is None else self._sorted(library, values, "values")
        key = (library, place, dtype)
        if (converted := self._converted.get(key)) is None:
            with library.making_constants():
                converted = self._convert_values(library, place, dtype)
            if library.makes_real_arrays():
                self._converted[key] = converted
        return converted

    def _convert_values(self, library: Library, place: Any, dtype: Any) -> Array:
        if self._values is None:
            return library.ones(self._pattern.sizes[2], place, dtype)
        lossless = _can_cast(self._dtype_name, dtype)
        values = library.convert(self._values, place, dtype if lossless else None)
        return self._sorted(library, values, "values")

    def _sorted(self, library: Library, array: Array, name: str) -> Array:
        """From the caller's order of entries to the pattern's."""
        if self._order is None:
            return array
        if array.ndim == 0 or array.shape[0] != self._pattern.sizes[2]:
            raise InputError(
                f"'{name}' has the shape {tuple(array.shape)}, and there are {self.nnz} edges"
            )
        return library.take(array, self._order_at(library, library.place(array), False))

    def _unsorted(self, library: Library, array: Array) -> Array:
        if self._order is None:
            return array
        return library.take(array, self._order_at(library, library.place(array), True))

    def _order_at(self, library: Library, place: Any, inverse: bool) -> Array:
        key = (library, place, inverse)
        if (order := self._moved.get(key)) is None:
            with library.making_constants():
                order = library.convert(self._order, place)
                order = library.argsort(order) if inverse else order
            if library.makes_real_arrays():
                self._moved[key] = order
        return order


def _checked_shape(shape: Sequence[int]) -> tuple[int, int]:
    if not isinstance(shape, Sequence) or len(shape) != 2:
        raise InputError(f"a sparse matrix's shape is (rows, columns), and not {shape}")
    return whole_number(shape[0], "shape[0]"), whole_number(shape[1], "shape[1]")


def _can_cast(source: Any, target: Any) -> bool:
    """Rounding is allowed, but not dropping a fraction or an imaginary part."""

    def kind(dtype: Any) -> int:
        return 2 if "complex" in str(dtype) else 1 if "float" in str(dtype) else 0

    return kind(source) <= kind(target)
