"""The promises that every selector keeps, as checks that anyone's selector can be put through."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import clone

from gpusub.data import simulators
from gpusub.errors import InputError
from gpusub.results.subdata import Subdata
from gpusub.selectors.base import Selector

Select = Callable[..., Subdata]
_N_ROWS = 357


def check_selector(selector: Selector) -> None:
    """Test a selector against the promises that gpusub's own selectors keep.

    It must give exactly n distinct rows for any n, the same rows for the same seed and from any
    container, and weights that sum to N or none. It must cope with repeated rows and constant
    columns, keep included rows, leave its input and its options alone, and clone and pickle.

    Parameters
    ----------
    selector : Selector
        An instance with the options to test. Its n and its seed are replaced.

    Raises
    ------
    AssertionError
        Its message names the first promise that was broken.

    Examples
    --------
    >>> import gpusub
    >>> gpusub.check_selector(gpusub.Twinning(100))
    """
    if not isinstance(selector, Selector):
        raise InputError(f"Pass an instance of a subclass of gpusub.Selector, not {selector!r}.")
    X, y = simulators.threenorm(_N_ROWS, 3, random_state=0)
    if selector._reading_options(X)[0] == "regression":
        y = np.rint(np.exp(X[:, 0] / 2) + y) + 1

    def select(n: Any, X: Any = X, y: Any = y, seed: int = 0, **options: Any) -> Subdata:
        own = clone(selector).set_params(n=n)
        if "random_state" in own.get_params():
            own.set_params(random_state=seed)
        return own.select(X, y, **options)

    for promise, check in _PROMISES.items():
        try:
            is_kept, cause = check(selector, select, X, y), None
        except Exception as error:
            is_kept, cause = False, error
        if not is_kept:
            raise AssertionError(f"{type(selector).__name__} must {promise}.") from cause


def _is_valid(subdata: Subdata, n: int) -> bool:
    rows, weights = subdata.indices, subdata.weights
    is_weighted_well = weights is None or np.isclose(weights.sum(), subdata.n_rows)
    return bool(len(rows) == n and (np.diff(rows) > 0).all() and is_weighted_well)


def _keeps_its_options(selector: Selector, select: Select, X: Any, y: Any) -> bool:
    own = pickle.loads(pickle.dumps(clone(selector).set_params(n=40)))
    before = repr(own.get_params())
    X_chosen, y_chosen = own.fit_resample(X, y)
    is_taken = np.array_equal(X_chosen, X[own.subdata_.indices]) and len(y_chosen) == 40
    return is_taken and repr(own.get_params()) == before


def _gives_n_rows(selector: Selector, select: Select, X: Any, y: Any) -> bool:
    sizes = [(1, 1), (2, 2), (0.1, 36), (300, 300), (1.0, _N_ROWS)]
    return all(_is_valid(select(n), count) for n, count in sizes)


def _follows_its_seed(selector: Selector, select: Select, X: Any, y: Any) -> bool:
    return np.array_equal(select(60, seed=1).indices, select(60, seed=1).indices)


def _leaves_its_input(selector: Selector, select: Select, X: Any, y: Any) -> bool:
    own_X, own_y = X.copy(), y.copy()
    select(40, own_X, own_y)
    return np.array_equal(own_X, X) and np.array_equal(own_y, y)


def _reads_any_container(selector: Selector, select: Select, X: Any, y: Any) -> bool:
    table = pa.table(list(X.T), names=["x0", "x1", "x2"])
    return np.array_equal(select(40, table, pa.array(y)).indices, select(40).indices)


def _copes_with_ties(selector: Selector, select: Select, X: Any, y: Any) -> bool:
    repeated = np.tile(X[:10], (30, 1)), np.tile(y[:10], 30)
    padded = np.column_stack([X, X, np.ones(len(X))]), y
    return all(_is_valid(select(50, *data), 50) for data in (repeated, padded))


def _keeps_included_rows(selector: Selector, select: Select, X: Any, y: Any) -> bool:
    first = select(30)
    more = select(70, include=first.indices)
    return _is_valid(more, 70) and bool(np.isin(first.indices, more.indices).all())


def _reports(selector: Selector, select: Select, X: Any, y: Any) -> bool:
    subdata = pickle.loads(pickle.dumps(select(40)))
    return f"40 of {_N_ROWS} rows" in subdata.summary() and bool(subdata.plot().axes)


_PROMISES = {
    "store its options as they are given, so that it clones and pickles": _keeps_its_options,
    "give exactly n distinct rows for any n, with weights that sum to N or none": _gives_n_rows,
    "give the same rows for the same seed, by drawing only from run.rng": _follows_its_seed,
    "leave X and y as they are": _leaves_its_input,
    "give the same rows from an array and from a frame": _reads_any_container,
    "cope with repeated rows, and with constant and repeated columns": _copes_with_ties,
    "keep the rows that are included": _keeps_included_rows,
    "give a result that pickles, and has a summary and a plot": _reports,
}
