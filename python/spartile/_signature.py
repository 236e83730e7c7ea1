"""An op's parameters, and the matching of a call's arguments to them.

This is plain Python, since `torch.compile` traces it.
"""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spartile import _native
from spartile._errors import InputError

Bound = tuple[tuple[str, int | str], ...]
"""The extents and types that a call gives by name."""


@dataclass(slots=True)
class Parameter:
    name: str
    role: str  # input, output or inout
    form: str  # dense, scalar, sparse, entries or voxels
    has_values: bool
    type: str  # Fixed, or the type parameter's default, or empty.
    type_parameter: str
    pattern: str  # The sparse input that it lies on, or strided voxels' source.
    window: tuple[str | int | None, ...]  # Each extent is a name, a number, or None for a formula.
    gradient_of: str
    is_graph: bool
    holds_positions: bool
    factors: tuple[tuple[str, bool], ...]  # Of a `product`, and whether each is transposed.


class Signature:
    def __init__(self, op: _native.Op) -> None:
        parameters = [Parameter(*fields) for fields in op.parameters()]
        self.name = op.name
        self.extents = tuple(op.extents())
        self.types = tuple(op.type_parameters())
        self.inputs = tuple(each for each in parameters if each.role != "output")
        self.outputs = tuple(each for each in parameters if each.role != "input")
        self.topologies = tuple(each for each in self.inputs if each.form in ("sparse", "voxels"))
        self.has_voxels = any(each.form == "voxels" for each in self.inputs)
        self.values = tuple(each for each in self.inputs if each.has_values)
        self.position = {each.name: at for at, each in enumerate(self.inputs)}
        self.value_names = tuple(each.name for each in self.values)
        self.output_names = tuple(each.name for each in self.outputs)
        # Positions among the values.
        self.scalars = tuple(at for at, each in enumerate(self.values) if each.form == "scalar")
        # For each `inout`, from its position among the outputs to that among the values.
        self.updated = {
            self.output_names.index(each.name): at
            for at, each in enumerate(self.values)
            if each.role == "inout"
        }
        # For each output that is `like` a pattern, its position and the pattern's.
        self.on_entries = tuple(
            (at, self.position[each.pattern])
            for at, each in enumerate(self.outputs)
            if each.form == "entries"
        )
        self.patterns = tuple(
            (at, each.is_graph) for at, each in enumerate(self.inputs) if each.form == "sparse"
        )
        # The first array decides a call's library and device, and likewise for a type parameter.
        arrays = [each for each in self.inputs if each.form in ("dense", "entries")]
        arrays = [each for each in arrays if not each.holds_positions]
        self.first_array = self.position[arrays[0].name] if arrays else None
        self.first_array_of_type = {
            each.type_parameter: self.position[each.name]
            for each in reversed(arrays)
            if each.type_parameter
        }

    def arrange(self, given: Sequence[Any], named: Mapping[str, Any]) -> tuple[list[Any], Bound]:
        """The inputs in order, and the extents and types among `named`."""
        names = [each.name for each in self.inputs]
        usage = f"{self.name}({', '.join(names)})"
        if len(given) > len(names):
            raise InputError(f"{usage} takes {len(names)} inputs, and not {len(given)}")
        for name in names[: len(given)]:
            if name in named:
                raise InputError(f"{usage} is given '{name}' twice")
        for parameter in self.inputs[len(given) :]:
            if parameter.name not in named and not parameter.factors:
                raise InputError(f"{usage} needs '{parameter.name}'")
        rest = {name: value for name, value in named.items() if name not in self.position}
        return [*given, *[named.get(name) for name in names[len(given) :]]], self.bind(rest)

    def bind(self, named: Mapping[str, Any]) -> Bound:
        bound: list[tuple[str, int | str]] = []
        for name, value in named.items():
            if name in self.types and isinstance(value, str):
                bound.append((name, value))
            elif name in self.types:
                raise InputError(f"{name} is a type parameter, so it takes a name such as 'f32'")
            elif name in self.extents:
                bound.append((name, whole_number(value, f"the extent {name}")))
            else:
                known = ", ".join([*self.position, *self.extents, *self.types])
                raise InputError(f"'{self.name}' has nothing named '{name}' ({known})")
        return tuple(bound)


def whole_number(value: Any, what: str) -> int:
    # A size that Dynamo traces passes for an int, but has no `__index__` to call.
    if not isinstance(value, int) and not hasattr(value, "__index__"):
        raise InputError(f"{what} must be a whole number, and not a {type(value).__name__}")
    number = value if isinstance(value, int) else operator.index(value)
    if not 0 <= number < 2**31:
        raise InputError(f"{what} is {number}, outside 0 to {2**31 - 1}")
    return number
