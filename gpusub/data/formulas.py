"""Make a model's columns from a formula, in the same way for every partition and for new rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from gpusub.data.columns import DeviceFrame
from gpusub.data.containers import is_a, is_partitioned, on_host
from gpusub.data.draws import spread_rows
from gpusub.data.features import as_array, is_frame
from gpusub.errors import InputError
from gpusub.printing import did_you_mean

_DEFINING_ROWS = 200_000
_MOST_LEVELS = 2_000


@dataclass(frozen=True)
class Terms:
    """A formula whose levels, knots and centres are fixed. The column `carried` is passed along."""

    formula: str
    specification: Any
    carried: str | None

    @classmethod
    def of(cls, formula: str, X: Any, carried: str | None = None) -> "Terms":
        """Fix the terms on X, or on a sample of Dask's rows that has every level and extreme."""
        import formulaic
        import pandas as pd

        with _explaining(formula):
            parsed = formulaic.Formula(formula)
            if hasattr(parsed, "lhs"):
                raise InputError("It names a response. Give only what follows the ~, and pass y.")
            if is_partitioned(X):
                parts = _partitions(X)
                count = -(-_DEFINING_ROWS // len(parts.parts))
                X = pd.concat(parts.run(partial(_defining_rows, count), parts.parts))
            frame = _as_pandas(X)
            matrix = parsed.get_model_matrix(frame, context={}, na_action="raise")
        if carried is not None and carried not in frame:
            raise InputError(
                f"offset must name a column of X, and there is no {carried!r}."
                f"{did_you_mean(carried, map(str, frame))}"
            )
        return cls(formula, matrix.model_spec, carried)

    @property
    def has_intercept(self) -> bool:
        return "1" in map(str, self.specification.terms)

    @property
    def names(self) -> list[str]:
        made = list(self.specification.column_names)[self.has_intercept :]
        return made if self.carried is None else [*made, f"offset({self.carried})"]

    def applied_to(self, X: Any) -> Any:
        """Return the columns as a pandas frame of floats, or as partitions of such frames."""
        if not is_partitioned(X):
            return self._matrix(X)
        from dask import delayed

        parts = _partitions(X)
        made = [delayed(self._matrix, pure=False)(part) for part in parts.parts]
        return replace(parts, parts=made, light=[], names=self.names, text=[])

    def _matrix(self, X: Any) -> Any:
        import pandas as pd

        frame = _as_pandas(X)
        if not len(frame):
            return pd.DataFrame(columns=self.names)
        with _explaining(self.formula):
            matrix = self.specification.get_model_matrix(frame, context={})
            columns = [np.asarray(matrix, np.float64)[:, int(self.has_intercept) :]]
            columns += [] if self.carried is None else [frame[self.carried].to_numpy(np.float64)]
        return pd.DataFrame(np.column_stack(columns), frame.index, self.names, copy=False)


def _partitions(X: Any) -> Any:
    from gpusub.data.split.partitions import Partitions

    return Partitions.of(X)


def _as_pandas(X: Any) -> Any:
    """Give text and categories one type, and numbers one that does not overflow in a product."""
    import pandas as pd

    X = X.to_arrow() if isinstance(X, DeviceFrame) else on_host(X)
    if not is_frame(X):
        X = pd.DataFrame(as_array(X)).add_prefix("x")
    frame = X if is_a(X, "pandas", "DataFrame") else pa.table(X).to_pandas()
    wider = {
        name: np.int64 if kind.kind in "iu" else np.float64
        for name, kind in frame.dtypes.items()
        if isinstance(kind, np.dtype) and kind.kind in "iuf"
    }
    texts = {name: object for name, kind in frame.dtypes.items() if kind.kind in "OU"}
    return frame.astype(wider | texts)


def _defining_rows(count: int, part: Any) -> Any:
    frame = _as_pandas(part).reset_index(drop=True)
    rows = [spread_rows(len(frame), count)]
    for _, column in frame.items() if len(frame) else ():
        firsts = column.drop_duplicates().dropna()
        is_measured = len(firsts) > _MOST_LEVELS and column.dtype.kind in "iuf"
        rows.append(np.array([firsts.idxmin(), firsts.idxmax()] if is_measured else firsts.index))
    return frame.iloc[np.unique(np.concatenate(rows))]


@contextmanager
def _explaining(formula: str) -> Iterator[None]:
    from formulaic.errors import DataMismatchWarning, FormulaicError

    try:
        with warnings.catch_warnings():
            # Formulaic would take a level that it has not seen for the reference level.
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except (FormulaicError, DataMismatchWarning, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"The formula {formula!r} cannot be used. {error}") from None
