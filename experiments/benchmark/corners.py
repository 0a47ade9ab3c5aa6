"""Cases at the edges of what the methods are used for, each beside its peer or a smaller case."""

from functools import partial

import numpy as np

from experiments.benchmark.harness import Bench, header, row
from gpusub import GLM, GroupExchange, Twinning, simulators


def exact_walk_against_the_package(bench: Bench) -> None:
    import twinning

    header("normal rows", "r", "gpusub", "package", "ratio")
    for N, p, r in [
        (1e5, 2, 100),
        (1e5, 2, 2),
        (1e5, 3, 10),
        (1e6, 3, 100),
        (1e5, 5, 100),
        (1e5, 5, 5),
        (1e5, 8, 10),
        (5e4, 12, 5),
    ]:
        X = np.random.default_rng(0).normal(size=(bench.rows(N), p))
        walk = Twinning(len(X) // r, exact=True, start=0, device=bench.device)
        ours, subdata = bench.timed(partial(walk.select, *bench.placed(X)))
        theirs, rows = bench.timed(partial(twinning.twin, X, r, u1=0), warm_up=False)
        assert np.array_equal(subdata.indices, np.sort(rows))
        row(f"{len(X):,} x {p}", r, ours, theirs, f"{theirs / ours:.1f}x")


def group_exchange_by_size(bench: Bench) -> None:
    header("twonorm", "n", "seconds", "certified efficiency")
    for N, p, share in [(3e6, 8, 0.001), (3e6, 8, 0.1), (1e5, 10 if bench.toy else 300, 0.02)]:
        X, y = simulators.twonorm(bench.rows(N), p, dtype=np.float32, random_state=0)
        selector = GroupExchange(
            max(200, round(share * len(X))), random_state=0, device=bench.device
        )
        seconds, subdata = bench.timed(partial(selector.select, *bench.placed(X, y)))
        row(f"{len(X):,} x {p}", f"{len(subdata):,}", seconds, f"{subdata.efficiency:.5f}")


def poisson_against_its_peers(bench: Bench) -> None:
    """Each peer's solver gets the loosest tolerance at which it comes within 0.01 of our fit."""
    import statsmodels.api as sm
    from sklearn.linear_model import PoissonRegressor

    rng = np.random.default_rng(0)
    X = simulators.equicorrelated(bench.rows(1e6), 20, random_state=0)
    y = rng.poisson(np.exp(X @ rng.normal(size=20) / 10)).astype(np.float64)
    ours, model = bench.timed(partial(GLM(device=bench.device).fit, *bench.placed(X, y)))

    def shortfall(means: np.ndarray) -> float:
        best = model.predict(X)
        return float(y @ np.log(best / means) - (best - means).sum())

    header(f"{len(X):,} x 20", "seconds", "ratio")
    row("gpusub, with standard errors", ours, "")
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Poisson())
    for method in ("IRLS", "newton"):
        seconds, _ = bench.timed(partial(peer.fit, method=method, disp=0), warm_up=False)
        row(f"statsmodels, {method}", seconds, f"{seconds / ours:.1f}x")
    for solver in ("lbfgs", "newton-cholesky"):
        fits = (
            PoissonRegressor(alpha=0, solver=solver, tol=10.0**-k, max_iter=1000)
            for k in range(2, 12)
        )
        loosest = next(fit for fit in fits if shortfall(fit.fit(X, y).predict(X)) < 0.01)
        seconds, _ = bench.timed(partial(loosest.fit, X, y), warm_up=False)
        row(f"scikit-learn, {solver}", seconds, f"{seconds / ours:.1f}x")
