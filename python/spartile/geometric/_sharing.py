"""Results that depend only on index tensors, kept until one of those changes or is freed."""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from spartile._torch import TORCH

_Result = TypeVar("_Result")


class _Snapshot:
    """Tells whether a tensor is as it was, and calls `forget` when it is freed."""

    def __init__(self, tensor: Tensor, forget: Callable[[object], object]) -> None:
        self._reference = weakref.ref(tensor, forget)
        self._stamp = _stamp_of(tensor)
        self._copy = unwrapped(tensor).clone() if self._stamp is None else None

    def matches(self, tensor: Tensor) -> bool:
        if self._copy is None:
            return self._stamp == _stamp_of(tensor)
        return self._copy.device == tensor.device and torch.equal(self._copy, unwrapped(tensor))


class _Entry(NamedTuple):
    snapshots: list[_Snapshot]
    result: Any


_entries: dict[Hashable, _Entry] = {}


def shared(
    make: Callable[..., _Result], tensors: tuple[Tensor, ...], *options: Hashable
) -> _Result:
    """`make(*tensors, *options)`. Its result must not refer to `tensors`, or they never die."""
    # What is traced or captured runs again on other contents, so it must include the making.
    if not TORCH.makes_real_arrays():
        return make(*map(unwrapped, tensors), *options)
    key = make, *map(id, tensors), *options
    entry = _entries.get(key)
    if entry is None or not all(map(_Snapshot.matches, entry.snapshots, tensors)):
        forget = _entries.pop  # At exit, a tensor may outlive this module's names.
        with TORCH.making_constants():
            snapshots = [_Snapshot(each, lambda _: forget(key, None)) for each in tensors]
            entry = _entries[key] = _Entry(snapshots, make(*map(unwrapped, tensors), *options))
    result: _Result = entry.result
    return result


def _stamp_of(tensor: Tensor) -> object:
    """None where contents are compared instead, which also sees writes through NumPy or `data`.

    On a GPU that would wait for the device, so it is done only for tensors that have no version.
    """
    if tensor.is_cpu or tensor.is_inference():
        return None
    return tensor._version, unwrapped(tensor).data_ptr(), tensor.shape, tensor.stride()


def unwrapped(tensor: Tensor) -> Tensor:
    """PyTorch Geometric's `EdgeIndex` and `Index` wrap an ordinary tensor."""
    plain: Tensor = tensor.as_tensor() if hasattr(tensor, "as_tensor") else tensor
    return plain
