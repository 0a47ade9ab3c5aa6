"""gpusub.compare and its command."""

import doctest
import sys
from io import BytesIO

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import gpusub
from gpusub import cli
from gpusub.comparison import comparing, forests, report
from gpusub.comparison.advice import advise, curves_of, worth
from gpusub.comparison.scoring import score

COLUMNS = ["selector", "n", "repeat", "score", "select_seconds", "fit_seconds"]
X, Y = gpusub.simulators.twonorm(1200, 3, random_state=0)


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(forests._Forest.__init__, "__defaults__", (5, 0, "cpu"))


def survey():
    """The key gives the label away, since the rows are sorted by it."""
    order = np.argsort(Y, kind="stable")
    x = X[order]
    frame = pd.DataFrame(
        {
            "id": np.arange(len(x)),
            "size": np.where(x[:, 1] > 2, np.nan, x[:, 0]),
            "kind": np.where(x[:, 1] > 0, "a", None),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta((9 * x[:, 2]).round(), "D"),
        }
    )
    return frame, pd.Series(np.where(Y[order], "yes", "no"))


@pytest.mark.parametrize("module", [comparing, report])
def test_the_examples_run(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


def test_the_defaults_take_a_messy_frame_and_hide_its_key():
    found = gpusub.compare(*survey(), repeats=2)
    assert list(found.table) == COLUMNS and len(found.table) == 4 * 3 * 2
    assert list(found.table.selector.unique()) == ["Uniform", "Twinning", "PED", "Guided"]
    assert 0.85 < found.curves.score.max() < 0.99 and "'id'" in found.summary()
    assert not hasattr(found.best, "subdata_") and found.best.n in set(found.table.n)
    assert [axes.get_xlabel()[:4] for axes in found.plot().axes] == ["rows", "seco"]


def test_numbers_are_judged_by_r2_and_a_seed_fixes_the_scores():
    y = 1e-9 * (X[:, 0] + X[:, 1])
    first, second = (gpusub.compare(X, y, sizes=0.2, selectors="ped") for _ in range(2))
    assert first.scoring == "r2" and first.table.score.min() > 0.9 and set(first.table.n) == {240}
    np.testing.assert_allclose(first.table.score, second.table.score)


@pytest.mark.parametrize("container", ["pandas", "dask"])
@pytest.mark.parametrize("split", ["random", "groups", "time"])
def test_no_selector_sees_a_test_row(monkeypatch, container, split):
    offered, tested, real = [], [], gpusub.Uniform.select

    def select(self, X, y):
        everything = real(gpusub.Uniform(1.0), X, y).take(X)
        offered.append(everything.row.to_numpy())
        return real(self, X, y)

    def scorer(fitted, X, y):
        tested.append(X.row.to_numpy())
        return 0.5

    monkeypatch.setattr(gpusub.Uniform, "select", select)
    frame = pd.DataFrame({"row": np.arange(1200) + 0.5, "x": X[:, 0], "y": Y})
    frame["group"] = frame.row // 100
    frame = dd.from_pandas(frame, npartitions=3) if container == "dask" else frame
    options = {"groups": {"groups": frame.group}, "time": {"cv": TimeSeriesSplit(3)}}.get(split, {})
    gpusub.compare(frame[["row", "x"]], frame.y, GaussianNB(), [50], [], scorer, **options)
    assert len(offered) == len(tested) == 3
    for train, test in zip(offered, tested, strict=True):
        unit = 100 if split == "groups" else 1
        assert len(test) == 300 and not set(train // unit) & set(test // unit)
        assert train.max() < test.min() if split == "time" else len(train) == 900


@pytest.mark.parametrize("container", ["dask frame", "dask array", "polars"])
def test_other_containers_work_with_the_default_selectors(container):
    frame, y = survey()
    data = {
        "dask frame": lambda: [dd.from_pandas(part, npartitions=2) for part in (frame, y)],
        "dask array": lambda: [da.from_array(X, (500, 3)), Y],
        "polars": lambda: [pl.from_pandas(frame), pl.from_pandas(y)],
    }[container]()
    found = gpusub.compare(*data, sizes=[150], repeats=1)
    assert found.table.score.min() > 0.8 and "Guided" in set(found.table.selector)
    assert "One repeat cannot tell" in found.summary()


def test_guided_is_told_what_it_knows_and_runs_once_on_large_data(monkeypatch):
    told = []

    def select(self, X, y):
        told.append((self.scoring, type(self.estimator)))
        return gpusub.Uniform(self.n).select(X)

    monkeypatch.setattr(gpusub.Guided, "select", select)
    monkeypatch.setattr(comparing, "_MANY_VALUES", 100)
    for scoring in ("roc_auc", "matthews_corrcoef"):
        found = gpusub.compare(X, Y, GaussianNB(), [50], ["guided"], scoring)
        assert found.curves.error.notna().all()
    assert told == [("roc_auc", GaussianNB), (None, GaussianNB)]


def test_an_estimator_that_refuses_the_frame_gets_numbers():
    found = gpusub.compare(*survey(), LogisticRegression(), [100], ["ped"], "f1")
    assert 0.85 < found.table.score.min() < 0.99 and "standardised numbers" in found.summary()


def test_selectors_of_one_class_are_told_apart_and_their_names_stay_text():
    class Tagged(gpusub.Uniform):
        def __init__(self, n, tag="", random_state=None):
            super().__init__(n, random_state=random_state)
            self.tag = tag

    found = gpusub.compare(X, Y, GaussianNB(), [50], [Tagged(5, "$\\oops{$"), Tagged(5)])
    assert found.table.selector.nunique() == 3 and "oops" in found.summary()
    found.plot().savefig(picture := BytesIO(), format="pdf")
    assert picture.getvalue().startswith(b"%PDF")


@pytest.mark.parametrize(
    "name", ["neg_log_loss", "neg_brier_score", "roc_auc", "average_precision", "f1", "accuracy"]
)
@pytest.mark.parametrize("first", [0, 1])
def test_scores_equal_scikit_learns(name, first):
    y = Y + first
    fitted = LogisticRegression().fit(X[:40], y[:40])
    expected = metrics.get_scorer(name)(fitted, X, y)
    assert score(name, fitted, X, y, np.unique(y)) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["neg_log_loss", "roc_auc"])
def test_a_sample_may_lack_a_class(name):
    y = np.where(np.arange(1200) % 200 == 0, 2, Y)
    found = gpusub.compare(X, y, DecisionTreeClassifier(), [1, 20], [], name)
    assert np.isfinite(found.table.score).all()


def scores_of(means, noise, seed=0):
    """The repeats differ far more than the choices do."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(0, 0.1, 3)
    rows = [
        (name, n, repeat, mean + shared[repeat] + rng.normal(0, noise))
        for name, own in means.items()
        for n, mean in zip([100, 400, 1600], own, strict=True)
        for repeat in range(3)
    ]
    return curves_of(pd.DataFrame(rows, columns=COLUMNS[:4]))


def test_the_advice_is_the_smallest_choice_within_noise_with_its_worth():
    curves = scores_of({"U": [0.6, 0.7, 0.8], "G": [0.65, 0.799, 0.8]}, 0.002)
    advice = advise(curves, "U")
    assert (advice.selector, advice.n, advice.beats_uniform) == ("G", 400, True)
    assert curves.error.mean() == pytest.approx(0.002 / 3**0.5, rel=0.5)
    sizes, uniform = np.array([100, 400, 1600]), np.array([0.6, 0.7, 0.8])
    values = [worth(sizes, uniform, value) for value in (0.5, 0.75, 0.9)]
    assert values == ["at most 100", "about 800", "more than 1,600"]


def test_luck_seldom_passes_for_beating_uniform():
    alike = dict.fromkeys("UABC", (0.6, 0.7, 0.8))
    found = [advise(scores_of(alike, 0.01, seed), "U") for seed in range(60)]
    plain = [advice for advice in found if not advice.beats_uniform]
    assert len(plain) >= 54 and {advice.selector for advice in plain} == {"U"}
    assert "Nothing beats uniform" in plain[0].sentences("")[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"scoring": "roc_auc", "estimator": LinearRegression()}, "all be for classes"),
        ({"estimator": GaussianNB}, "estimator must be"),
        ({"estimator": LogisticRegression(C=-1)}, "cannot be fitted"),
        ({"sizes": [1000]}, "900 rows that are left"),
        ({"sizes": []}, "at least one size"),
        ({"selectors": ["pde"]}, "must be one of"),
        ({"selectors": [GaussianNB()]}, "selectors must hold"),
        ({"groups": [1, 2]}, "one value for each"),
        ({"groups": np.ones(1200)}, "two different values"),
        ({"cv": [(range(900), range(800, 1200))]}, "in both"),
        ({"cv": "time"}, "cv cannot split"),
        ({"repeats": 0}, "repeats must"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(gpusub.InputError, match=message):
        gpusub.compare(X, Y, **options)


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_that_ignores_the_groups_is_refused():
    with pytest.raises(gpusub.InputError, match="GroupKFold"):
        gpusub.compare(X, Y, groups=np.arange(1200) % 7, cv=KFold(3))


def test_the_best_selector_keeps_its_options():
    X, y = gpusub.simulators.radial(5000, random_state=0)
    found = gpusub.compare(
        X, y, None, [400], [gpusub.PED(9, min_rows=3)], "balanced_accuracy", repeats=8
    )
    assert isinstance(found.best, gpusub.PED) and "uniform rows." in found.summary()
    assert (clone(found.best).n, found.best.min_rows) == (400, 3)


@pytest.mark.parametrize(("name", "words"), [("in.csv", []), ("in.parquet", ["--stream"])])
def test_the_command_prints_advice_and_writes_its_files(tmp_path, monkeypatch, capsys, name, words):
    frame, y = survey()
    frame = frame.assign(label=y, site=np.arange(1200) % 8)
    frame.to_csv(tmp_path / "in.csv", index=False)
    frame.to_parquet(tmp_path / "in.parquet")
    monkeypatch.chdir(tmp_path)
    options = "--target label --groups site -n 60,10% --method ped --scoring roc_auc -o all.csv"
    arguments = ["gpusub", "compare", name, *options.split(), "--plot", "all.pdf", *words]
    monkeypatch.setattr(sys, "argv", arguments)
    with pytest.raises(SystemExit) as stop:
        cli.main()
    printed = capsys.readouterr()
    assert not stop.value.code, printed.err
    assert "roc_auc" in printed.out and "other groups" in printed.out and "s left" in printed.err
    table = pd.read_csv("all.csv")
    assert list(table) == COLUMNS and set(table.n) == {60, 120}
    assert (tmp_path / "all.pdf").read_bytes().startswith(b"%PDF")


def test_an_erratic_selector_does_not_hide_a_clear_win():
    runs = {"Uniform": [0.8, 0.802, 0.798], "PED": [0.85, 0.849, 0.851], "Odd": [0.5, 0.7, 0.6]}
    rows = [(name, 100, k, own[k]) for name, own in runs.items() for k in range(3)]
    table = pd.DataFrame(rows, columns=["selector", "n", "repeat", "score"])
    assert advise(curves_of(table), "Uniform").selector == "PED"


def test_groups_with_another_index_are_refused():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 400), "y": [0, 1] * 200, "g": range(400)})
    with pytest.raises(gpusub.InputError, match="X and groups have different indexes"):
        gpusub.compare(frame[["x"]][::-1], frame.y[::-1], groups=frame.g)
