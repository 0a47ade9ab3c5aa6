"""A model's columns: the numeric features as they are, and dummies for the categories."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpusub.data.features import Features
from gpusub.data.table import Result, Rows, Table
from gpusub.errors import InputError
from gpusub.kernels import Array
from gpusub.models.passes import count_by_column, row_blocks, sum_blocks
from gpusub.parameters import is_whole
from gpusub.printing import did_you_mean, listed

MAX_PARAMETERS = 2_000
_FIRST_ROWS = 100


@dataclass(frozen=True)
class ModelColumns:
    """`levels` holds each categorical feature's sorted levels. The first is the reference.

    A key is a column of zeros, so that it keeps its place. The `offset` feature is no column.
    """

    features: list[str]
    are_named: bool
    levels: dict[int, list[object]]
    keys: frozenset[int]
    offset: int | None
    terms: Any

    @classmethod
    def of(cls, features: Features, n_predictors: int = 1, offset: Any = None) -> "ModelColumns":
        """Refuse a model of too many parameters, before anything of that size exists."""
        names = features.names
        levels = {i: known for i, known in features.levels.items() if i not in features.keys}
        width = 1 + len(names) + sum(len(known) - 2 for known in levels.values())
        if width * n_predictors > MAX_PARAMETERS:
            widest = max(levels, key=lambda column: len(levels[column]), default=None)
            cause = (
                ""
                if widest is None
                else f" Column {names[widest]!r} has {len(levels[widest]):,} levels."
            )
            raise InputError(
                f"The model would have {width * n_predictors:,} parameters ({width:,} columns for "
                f"each of {n_predictors} predictors), and the limit is {MAX_PARAMETERS:,}.{cause} "
                "Drop columns, or merge levels or classes."
            )
        ordered = {i: sorted(known.drop_null().to_pylist()) for i, known in levels.items()}
        at = None if offset is None else _offset_column(features, offset)
        return cls(names, features.are_named, ordered, features.keys - {at}, at, features.terms)

    @property
    def names(self) -> list[str]:
        return [name for _, name in self._entries]

    @property
    def is_key(self) -> np.ndarray:
        return np.array([column in self.keys for column, _ in self._entries], bool)

    @property
    def _entries(self) -> list[tuple[int, str]]:
        return [
            (column, name if level is None else f"{name}={level}")
            for column, name in enumerate(self.features)
            if column != self.offset
            for level in self.levels.get(column, [None, None])[1:]
        ]

    def reader(self, table: Rows) -> "ColumnReader":
        """Check that a table has these features, all known and finite, and prepare to read it."""
        self._check_features(table.features)
        _refuse_missing(table, self.keys)
        sources: list[int] = []
        codes: list[float] = []
        for column, name in enumerate(self.features):
            if column == self.offset:
                continue
            if column not in self.levels:
                sources.append(column)
                codes.append(np.inf if column in self.keys else np.nan)
                continue
            code_of = {v: code for code, v in enumerate(table.features.levels[column].to_pylist())}
            if unknown := code_of.keys() - self.levels[column]:
                raise InputError(
                    f"Column {name!r} holds {unknown.pop()!r}, a level the model has not seen."
                )
            sources += [column] * (len(self.levels[column]) - 1)
            codes += [code_of.get(level, -1) for level in self.levels[column][1:]]
        return ColumnReader(table, np.array(sources, np.int64), np.array(codes))

    def _check_features(self, features: Features) -> None:
        names = features.names
        if len(names) != len(self.features):
            raise InputError(
                f"X has {len(names)} features, but Model is expecting {len(self.features)} "
                "features as input."
            )
        for column, (given, known) in enumerate(zip(names, self.features, strict=True)):
            if given != known and self.are_named and features.are_named:
                raise InputError(
                    f"Column {column} of X is {given!r}, but the model's is {known!r}."
                )
            if column not in self.keys and (column in self.levels) != (column in features.levels):
                kind = "a category" if column in self.levels else "numbers"
                raise InputError(f"Column {given!r} must be {kind}, as when the model was fitted.")


@dataclass(frozen=True)
class ColumnReader:
    """Model column j is feature `sources[j]`, or its dummy for `codes[j]` unless that is NaN."""

    rows: Rows
    sources: np.ndarray
    codes: np.ndarray

    @property
    def table(self) -> Table:
        """The rows, for work on one partition in memory."""
        assert isinstance(self.rows, Table)
        return self.rows

    @property
    def is_plain(self) -> bool:
        """Whether the model's columns are just the table's."""
        return len(self.sources) == self.table.values.shape[1] and bool(np.isnan(self.codes).all())

    def on(self, rows: Rows) -> "ColumnReader":
        return ColumnReader(rows, self.sources, self.codes)

    def typical(self) -> np.ndarray:
        """Return each column's median and typical deviation: 2 by columns."""
        scaling, is_number = self.table.scaling, np.isnan(self.codes)
        return np.where(
            is_number, [scaling.center[self.sources], scaling.scale[self.sources]], [[0], [1]]
        )

    def read(self, rows: slice | Array, origin: Array = 0.0) -> Array:
        """Return the columns less their `origin`: a new float64 array, columns by rows."""
        xp, values = self.table.kernels.xp, self.table.values[rows].T
        if self.is_plain:
            # It keeps the table's memory order, since a matrix product reads either as quickly.
            return xp.subtract(values, origin, dtype=np.float64)
        result = values[xp.asarray(self.sources)].astype(np.float64, order="C", copy=False)
        (dummies,) = np.nonzero(~np.isnan(self.codes))
        at = xp.asarray(dummies)
        result[at] = result[at] == xp.asarray(self.codes[dummies, None])
        result -= origin
        return result

    def map(self, function: Callable[["ColumnReader"], Result]) -> Iterable[Result]:
        """Return the function's result for a reader of each partition."""
        sources, codes = self.sources, self.codes
        return self.rows.map(lambda part: function(ColumnReader(part, sources, codes)))

    def varying(self) -> list[int]:
        """List the columns that are not constant."""
        table, kernels, first = self.table, self.table.kernels, self.table.values[:1]
        differs = kernels.to_host((table.values[:_FIRST_ROWS] != first).any(axis=0))
        if not differs.all():
            (differs,) = sum_blocks(
                kernels,
                lambda rows: [count_by_column(kernels, table.values[rows] != first)],
                row_blocks(table, first.shape[1]),
            )
        return np.flatnonzero((differs[self.sources] > 0) & ~np.isinf(self.codes)).tolist()

    def column(self, index: int) -> Array:
        values, code = self.table.values[:, int(self.sources[index])], float(self.codes[index])
        return (values if np.isnan(code) else values == code).astype(np.float64)


def _offset_column(features: Features, offset: Any) -> int:
    names = features.names
    if features.terms is not None:
        return len(names) - 1
    if is_whole(offset) and -len(names) <= offset < len(names):
        column = int(offset) % len(names)
    elif isinstance(offset, str) and offset in names:
        column = names.index(offset)
    else:
        hint = did_you_mean(offset, names) if isinstance(offset, str) else ""
        raise InputError(f"offset must be the name or position of a column of X.{hint}")
    if column in features.levels:
        raise InputError(f"The offset {names[column]!r} must be numbers.")
    return column


def _count_missing(table: Table) -> np.ndarray:
    kernels, blocks = table.kernels, row_blocks(table, table.values.shape[1])

    def is_incomplete(rows: slice) -> list[Array]:
        return [~kernels.xp.isfinite(table.values[rows]).all()]

    def by_column(rows: slice) -> list[Array]:
        return [count_by_column(kernels, ~kernels.xp.isfinite(table.values[rows]))]

    if not sum_blocks(kernels, is_incomplete, blocks)[0]:
        return np.zeros(table.values.shape[1])
    return sum_blocks(kernels, by_column, blocks)[0]


def _refuse_missing(table: Rows, keys: frozenset[int]) -> None:
    missing = np.sum(list(table.map(_count_missing)), axis=0)
    for column, levels in table.features.levels.items():
        missing[column] += levels.null_count
    if names := [table.features.names[c] for c in np.flatnonzero(missing) if c not in keys]:
        raise InputError(
            f"Missing or infinite values in {listed(names)}. A model needs complete features, with "
            "no NaN or inf: fill them in, or drop those rows or columns."
        )
