"""One call of an op, from its arrays to the library's plan cache and back to its outputs.

The library chooses the plan, keeps it, and promotes patterns that are reused. What it cannot know
comes from here: the device, the stream, whether a graph is capturing, and the outputs' memory.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from spartile import _devices, _native
from spartile._array_api import Array, Library
from spartile._definition import Definition
from spartile._devices import HOST
from spartile._errors import InputError
from spartile._signature import Bound
from spartile._topology import Coordinates, Topology
from spartile._versions import VERSIONS
from spartile._voxel_buffers import VoxelBuffer, Window, buffer_for

_Result = TypeVar("_Result")

_pattern_plans = _native.PlanCache()
"""For calls on patterns. It holds the single-use plans, and each pattern holds its own."""


class Call:
    """`topologies` and `values` are in the order of the op's signature."""

    def __init__(
        self,
        op: Definition,
        library: Library,
        topologies: list[Topology],
        values: list[Any],
        bound: Bound,
        device: str | None,
    ) -> None:
        self._op = op
        self._library = library
        self._topologies = topologies
        self._bound = bound
        natives = []
        for topology in topologies:  # Python 3.11 would call a comprehension as a function.
            natives.append(topology.native())
        native = _native.Call(
            op.native, natives, values, bound, library.to_dlpack, library.array_type, as_number
        )
        self._native, ordinal = native, native.ordinal
        self._runtime = runtime = _devices.runtime_for(ordinal, device)
        self._stream = 0 if ordinal == HOST else library.stream(ordinal)
        self._is_capturing = runtime._is_cuda and library.is_capturing()
        self._plans = _pattern_plans if topologies else op.plans
        check = ordinal == HOST or _devices.settings.check
        native.set_target(runtime._native, self._stream, check, VERSIONS)

    def run(self) -> list[Array]:
        if not self._op.signature.has_voxels and self._native.find_plan(self._plans, True):
            return self._native.run(self._library.empty, self._is_capturing)
        return self._with_voxels(self._plan_and_run)

    def explain(self) -> dict[str, Any]:
        self._with_voxels(self._get_plan)
        return self._native.report()

    def bench(self, options: dict[str, Any]) -> dict[str, Any]:
        return self._measure(_native.bench, options)

    def tune(self, options: dict[str, Any]) -> dict[str, Any]:
        result = self._measure(_native.tune, options)
        self._plans.erase(self._native)
        if warning := result.pop("warning"):
            warnings.warn(warning, RuntimeWarning, stacklevel=3)
        return result

    def _plan_and_run(self) -> list[Array]:
        self._get_plan()
        return self._native.run(self._library.empty, self._is_capturing)

    def _get_plan(self) -> None:
        if self._native.find_plan(self._plans, True):
            return
        may_promote = not self._is_capturing and not _is_deterministic()
        if not may_promote and self._native.find_plan(self._plans, False):
            return
        signature = self._op.signature
        if self._is_capturing:
            raise InputError(
                f"'{signature.name}' must run once on such arrays before it is captured"
            )
        if signature.has_voxels:
            self._runtime.synchronize()  # Planning reads the voxels on a stream of its own.
        self._native.make_plan(self._plans, may_promote, _devices.release_cached_memory)

    def _measure(
        self, action: Callable[..., dict[str, Any]], options: dict[str, Any]
    ) -> dict[str, Any]:
        def attempt() -> dict[str, Any]:
            self._runtime.synchronize()
            return action(self._native, **options)

        return self._with_voxels(lambda: _devices.retry_if_out_of_memory(attempt))

    def _with_voxels(self, action: Callable[[], _Result]) -> _Result:
        """Calls `action` while the call's voxels, if it has any, are in their buffers."""
        if not self._op.signature.has_voxels:
            return action()
        if self._is_capturing:
            raise InputError("frames of voxels take turns in memory, so no graph can capture them")
        with self._runtime._voxels_lock:
            self._runtime._order_voxels_on(self._stream)
            _devices.retry_if_out_of_memory(self._load_voxels)
            return action()

    def _load_voxels(self) -> None:
        buffers: list[VoxelBuffer] = []
        sources: dict[str, tuple[VoxelBuffer, tuple[Window, ...]]] = {}
        for at, parameter in enumerate(self._op.signature.topologies):
            given = self._topologies[at]
            if not isinstance(given, Coordinates):
                continue
            if parameter.pattern:
                buffer, windows = sources[parameter.pattern]
                windows += (self._op.native.window(parameter.name, self._bound),)
            else:
                buffer, windows = buffer_for(self._runtime, given, len(buffers)), ()
                buffer.load(given, self._stream)
                buffers.append(buffer)
                buffer.planners.add(buffers[0])
            sources[parameter.name] = buffer, windows
            self._native.bind_voxels(parameter.name, buffer.voxels(windows, given.sizes[0]))
        self._plans = buffers[0].plans


def as_number(value: Any, name: str) -> complex:
    if not hasattr(value, "__float__") and not hasattr(value, "__complex__"):
        raise InputError(f"'{name}' must be a number, and not a {type(value).__name__}")
    if shape := tuple(getattr(value, "shape", ())):
        if set(shape) != {1}:
            raise InputError(f"'{name}' must be a number, and has the shape {shape}")
        value = value.reshape(())
    return complex(value)


def _is_deterministic() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and torch.are_deterministic_algorithms_enabled())
