"""Find a column by name or position."""

from gpusub.errors import InputError
from gpusub.printing import did_you_mean

_MOST_LISTED = 8


def is_position(key: str) -> bool:
    return key.removeprefix("-").isdecimal()


def folded(name: str) -> str:
    return name.strip().casefold()


def find_column(names: list[str], key: str, option: str) -> int:
    """Match the exact name, else the name in any letter case, else a position from 0."""
    exact = [index for index, name in enumerate(names) if name == key]
    matches = exact or [index for index, name in enumerate(names) if folded(name) == folded(key)]
    if len(matches) > 1:
        raise InputError(f"{option}: {key!r} names columns {matches}. Give one position instead.")
    if matches:
        return matches[0]
    if is_position(key) and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    if is_position(key):
        raise InputError(f"{option}: positions run from 0 to {len(names) - 1}; -1 is the last.")
    if hint := did_you_mean(key, names):
        raise InputError(f"{option}: no column {key!r}.{hint}")
    listed = ", ".join(map(repr, names[:_MOST_LISTED])) + ", ..." * (len(names) > _MOST_LISTED)
    raise InputError(f"{option}: no column {key!r}. Give a position, or one of {listed}.")
