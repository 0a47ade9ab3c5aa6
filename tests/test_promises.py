"""What the defaults promise of the chosen rows, by simulation on awkward data."""

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import chisquare
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from experiments.learners import PaperForest
from gpusub import (
    IBOSS,
    OSMAC,
    PED,
    GroupExchange,
    Guided,
    InputError,
    LinearModel,
    MultinomialLogit,
    Twinning,
    Uniform,
    simulators,
)
from gpusub.sampling import thinning


def with_rare_values(n_rows):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.normal(size=n_rows), rng.random(n_rows) < 0.02, rng.lognormal(0, 1.5, n_rows)]
    )
    return X, X[:, 0] + rng.normal(size=n_rows)


def assert_unbiased(estimates, truth):
    errors = np.std(estimates, axis=0, ddof=1) / np.sqrt(len(estimates))
    assert (np.abs(np.mean(estimates, axis=0) - truth) <= 3.5 * errors + 1e-9).all()
    return errors


@pytest.mark.parametrize("case", ["Twinning", "PED", "PED, numbers", "PED, Dask"])
def test_weighted_totals_of_rare_flags_and_heavy_tails_are_unbiased(case, monkeypatch):
    monkeypatch.setattr(thinning, "_BUDGET_CELLS", 10_000)
    X, score = with_rare_values(6000)
    y = np.exp(score) if "numbers" in case else score > 0
    make, data = (
        Twinning if case == "Twinning" else PED,
        da.from_array(X, (2000, 3)) if "Dask" in case else X,
    )
    runs = [
        make(100, random_state=seed, device="cpu").select(data, y)
        for seed in range(60 if "Dask" in case else 150)
    ]
    values = np.column_stack([X, X[:, 0] ** 2, y])
    errors = assert_unbiased(
        [run.weights @ values[run.indices] for run in runs], values.sum(axis=0)
    )
    assert errors[1] < 0.12 * X[:, 1].sum()  # so the walk's bias of 30% or more would show


@pytest.mark.parametrize("n", [1, 5, 20, 31])
def test_every_row_has_the_same_probability(device, n):
    X = np.random.default_rng(0).standard_cauchy((37, 2))
    repeats = 500 if device == "cpu" else 60
    chosen = [
        Twinning(n, random_state=seed, device=device).select(X).indices for seed in range(repeats)
    ]
    counts, share = np.bincount(np.concatenate(chosen), minlength=37), n / 37
    assert chisquare(counts).statistic / (1 - share) < 80  # chi-squared with 36 degrees of freedom


@pytest.mark.parametrize("p", [2, 10, 50])
def test_the_energy_distance_is_no_higher_than_the_packages(p):
    package = pytest.importorskip("twinning")
    X = np.random.default_rng(p).normal(size=(3000, p))
    X = (X - X.mean(axis=0)) / X.std(axis=0)

    def energy(rows):
        return 2 * cdist(X, X[rows]).mean() - 2 * pdist(X[rows]).sum() / len(rows) ** 2

    ours = np.mean(
        [
            energy(Twinning(100, random_state=seed, device="cpu").select(X).indices)
            for seed in range(6)
        ]
    )
    assert ours <= np.mean([energy(package.twin(X, 30, u1=seed)) for seed in range(6)])


@pytest.mark.parametrize("make", [PED, Guided])
def test_a_long_tail_of_classes_takes_little_of_n(make):
    rng = np.random.default_rng(1)
    y = np.minimum(rng.zipf(1.4, 24_000), 300) - 1
    X = 1.5 * rng.normal(size=(300, 6))[y] + rng.normal(size=(len(y), 6))
    train, test = (X[:20_000], y[:20_000]), (X[20_000:], y[20_000:])
    ours, uniform = (own(320, random_state=0).fit_resample(*train) for own in (make, Uniform))
    for learner in (RandomForestClassifier(30, random_state=0), LogisticRegression(max_iter=500)):
        assert learner.fit(*ours).score(*test) > learner.fit(*uniform).score(*test) - 0.02


KEYS = {
    "row number": lambda n, rng: np.arange(n),
    "with gaps": lambda n, rng: np.sort(rng.choice(20 * n, n, replace=False)) + 10**12,
    "in tens, as floats": lambda n, rng: 10.0 * np.arange(n)[::-1],
    "text": lambda n, rng: [f"row {i}" for i in range(n)],
}


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("make", [PED, Guided, Twinning, GroupExchange, IBOSS, OSMAC])
def test_a_key_is_no_feature(make, key):
    X, y = simulators.threenorm(1500, 3, random_state=0)
    frame, y = pd.DataFrame(X[np.argsort(y)]).add_prefix("f"), np.sort(y)
    shuffled = frame.assign(
        id=np.random.default_rng(1).permutation(KEYS[key](1500, np.random.default_rng(0)))
    )
    selector = make(100, random_state=0, device="cpu")
    subdata = selector.select(frame.assign(id=KEYS[key](1500, np.random.default_rng(0))), y)
    assert subdata.keys == ["id"] and not subdata.giveaways and "'id'" in subdata.summary()
    np.testing.assert_array_equal(subdata.indices, selector.select(shuffled, y).indices)


def test_a_key_can_be_kept_and_is_found_in_dask_data():
    X, y = simulators.threenorm(3000, 2, random_state=0)
    X, y = np.column_stack([X[np.argsort(y)], np.arange(3000)]), np.sort(y)
    kept = PED(100, keep_keys=True, random_state=0).select(X, y)
    assert not kept.keys and kept.giveaways == ["x2"] and kept.strata["impurity"].min() == 0
    assert PED(100, random_state=0).select(da.from_array(X, (500, 3)), y).keys == ["x2"]
    guided = Guided(60, LogisticRegression(), rounds=2, random_state=0).select(X, y)
    assert guided.keys == ["x2"]


def test_measurements_and_dates_are_no_keys():
    rng = np.random.default_rng(0)
    columns = {
        "income": np.sort(rng.choice(10**9, 2000, replace=False)),
        "age": rng.integers(90, size=2000),
        "squares": np.arange(2000) ** 2,
        "huge": rng.normal(size=2000).astype(np.float32) * 1e12,
        "day": pa.array(np.arange(2000, dtype=np.int32)).cast(pa.date32()),
    }
    assert Twinning(10).select(pa.table(columns)).keys == []
    assert GroupExchange(4).select(np.arange(2000)[:, None]).keys == []


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_a_column_that_gives_away_the_label_is_named(share):
    rng = np.random.default_rng(0)
    score, noise = np.sort(rng.normal(size=30_000)), rng.normal(size=30_000)
    y = score > np.quantile(score, 1 - share)
    code = np.where(y, rng.choice(["a", "c"], len(y)), rng.choice(["b", "d"], len(y)))
    frame = pd.DataFrame({"score": score, "near": score + noise / 2, "code": code, "same": 1})
    assert PED(100, random_state=0).select(frame, y).giveaways == ["score", "code"]


def whole_numbers(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    codes = rng.integers(26, size=6000)
    return {
        "counts": (X, rng.poisson(np.exp(0.5 + X[:, 0] / 3))),
        "hours": (X, np.rint(40 + 6 * X[:, 0] + 8 * rng.normal(size=6000))),
        "prices": (X, 50 * rng.integers(1, 100, 6000) - 1),
        "letters": (X + rng.normal(size=(26, 3))[codes], codes),
        "grades": (X, np.digitize(X[:, 0], np.linspace(-1.5, 1.5, 8))),
        "status codes": (X, rng.choice([200, 301, 404, 500], 6000)),
    }[kind]


@pytest.mark.parametrize("kind", ["counts", "hours", "prices"])
def test_whole_numbers_that_may_be_measured_are_not_taken_for_classes(kind):
    X, y = whole_numbers(kind)
    for make, option in [
        (PED, "task="),
        (Guided, "task="),
        (Twinning, "task="),
        (GroupExchange, "model="),
        (OSMAC, "model="),
    ]:
        with pytest.raises(InputError, match=f"measurements or classes. Pass {option}"):
            make(100).select(X, y)
    assert "mean" in PED(100, task="regression").select(X, y).strata
    assert f"share of {y.min()}" in PED(100, task="classification").select(X, y).strata
    assert len(PED(100).select(X, pd.Series(y, dtype="category"))) == 100
    assert GroupExchange(100, model=LinearModel()).select(X, y).model.coef_.shape == (3,)


@pytest.mark.parametrize("kind", ["letters", "grades", "status codes"])
def test_class_codes_are_classes(kind):
    X, y = whole_numbers(kind)
    assert "mean" not in PED(100).select(X, y).strata
    assert isinstance(
        GroupExchange(400, rounds=1, check_fit=False).select(X, y).rounds.design_model,
        MultinomialLogit,
    )


@pytest.mark.parametrize("tail", ["heavy", "counts"])
@pytest.mark.parametrize("make", [PED, Guided])
def test_regression_is_no_worse_than_uniform(make, tail):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(11_000, 4))
    mean = np.exp(X[:, 0] / 2 + np.sin(2 * X[:, 1]))
    y = mean * rng.lognormal(-0.2, 0.63, len(X)) if tail == "heavy" else rng.poisson(mean)
    train, test = (X[:8000], y[:8000]), (X[8000:], y[8000:])

    def score(selector, learner):
        runs = (selector.set_params(random_state=seed).fit_resample(*train) for seed in range(3))
        return np.mean([learner.fit(*rows).score(*test) for rows in runs])

    from sklearn.ensemble import RandomForestRegressor

    for learner in (RandomForestRegressor(30, random_state=0), KNeighborsRegressor()):
        margin = 0.03 if make is Guided else -0.03
        assert score(make(300, task="regression"), learner) > score(Uniform(300), learner) + margin


def test_strata_are_a_table_whose_rules_hold(device):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=3000), "kind": rng.choice(list("uvw"), 3000)})
    y = 3 * (frame.kind == "v") + (frame.a > 0) * rng.normal(size=3000)
    subdata = PED(60, max_depth=2, random_state=0, device=device).select(frame, y)
    for number, stratum in subdata.strata.iterrows():
        inside = y[frame.eval(stratum["rule"].replace("{", "[").replace("}", "]"))]
        found = (
            len(inside),
            inside.mean(),
            inside.var(ddof=0),
            inside.index.isin(subdata.indices).sum(),
        )
        np.testing.assert_allclose(
            found, stratum[["size", "mean", "impurity", "allocation"]].astype(float), atol=1e-8
        )
        assert set(subdata.indices[subdata.stratum == number]) <= set(inside.index)


@pytest.mark.parametrize("make", [PED, Guided])
def test_growing_a_selection_is_as_good_as_choosing_at_once(make):
    (X, y), test = (simulators.ringnorm(12_000, 2, random_state=seed) for seed in (0, 1))
    scores = []
    for seed in range(3):
        first = make(150, random_state=seed).select(X[:9000], y[:9000])
        grown = make(300, random_state=seed).select(X, y, include=first)
        assert set(first.indices) < set(grown.indices) and grown.weights is None
        at_once = make(300, random_state=seed).select(X, y)
        scores.append(
            [PaperForest(30).fit(s.take(X), s.take(y)).score(*test) for s in (grown, at_once)]
        )
    assert np.mean(scores, axis=0)[0] > np.mean(scores, axis=0)[1] - 0.012


@pytest.mark.parametrize("make", [Uniform, PED, Guided, GroupExchange, OSMAC])
def test_a_selection_grows_on_dask_data(make, monkeypatch):
    monkeypatch.setattr(thinning, "_BUDGET_CELLS", 10_000)
    monkeypatch.setattr("gpusub.selectors.guided.FEWEST_CANDIDATES", 1000)
    monkeypatch.setattr("gpusub.selectors.group_exchange.FEWEST_CANDIDATES", 500)
    X, y = simulators.twonorm(9000, 2, random_state=0)
    included = np.arange(5, 9000, 300)
    grown = make(80, random_state=0).select(da.from_array(X, (3000, 2)), y, include=included)
    assert len(set(grown.indices)) == 80 and set(included) < set(grown.indices)
    with pytest.raises(InputError, match="at least 30"):
        make(20).select(X, y, include=included)
