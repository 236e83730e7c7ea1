"""`@` between a sparse matrix and another, or a dense vector, matrix or batch of matrices."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

from spartile._array_api import Array, Library
from spartile._definition import Definition, definition_of
from spartile._errors import InputError
from spartile._libraries import NUMPY, library_of
from spartile._topology import Pattern
from spartile._values import Values, common_type

ValuesAs = Callable[[Library, Array, Any], Array]
"""Gives the sparse matrix's values in a library, beside one of its arrays, and in a type."""

_SPMM = definition_of(json.dumps({"builtin": "spmm"}))
_SPMM_TRANSPOSED = definition_of(json.dumps({"builtin": "spmm_transposed"}))
_SPGEMM = definition_of(json.dumps({"builtin": "spgemm"}))


def from_left(pattern: Pattern, values_as: ValuesAs, dense: Array) -> Array:
    axis = -1 if getattr(dense, "ndim", 0) == 1 else -2
    return _contract(_SPMM, pattern, pattern.sizes[1], values_as, dense, axis)


def from_right(pattern: Pattern, values_as: ValuesAs, dense: Array) -> Array:
    return _contract(_SPMM_TRANSPOSED, pattern, pattern.sizes[0], values_as, dense, -1)


def of_two_sparse(patterns: list[Pattern], factors: Sequence[tuple[Values, ValuesAs]]) -> Array:
    """The product's values. They are NumPy's only if both factors' are."""
    given = [values for values, _ in factors if values.array is not None]
    arrays = [values.array for values in given] or patterns[0].arrays
    like = min(arrays, key=lambda array: library_of(array, "values") is NUMPY)
    library, type = library_of(like, "values"), common_type(given)
    arrays = [values_as(library, like, library.dtype(type)) for _, values_as in factors]
    return library.run(_SPGEMM, patterns, arrays, (("T", type),), None)[0]


def _contract(
    op: Definition, pattern: Pattern, length: int, values_as: ValuesAs, dense: Array, axis: int
) -> Array:
    """All the axes of `dense` but `axis` become the width of one product."""
    library = library_of(dense, "the other operand of @")
    if dense.ndim == 0 or dense.shape[axis] != length:
        raise InputError(
            f"@ with a sparse matrix of the shape {pattern.sizes[:2]} needs {length} elements "
            f"along axis {axis}, and the array has the shape {tuple(dense.shape)}"
        )
    module = library.module
    leading = library.move_axis(dense, axis, 0)
    others = tuple(leading.shape[1:])
    matrix = module.reshape(leading, (length, math.prod(others)))
    values = values_as(library, matrix, matrix.dtype)
    if values.dtype != matrix.dtype:
        raise InputError(
            f"@ keeps the array's type, {matrix.dtype}, and the sparse matrix's values are "
            f"{values.dtype}; convert the array"
        )
    (product,) = library.run(op, [pattern], [values, matrix], (), None)
    return library.move_axis(module.reshape(product, (product.shape[0], *others)), 0, axis)
