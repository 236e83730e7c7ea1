class Error(Exception):
    """What Spartile raises. The message names the cause and, where there is one, the remedy."""


class SpecError(Error, ValueError):
    """A mistake in a spec. The message starts with `file:line:column: error:`."""


class InputError(Error, ValueError):
    """A bad argument, schedule, pattern or array."""


class DeviceError(Error, RuntimeError):
    """The driver or NVRTC is missing, or one of their calls failed."""


class MissingKernel(DeviceError):
    """No bundle has a kernel that is needed, and it cannot be compiled."""


class OutOfMemory(DeviceError):
    """The device has too little memory, even with PyTorch's and CuPy's caches released."""


class SlowKernelWarning(RuntimeWarning):
    """Part of a spec runs on a slow general kernel. The message has its line, and a way out."""
