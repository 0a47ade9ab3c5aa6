"""Set test rows aside, and give the selectors the others, in memory or with Dask."""

from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, check_cv

from gpusub.data.containers import is_partitioned, on_host, rows_by_partition
from gpusub.data.reading import take_rows
from gpusub.errors import InputError

DEFAULT_REPEATS = 3
MOST_TEST_ROWS = 20_000
_TEST_SHARE = 0.25


@dataclass(frozen=True)
class Split:
    """Ascending positions of the rows to choose from, and of those to score on."""

    train: np.ndarray
    test: np.ndarray


def make_splits(
    n_rows: int, y: Any, groups: Any, cv: Any, repeats: int | None, rng: np.random.Generator
) -> list[Split]:
    """Give a split for each repeat. Only a splitter of the user's needs y."""
    groups = None if groups is None else _group_codes(groups, n_rows)
    if cv is None:
        pairs = [_random_split(n_rows, groups, rng) for _ in range(repeats or DEFAULT_REPEATS)]
    else:
        pairs = _splits_of(cv, n_rows, whole_column(y), groups)
        count = repeats or (len(pairs) if len(pairs) > 1 else DEFAULT_REPEATS)
        pairs = list(islice(cycle(pairs), count))
    return [Split(train, _at_most(MOST_TEST_ROWS, test, rng)) for train, test in pairs]


def subset(data: Any, positions: np.ndarray, n_rows: int) -> Any:
    """Take ascending rows. Dask's stay in their partitions, and are read only by a pass."""
    if not is_partitioned(data):
        return take_rows(data, positions, n_rows)
    import dask

    from gpusub.data.split.partitions import Partitions

    whole = Partitions.of(data)
    lengths = whole.lengths()
    kept = rows_by_partition(positions, lengths)
    take = dask.delayed(take_rows, pure=False)
    parts = [take(*call) for call in zip(whole.parts, kept, lengths.tolist(), strict=True)]
    return replace(
        whole,
        parts=parts,
        light=parts if len(whole.names) == 1 else whole.light,
        count_rows=positions.__len__,
        known_lengths=np.array([len(own) for own in kept]),
    )


def counted(X: Any, y: Any) -> tuple[Any, Any]:
    """Count the rows of Dask's partitions once, so that taking rows needs only one pass."""
    if not is_partitioned(X) or y is None:
        return X, y
    from gpusub.data.split.partitions import Partitions
    from gpusub.data.split.table import _cut_like

    features = Partitions.of(X)
    pair = features, _cut_like(X, y, len(features.parts))
    X, y = (replace(parts, known_lengths=parts.lengths()) for parts in pair)
    return X, y


def whole_column(column: Any) -> np.ndarray:
    if is_partitioned(column):
        from gpusub.data.split.partitions import Partitions

        parts = Partitions.of(column)
        n_rows = parts.count_rows()
        column = parts.take(np.arange(n_rows), n_rows)
    values = np.asarray(on_host(column))
    return values[:, 0] if values.shape[1:] == (1,) else values


def _group_codes(groups: Any, n_rows: int) -> np.ndarray:
    values = whole_column(groups)
    if values.shape != (n_rows,):
        raise InputError(f"groups must be a column with one value for each of the {n_rows:,} rows.")
    codes = pd.factorize(values)[0]
    if codes.min() < 0 or codes.max() == 0:
        raise InputError("groups must have at least two different values, and none missing.")
    return codes


def _random_split(
    n_rows: int, groups: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    if groups is None:
        is_test = np.zeros(n_rows, bool)
        count = min(MOST_TEST_ROWS, round(_TEST_SHARE * n_rows))
        is_test[rng.choice(n_rows, count, replace=False)] = True
    else:
        n_groups = int(groups.max()) + 1
        is_test = (rng.permutation(n_groups) < max(1, round(_TEST_SHARE * n_groups)))[groups]
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _splits_of(
    cv: Any, n_rows: int, y: np.ndarray, groups: np.ndarray | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    positions = np.arange(n_rows)
    try:
        if isinstance(cv, int):
            cv = (KFold if groups is None else GroupKFold)(cv, shuffle=True, random_state=0)
        given = check_cv(cv).split(np.zeros((n_rows, 0)), y, groups)
        pairs = [(np.unique(positions[train]), np.unique(positions[test])) for train, test in given]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from None
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise InputError("cv must give at least one split, each with training rows and test rows.")
    units = positions if groups is None else groups
    if any(np.isin(units[test], units[train]).any() for train, test in pairs):
        raise InputError(
            "cv puts a row, or rows of one group, in both the training and the test rows. "
            "With groups, use a splitter such as GroupKFold."
        )
    return pairs


def _at_most(count: int, positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(positions, count, False)) if len(positions) > count else positions
