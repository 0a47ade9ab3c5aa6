"""Decide which of a file's columns are the target, the features and the categories."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from gpusub.errors import InputError, OptionError, Setting
from gpusub.printing import did_you_mean

_MOST_LISTED = 8


@dataclass(frozen=True)
class Roles:
    """Positions of columns."""

    target: int | None
    features: list[int]
    categorical: set[int]


@dataclass(frozen=True)
class ColumnKeys:
    """The columns as the user gave them, by name or by position."""

    target: str | None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()

    def roles(self, schema: pa.Schema, n_rows: int) -> Roles:
        """A stored pandas index is no feature."""
        names = schema.names
        if not n_rows:
            raise InputError("It has no rows of data.")
        if len(names) == 1 and self.target is not None:
            raise OptionError("It has only one column. For text, pass ", Setting("separator"), ".")
        index = [k for k in (schema.pandas_metadata or {}).get("index_columns", []) if k in names]
        at = None if self.target is None else _find(names, self.target, "target")
        left_out = {at, *(_find(names, key, "drop") for key in [*self.drop, *index])}
        features = [column for column in range(len(names)) if column not in left_out]
        return Roles(at, features, {_find(names, key, "categorical") for key in self.categorical})


def with_text_at(table: pa.Table, positions: Collection[int]) -> pa.Table:
    """Turn typed columns into text, which makes categories of them."""
    for at in positions:
        table = table.set_column(at, table.field(at).name, table[at].cast(pa.large_string()))
    return table


def is_position(key: str, width: int) -> bool:
    return key.removeprefix("-").isdecimal() and -width <= int(key) < width


def folded(name: str) -> str:
    return name.strip().casefold()


def _find(names: list[str], key: str, option: str) -> int:
    """Match the exact name, else the name in any letter case, else a position from 0."""
    exact = [index for index, name in enumerate(names) if name == key]
    matches = exact or [index for index, name in enumerate(names) if folded(name) == folded(key)]
    if len(matches) > 1:
        raise OptionError(Setting(option), f": {key!r} names columns {matches}. Give one position.")
    if matches or is_position(key, len(names)):
        return matches[0] if matches else int(key) % len(names)
    listed = ", ".join(map(repr, names[:_MOST_LISTED])) + ", ..." * (len(names) > _MOST_LISTED)
    choices = f" Give a position from 0 to {len(names) - 1}, or one of {listed}."
    raise OptionError(Setting(option), f": no column {key!r}.", did_you_mean(key, names) or choices)
