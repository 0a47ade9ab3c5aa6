"""The errors that gpusub raises on purpose."""

from collections.abc import Callable
from typing import NamedTuple


class InputError(ValueError):
    """The data, a file or a parameter cannot be used. The message says what to change.

    Examples
    --------
    >>> import gpusub
    >>> gpusub.Uniform(5).select([[0.5], [1.5]])
    Traceback (most recent call last):
    gpusub.errors.InputError: n=5 asks for 5 rows. Ask for at least 1 and ...
    """


class MixedTypesError(InputError, TypeError):
    """A column's values are of no one usable type. scikit-learn expects a TypeError for that."""


class DeviceError(RuntimeError):
    """The GPU that was asked for is missing, or too small for the work.

    Examples
    --------
    >>> import gpusub
    >>> try:
    ...     sub = gpusub.Uniform(1, device="cuda").select([[0.5]])
    ... except gpusub.DeviceError:
    ...     sub = gpusub.Uniform(1, device="cpu").select([[0.5]])
    """


class Setting(NamedTuple):
    """An option that a message names, and the value that it advises, if any."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


class OptionError(InputError):
    """Its arguments are text and `Setting`s, so that the command can spell those as its flags."""

    def worded(self, spell: Callable[[Setting], str]) -> str:
        return "".join(spell(part) if isinstance(part, Setting) else part for part in self.args)

    def __str__(self) -> str:
        return self.worded(str)
