"""The GPU path beside the CPU path on the same machine, with the data already on each device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import gpusub
from experiments.benchmark.design_cases import design_case
from experiments.benchmark.harness import Bench, header, real_data_files, row
from experiments.learners import PaperForest
from gpusub.kernels import kernels_for
from gpusub.registry import SELECTORS, class_named

Work = Callable[[str, Any, Any], Any]
_LARGEST_COPY = 1 << 33


def covertype(bench: Bench) -> None:
    if (path := real_data_files().get("covertype")) is None:
        raise SystemExit("GPUSUB_DATA must name a folder that holds covertype.parquet.")
    frame = pd.read_parquet(path)
    frame = frame.sample(bench.rows(len(frame)), random_state=0)
    y = frame.pop("label").to_numpy()
    X, X_test, y, y_test = train_test_split(
        np.asarray(frame, np.float32), y, test_size=0.3, random_state=0
    )
    header("n = 1%", "device", "seconds", "accuracy of the paper's forest (%)")
    for make in (gpusub.PED, gpusub.Guided):
        for device in dict.fromkeys([bench.device, "cpu"]):
            select = partial(
                make(0.01, random_state=0, device=device).select, *Bench(device, False).placed(X, y)
            )
            seconds, subdata = bench.timed(select, warm_up=make is gpusub.PED)
            forest = PaperForest().fit(subdata.take(X), subdata.take(y))
            row(make.__name__, device, seconds, f"{100 * forest.score(X_test, y_test):.2f}")


def large_cases(bench: Bench) -> None:
    N = bench.rows(1e7)
    header("case", "aim", bench.device, "cpu", "ratio")
    _compare(
        bench,
        f"PED, {N:,} x 100, n = 1%",
        "0.25 s",
        partial(_select, gpusub.PED, 0.01),
        *_drawn(bench, N, 100, 2),
    )

    model, X = design_case("mixture", N)
    design = partial(_best_rows, model, min(10_000, N // 10))
    _compare(bench, f"the mixture's design, N = {N:,}", "0.25 s", design, *bench.placed(X, X[:, 0]))

    X, y = _drawn(bench, N, 20, 5)
    _compare(
        bench,
        f"logit fit, {N:,} x 20, 5 classes",
        "10x",
        partial(_fit, gpusub.MultinomialLogit),
        X,
        y,
    )
    _compare(
        bench,
        "Group Exchange on it, n = 0.1%",
        "10x",
        partial(_select, gpusub.GroupExchange, max(N // 1000, 400)),
        X,
        y,
    )
    del X, y
    if bench.toy or bench.device == "cuda":
        N = bench.rows(1e8)
        _compare(
            bench,
            f"PED, {N:,} x 100, n = 0.1%",
            "1 s",
            partial(_select, gpusub.PED, 0.001),
            *_drawn(bench, N, 100, 2),
        )


def every_method(bench: Bench) -> None:
    N = bench.rows(1e6)
    X, y = _drawn(bench, N, 10, 3)
    header(f"{N:,} x 10, n = 1%", "aim", bench.device, "cpu", "ratio")
    mixture = partial(gpusub.MixtureOfExperts, n_starts=1, max_moves=0, max_iter=10, random_state=0)
    fits = {
        "LinearModel": gpusub.LinearModel,
        "MultinomialLogit": gpusub.MultinomialLogit,
        "GLM": gpusub.GLM,
    }
    for name, make in fits.items():
        _compare(bench, name, "1x", partial(_fit, make), X, y)
    for selector in (class_named(name, SELECTORS) for name in reversed(SELECTORS)):
        _compare(
            bench, selector.__name__, "1x", partial(_select, selector, max(N // 100, 200)), X, y
        )
    _compare(bench, "MixtureOfExperts", "1x", partial(_fit, mixture), X, y)


def _drawn(bench: Bench, n_rows: int, n_features: int, n_classes: int) -> tuple[Any, Any]:
    """Draw normal classes, whose logit is true, in float32 on the device itself."""
    xp = kernels_for(bench.device).xp
    X, y = xp.empty((n_rows, n_features), np.float32), xp.arange(n_rows) % n_classes
    means = np.random.default_rng(0).normal(size=(n_classes, n_features)) * 2 / np.sqrt(n_features)
    rng, means = xp.random.default_rng(0), xp.asarray(means.astype(np.float32))
    for start in range(0, n_rows, 10**6):
        block = X[start : start + 10**6]
        block[:] = (
            xp.asarray(rng.standard_normal(block.shape, dtype=np.float32))
            + means[y[start : start + 10**6]]
        )
    return X, y


def _compare(bench: Bench, name: str, aim: str, work: Work, X: Any, y: Any) -> None:
    ours, to_host = (
        bench.timed(partial(work, bench.device, X, y))[0],
        kernels_for(bench.device).to_host,
    )
    if X.nbytes > _LARGEST_COPY:
        row(name, aim, ours, "", "")
        return
    on_cpu = (
        ours
        if bench.device == "cpu"
        else bench.timed(partial(work, "cpu", to_host(X), to_host(y)))[0]
    )
    row(name, aim, ours, on_cpu, f"{on_cpu / ours:.1f}x")


def _select(make: Any, n: int | float, device: str, X: Any, y: Any) -> None:
    make(n, random_state=0, device=device).select(X, y)


def _fit(make: Any, device: str, X: Any, y: Any) -> None:
    make(device=device).fit(X, y)


def _best_rows(model: Any, n: int, device: str, X: Any, _: Any) -> None:
    gpusub.design.Problem(model, X, device=device).best_rows(n)
