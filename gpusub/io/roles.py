"""Decide which of a file's columns are the target, the features and the categories."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from gpusub.errors import InputError
from gpusub.io.names import find_column


@dataclass(frozen=True)
class Roles:
    target: int | None
    features: list[int]
    categorical: set[int]

    @classmethod
    def of_schema(
        cls,
        schema: pa.Schema,
        n_rows: int,
        target: str | None,
        drop: Sequence[str],
        categorical: Sequence[str],
    ) -> "Roles":
        """A stored pandas index is no feature."""
        names = schema.names
        if not n_rows:
            raise InputError("It has no rows of data.")
        if len(names) == 1 and target is not None:
            raise InputError("It has only one column. If spaces divide it, pass --separator ' '.")
        index = [
            key for key in (schema.pandas_metadata or {}).get("index_columns", []) if key in names
        ]
        at = None if target is None else find_column(names, target, "--target")
        left_out = {at, *(find_column(names, key, "--drop") for key in [*drop, *index])}
        features = [column for column in range(len(names)) if column not in left_out]
        return cls(at, features, {find_column(names, key, "--categorical") for key in categorical})


def with_text_at(table: pa.Table, positions: Collection[int]) -> pa.Table:
    """Turn typed columns into text, which makes categories of them."""
    for index in positions:
        table = table.set_column(
            index, table.field(index).name, table[index].cast(pa.large_string())
        )
    return table
