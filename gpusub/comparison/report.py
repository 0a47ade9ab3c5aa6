"""The result of a comparison, as a table, as text and as a figure."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from gpusub.comparison.advice import Advice, advise, curves_of, noise_of, worth
from gpusub.printing import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNIFORM = "Uniform"


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What `gpusub.compare` found. A higher score is better, as in scikit-learn.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each `selector`, `n` and `repeat`, with its `score`, `select_seconds` and
        `fit_seconds`.
    larger_uniform : pandas.DataFrame
        The same for a uniform sample beyond the largest size. It only tells what a choice is worth.
    scoring : str
        The metric's name.
    notes : list of str
        How the comparison was made.

    Examples
    --------
    >>> import gpusub
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = gpusub.simulators.twonorm(2000, 2, random_state=0)
    >>> report = gpusub.compare(X, y, GaussianNB(), sizes=[100], selectors=["ped"])
    >>> report.curves[["selector", "n", "repeats"]].to_numpy().tolist()
    [['Uniform', 100, 3], ['Uniform', 300, 1], ['PED', 100, 3]]
    """

    table: pd.DataFrame
    larger_uniform: pd.DataFrame
    scoring: str
    notes: list[str]
    _selectors: dict[str, Any]

    @cached_property
    def curves(self) -> pd.DataFrame:
        """By `selector` and `n`: the mean `score`, its standard `error`, and median `seconds`."""
        runs = (
            pd.concat([self.table, self.larger_uniform]) if len(self.larger_uniform) else self.table
        )
        seconds = runs.assign(seconds=runs.select_seconds + runs.fit_seconds)
        curves = curves_of(runs).join(
            seconds.groupby(["selector", "n"]).seconds.median(), on=["selector", "n"]
        )
        places = curves.selector.map(list(self._selectors).index)
        return curves.iloc[np.lexsort([curves.n, places])].reset_index(drop=True)

    @property
    def best(self) -> Any:
        """An unfitted selector with its n: the fewest rows within noise of the best score."""
        return clone(self._selectors[self._advice.selector]).set_params(n=self._advice.n)

    def summary(self) -> str:
        """Recommend a choice, list them all with their worth, and say how they were scored.

        Returns
        -------
        str
        """
        advice, curves = self._advice, self.curves
        lines = advice.sentences(f"{self.scoring} {advice.score:.4g}")
        if advice.n == self.table.n.max() > self.table.n.min():
            lines.append("That is the largest size tried, so more rows may score higher still.")
        baseline = curves[curves.selector == UNIFORM]
        # Where uniform's curve is flat, a gain of mere noise would be worth any number of rows.
        same_size = baseline.set_index("n").reindex(curves.n).set_axis(curves.index)
        margin = noise_of(np.hypot(curves.error, same_size.error), curves.freedom)
        is_level = (curves.score - same_size.score).abs() < margin
        values = curves.score.map(lambda score: worth(baseline.n, baseline.score, score))
        shown = {
            "selector": curves.selector,
            "n": curves.n.map("{:,}".format),
            self.scoring: curves.score.map("{:#.4g}".format),
            "error": curves.error.map("{:.2g}".format).where(curves.error.notna(), ""),
            "repeats": curves.repeats,
            "seconds": curves.seconds.map("{:.2f}".format),
            "worth in uniform rows": values.mask(is_level, "within noise of n").where(
                curves.selector != UNIFORM, ""
            ),
        }
        noise = (
            "An error is the standard error from the spread over repeats, less what all choices of "
            "a repeat share. The spread is pooled over the selectors of a size, so a choice that "
            "ran once borrows it. Scores are within noise if a t-test at 5% cannot tell them apart."
            if curves.error.notna().any()
            else "One repeat cannot tell a difference from noise. Raise repeats."
        )
        listing = pd.DataFrame(shown).to_string(index=False).splitlines()
        return "\n".join(map(printable, [*lines, "", *listing, "", *self.notes, noise]))

    def plot(self) -> "Figure":
        """Draw the score against n and against time, with 95% bands for comparing the choices.

        Returns
        -------
        matplotlib.figure.Figure
            It belongs to no window: save it, or show it in a notebook.
        """
        from matplotlib.figure import Figure
        from matplotlib.ticker import LogLocator, NullFormatter

        figure, advice = Figure(figsize=(10, 4.2), layout="constrained"), self._advice
        panels, curves = figure.subplots(1, 2, sharey=True), self.curves
        pick = curves[(curves.selector == advice.selector) & (curves.n == advice.n)]
        titles = {"n": "rows chosen, n", "seconds": "seconds to select and fit"}
        for axes, (x, title) in zip(panels, titles.items(), strict=True):
            for _, own in curves.groupby("selector", sort=False):
                (line,) = axes.plot(own[x], own.score, marker="o")
                reach, colour = noise_of(own.error, own.freedom), line.get_color()
                low, high = own.score - reach, own.score + reach
                axes.fill_between(own[x], low, high, color=colour, alpha=0.2, linewidth=0)
                axes.vlines(own[x], low, high, color=colour)
            axes.plot(pick[x], pick.score, "ko", markersize=14, fillstyle="none")
            axes.set(xscale="log", xlabel=title)
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter("{x:,.10g}")
            axes.xaxis.set_minor_formatter(NullFormatter())
        panels[0].set_ylabel(printable(self.scoring), parse_math=False)
        names = [*map(printable, curves.selector.unique()), "recommended"]
        legend = figure.legend(panels[0].lines, names, loc="outside lower center", ncols=5)
        for text in legend.get_texts():
            text.set_parse_math(False)
        return figure

    def __repr__(self) -> str:
        advice = self._advice
        return f"<Comparison by {self.scoring}: use {advice.selector} with n = {advice.n:,}>"

    @cached_property
    def _advice(self) -> Advice:
        return advise(self.curves, UNIFORM, self.table.n.max())
