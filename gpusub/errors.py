"""The errors that gpusub raises on purpose."""


class InputError(ValueError):
    """The data, a file or a parameter cannot be used. The message says what to change."""


class DeviceError(RuntimeError):
    """The GPU that was asked for is missing, or too small for the work."""
