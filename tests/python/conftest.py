from support import device  # noqa: F401
