"""From the objects that a user passes to an op, to the topologies and arrays of a `Call`.

This is plain Python, since `torch.compile` traces it.
"""

from collections.abc import Sequence
from typing import Any

from spartile._array_api import Array, Library
from spartile._definition import Definition
from spartile._devices import HOST
from spartile._errors import InputError
from spartile._libraries import NUMPY, library_of
from spartile._signature import Bound, Parameter, Signature
from spartile._sparse import Sparse
from spartile._topology import Topology
from spartile._voxels import Voxels

_OWN_POSITIONS = object()
"""Stands for the input that `Definition.with_positions` adds, which its `Sparse` provides."""


def arrange(
    op: Definition, inputs: Sequence[Any], named: dict[str, Any]
) -> tuple[Definition, list[Any], Bound, str | None]:
    """The op to run, and its inputs in order, with a `Sparse` for each pattern."""
    signature, device = op.signature, op.device
    bound: Bound = ()
    if named or len(inputs) != len(signature.inputs):
        chosen = None if "device" in signature.position else named.pop("device", None)
        device = device if chosen is None else str(chosen)
        inputs, bound = signature.arrange(inputs, named)
    arranged, is_sorted = list(inputs), False
    for at, is_graph in signature.patterns:
        given = arranged[at]
        if given is None and signature.inputs[at].factors:
            given = _product(signature, signature.inputs[at], arranged)
        sparse = given if isinstance(given, Sparse) else Sparse(given)
        arranged[at] = sparse = sparse._for_call(is_graph)
        is_sorted |= sparse._order is not None
    if op.with_positions is None or not is_sorted:
        return op, arranged, bound, device
    own = signature.position
    with_positions = [
        arranged[own[name]] if name in own else _OWN_POSITIONS
        for name in op.with_positions.signature.position
    ]
    return op.with_positions, with_positions, bound, device


def split(
    op: Definition, inputs: Sequence[Any], bound: Bound
) -> tuple[Library, list[Topology], list[Any], Bound]:
    """Separates the inputs' topologies from their values, which get the pattern's order."""
    signature = op.signature
    if signature.first_array is None:
        library, first = _first_sparse_array(signature, inputs)
    else:
        first = inputs[signature.first_array]
        library = library_of(first, signature.inputs[signature.first_array].name)
    topologies: list[Topology] = []
    values = []
    for at, parameter in enumerate(signature.inputs):
        given, form = inputs[at], parameter.form
        if form == "sparse":
            topologies.append(given._pattern)
            if parameter.has_values:
                name = parameter.type_parameter
                if (dense := signature.first_array_of_type.get(name)) is not None:
                    dtype = getattr(inputs[dense], "dtype", None)
                else:
                    dtype, bound = _own_type(signature, parameter, library, inputs, bound)
                values.append(given._values_as(library, first, dtype))
        elif form == "voxels":
            voxels = given if isinstance(given, Voxels) else Voxels(given)
            topologies.append(voxels._topology)
            if parameter.pattern:
                bound = _bind_window(op, parameter, voxels, inputs, bound)
        elif form == "scalar":
            values.append(given)
        elif given is _OWN_POSITIONS:
            sparse = inputs[signature.position[parameter.pattern]]
            values.append(sparse._positions(library, library.place(first)))
        elif type(given) is not library.array_type and not _is_of(library, given, parameter.name):
            wanted = f"an array of {library.module.__name__}, like the call's first"
            raise InputError(f"'{parameter.name}' must be {wanted}, and not {type(given)}")
        elif form == "entries":
            sparse = inputs[signature.position[parameter.pattern]]
            values.append(sparse._sorted(library, given, parameter.name))
        else:
            values.append(given)
    return library, topologies, values, bound


def _product(signature: Signature, parameter: Parameter, inputs: Sequence[Any]) -> Sparse:
    left, right = (
        inputs[signature.position[name]]._swapped()
        if is_transposed
        else inputs[signature.position[name]]
        for name, is_transposed in parameter.factors
    )
    pattern: Sparse = left.product(right)
    return pattern


def _is_of(library: Library, array: Any, name: str) -> bool:
    """It raises for a subclass that no op can take."""
    return isinstance(array, library.array_type) and library_of(array, name) is not None


def _first_sparse_array(signature: Signature, inputs: Sequence[Any]) -> tuple[Library, Array]:
    """For an op with no dense input, the array that decides its library and device."""
    if not signature.topologies:
        return NUMPY, NUMPY.empty((), "f32", HOST)
    parameter = signature.topologies[0]
    given = inputs[signature.position[parameter.name]]
    if parameter.form == "voxels":
        first = given._topology.arrays[0] if isinstance(given, Voxels) else given
    else:
        values = given._values.array
        first = given._pattern.arrays[0] if values is None else values
    return library_of(first, parameter.name), first


def _own_type(
    signature: Signature,
    parameter: Parameter,
    library: Library,
    inputs: Sequence[Any],
    bound: Bound,
) -> tuple[Any, Bound]:
    """The type of a sparse input's values where no dense input decides it, which is then bound."""
    name = parameter.type_parameter
    if name in dict(bound):
        return library.dtype(str(dict(bound)[name])), bound
    chosen = None
    for at, _ in signature.patterns:
        if name and not chosen and signature.inputs[at].type_parameter == name:
            chosen = inputs[at]._values.type()
    chosen = chosen or parameter.type or "f32"
    return library.dtype(chosen), (*bound, (name, chosen)) if name else bound


def _bind_window(
    op: Definition, parameter: Parameter, voxels: Voxels, inputs: Sequence[Any], bound: Bound
) -> Bound:
    """Takes the extents of a declared window from the one that made `voxels`."""
    source = inputs[op.signature.position[parameter.pattern]]
    window, known = voxels._window, dict(bound)
    if (
        window is None
        or window[-1] != parameter.window[-1]
        or voxels._source is not getattr(source, "_topology", None)
    ):
        method = "transposed" if parameter.window[-1] else "strided"
        raise InputError(f"'{parameter.name}' must come from {parameter.pattern}.{method}(...)")
    for at, extent in enumerate(parameter.window):
        if isinstance(extent, str) and extent not in known:
            known[extent] = window[at]
    bound = tuple(known.items())
    # Calling the library would break a traced graph, and only a formula or a mismatch needs it.
    plain = tuple(known[each] if isinstance(each, str) else each for each in parameter.window)
    if plain != window and (declared := op.native.window(parameter.name, bound)) != window:
        raise InputError(
            f"'{parameter.name}' needs the size, stride, padding and dilation {declared[:-1]}, "
            f"and was made with {window[:-1]}"
        )
    return bound
