"""A file's columns in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpusub.data.containers import take_arrow
from gpusub.io.parsing import faithful
from gpusub.io.roles import ColumnKeys, with_text_at


@dataclass(frozen=True)
class TableFile:
    """`stored` is what the file holds: text cells if it is delimited, which `parsed` has typed."""

    features: pa.Table
    target: pa.ChunkedArray | None
    stored: pa.Table
    parsed: pa.Table
    has_header: bool = True
    notes: Sequence[str] = ()

    @classmethod
    def of_typed(cls, table: pa.Table, keys: ColumnKeys) -> "TableFile":
        roles = keys.roles(table.schema, len(table))
        used = with_text_at(table, roles.categorical)
        target = None if roles.target is None else used[roles.target]
        return cls(used.select(roles.features), target, table, table)

    @property
    def column_names(self) -> list[str]:
        return self.stored.column_names

    def rows(self, indices: np.ndarray, *, as_text: bool) -> pa.Table:
        """Return rows with all their columns, for a delimited file or for a typed one."""
        stored = take_arrow(self.stored, indices)
        if as_text or self.parsed is self.stored:
            return stored
        columns = map(faithful, stored.columns, take_arrow(self.parsed, indices).columns)
        return pa.table(list(columns), names=stored.column_names)
