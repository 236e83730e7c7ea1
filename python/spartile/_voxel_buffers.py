"""Device memory for voxels. Coordinates of about one count reuse a buffer, and so its plans."""

import functools
import weakref

from spartile import _native
from spartile._devices import Runtime
from spartile._errors import InputError
from spartile._topology import Axes, Coordinates

Window = tuple[int, ...]
"""Three numbers for each of size, stride, padding and dilation, and 1 if it is transposed."""


class VoxelBuffer:
    """Holds one `Coordinates` at a time, and the strided voxels that are derived from them.

    Its user holds the runtime's `_voxels_lock`.
    """

    def __init__(self, runtime: Runtime, capacity: int, bounds: Axes | None) -> None:
        self._runtime = runtime
        self._voxels: dict[tuple[Window, ...], _native.Voxels] = {
            (): runtime._native.voxels(capacity, bounds)
        }
        self._loaded: Coordinates | None = None
        self._loads = 0
        # Every load rebuilds all derived voxels, so any left unused for so many are dropped.
        self._most_idle_loads = 16
        self._last_used: dict[tuple[Window, ...], int] = {}
        self.plans = _native.PlanCache()
        # The buffers whose plans use this one too.
        self.planners: weakref.WeakSet[VoxelBuffer] = weakref.WeakSet([self])

    def load(self, coordinates: Coordinates, stream: int) -> None:
        if self._loaded is not coordinates:
            self._loaded = None  # In case the update fails.
            self._loads += 1
            oldest = self._loads - self._most_idle_loads
            if idle := [windows for windows, used in self._last_used.items() if used < oldest]:
                for windows in idle:
                    self._drop(windows)
                self._most_idle_loads *= 4  # So that voxels that are used seldom are soon kept.
            array = coordinates.library.to_dlpack(coordinates.arrays[0])
            self._voxels[()].update(self._runtime._native, array, stream)
            self._loaded = coordinates

    def voxels(self, windows: tuple[Window, ...] = (), count: int = 0) -> _native.Voxels:
        """The result of striding by each of `windows` in turn, which can hold `count` voxels."""
        for depth in range(len(windows)):
            self._last_used[windows[: depth + 1]] = self._loads
        known = self._voxels.get(windows)
        if known is not None and known.capacity >= count:
            return known
        if known is not None:
            self._drop(windows)
            self._last_used[windows] = self._loads
        source = self.voxels(windows[:-1])
        self._runtime.synchronize()
        capacity = max(source.capacity, _native.PlanCache.capacity_for(count))
        self._voxels[windows] = source.strided(windows[-1], capacity)
        return self._voxels[windows]

    def _drop(self, windows: tuple[Window, ...]) -> None:
        """Also what is derived from them, and the plans, which would keep them alive."""
        for buffer in self.planners:
            buffer.plans = _native.PlanCache()
        for derived in [each for each in self._last_used if each[: len(windows)] == windows]:
            self._voxels.pop(derived, None)
            del self._last_used[derived]

    def strided(self, window: Window, stream: int) -> _native.Voxels:
        """The outputs of `window` for the loaded coordinates. It waits for them."""
        if message := self.voxels().error_message(stream):
            raise InputError(message)
        voxels = self.voxels((window,))
        while message := voxels.error_message(stream):
            if "more than the capacity" not in message:
                raise InputError(message)
            voxels = self.voxels((window,), voxels.capacity + 1)
        return voxels


def buffer_for(runtime: Runtime, coordinates: Coordinates, slot: int = 0) -> VoxelBuffer:
    """Each level of a network has its own, as has each `slot` among one call's voxels."""
    buffer: VoxelBuffer | None = coordinates.buffers.get((runtime, slot))
    if buffer is None:
        capacity = _native.PlanCache.capacity_for(coordinates.sizes[0])
        buffer = _shared_buffer(runtime, capacity, coordinates.bounds, coordinates.level, slot)
        coordinates.buffers[runtime, slot] = buffer
    return buffer


@functools.lru_cache(maxsize=32)
def _shared_buffer(
    runtime: Runtime, capacity: int, bounds: Axes | None, level: int, slot: int
) -> VoxelBuffer:
    return VoxelBuffer(runtime, capacity, bounds)
