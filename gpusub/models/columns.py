"""A model's columns: the numeric features as they are, and dummies for the categories."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from gpusub.data.table import Result, Table
from gpusub.errors import InputError
from gpusub.kernels import Array
from gpusub.models.passes import row_blocks

MAX_PARAMETERS = 2_000
_MOST_NAMED = 8
_FIRST_ROWS = 100


@dataclass(frozen=True)
class ModelColumns:
    """`levels` holds each categorical feature's sorted levels. The first is the reference."""

    features: list[str]
    levels: dict[int, list[object]]

    @classmethod
    def of(cls, table: Table, n_predictors: int = 1) -> "ModelColumns":
        """Refuse a model of too many parameters, before anything of that size exists."""
        names, levels = table.features.names, table.features.levels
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
        return cls(names, {i: sorted(known.drop_null().to_pylist()) for i, known in levels.items()})

    @property
    def names(self) -> list[str]:
        return [
            label
            for column, name in enumerate(self.features)
            for label in (
                [f"{name}={level}" for level in self.levels[column][1:]]
                if column in self.levels
                else [name]
            )
        ]

    def reader(self, table: Table) -> "ColumnReader":
        """Check that a table has these features, all known and finite, and prepare to read it."""
        self._check_features(table)
        _refuse_missing(table)
        sources: list[int] = []
        codes: list[float] = []
        for column, name in enumerate(self.features):
            if column not in self.levels:
                sources.append(column)
                codes.append(np.nan)
                continue
            code_of = {v: code for code, v in enumerate(table.features.levels[column].to_pylist())}
            if unknown := code_of.keys() - self.levels[column]:
                raise InputError(
                    f"Column {name!r} holds {unknown.pop()!r}, a level the model has not seen."
                )
            sources += [column] * (len(self.levels[column]) - 1)
            codes += [code_of.get(level, -1) for level in self.levels[column][1:]]
        return ColumnReader(table, np.array(sources, np.int64), np.array(codes))

    def _check_features(self, table: Table) -> None:
        names = table.features.names
        if len(names) != len(self.features):
            raise InputError(
                f"X has {len(names)} features, but the model has {len(self.features)}."
            )
        unnamed = [f"x{column}" for column in range(len(names))]
        for column, (given, known) in enumerate(zip(names, self.features, strict=True)):
            if given != known and unnamed not in (names, self.features):
                raise InputError(
                    f"Column {column} of X is {given!r}, but the model's is {known!r}."
                )
            if (column in self.levels) != (column in table.features.levels):
                kind = "a category" if column in self.levels else "numbers"
                raise InputError(f"Column {given!r} must be {kind}, as when the model was fitted.")


@dataclass(frozen=True)
class ColumnReader:
    """Model column j is feature `sources[j]`, or its dummy for `codes[j]` unless that is NaN."""

    table: Table
    sources: np.ndarray
    codes: np.ndarray

    def read(self, rows: slice | Array) -> Array:
        """Return a new float64 array, columns by rows."""
        xp, values = self.table.kernels.xp, self.table.values[rows].T
        if not self.table.features.levels:
            return values.astype(np.float64, order="C")
        result = values[xp.asarray(self.sources)].astype(np.float64, order="C", copy=False)
        (dummies,) = np.nonzero(~np.isnan(self.codes))
        at = xp.asarray(dummies)
        result[at] = result[at] == xp.asarray(self.codes[dummies, None])
        return result

    def map(self, function: Callable[["ColumnReader"], Result]) -> Iterable[Result]:
        """Return the function's result for a reader of each partition."""
        sources, codes = self.sources, self.codes
        return self.table.map(lambda part: function(ColumnReader(part, sources, codes)))

    def varying(self) -> list[int]:
        """List the columns that are not constant."""
        first = self.table.values[:1]
        if bool((self.table.values[:_FIRST_ROWS] != first).any(axis=0).all()):
            return list(range(len(self.sources)))
        differs = self.table.kernels.map_blocks(
            lambda rows: self.table.kernels.to_host((self.table.values[rows] != first).any(axis=0)),
            row_blocks(self.table, first.shape[1]),
        )
        return np.flatnonzero(np.any(differs, axis=0)[self.sources]).tolist()

    def column(self, index: int) -> Array:
        values, code = self.table.values[:, int(self.sources[index])], float(self.codes[index])
        return (values if np.isnan(code) else values == code).astype(np.float64)


def _finite_columns(table: Table) -> np.ndarray:
    kernels, xp = table.kernels, table.kernels.xp

    def of_block(rows: slice) -> np.ndarray:
        finite = xp.isfinite(table.values[rows])
        return (
            np.ones(finite.shape[1], bool) if finite.all() else kernels.to_host(finite.all(axis=0))
        )

    return np.all(kernels.map_blocks(of_block, row_blocks(table, table.values.shape[1])), axis=0)


def _refuse_missing(table: Table) -> None:
    finite = np.all(list(table.map(_finite_columns)), axis=0)
    for column, levels in table.features.levels.items():
        finite[column] &= levels.null_count == 0
    if names := [repr(table.features.names[column]) for column in np.flatnonzero(~finite)]:
        listed = ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)
        raise InputError(
            f"Missing or infinite values in {listed}. A model needs complete features: "
            "fill them in, or drop those rows or columns."
        )
