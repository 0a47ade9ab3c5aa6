"""Divide a file's columns into the target, the features and the categories."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpusub.data.containers import take_arrow
from gpusub.errors import InputError, OptionError, Setting
from gpusub.io.parsing import faithful
from gpusub.printing import did_you_mean

NO_ROWS = "It has no rows of data."
_MOST_LISTED = 8


class Roles(NamedTuple):
    target: int | None
    features: list[int]
    categorical: set[int]


class ColumnKeys(NamedTuple):
    """The columns as the user gave them, by name or by position."""

    target: str | None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()

    def roles(self, schema: pa.Schema, n_rows: int) -> Roles:
        """A stored pandas index is no feature."""
        names = schema.names
        if not n_rows:
            raise InputError(NO_ROWS)
        if len(names) == 1 and self.target is not None:
            raise OptionError("It has only one column. For text, pass ", Setting("separator"), ".")
        index = [k for k in (schema.pandas_metadata or {}).get("index_columns", []) if k in names]
        at = None if self.target is None else _find(names, self.target, "target")
        left_out = {at, *(_find(names, key, "drop") for key in [*self.drop, *index])}
        features = [column for column in range(len(names)) if column not in left_out]
        return Roles(at, features, {_find(names, key, "categorical") for key in self.categorical})


class TableFile(NamedTuple):
    """`stored` is what the file holds: text cells if it is delimited, which `parsed` has typed."""

    features: pa.Table
    target: pa.ChunkedArray | None
    stored: pa.Table
    parsed: pa.Table
    has_header: bool = True
    notes: Sequence[str] = ()

    @classmethod
    def of_typed(cls, table: pa.Table, keys: ColumnKeys) -> "TableFile":
        target, features, categorical = keys.roles(table.schema, len(table))
        used = with_text_at(table, categorical)
        return cls(used.select(features), None if target is None else used[target], table, table)

    @property
    def column_names(self) -> list[str]:
        return self.stored.column_names

    @property
    def n_rows(self) -> int:
        return len(self.stored)

    def rows(self, indices: np.ndarray, *, as_text: bool) -> pa.Table:
        """Return rows with all their columns, for a delimited file or for a typed one."""
        stored = take_arrow(self.stored, indices)
        if as_text or self.parsed is self.stored:
            return stored
        columns = map(faithful, stored.columns, take_arrow(self.parsed, indices).columns)
        return pa.table(list(columns), names=stored.column_names)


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
