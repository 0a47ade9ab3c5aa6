"""From repeated scores to a recommendation. A higher score is better throughout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

_LEVEL = 0.05
_ERRATIC = 50  # times the median variance of the choices of one size


def curves_of(table: pd.DataFrame) -> pd.DataFrame:
    """Give each `selector` and `n` a mean `score`, its standard `error`, and their `freedom`.

    The model is score = choice + repeat + noise. All choices of a repeat share its test rows, so
    the repeat's effect is taken out. The noise is pooled over the selectors of one size, which
    gives an error to a choice that ran once. A size without repeats takes the nearest one's noise.
    An erratic choice keeps its noise to itself.
    """
    scores = table.pivot_table("score", ["selector", "n"], "repeat", sort=False)
    own = scores.var(axis=1)
    is_erratic = own > _ERRATIC * own.groupby("n").transform("median").clip(lower=1e-8)
    complete = scores[~is_erratic].dropna()
    kept = 1.0
    if len(complete) > 1:
        scores = scores - (complete.mean() - complete.mean().mean())
        kept = 1 - 1 / len(complete)  # the share of the freedom that the repeats' effects leave
    counts, means = scores.count(axis=1), scores.mean(axis=1)
    squares = (scores.sub(means, axis=0) ** 2).sum(axis=1).mask(is_erratic, 0).groupby("n").sum()
    freedom = kept * (counts - 1).mask(is_erratic, 0).groupby("n").sum()
    curves = pd.DataFrame({"score": means, "repeats": counts}).reset_index()
    known = freedom.index[freedom > 0].to_numpy()
    if not len(known):
        return curves.assign(error=np.nan, freedom=np.nan)
    nearest = known[np.abs(np.log(curves.n.to_numpy()[:, None] / known)).argmin(axis=1)]
    variance = np.where(is_erratic, own, (squares / freedom)[nearest])
    return curves.assign(
        error=np.sqrt(variance / curves.repeats),
        freedom=np.where(is_erratic, counts - 1, freedom[nearest]),
    )


def noise_of(errors: pd.Series, freedom: pd.Series) -> pd.Series:
    """Give half the width of a 95% t interval, or zero where there is no error to go by."""
    return (stdtrit(freedom, 1 - _LEVEL / 2) * errors).fillna(0)


def worth(sizes: np.ndarray, uniform_scores: np.ndarray, score: float) -> str:
    """Say how many uniform rows reach a score, by interpolation in log n and never beyond it."""
    order = np.argsort(sizes)
    sizes = np.asarray(sizes)[order]
    rising = np.maximum.accumulate(np.asarray(uniform_scores)[order])  # noise must not flatter
    if score > rising[-1]:
        return f"more than {sizes[-1]:,}"
    if score <= rising[0]:
        return f"at most {sizes[0]:,}"
    upper = int(np.searchsorted(rising, score))
    pair = slice(upper - 1, upper + 1)
    return f"about {two_digits(np.exp(np.interp(score, rising[pair], np.log(sizes[pair])))):,}"


def two_digits(count: float) -> int:
    return int(float(f"{count:.2g}"))


@dataclass(frozen=True)
class Advice:
    """The recommended choice. `beats_uniform` is None where there is no way to tell."""

    selector: str
    n: int
    score: float
    worth: str | None
    beats_uniform: bool | None

    def sentences(self, metric: str) -> list[str]:
        """`metric` is the name and value of its score, as the reader should see them."""
        lines = [
            f"Use {self.selector} with n = {self.n:,} ({metric}): the fewest rows within noise of "
            "the best score."
        ]
        if self.worth:
            lines.append(f"They are worth {self.worth} uniform rows.")
        if self.beats_uniform is False:
            lines.append("Nothing beats uniform sampling by more than noise.")
        return lines


def advise(curves: pd.DataFrame, uniform: str | None, most_n: float = np.inf) -> Advice:
    """Recommend the fewest rows within noise of the best, among sizes up to `most_n`.

    Uniform sampling is simplest, so it is recommended unless some choice beats it at its own size,
    by a one-sided t-test at 5% with Bonferroni's correction. It also wins ties.
    """
    baseline = curves[curves.selector == uniform]
    choices = curves[curves.n <= most_n]
    pairs = choices[choices.selector != uniform].merge(baseline, on="n", suffixes=("", "_0"))
    beats_uniform, winning_sizes = None, pairs.n
    if len(pairs) and pairs.error.notna().all():
        margin = stdtrit(pairs.freedom, 1 - _LEVEL / len(pairs))
        wins = pairs.score - pairs.score_0 > margin * np.hypot(pairs.error, pairs.error_0) + 1e-12
        beats_uniform, winning_sizes = bool(wins.any()), pairs.n[wins]
        choices = choices if beats_uniform else choices[choices.selector == uniform]

    best = choices.loc[choices.score.idxmax()]
    noise = noise_of(np.hypot(choices.error, best.error), choices.freedom)
    near = choices[choices.score >= best.score - noise]
    near = near[near.n == near.n.min()]
    if (near.selector == uniform).any() and near.n.min() not in set(winning_sizes):
        near = near[near.selector == uniform]
    pick = near.loc[near.score.idxmax()]
    is_priced = pick.selector != uniform and len(baseline)
    value = worth(baseline.n, baseline.score, pick.score) if is_priced else None
    return Advice(pick.selector, int(pick.n), pick.score, value, beats_uniform)
