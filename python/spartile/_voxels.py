"""Clouds of voxels."""

from collections.abc import Sequence
from typing import Any

from spartile import _devices
from spartile._array_api import Array
from spartile._devices import HOST
from spartile._errors import InputError
from spartile._libraries import library_of
from spartile._signature import whole_number
from spartile._topology import Axes, Coordinates
from spartile._voxel_buffers import Window, buffer_for

PerAxis = int | Sequence[int]


class Voxels:
    """One frame of voxels. Frames of about one size share their plans, so make one for each.

    `coordinates` are integer rows of x, y and z, or of the batch and those, and are copied. With
    `bounds` they lie from 0 to below those, and strided voxels are clipped to their grid.
    """

    def __init__(self, coordinates: Array, bounds: PerAxis | None = None) -> None:
        library = library_of(coordinates, "coordinates")
        module = library.module
        shape, dtype = tuple(coordinates.shape), coordinates.dtype
        if len(shape) != 2 or shape[1] not in (3, 4) or dtype not in (module.int32, module.int64):
            raise InputError(
                f"coordinates are int32 or int64 of (voxels, 3 or 4), and not {dtype} of {shape}"
            )
        with library.making_constants():
            # This copies. Clipping keeps a huge coordinate out of range, where it is refused.
            clipped = module.clip(library.plain(coordinates), -(2**31), 2**31 - 1)
            kept = library.convert(clipped, library.place(coordinates), module.int32)
        self._topology = Coordinates(
            library, library.untracked(kept), None if bounds is None else axes_of(bounds, "bounds")
        )
        self._topology.register(library)
        # For strided voxels, what they were made from.
        self._source: Coordinates | None = None
        self._window: Window | None = None

    @property
    def coordinates(self) -> Array:
        """A copy. Strided voxels have the batch first."""
        return self._topology.library.copy(self._topology.arrays[0])

    @property
    def bounds(self) -> Axes | None:
        return self._topology.bounds

    def __len__(self) -> int:
        return int(self._topology.sizes[0])

    def __repr__(self) -> str:
        return f"spartile.Voxels(count={len(self)}, bounds={self.bounds})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Voxels, (self.coordinates, self.bounds)

    def strided(
        self,
        size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        *,
        device: str | None = None,
    ) -> "Voxels":
        """The outputs of a window that read any of these voxels. It waits for their count."""
        return self._derive(size, stride, padding, dilation, False, device)

    def transposed(
        self,
        size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        *,
        device: str | None = None,
    ) -> "Voxels":
        """The outputs of a transposed convolution of these voxels. It waits for their count."""
        return self._derive(size, stride, padding, dilation, True, device)

    def _derive(
        self,
        size: PerAxis,
        stride: PerAxis,
        padding: PerAxis,
        dilation: PerAxis,
        is_transposed: bool,
        device: str | None,
    ) -> "Voxels":
        window = (
            *axes_of(size, "size"),
            *axes_of(stride, "stride"),
            *axes_of(padding, "padding"),
            *axes_of(dilation, "dilation"),
            int(is_transposed),
        )
        fine, library = self._topology, self._topology.library
        runtime = _devices.runtime_for(fine.ordinal, device)
        stream = 0 if fine.ordinal == HOST else library.stream(fine.ordinal)
        with runtime._voxels_lock:
            runtime._order_voxels_on(stream)
            buffer = _devices.retry_if_out_of_memory(lambda: buffer_for(runtime, fine))
            buffer.load(fine, stream)
            voxels = _devices.retry_if_out_of_memory(lambda: buffer.strided(window, stream))
            coordinates = library.from_dlpack(voxels.coordinates(fine.ordinal, stream))
            coarse = Voxels(coordinates, voxels.bounds)
            # A library with streams of its own may still be copying from the buffer. Exporting the
            # copy, as this does, makes it finish.
            _ = coarse._topology.ordinal
        coarse._topology.level = fine.level + 1
        coarse._source, coarse._window = fine, window
        return coarse


def axes_of(given: PerAxis, what: str) -> Axes:
    numbers = tuple(given) if hasattr(given, "__len__") else (given,) * 3  # type: ignore[arg-type]
    if len(numbers) != 3:
        raise InputError(f"{what} takes one number or three, and not {len(numbers)}")
    x, y, z = (whole_number(number, what) for number in numbers)
    return x, y, z
