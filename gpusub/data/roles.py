"""Notice columns that are not what they seem: keys, copies of the target, and counts as classes."""

import numpy as np
from scipy.special import fdtrc, stdtr

from gpusub.data.draws import spread_rows
from gpusub.data.scaling import SCALING_ROWS
from gpusub.data.table import Rows, Table
from gpusub.data.targets import Labels

# Measurements with this many closest pairs have no tie about once in 10^10 tables.
_FEWEST_CLOSEST_PAIRS = 50
_JUDGED_ROWS = 20_000
_JUDGED_CELLS = 1 << 19
_FEWEST_CHANCE_CHANGES = 30
_FEW_CLASSES, _MANY_CLASSES = 5, 20


def find_keys(table: Table) -> frozenset[int]:
    """Find the columns that only identify rows, unless that is all the columns.

    A key is text with a level for each row, or whole numbers that never repeat although they lie
    so close together that measurements would.
    """
    features, some = table.features, table.summary_rows
    whole = np.flatnonzero((some == np.rint(some)).all(axis=0))
    with np.errstate(invalid="ignore"):
        unrepeated = whole[(np.diff(np.sort(some[:, whole], axis=0), axis=0) > 0).all(axis=0)]
    # Categories are coded 0, 1, 2, ..., so one rule serves both kinds.
    keys = [c for c in unrepeated.tolist() if c not in features.times and _is_key(table, c)]
    return frozenset(keys if len(keys) < len(features.names) else ())


def _is_key(table: Table, column: int) -> bool:
    if len(table) <= _FEWEST_CLOSEST_PAIRS:
        return False
    gaps = table.kernels.xp.diff(table.kernels.xp.sort(table.values[:, column]))
    closest = float(gaps.min())
    # Rounding makes large floats whole and evenly spaced, so a key's step must be modest.
    return 1 <= closest < 2**31 and int((gaps == closest).sum()) >= _FEWEST_CLOSEST_PAIRS


def find_giveaways(table: Table) -> list[int]:
    """Find the columns from which the target can be read off, on a sample.

    When the rows are sorted by such a column, neighbours agree on the target almost without fail.
    """
    if table.y is None:
        return []
    X, y = table.summary_rows, table.on_host(table.y, spread_rows(len(table), SCALING_ROWS))
    if not isinstance(table.target, Labels):
        ranks = np.argsort(np.argsort(y, kind="stable"))
        y = np.searchsorted(np.unique(y[np.argsort(ranks)[:: len(y) // 8 + 1]]), y)
    elif _chance_changes(y) < _FEWEST_CHANCE_CHANGES:
        X, y = _judged_sample(table)
    if (chance := _chance_changes(y)) < _FEWEST_CHANCE_CHANGES:
        return []
    # Shuffled, or tied rows would inherit the order of a table that is sorted by its target.
    shuffled = np.random.default_rng(0).permutation(len(y))
    X, y = np.ascontiguousarray(X[shuffled].T), y[shuffled]
    order = np.argsort(X, axis=1)
    X, y = np.take_along_axis(X, order, axis=1), y[order]
    changes, is_tied = y[:, 1:] != y[:, :-1], X[:, 1:] == X[:, :-1]
    is_code = (is_tied.mean(axis=1) > 0.5) & ((changes & is_tied).sum(axis=1) <= chance / 100)
    is_cut = changes.sum(axis=1) <= min(2 * (len(np.unique(y[0])) - 1), chance / 10) + chance / 100
    return [c for c in np.flatnonzero(is_code | is_cut).tolist() if c not in table.features.keys]


def _chance_changes(y: np.ndarray) -> float:
    """Return how often the label changes, on average, from one row to the next of a shuffle."""
    return float(len(y) - (np.bincount(y) ** 2).sum() / len(y))


def might_be_measured(rows: Rows, glimpse: Table, is_costly: bool) -> bool:
    """Say whether labels that came as whole numbers might as well be counts or measurements.

    Class codes have no order, whereas the features drift as a measurement grows. A few ordered
    codes are classes all the same, unless they thin out as counts do. Many codes must lie close
    together. If treating them as classes `is_costly`, the features must also tell them apart.
    """
    labels = rows.target
    if not (isinstance(labels, Labels) and labels.could_be_numbers):
        return False
    values, counts = labels.classes.astype(np.float64), labels.counts
    if len(values) <= _FEW_CLASSES:
        return False
    if len(values) <= _MANY_CLASSES:
        rises = np.diff(counts) > 3 * np.sqrt(counts[1:])
        thins_out = counts[-1] < counts.sum() / 100 and not rises[counts.argmax() :].any()
        return bool(values[0] == 0 and thins_out and _p_values(glimpse)[0] < 0.01)
    drift, difference = _p_values(glimpse)
    is_sparse = values[-1] - values[0] >= 2 * len(values)
    return bool(is_sparse or drift < 1e-4 or (is_costly and difference > 1e-4))


def _p_values(table: Table) -> tuple[float, float]:
    """Test, over all features, for a trend in the classes' means, and for any difference in them."""
    X, y = _judged_sample(table)
    scaled = (X - table.scaling.center) / table.scaling.scale
    scaled = np.clip(np.nan_to_num(scaled), -5, 5)
    for column in table.features.levels:
        # Codes follow the order of the rows, so a category counts by its commonest level.
        scaled[:, column] = X[:, column] == np.bincount(X[:, column].astype(np.int64)).argmax()
    present, y, sizes = np.unique(y, return_inverse=True, return_counts=True)
    k, p = len(present), X.shape[1]
    if k < 3 or len(y) <= k:
        return 1.0, 1.0
    means = np.column_stack([np.bincount(y, column) for column in scaled.T]) / sizes[:, None]
    between = sizes @ (means - scaled.mean(axis=0)) ** 2 / (k - 1)
    within = ((scaled - means[y]) ** 2).sum(axis=0) / (len(y) - k)
    # Capped, so that a few large classes cannot make a trend between them.
    weights = np.minimum(sizes, 50) / np.minimum(sizes, 50).sum()
    rank, means = np.arange(k) - weights @ np.arange(k), means - weights @ means
    spreads = (weights @ rank**2) * (weights @ means**2)
    r_squared = min((((weights * rank) @ means) ** 2 / (spreads + 1e-20)).max(), 1 - 1e-12)
    freedom = max(1 / (weights @ weights) - 2, 1)
    drift = 2 * stdtr(freedom, -np.sqrt(freedom * r_squared / (1 - r_squared)))
    difference = fdtrc(k - 1, len(y) - k, np.median(between / (within + 1e-12)))
    return float(p * drift), float(difference)


def _judged_sample(table: Table) -> tuple[np.ndarray, np.ndarray]:
    count = min(_JUDGED_ROWS, max(SCALING_ROWS, _JUDGED_CELLS // table.values.shape[1]))
    some = spread_rows(len(table), count)
    X = table.host_rows(some)
    X[:, list(table.features.keys)] = 0
    return X, table.on_host(table.y, some)
