"""The result of a selection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gpusub.data.containers import is_a
from gpusub.data.reading import take_rows
from gpusub.data.table import Rows, Table
from gpusub.errors import InputError
from gpusub.kernels import Kernels
from gpusub.results.inference import Designed, Inference, Weighted
from gpusub.results.pictures import Picture, RowsPicture
from gpusub.results.text import target_lines
from gpusub.stages import Stage

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Choice:
    """What a method decided. `Selector.choose` returns one, or just the rows.

    Parameters
    ----------
    rows : array of int
        Exactly n distinct row positions, in any order.
    weights : array of float, optional
        For each of those rows, one over its probability of being chosen.
    notes : sequence of str
        Sentences for the summary.
    details : mapping
        The method's own results, which become attributes of the `Subdata`. A `functools.partial`
        is called on first use.
    inference : optional
        How `Subdata.fit` estimates a model. None fits with the weights, if there are any.
    source : optional
        The table in memory that `rows` are positions in, if that is not all the rows.
    picture : optional
        What `Subdata.plot` draws. None shows the chosen rows in two features.

    Examples
    --------
    >>> import gpusub
    >>> class First(gpusub.Selector):
    ...     def choose(self, run):
    ...         return gpusub.Choice(range(run.n), details={"last": run.n - 1})
    >>> First(2).select([[0.5], [1.5], [2.5]]).last
    1
    """

    rows: Any
    weights: Any = None
    notes: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    inference: Inference | None = None
    source: Table | None = None
    picture: Picture | None = None


def positions_of(choice: Choice) -> np.ndarray:
    """Say where a choice's rows are in the data that its method was given."""
    return choice.rows if choice.source is None else choice.source.positions_of(choice.rows)


@dataclass(frozen=True, repr=False, eq=False)
class Subdata:
    """The chosen rows. It keeps small summaries of the data, never the data itself.

    Attributes
    ----------
    indices : ndarray of int64
        Sorted, distinct row positions.
    weights : ndarray or None
        How many rows of the data each one stands for, if the method defines that.
    n_rows : int
        The number of rows that they were chosen from.
    device : {"cuda", "cpu"}
        Where the selection ran.
    stages : dict
        By name, each stage's `seconds` and the library that it `ran_on`.
    keys, giveaways : list of str
        The columns that only identify rows and were left out, and those that give away the target.
    details : dict
        The method's own results, which its docstring lists. Each is also an attribute.

    Examples
    --------
    >>> import gpusub
    >>> X, y = gpusub.simulators.twonorm(1000, 2, random_state=0)
    >>> sub = gpusub.Uniform(50, random_state=0).select(X, y)
    >>> sub, sub.take(X).shape, float(sub.weights.sum())
    (<Subdata: Uniform chose 50 of 1,000 rows (5%)>, (50, 2), 1000.0)
    """

    indices: np.ndarray
    weights: np.ndarray | None
    n_rows: int
    method: str
    device: str
    hardware: str
    stages: dict[str, Stage]
    notes: Sequence[str]
    keys: list[str]
    giveaways: list[str]
    details: dict[str, Any]
    _target_lines: list[str]
    _inference: Inference | None
    _picture: Picture
    _partition_rows: np.ndarray | None
    _index: Any

    def __getattr__(self, name: str) -> Any:
        details = vars(self).get("details", {})
        if name not in details and name not in ("efficiency", "rounds", "teacher_accuracy"):
            hint = " Its fit(model, X, y) gives one." if name == "model" else ""
            raise AttributeError(f"This selection has no {name}.{hint}")
        if isinstance(details.get(name), partial):
            details[name] = details[name]()
        return details.get(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.details]

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"<Subdata: {self._headline()}>"

    def take(self, data: Any) -> Any:
        """Take the chosen rows of a table or column.

        Returns
        -------
        The rows, in the container that they came in, with its index and types.

        Raises
        ------
        InputError
            If the data has another number of rows than was chosen from.
        """
        return take_rows(data, self.indices, self.n_rows, self._partition_rows)

    def fit(self, model: Any, X: Any, y: Any = None) -> Any:
        """Fit a model on the chosen rows, with standard errors that suit how they were drawn.

        A sample is fitted with its weights and strata. A design is tested on other rows, and
        corrected if the model does not fit them.

        Parameters
        ----------
        model : LinearModel, MultinomialLogit, GLM or MixtureOfExperts
            It is copied, and not changed.
        X, y : table and column
            All the data that the rows were chosen from. If the labels came from a function, those
            are used, and y may be left out.

        Returns
        -------
        The fitted copy of the model.

        Raises
        ------
        InputError
            If the method cannot support inference, as `Guided` cannot.
        """
        if self._inference is None:
            raise InputError(
                f"These rows of {self.method} were not drawn with known probabilities, so a fit on "
                "them has no valid standard errors. That is so for any sample that was grown with "
                "include. Use Uniform, Twinning, PED or OSMAC in one step, IBOSS or GroupExchange."
            )
        self._refuse_reordered(X)
        return self._inference.fit(self, model, X, y)

    def _refuse_reordered(self, X: Any) -> None:
        """An index that was only reset or replaced says nothing about the order."""
        if self._index is None or not is_a(X, "pandas", "DataFrame") or len(X) != self.n_rows:
            return
        was_moved = not X.index[self.indices].equals(self._index)
        if (
            was_moved
            and not is_a(X.index, "pandas", "RangeIndex")
            and self._index.isin(X.index).all()
        ):
            raise InputError(
                "X's index shows that its rows were reordered after the selection, which goes by "
                "position. Pass them in the order that they were chosen from."
            )

    def summary(self) -> str:
        """Say what was chosen and why, and what ran where.

        Returns
        -------
        str
        """
        seconds = sum(stage.seconds for stage in self.stages.values())
        lines = [f"{self._headline()} in {seconds:.2f} s on {self.device} ({self.hardware})."]
        lines += [*self.notes, *([""] if self._target_lines else []), *self._target_lines, ""]
        lines += [f"{name:<13}{s.seconds:8.3f} s  {s.ran_on}" for name, s in self.stages.items()]
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """Draw the choice.

        Returns
        -------
        matplotlib.figure.Figure
            It belongs to no window: save it, or show it in a notebook.
        """
        figure = self._picture.draw()
        figure.suptitle(self._headline())
        return figure

    def _headline(self) -> str:
        share = 100 * len(self) / self.n_rows
        return f"{self.method} chose {len(self):,} of {self.n_rows:,} rows ({share:.3g}%)"


def rows_at_random(subdata: Subdata) -> np.ndarray:
    """Return those of the chosen positions that are known to be a uniform sample."""
    if isinstance(subdata._inference, Designed):
        return np.sort(subdata._inference.pilot)
    is_uniform = subdata.method == "Uniform" and subdata.weights is not None
    return subdata.indices if is_uniform else subdata.indices[:0]


def subdata_of(X: Any, rows: Rows, choice: Choice, kernels: Kernels, **fields: Any) -> Subdata:
    """Sort a method's choice, and keep what a summary and a plot need."""
    chosen, source = choice.rows, choice.source
    order = np.argsort(positions_of(choice))
    source, chosen = rows.including(chosen[order]) if source is None else (source, chosen[order])
    weights = None if choice.weights is None else np.asarray(choice.weights, np.float64)[order]
    y = None if source.y is None else source.on_host(source.y, chosen)
    positions = source.positions_of(chosen)
    return Subdata(
        indices=positions,
        weights=weights,
        n_rows=len(rows),
        device=kernels.device,
        hardware=kernels.describe(),
        notes=[*choice.notes, *rows.notes],
        details=dict(choice.details),
        _target_lines=[]
        if rows.target is None or y is None
        else target_lines(rows.target, y, weights),
        _inference=choice.inference or (None if weights is None else Weighted()),
        _picture=choice.picture or RowsPicture.of(source, chosen),
        _partition_rows=rows.lengths,
        _index=X.index[positions] if is_a(X, "pandas", "DataFrame") else None,
        **fields,
    )
