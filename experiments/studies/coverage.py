"""How often the 95% intervals of `Subdata.fit` cover what they estimate."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy.special import expit, ndtri

import gpusub
from experiments.outputs import Outcome
from experiments.report import table
from experiments.schema import Config
from experiments.sources import Stored
from experiments.typesetting import readable
from gpusub import InputError
from gpusub.parameters import one_of
from gpusub.registry import SELECTORS, class_named

_FAMILIES = "linear", "logit", "poisson", "gamma"
_COEFFICIENTS = np.array([0.2, 0.5, -0.3, 0.2])


@dataclass(frozen=True)
class Case:
    """A model, what it should estimate, and either fixed `data` or a way to simulate it."""

    name: str
    family: str
    target: np.ndarray
    n_rows: int = 0
    is_wrong: bool = False
    data: tuple[Any, np.ndarray] | None = None


def measure(
    config: Config,
    n: int,
    n_rows: int,
    families: list[str],
    real: dict[str, dict[str, Any]],
    most_real_rows: int | None,
    folder: str | None,
    jobs: int,
    on_demand: list[str],
) -> Outcome:
    if config.toy:
        n, n_rows, most_real_rows = 300, 1000, 1000
    for family in [*families, *(own["family"] for own in real.values() if own)]:
        one_of("family", family, _FAMILIES)
    if "uniform" not in config.selectors:
        raise InputError("selectors must include uniform, which the errors are relative to.")
    rng = np.random.default_rng(config.seed)
    cases = [_real(name, folder, most_real_rows, rng, **own) for name, own in real.items() if own]
    cases = [*_simulated(families, n_rows, rng), *cases]
    records, batches = [], np.array_split(np.arange(config.repeats), max(1, jobs))
    with Parallel(jobs) as parallel:
        for number, case in enumerate(cases, 1):
            print(f"{number}/{len(cases)} {case.name}", flush=True)
            calls = (
                delayed(_repeats)(case, n, config, on_demand, batch)
                for batch in batches
                if len(batch)
            )
            records += parallel(calls)
    results = pd.concat(records, ignore_index=True)
    summary = _summary(results)
    return Outcome(results, _text(summary, config.repeats), _figure(summary))


def _model(family: str, device: str = "cpu") -> Any:
    kinds = {"linear": gpusub.LinearModel, "logit": gpusub.MultinomialLogit}
    return kinds[family](device=device) if family in kinds else gpusub.GLM(family, device=device)


def _simulate(family: str, is_wrong: bool, n_rows: int, rng: Any) -> tuple[np.ndarray, np.ndarray]:
    """A wrong model misses a curve, an interaction, and some of the variance."""
    X = gpusub.simulators.equicorrelated(n_rows, len(_COEFFICIENTS) - 1, random_state=rng)
    eta = _COEFFICIENTS[0] + X @ _COEFFICIENTS[1:]
    if is_wrong:
        eta += 0.4 * np.abs(X[:, 0]) + 0.4 * np.tanh(X[:, 1] * X[:, 2])
    spread = 0.5 + np.abs(X[:, 0]) if is_wrong else 1.0
    if family == "linear":
        return X, eta + spread * rng.normal(size=n_rows)
    if family == "logit":
        return X, (rng.random(n_rows) < expit(eta)).astype(int)
    amounts = rng.gamma(2 / spread, spread / 2, n_rows)
    if family == "gamma":
        return X, np.exp(eta) * amounts
    return X, rng.poisson(np.exp(eta) * (amounts if is_wrong else 1))


def _simulated(families: list[str], n_rows: int, rng: np.random.Generator) -> Iterator[Case]:
    """The pseudo-true parameters come from 100 N rows, which adds 1% to a full fit's variance."""
    for family, is_wrong in product(families, (False, True)):
        target = _COEFFICIENTS
        if is_wrong:
            target = _model(family).fit(*_simulate(family, True, 100 * n_rows, rng)).parameters_
        name = f"{family}, {'wrong' if is_wrong else 'true'} model"
        yield Case(name, family, target, n_rows, is_wrong)


def _real(
    name: str,
    folder: str | None,
    most_rows: int | None,
    rng: np.random.Generator,
    family: str,
    columns: int | list[str],
    **options: Any,
) -> Case:
    source = Stored(folder=folder, **options)
    source.prepare(toy=False)
    rows = source.rows.at(np.sort(rng.permutation(len(source.rows.y))[:most_rows]))
    names = list(rows.X)[:columns] if isinstance(columns, int) else columns
    if unknown := set(names) - set(rows.X):
        raise InputError(f"{name} has no column {unknown.pop()!r}.")
    X = pd.get_dummies(rows.X[names], drop_first=True).to_numpy(float)
    target = _model(family).fit(X, rows.y).parameters_
    return Case(f"{name}, {family}", family, target, data=(X, rows.y))


def _repeats(
    case: Case, n: int, config: Config, on_demand: list[str], repeats: np.ndarray
) -> pd.DataFrame:
    model, records = _model(case.family, config.device), []
    settings = {"model": model, "task": model.task, "device": config.device}
    settings["kind"] = "logistic" if case.family == "logit" else "linear"
    methods = [(name, False) for name in config.selectors]
    methods += [(name, True) for name in on_demand if name in config.selectors]
    for repeat in repeats.tolist():
        rng = np.random.default_rng([config.seed, repeat])
        X, y = case.data or _simulate(case.family, case.is_wrong, case.n_rows, rng)
        seed = int(rng.integers(2**31))
        for name, asks in methods:
            selector = class_named(name, SELECTORS)(n, random_state=seed)
            known = selector.get_params()
            # Subdata.fit makes the final test, but labels on demand need those between the rounds.
            own = settings | {"check_fit": asks}
            selector.set_params(**{key: value for key, value in own.items() if key in known})
            # Only for the logit does IBOSS look at y.
            needs_y = not known.get("kind") or case.family == "logit"
            sub = selector.select(X, y.take if asks else y if needs_y else None)
            with warnings.catch_warnings(action="ignore"):  # a failed fit counts as a miss
                fitted = sub.fit(model, X, y)
            has_failed = fitted.fit_check_ is not None and fitted.fit_check_.has_failed
            parts = fitted.parameter_names_, case.target, fitted.parameters_, *fitted.conf_int().T
            run = case.name, name + ", on demand" * asks, repeat, has_failed
            records += [(*run, *part) for part in zip(*parts, strict=True)]
    names = ["case", "selector", "repeat", "check_failed", "parameter", "target", "estimate"]
    return pd.DataFrame(records, columns=[*names, "low", "high"])


def _summary(results: pd.DataFrame) -> pd.DataFrame:
    results = results.assign(
        covers=results.target.between(results.low, results.high),
        width=results.high - results.low,
        square=(results.estimate - results.target) ** 2,
    )
    groups = results.groupby(["case", "selector", "parameter"], sort=False)
    each = groups[["covers", "width", "square", "check_failed"]].mean()
    each["width"] /= 2 * ndtri(0.975) * groups.estimate.std()
    uniform = each.square.xs("uniform", level="selector")
    each["square"] /= uniform.reindex(each.index.droplevel("selector")).to_numpy()
    cells = each.groupby(["case", "selector"], sort=False)
    return cells.mean().assign(worst=cells.covers.min()).reset_index()


def _text(summary: pd.DataFrame, repeats: int) -> str:
    head = ["", "", "coverage (%)", "worst parameter (%)", "width", "error", "check failed (%)"]
    rows = [
        [
            cell.case,
            cell.selector,
            f"{100 * cell.covers:.1f}",
            f"{100 * cell.worst:.1f}",
            f"{cell.width:.2f}" if cell.width < 100 else "",
            f"{np.sqrt(cell.square):.2f}",
            f"{100 * cell.check_failed:.0f}",
        ]
        for cell in summary.itertuples()
    ]
    return (
        f"Over {repeats} repeats, one parameter's coverage has a standard error of "
        f"{100 * np.sqrt(0.95 * 0.05 / repeats):.1f} points. The width is over what the estimates' "
        "real spread calls for, and is blank where they do not vary. The error is the root mean "
        "square, relative to uniform sampling's for each parameter. A sample is fitted with its "
        "weights. A design has none: its fit is checked, and corrected on all rows if that fails."
        f"\n\n## Coverage of 95% intervals\n\n{table(head, rows)}"
    )


def _figure(summary: pd.DataFrame) -> Figure:
    cases, names = list(summary.case.unique()), list(summary.selector.unique())
    figure = Figure(figsize=(8, 1.5 + 0.55 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for place, name in enumerate(names):
        own = summary[summary.selector == name]
        heights = np.arange(len(cases)) + 0.7 * ((place + 0.5) / len(names) - 0.5)
        reach = 100 * np.stack([(own.covers - own.worst).clip(0), 0 * own.covers])
        axes.errorbar(100 * own.covers, heights, xerr=reach, fmt="o", ms=4, label=readable(name))
    axes.axvline(95, color="black", linewidth=0.8)
    axes.set_yticks(range(len(cases)), cases, parse_math=False)
    axes.set(xlabel="coverage (%): the mean, with a line to the worst parameter")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3)
    return figure
