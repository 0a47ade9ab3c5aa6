"""What `gpusub check` runs: every selector and model, each with a figure that both devices share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

import gpusub

N_ROWS = 40_000
"""Enough rows that the passes run on the GPU, and not on the host."""
_N_CHOSEN = 400


@dataclass(frozen=True)
class Data:
    """A mixed table. `gappy` adds missing numbers and dates, which models refuse."""

    complete: Any
    gappy: Any
    log_odds: np.ndarray
    label: np.ndarray
    amount: np.ndarray
    count: np.ndarray

    @classmethod
    def simulated(cls, n_rows: int) -> "Data":
        rng = np.random.default_rng(0)
        (x, z), colour = rng.normal(size=(2, n_rows)), rng.integers(3, size=n_rows)
        names, is_missing = np.array(["red", "green", "blue"]), rng.random(n_rows) < 0.05
        complete = pa.table({"x": x, "z": z.astype(np.float32), "colour": names[colour]})
        days = pa.array(86_400_000 * rng.integers(19_000, 20_000, n_rows), mask=is_missing)
        gappy = complete.append_column("day", days.cast(pa.timestamp("ms")))
        gappy = gappy.append_column(
            "age", pa.array(rng.integers(90, size=n_rows), mask=~is_missing)
        )
        log_odds = 2 * x - z + colour - 1
        label = np.where(rng.random(n_rows) < expit(log_odds), "yes", "no")
        amount, count = log_odds + rng.normal(size=n_rows), rng.poisson(np.exp(log_odds / 4))
        return cls(complete, gappy, log_odds, label, amount, count)


@dataclass(frozen=True)
class Case:
    """`figure` must lie within `tolerance` of the CPU's, and in `limits` on both devices."""

    measure: str
    figure: Callable[[Data, str], float]
    limits: tuple[float, float]
    tolerance: float


def _selection(name: str, data: Data, device: str, X: str, y: str, **options: Any) -> Any:
    selector = getattr(gpusub, name)(_N_CHOSEN, random_state=0, device=device, **options)
    return selector.select(getattr(data, X), getattr(data, y))


def _error_of_mean(name: str, X: str, y: str, data: Data, device: str) -> float:
    subdata = _selection(name, data, device, X, y)
    mean = np.average(subdata.take(data.log_odds), weights=subdata.weights)
    return abs(mean - data.log_odds.mean()) / data.log_odds.std()


def _detail(
    name: str, X: str, detail: str, options: dict[str, Any], data: Data, device: str
) -> float:
    return getattr(_selection(name, data, device, X, "label", **options), detail)


def _reach(data: Data, device: str) -> float:
    return float(_selection("IBOSS", data, device, "complete", "amount").take(data.log_odds).std())


def _fit(make: Callable[..., Any], y: str, data: Data, device: str) -> float:
    return make(device=device).fit(data.complete, getattr(data, y)).log_likelihood_ / len(
        data.label
    )


def cases() -> dict[str, Case]:
    error, likelihood = "error of a weighted mean", "mean log-likelihood"
    mixture = partial(
        gpusub.MixtureOfExperts,
        experts="gaussian",
        gates="constant",
        n_starts=1,
        max_moves=0,
        max_iter=5,
        solver="em",
        random_state=0,
    )
    return {
        "Uniform": Case(
            error, partial(_error_of_mean, "Uniform", "gappy", "label"), (0, 0.2), 1e-12
        ),
        "Twinning": Case(
            error, partial(_error_of_mean, "Twinning", "gappy", "label"), (0, 0.06), 0.06
        ),
        "PED": Case(error, partial(_error_of_mean, "PED", "gappy", "label"), (0, 0.1), 0.1),
        "PED, regression": Case(
            error, partial(_error_of_mean, "PED", "gappy", "amount"), (0, 0.1), 0.1
        ),
        "Guided": Case(
            "teacher's accuracy",
            partial(_detail, "Guided", "gappy", "teacher_accuracy", {"rounds": 2}),
            (0.78, 0.85),
            0.015,
        ),
        "GroupExchange": Case(
            "certified efficiency",
            partial(_detail, "GroupExchange", "complete", "efficiency", {}),
            (0.99, 1),
            0.005,
        ),
        "IBOSS": Case("spread of the rows", _reach, (2.5, 6), 1e-9),
        "OSMAC": Case(
            error, partial(_error_of_mean, "OSMAC", "complete", "label"), (0, 0.35), 0.35
        ),
        "LinearModel": Case(
            likelihood, partial(_fit, gpusub.LinearModel, "amount"), (-1.47, -1.37), 1e-9
        ),
        "MultinomialLogit": Case(
            likelihood, partial(_fit, gpusub.MultinomialLogit, "label"), (-0.47, -0.37), 1e-9
        ),
        "GLM": Case(likelihood, partial(_fit, gpusub.GLM, "count"), (-1.4, -1.25), 1e-9),
        "MixtureOfExperts": Case(likelihood, partial(_fit, mixture, "amount"), (-1.6, -1.37), 1e-6),
    }
