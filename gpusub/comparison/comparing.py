"""Which selector, and how many rows, for this learner and this metric?"""

from contextlib import closing, suppress
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from gpusub.comparison.advice import two_digits
from gpusub.comparison.learning import Data, Learner, agreed_task
from gpusub.comparison.progress import tracked
from gpusub.comparison.report import UNIFORM, Comparison
from gpusub.comparison.splitting import Split, counted, make_splits, subset
from gpusub.data.containers import is_partitioned
from gpusub.data.features import refuse_partitioned
from gpusub.data.target_reading import check_same_index
from gpusub.errors import InputError
from gpusub.kernels import kernels_for
from gpusub.models.base import Model
from gpusub.models.glm import LinearModel
from gpusub.parameters import generator_from, row_count, whole_number
from gpusub.registry import SELECTORS, class_named
from gpusub.selectors.base import Selector
from gpusub.selectors.guided import Guided
from gpusub.selectors.uniform import Uniform

_COLUMNS = ["selector", "n", "repeat", "score", "select_seconds", "fit_seconds"]
_FEWEST_ROWS = 40
_LARGEST_DEFAULT_SIZE = 9000
_SIZE_STEP = 3
# Beyond this many values in X, one call of Guided outlasts all other selectors' repeats.
_MANY_VALUES = 2_000_000


class _Step(NamedTuple):
    selector: str
    n: int
    repeat: int

    def __str__(self) -> str:
        return f"{self.selector}, n = {self.n:,}"


def compare(
    X: Any,
    y: Any,
    estimator: Any = None,
    sizes: Any = None,
    selectors: Any = None,
    scoring: Any = None,
    groups: Any = None,
    random_state: Any = 0,
    *,
    cv: Any = None,
    repeats: int | None = None,
    task: str = "auto",
    device: str = "auto",
    progress: bool | None = None,
) -> Comparison:
    """Find which selector, and how many rows, serve a learner and a metric.

    Each repeat first sets test rows aside. Every selector then chooses from the other rows at every
    size, and the learner is fitted on the choice, without weights, and scored on the test rows.

    Parameters
    ----------
    X : array or data frame
        The features, in any container that a selector takes. Dask data stays in its partitions.
    y : array or column
        The target, as classes or numbers.
    estimator : scikit-learn classifier or regressor, optional
        The learner that you mean to train. None is the paper's forest, which takes categories,
        dates and missing values. Columns that only identify rows are left out.
    sizes : list of int or float, optional
        Row counts, or fractions of all rows. None is 1,000, 3,000 and 9,000, or fewer in the same
        ratios if that would exceed a quarter of the training rows.
    selectors : list, optional
        Names such as "ped", classes, or selectors with their options, whose n is replaced. None is
        Twinning (except on Dask), PED and Guided. Uniform is always added. A selector is told the
        task, the estimator and the scoring, where it knows them and has none of its own.
    scoring : str or callable, optional
        A scikit-learn metric's name, or a scorer. None is accuracy for classes and R squared for
        numbers, with Guided at its default, which keeps the probabilities sound.
    groups : array or column, optional
        Rows of one group, such as a patient, are never in both the training and the test rows.
    random_state : int, numpy.random.Generator or None
        Fixes the splits, the selections and the learner.
    cv : int, scikit-learn splitter or list of (train, test) positions, optional
        Each split is a repeat. None holds out a random quarter of the rows or of the groups, anew
        for each repeat. At most 20,000 test rows are scored.
    repeats : int, optional
        How often every choice runs. None is 3, or once for each split of `cv`, but Guided then
        runs only once if X holds over two million values.
    task : {"auto", "classification", "regression"}
        Whether y is classes or numbers. "auto" goes by `estimator` or `scoring`, or else by y.
    device : {"auto", "cuda", "cpu"}
        Where the selectors and the default learner run.
    progress : bool, optional
        Whether to show the progress and the time left. None does so on a terminal or in a notebook.

    Returns
    -------
    Comparison
        With the `table` of all scores, the `best` selector, a `summary()` and a `plot()`.

    Raises
    ------
    InputError
        If the data or an option cannot be used, or the learner cannot be fitted and scored.
    DeviceError
        If the GPU that was asked for is missing or too small.

    Examples
    --------
    >>> import gpusub
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = gpusub.simulators.twonorm(2000, 2, random_state=0)
    >>> report = gpusub.compare(X, y, GaussianNB(), sizes=[50, 200], selectors=["ped"])
    >>> len(report.table), len(report.best.select(X, y)) in (50, 200)
    (12, True)
    """
    rng, task = generator_from(random_state), agreed_task(task, estimator, scoring)
    repeats = None if repeats is None else whole_number("repeats", repeats)
    kernels_for(device)
    X, y = counted(X, y)
    data = Data.read(X, y, task)
    if (n_rows := len(data.rows)) < _FEWEST_ROWS:
        raise InputError(f"A comparison needs at least {_FEWEST_ROWS} rows, but X has {n_rows}.")
    check_same_index(X, groups, "groups")
    splits = make_splits(n_rows, y, groups, cv, repeats, rng)
    n_train = min(len(split.train) for split in splits)
    counts, seeds = _row_counts(sizes, n_rows, n_train), rng.integers(2**31, size=len(splits))
    settings = {"task": data.task, "estimator": estimator, "scoring": scoring}
    usual = LinearModel() if data.task == "regression" else None  # counts could pass for classes
    settings |= {"model": estimator if isinstance(estimator, Model) else usual, "device": device}
    named = _named_selectors(selectors, X, settings | {"random_state": int(seeds[0])})

    is_large = n_rows * len(data.rows.features.names) > _MANY_VALUES
    slow = {name for name, selector in named.items() if is_large and isinstance(selector, Guided)}
    steps = [
        _Step(name, n, repeat)
        for repeat in range(len(splits))
        for n in counts
        for name in named
        if repeat == 0 or repeats or name not in slow
    ]
    if (larger := min(_SIZE_STEP * counts[-1], n_train)) > counts[-1] and len(named) > 1:
        steps.insert(len(counts) * len(named), _Step(UNIFORM, larger, 0))

    metric = scoring or ("r2" if data.classes is None else "accuracy")
    learner, records, held = Learner(data, estimator, metric, device), [], None
    # In thousands of rows fitted. Only the estimate of the time left depends on these.
    costs = [2 + step.n / 1000 + 30 * isinstance(named[step.selector], Guided) for step in steps]
    with closing(tracked(steps, costs, progress)) as each:
        for step in each:
            split, seed = splits[step.repeat], int(seeds[step.repeat])
            if held != step.repeat:
                held, train = step.repeat, [subset(part, split.train, n_rows) for part in (X, y)]
            selector = clone(named[step.selector]).set_params(n=step.n)
            if "random_state" in selector.get_params():
                selector.set_params(random_state=seed)
            started = perf_counter()
            chosen = split.train[selector.select(*train).indices]
            select_seconds = perf_counter() - started
            score, fit_seconds = learner.trial(chosen, split.test, seed)
            records.append([*step, score, select_seconds, fit_seconds])

    runs = pd.DataFrame(records, columns=_COLUMNS)
    table, beyond = (runs[(runs.n > counts[-1]) == is_beyond] for is_beyond in (False, True))
    notes = [*_method_notes(estimator, splits, groups is not None), *data.notes, *learner.notes]
    title = metric if isinstance(metric, str) else "score"
    return Comparison(table.reset_index(drop=True), beyond, title, notes, named)


def _row_counts(sizes: Any, n_rows: int, n_train: int) -> list[int]:
    if sizes is None:
        largest = min(_LARGEST_DEFAULT_SIZE, max(n_train // 4, min(10, n_train)))
        wanted = (two_digits(largest / _SIZE_STEP**power) for power in range(3))
        return sorted({min(largest, max(10, count)) for count in wanted})
    given = [sizes] if np.isscalar(sizes) else list(sizes)
    counts = sorted({row_count(size, n_rows, "sizes") for size in given})
    if not counts or counts[-1] > n_train:
        raise InputError(
            f"sizes must hold at least one size, and none above the {n_train:,} rows that are "
            "left once the test rows are set aside."
        )
    return counts


def _named_selectors(given: Any, X: Any, settings: dict[str, Any]) -> dict[str, Selector]:
    """Name each selector by its class, with its options if two share one. Uniform comes first."""
    if given is None:
        given = ["twinning"] * (not is_partitioned(X)) + ["ped", "guided"]
    listed = [given] if isinstance(given, str | type | Selector) else given
    others = [own for own in map(_instance, listed) if type(own) is not Uniform]
    named, classes = {UNIFORM: _told(Uniform(1), settings)}, [type(own).__name__ for own in others]
    for name, selector in zip(classes, others, strict=True):
        if classes.count(name) > 1 or name == UNIFORM:
            shown = " ".join(repr(selector).split())
            name = shown.replace("n=1, ", "").replace(", n=1)", ")").replace("(n=1)", "()")
        if not selector.on_dask:
            refuse_partitioned(X)
        named[name] = _told(selector, settings)
    return named


def _instance(given: Any) -> Selector:
    kind = class_named(given, SELECTORS) if isinstance(given, str) else given
    if isinstance(kind, type) and issubclass(kind, Selector):
        return kind(1)
    if isinstance(given, Selector):
        return clone(given).set_params(n=1)
    raise InputError(f"selectors must hold names, or Selector classes or instances, not {given!r}.")


def _told(selector: Selector, settings: dict[str, Any]) -> Selector:
    """Fill the options that a selector has left open, except with a value that it refuses."""
    selector.check_parameters()
    options = selector.get_params(deep=False)
    for name, value in settings.items():
        if name in options and options[name] in (None, "auto"):
            with suppress(InputError):
                (told := clone(selector).set_params(**{name: value})).check_parameters()
                selector = told
    return selector


def _method_notes(estimator: Any, splits: list[Split], has_groups: bool) -> list[str]:
    learner = "The paper's forest" if estimator is None else type(estimator).__name__
    n_test = round(np.mean([len(split.test) for split in splits]))
    notes = [
        f"{learner} was fitted without weights, and scored on {n_test:,} rows"
        f"{' of other groups' * has_groups} that were set aside before any selection."
    ]
    if len(splits) > 1 and all(split.train is splits[0].train for split in splits):
        notes.append("All repeats share one split, so the errors leave out the luck of that split.")
    return notes
