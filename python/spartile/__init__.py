"""Sparse GPU kernels from a few lines of index notation. docs/python.md is the manual."""

from spartile import _import_hook, _native, ops
from spartile._devices import configure, runtime
from spartile._errors import (
    DeviceError,
    Error,
    InputError,
    MissingKernel,
    OutOfMemory,
    SlowKernelWarning,
    SpecError,
)
from spartile._files import read
from spartile._op import Op, compile, load, precompile
from spartile._points import voxelize
from spartile._sparse import Sparse
from spartile._voxels import Voxels

__version__ = _native.version()
_import_hook.register_with_torch()

__all__ = [
    "DeviceError",
    "Error",
    "InputError",
    "MissingKernel",
    "Op",
    "OutOfMemory",
    "SlowKernelWarning",
    "Sparse",
    "SpecError",
    "Voxels",
    "compile",
    "configure",
    "load",
    "ops",
    "precompile",
    "read",
    "runtime",
    "voxelize",
]
