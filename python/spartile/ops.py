"""The built-in specs' ops, such as `spmm` and `attention`."""

from typing import TYPE_CHECKING

from spartile import _native, _op

__all__ = _native.builtin_names()
globals().update({name: _op.builtin(name) for name in __all__})

if TYPE_CHECKING:

    def __getattr__(name: str) -> _op.Op: ...
