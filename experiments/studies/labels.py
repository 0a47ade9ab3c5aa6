"""How many uniform labels give the error of those that Group Exchange asks for."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from experiments.outputs import Outcome
from experiments.report import table
from experiments.schema import Config
from gpusub import GroupExchange, MultinomialLogit, Uniform, simulators
from gpusub.comparison.advice import worth


def worth_of_labels(
    config: Config,
    n: int,
    n_rows: int,
    slopes: list[float],
    intercepts: dict[str, float],
    multiples: list[float],
) -> Outcome:
    """Both methods get y as a function, and estimate a true logit from its answers alone."""
    if config.toy:
        n, n_rows, multiples = 500, 2000, [1, 2]
    model, records = MultinomialLogit(device=config.device), []
    for (outcome, intercept), repeat in product(intercepts.items(), range(config.repeats)):
        rng = np.random.default_rng([config.seed, repeat])
        X = simulators.equicorrelated(n_rows, len(slopes), random_state=rng)
        y = (rng.random(n_rows) < expit(intercept + X @ slopes)).astype(int)
        selectors = [GroupExchange(n, model=model), *(Uniform(round(k * n)) for k in multiples)]
        for selector in selectors:
            selector.set_params(random_state=int(rng.integers(2**31)), device=config.device)
            with warnings.catch_warnings(action="ignore"):  # separation shows in the error
                sub = selector.select(X, y.__getitem__)
                estimate = sub.fit(model, X).parameters_
            square = ((estimate - [intercept, *slopes]) ** 2).sum()
            records.append([outcome, y.mean(), sub.method, len(sub), repeat, square])
    names = ["outcome", "rate", "selector", "n", "repeat", "squared_error"]
    results = pd.DataFrame(records, columns=names)

    figure, rows = Figure(figsize=(4.5 * len(intercepts), 3.6), layout="constrained"), []
    panels = figure.subplots(1, len(intercepts), squeeze=False)[0]
    for axes, (outcome, own) in zip(panels, results.groupby("outcome", sort=False), strict=True):
        squares = own.groupby(["selector", "n"]).squared_error
        for average in ("mean", "median"):
            errors = np.sqrt(squares.agg(average))
            uniform, designed = errors["Uniform"], errors["GroupExchange", n]
            value = worth(uniform.index, -np.log(uniform), -np.log(designed))
            same_n = f"{uniform[n]:.3f}" if n in uniform else ""
            rows.append(
                [outcome, f"{own.rate.mean():.1%}", average, f"{designed:.3f}", same_n, value]
            )
            if average == "mean":
                axes.loglog(uniform, marker="o", label="Uniform")
                axes.axhline(designed, color="C1", label=f"Group Exchange, {n:,} labels")
        axes.set_title(outcome, parse_math=False)
        axes.set(xlabel="labels", ylabel="root mean squared error")
        axes.legend()
    head = ["outcome", "rate", "average", "Group Exchange", "Uniform", "worth in uniform labels"]
    text = (
        "The error is the root of the squared errors summed over the coefficients, as a mean or a "
        f"median over {config.repeats} repeats. Group Exchange's fit uses no weights."
        f"\n\n## The error of {n:,} labels\n\n{table(head, rows)}"
    )
    return Outcome(results, text, figure)
