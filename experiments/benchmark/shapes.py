"""Every selector and fit, on a spread of shapes."""

import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

import gpusub
from experiments.benchmark.harness import Bench, header, needed_file, peak_extra_bytes, row
from experiments.benchmark.ped_baseline import baseline_ped
from experiments.learners import PaperForest

SELECTORS = ["Uniform", "PED", "Twinning", "IBOSS", "OSMAC", "GroupExchange", "Guided"]


class Shape(NamedTuple):
    n_rows: float
    n_features: int
    n_classes: int = 2
    share: float = 0.01
    twist: str = ""

    def __str__(self) -> str:
        size = f"{self.n_rows:,.0f} x {self.n_features}, {self.n_classes} classes"
        return ", ".join(filter(None, [size, f"n = {100 * self.share:g}%", self.twist]))

    def draw(self, bench: Bench) -> tuple[np.ndarray, np.ndarray]:
        """Return overlapping normal classes: float32 and C-ordered, but for the twist."""
        rng, n_rows = np.random.default_rng(1), bench.rows(self.n_rows)
        p = min(self.n_features, 10) if bench.toy else self.n_features
        y = rng.integers(min(self.n_classes, 5) if bench.toy else self.n_classes, size=n_rows)
        if "dominant" in self.twist:
            y *= rng.random(n_rows) < 0.02
        X = rng.standard_normal((n_rows, p), np.float32)
        X[:, :8] += rng.standard_normal((self.n_classes, min(p, 8)), np.float32)[y] * 0.6
        if "duplicates" in self.twist:
            copies = rng.integers(max(1, n_rows // 1000), size=n_rows)
            X, y = X[copies], y[copies]
        kind = np.float64 if "float64" in self.twist else np.float32
        return np.asarray(X, kind, order="F" if "Fortran" in self.twist else "C"), y


_SHAPES = [
    Shape(1e3, 5, share=0.1),
    Shape(1e4, 30, 4, 0.05, "float64"),
    Shape(1e5, 2),
    Shape(1e5, 2, share=0.5),
    Shape(1e5, 15, 3, 0.001),
    Shape(1e5, 15, 100, 0.1, "float64"),
    Shape(1e5, 500, 5),
    Shape(3e5, 40, 5, 0.25, "Fortran"),
    Shape(1e6, 3, share=0.001, twist="Fortran float64"),
    Shape(1e6, 12, 10, twist="duplicates"),
    Shape(1e6, 6, 3, twist="one dominant class"),
    Shape(1e7, 4, share=0.001),
]


def ped_against_the_baseline(bench: Bench) -> None:
    header("shape", "PED", "baseline", "ratio")
    ratios = {}
    for shape in _SHAPES[:3] if bench.toy else _SHAPES:
        X, y = shape.draw(bench)
        ours, subdata = bench.timed(_selecting(bench, "PED", shape.share, X, y))
        with warnings.catch_warnings(action="ignore"):
            theirs, _ = bench.timed(partial(baseline_ped, X, y, len(subdata)), warm_up=False)
        ratios[str(shape)] = theirs / ours
        row(shape, ours, theirs, f"{theirs / ours:.1f}x")
    if bench.plot:
        figure = Figure(figsize=(8, 4), layout="constrained")
        axes, ranked = figure.subplots(), pd.Series(ratios).sort_values(ascending=False)
        axes.bar_label(axes.barh(ranked.index, ranked, log=True), fmt=" {:.0f}x")
        axes.set(xlabel="PED's speed over the baseline's", xlim=(1, 2 * ranked.max()))
        figure.savefig(bench.plot, dpi=80)


def methods_against_one_pass(bench: Bench) -> None:
    header("shape", "one pass (X.max)", *SELECTORS)
    shapes = [
        Shape(1e3, 5, share=0.1),
        Shape(1e5, 2, share=0.5),
        Shape(1e5, 10, 30, 0.03, "float64"),
        Shape(1e5, 300, share=0.02),
        Shape(1e6, 12, 4, twist="duplicates"),
        Shape(1e6, 30, 3, 0.001, "Fortran, one dominant class"),
    ]
    for shape in shapes[:1] if bench.toy else shapes:
        X, y = shape.draw(bench)
        calls = [X.max, *(_selecting(bench, name, shape.share, X, y) for name in SELECTORS)]
        row(shape, *(bench.timed(call, warm_up=shape == shapes[0])[0] for call in calls))


def ten_times_the_rows(bench: Bench) -> None:
    print("Time and peak extra host memory at 3,000,000 x 8 over those at 300,000 x 8:\n")
    header("selector", "time, n = 0.2%", "memory", "time, n = 1,000", "memory")
    tables = [Shape(size, 8, 3).draw(bench) for size in (3e5, 3e6)]
    for name in SELECTORS[:2] if bench.toy else SELECTORS:
        ratios = []
        for n in (0.002, 1000):
            small, large = (_selecting(bench, name, n, *table) for table in tables)
            ratios.append(bench.timed(large)[0] / bench.timed(small)[0])
            ratios.append(peak_extra_bytes(large) / peak_extra_bytes(small))
        row(name, *(f"{ratio:.1f}x" for ratio in ratios))


def fits_against_scikit_learn(bench: Bench) -> None:
    """Give each solver the loosest tolerance at which it comes within 0.01 of our likelihood."""
    X, y = Shape(1e6, 20, 5, twist="float64").draw(bench)
    X += X[:, :1].copy()  # correlated, as real features are
    header(f"{len(X):,} x {X.shape[1]}", "seconds", "log-likelihood less ours")
    data = bench.placed(X, y)
    seconds, ours = bench.timed(partial(gpusub.MultinomialLogit(device=bench.device).fit, *data))
    row("MultinomialLogit, 5 classes", seconds, 0)
    for solver in ("lbfgs", "newton-cg", "newton-cholesky"):
        for tolerance in 10.0 ** -np.arange(4, 10):
            peer = LogisticRegression(C=np.inf, solver=solver, tol=tolerance, max_iter=1000)
            seconds, _ = bench.timed(partial(peer.fit, X, y), warm_up=False)
            behind = -log_loss(y, peer.predict_proba(X), normalize=False) - ours.log_likelihood_
            if behind > -0.01:
                break
        row(f"LogisticRegression, {solver}", seconds, behind)
    row(
        "LinearModel",
        bench.timed(partial(gpusub.LinearModel(device=bench.device).fit, *data))[0],
        "",
    )
    row("LinearRegression", bench.timed(partial(LinearRegression().fit, X, y))[0], "")


def guided_against_the_full_fit(bench: Bench) -> None:
    if not (path := needed_file("covertype")):
        return
    frame = pd.read_parquet(path).sample(bench.rows(406_708), random_state=0)
    y, X = frame.pop("label").to_numpy(), frame.to_numpy(np.float32)
    forest = PaperForest(5 if bench.toy else 100, device=bench.device)
    header("data", "Guided", "seconds", "the forest on all rows", "ratio")
    full, _ = bench.timed(partial(forest.fit, X, y), warm_up=False)
    for scoring in (None, "accuracy"):
        guided = gpusub.Guided(0.01, scoring=scoring, random_state=0, device=bench.device)
        ours, _ = bench.timed(
            partial(_select_and_fit, guided, forest, X, y), warm_up=scoring is None
        )
        row(
            f"Covertype, {len(X):,} rows",
            f"1%, scoring={scoring}, then the forest",
            ours,
            full,
            f"{full / ours:.1f}x",
        )
    X, y = gpusub.simulators.waveform(bench.rows(1e5), random_state=0)
    full, _ = bench.timed(partial(forest.fit, X, y), warm_up=False)
    ours, _ = bench.timed(_selecting(bench, "Guided", 0.4, X, y), warm_up=False)
    row(f"waveform, {len(X):,} rows", "40%", ours, full, f"{full / ours:.1f}x")


def _select_and_fit(selector: Any, forest: PaperForest, X: np.ndarray, y: np.ndarray) -> None:
    forest.fit(*selector.fit_resample(X, y))


def _selecting(bench: Bench, name: str, n: float, X: np.ndarray, y: np.ndarray) -> Any:
    selector = getattr(gpusub, name)(n, random_state=0, device=bench.device)
    return partial(selector.select, *bench.placed(X, y))
