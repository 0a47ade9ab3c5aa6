"""What all selectors share, and what a new one must write."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from gpusub.data.containers import on_host
from gpusub.data.features import refuse_partitioned
from gpusub.data.reading import holder_name, read_rows
from gpusub.data.roles import find_giveaways, find_keys, might_be_measured
from gpusub.data.table import Rows, Table
from gpusub.data.target_reading import known_labels
from gpusub.data.targets import TASKS, Task
from gpusub.errors import InputError, OptionError, Setting
from gpusub.kernels import Kernels, kernels_for
from gpusub.parameters import checked_rows, generator_from, one_of, row_count
from gpusub.printing import listed
from gpusub.results.subdata import Choice, Subdata, positions_of, rows_at_random, subdata_of
from gpusub.selectors.labelling import Labeller, LabelsNeeded
from gpusub.stages import Progress, Stages


@dataclass(frozen=True)
class Run:
    """The validated inputs of one selection, which `Selector.choose` gets.

    Attributes
    ----------
    n : int
        The number of rows to choose.
    rng : numpy.random.Generator
        The only source of randomness, so that a seed fixes the rows.
    rows : Rows
        The encoded data, for methods that run on a GPU or on Dask. Others use `X` and `y`.
    included : ndarray
        Ascending positions that must be among the n, for a selector that `grows_selections`.
    stages : Stages
        Times the steps for the summary, as in `with run.stages.run("score"):`.

    Examples
    --------
    >>> import gpusub
    >>> class Largest(gpusub.Selector):
    ...     def choose(self, run):
    ...         return run.X[:, 0].argsort()[-run.n :]
    >>> Largest(2).select([[5.5], [1.5], [9.5]]).indices
    array([0, 2])
    """

    rows: Rows
    n: int
    rng: np.random.Generator
    stages: Stages
    included: np.ndarray
    given_X: Any
    labeller: Labeller | None
    included_at_random: np.ndarray

    @cached_property
    def X(self) -> np.ndarray:
        """The features as a read-only matrix, with codes for categories, and without any key."""
        values, keys = self._on_host(self.table.values), list(self.rows.features.keys)
        return np.delete(values, keys, axis=1) if keys else values

    @cached_property
    def y(self) -> np.ndarray | None:
        """Class codes from 0 in sorted order, or a numeric response, or None without a target."""
        return None if self.table.y is None else self._on_host(self.table.y)

    @property
    def table(self) -> Table:
        """The rows, for a selector that takes no Dask data."""
        assert isinstance(self.rows, Table)
        return self.rows

    def with_included(self, sample: Table) -> tuple[Table, np.ndarray]:
        """Add the included rows to a sample that may lack them, and say where in it they are."""
        if len(self.included) and len(sample) < len(self.rows):
            sample = sample.extended(self.rows.take(self.included))
        return sample, sample.rows_at(self.included)

    def _on_host(self, array: Any) -> np.ndarray:
        view = self.rows.kernels.to_host(array).view()
        view.flags.writeable = False  # it may be the caller's memory
        return view


class Selector(BaseEstimator, ABC):
    """A method that chooses exactly n distinct rows. A subclass writes `choose`.

    A subclass with options of its own stores them in `__init__`, as a scikit-learn estimator does.
    It then works in pipelines, in the command and in the experiments. `check_selector` tests it.

    Parameters
    ----------
    n : int or float
        A row count, or a fraction of the rows.
    random_state : int, numpy.random.Generator or None
        One seed gives the same rows on one device. None gives fresh randomness.
    device : {"auto", "cuda", "cpu"}
        "auto" takes the GPU when one works. A selector that is not `on_gpu` runs on the CPU.

    Attributes
    ----------
    subdata_ : Subdata
        After `fit_resample`, the selection, with its weights.
    sample_indices_ : ndarray
        After `fit_resample`, the chosen positions.

    Examples
    --------
    >>> import gpusub
    >>> class EveryKth(gpusub.Selector):
    ...     def choose(self, run):
    ...         return range(0, len(run.X), len(run.X) // run.n)[: run.n]
    >>> EveryKth(3).select([[0.5]] * 9).indices
    array([0, 3, 6])
    """

    needs_target: Any = False
    """Whether y must be given."""
    task: Any = "auto"
    """What y is: "classification", "regression", or "auto" to go by its values."""
    keep_keys: bool = False
    """Whether a column that only identifies rows counts as a feature."""
    on_gpu: ClassVar[bool] = False
    """Whether `choose` works on `run.rows` on either device."""
    on_dask: Any = False
    """Whether `choose` asks of `run.rows` only what Dask's partitions can do too."""
    grows_selections: ClassVar[bool] = False
    """Whether `choose` looks at `run.included`. Otherwise it gets the other rows alone."""
    _asks_in_rounds: ClassVar[bool] = False

    def __init__(self, n: int | float, *, random_state: Any = None, device: str = "auto") -> None:
        self.n = n
        self.random_state = random_state
        self.device = device

    @abstractmethod
    def choose(self, run: Run) -> Any:
        """Choose `run.n` rows.

        Returns
        -------
        array of int, or Choice
            The distinct row positions, or a `Choice` to add weights, notes and details.
        """

    def select(
        self, X: Any, y: Any = None, *, include: Any = None, progress: Progress | None = None
    ) -> Subdata:
        """Choose rows of X.

        Parameters
        ----------
        X : array or data frame
            NumPy, CuPy, pandas, Polars, Arrow, cuDF, or for most selectors Dask.
        y : array, column or callable, optional
            The target. A function takes an array of row positions and returns their labels. It is
            asked once for each chosen row, a round at a time, and `Subdata.labels` has its answers.
        include : array of int, Subdata or dict, optional
            Rows that were chosen before, which n counts and the new rows complement. X may have
            gained rows at its end. If y is a function, a dict gives their labels by position.
        progress : callable, optional
            Called with each stage's name and the share of it that is done.

        Returns
        -------
        Subdata

        Raises
        ------
        InputError
            If the data or an option cannot be used.
        DeviceError
            If the GPU that was asked for is missing or too small.
        Exception
            Whatever a function y raises. The error's `labels` then hold all that it had given, and
            passing them as `include` goes on from there.
        """
        if not callable(y):
            return self._select(X, y, include, None, progress)
        if self.needs_all_labels:
            raise InputError(
                f"{type(self).__name__} chooses by all the labels, so y cannot be a function. "
                "GroupExchange, IBOSS, Twinning and Uniform ask only for those that they choose."
            )
        known = include if isinstance(include, Mapping) else {}
        if isinstance(include, Subdata) and "labels" in include.details:
            known = dict(zip(include.indices.tolist(), include.labels.tolist(), strict=True))
        labeller = Labeller(y, known)
        try:
            subdata = self._select(X, None, include, labeller, progress)
            subdata.details["labels"] = labeller.labels_of(subdata.indices)
        except BaseException as error:
            error.labels = labeller.known  # type: ignore[attr-defined]
            if labeller.known:
                error.add_note(
                    f"The error's `labels` hold the {len(labeller.known):,} labels so far."
                )
            raise
        return subdata

    def next_rows(self, X: Any, y: Any) -> np.ndarray:
        """Say which rows to label next, where labelling takes too long to wait for.

        Label them, write the labels into y, and call this again with the same seed.

        Parameters
        ----------
        X : array or data frame
            The features.
        y : array or column
            The target, missing (None or NaN) wherever it is not known yet.

        Returns
        -------
        ndarray of int64
            The next round's row positions. It is empty once n rows have labels.

        Raises
        ------
        InputError
            If the method needs all the labels, or the data cannot be used.
        """

        def stop(positions: np.ndarray) -> Any:
            raise LabelsNeeded(positions)

        known, n_rows = known_labels(y)
        if hasattr(X, "shape") and X.shape[0] != n_rows:
            raise InputError(f"X has {X.shape[0]:,} rows but y has {n_rows:,}. They must match.")
        try:
            if len(known) < row_count(self.n, n_rows):
                self.select(X, stop, include=known)
        except LabelsNeeded as needed:
            return needed.positions
        return np.zeros(0, np.int64)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Select rows, and keep the result in `subdata_`.

        Returns
        -------
        self
        """
        self.subdata_ = self.select(X, y)
        self.sample_indices_ = self.subdata_.indices
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Select rows as imbalanced-learn's samplers do, and keep the result in `subdata_`.

        Returns
        -------
        X_chosen, y_chosen
            The chosen rows, each in the container that it came in.
        """
        subdata = self.fit(X, y).subdata_
        if callable(y):
            return subdata.take(X), subdata.labels
        return subdata.take(X), None if y is None else subdata.take(y)

    def check_parameters(self) -> None:
        """Refuse a bad option with an `InputError`, before any work."""
        one_of("task", self.task, TASKS)
        one_of("keep_keys", self.keep_keys, (True, False))

    @property
    def needs_all_labels(self) -> bool:
        """Whether y must be at hand, and cannot be a function."""
        return bool(self.needs_target)

    def _select(
        self, X: Any, y: Any, include: Any, labeller: Labeller | None, progress: Progress | None
    ) -> Subdata:
        with self._running(X, y, include, labeller, progress) as (run, kernels, glimpse):
            rows, names = run.rows, run.rows.features.names
            choice = self._growing(run) if len(run.included) else _checked(self.choose(run), run)
            keys = [names[column] for column in sorted(rows.features.keys)]
            giveaways = [names[column] for column in find_giveaways(glimpse)] if glimpse else []
            notes = [*choice.notes, *_column_notes(keys, giveaways)]
            fields = {"method": type(self).__name__, "keys": keys, "giveaways": giveaways}
            choice = replace(choice, notes=notes)
            return subdata_of(X, rows, choice, kernels, stages=run.stages.finished, **fields)

    def _growing(self, run: Run) -> Choice:
        """How the included rows were drawn is not known, so the result has no weights."""
        if run.labeller is not None and not self._asks_in_rounds:
            # Labels on demand that go on with the same seed belong to the draw that they began.
            anew = replace(run, included=run.included[:0], rng=deepcopy(run.rng))
            whole = _checked(self.choose(anew), anew)
            if np.isin(run.included, positions_of(whole)).all():
                return whole
        if run.n == len(run.included) and not self.grows_selections:
            return Choice(run.included)
        if self.grows_selections:
            return replace(_checked(self.choose(run), run), weights=None)
        others = np.delete(np.arange(len(run.rows)), run.included)
        rest = replace(
            run,
            rows=replace(run.rows.take(others), positions=None),
            n=run.n - len(run.included),
            included=run.included[:0],
        )
        choice = _checked(self.choose(rest), rest)
        new = others[positions_of(choice)]
        return Choice(np.concatenate([run.included, new]), None, choice.notes)

    @contextmanager
    def _running(
        self,
        X: Any,
        y: Any,
        include: Any = None,
        labeller: Labeller | None = None,
        progress: Progress | None = None,
    ) -> Iterator[tuple[Run, Kernels, Table | None]]:
        self.check_parameters()
        rng, kernels = generator_from(self.random_state), kernels_for(self.device)
        kernels = kernels if self.on_gpu else kernels_for("cpu")
        if y is None and labeller is None and self.needs_target:
            raise InputError(f"{type(self).__name__} needs a target. Pass it as y.")
        if not self.on_dask:
            refuse_partitioned(X)
        stages = Stages(kernels.engine, kernels.synchronize, progress)
        with kernels.working():
            with stages.run("encode", holder_name(X, kernels)):
                rows, glimpse = self._read(X, y, progress)
            n = row_count(self.n, len(rows))
            included = _included(include, n, len(rows))
            at_random = rows_at_random(include) if isinstance(include, Subdata) else included[:0]
            yield Run(rows, n, rng, stages, included, X, labeller, at_random), kernels, glimpse

    def _read(self, X: Any, y: Any, progress: Progress | None) -> tuple[Rows, Table | None]:
        """Return the rows without their keys, and a glimpse of them to look for leaks in."""
        task, terms = self._reading_options(X)
        rows = read_rows(X, y, self.device if self.on_gpu else "cpu", task, progress, terms)
        glimpse = rows.glimpse()
        if not self.keep_keys and terms is None and (keys := find_keys(glimpse)):
            rows = rows.described_by(replace(rows.features, keys=keys))
            glimpse = glimpse.described_by(rows.features)
        if task == "auto":
            self._refuse_unclear_target(rows, glimpse)
        _ = glimpse.summary_rows  # before any recoding of the levels
        return rows, glimpse

    def _reading_options(self, X: Any) -> tuple[Task, Any]:
        return self.task, None

    def _refuse_unclear_target(self, rows: Rows, glimpse: Table) -> None:
        if "task" in self.get_params(deep=False) and might_be_measured(
            rows, glimpse, is_costly=False
        ):
            raise unclear_target(
                rows, Setting("task", "regression"), Setting("task", "classification")
            )


def _column_notes(keys: list[str], giveaways: list[str]) -> Iterator[str]:
    if keys:
        yield f"Left out as keys, which only identify rows: {listed(keys)}. keep_keys keeps them."
    if giveaways:
        yield f"The target can be read off {listed(giveaways)} alone. Drop it if that is a leak."


def unclear_target(rows: Rows, for_numbers: Any, for_classes: Any) -> OptionError:
    classes = rows.labels.classes
    return OptionError(
        f"The target holds {len(classes)} whole numbers from {classes[0]:g} to {classes[-1]:g}, "
        "which may be measurements or classes. Pass ",
        for_numbers,
        " for numbers, or ",
        for_classes,
        " for classes.",
    )


def _included(include: Any, n: int, n_rows: int) -> np.ndarray:
    given = list(include) if isinstance(include, Mapping) else include
    if given is None or not len(given):
        return np.zeros(0, np.int64)
    positions = np.unique(checked_rows(given, n_rows, "include"))
    if len(positions) > n:
        raise InputError(f"n counts the included rows, so it must be at least {len(positions):,}.")
    return positions


def _checked(chosen: Any, run: Run) -> Choice:
    choice = chosen if isinstance(chosen, Choice) else Choice(chosen)
    rows = checked_rows(choice.rows, len(choice.source or run.rows), "The rows that choose returns")
    if len(rows) != run.n or not np.diff(np.sort(rows)).all():
        raise InputError(
            f"choose must return {run.n:,} distinct rows, "
            f"but gave {len(set(rows)):,} in {len(rows):,}."
        )
    weights = None if choice.weights is None else np.asarray(on_host(choice.weights), np.float64)
    if weights is not None and not (weights.shape == rows.shape and (weights > 0).all()):
        raise InputError("choose must return one positive weight for each row, or no weights.")
    return replace(choice, rows=rows, weights=weights)
